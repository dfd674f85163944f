// SPDX-License-Identifier: MIT
/* Calls that must succeed, memory, and patterns to fill it with. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/bench/bench.h"

void die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fprintf(stderr, "%s: ", program_invocation_short_name);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
	va_end(args);
	exit(EXIT_FAILURE);
}

void must_succeed(const char *call, int status)
{
	if (status)
		die("%s: %s", call, weir_last_error());
}

long must_not_fail(const char *call, long result)
{
	if (result < 0)
		die("%s: %s", call, strerror(errno));
	return result;
}

struct weir_device *open_device(const char *name)
{
	struct weir_device *device;

	must(weir_device_open(name, &device));
	return device;
}

struct weir_buffer *create_buffer(struct weir_device *device, uint64_t size)
{
	struct weir_buffer *buffer;

	must(weir_buffer_create(device, size, 0, &buffer));
	return buffer;
}

void *huge_alloc(size_t size)
{
	char *map = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t skip = -(uintptr_t)map % HUGE_PAGE;

	if (map == MAP_FAILED)
		die("cannot map %zu bytes: %s", size, strerror(errno));
	if (skip)
		munmap(map, skip);
	munmap(map + skip + align_up(size, getpagesize()), HUGE_PAGE - skip);
	madvise(map + skip, size, MADV_HUGEPAGE);
	return map + skip;
}

void huge_free(void *memory, size_t size)
{
	munmap(memory, size);
}

static uint64_t pattern(uint64_t offset, uint64_t seed)
{
	return (offset + 1) * 0x9e3779b97f4a7c15 + seed;
}

void pattern_fill(void *memory, uint64_t offset, size_t size, uint64_t seed)
{
	uint64_t *word = memory;

	for (uint64_t end = offset + size; offset < end; offset += sizeof(*word))
		*word++ = pattern(offset, seed);
}

void pattern_check(const void *memory, uint64_t offset, size_t size, uint64_t seed)
{
	const uint64_t *word = memory;

	for (uint64_t end = offset + size; offset < end; offset += sizeof(*word))
		if (*word++ != pattern(offset, seed))
			die("wrong result at byte %" PRIu64, offset);
}

void pattern_check_buffer(struct weir_buffer *buffer, uint64_t seed)
{
	void *piece = huge_alloc(HUGE_PAGE);

	for (uint64_t offset = 0; offset < weir_buffer_size(buffer); offset += HUGE_PAGE) {
		must(weir_buffer_read(buffer, offset, piece, HUGE_PAGE));
		pattern_check(piece, offset, HUGE_PAGE, seed);
	}
	huge_free(piece, HUGE_PAGE);
}
