// SPDX-License-Identifier: MIT
/* Reads and writes the caller's memory, which may be unmapped, without faulting. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/debug/check/peek.h"

#define PIECE_WORDS 2048
#define MAX_CALL (64 * MiB)
/* A NaN as f32, and unlikely as anything else. */
#define POISON 0x7fbadbad7fbadbad

bool peek_is_mapped(const void *memory, size_t size)
{
	size_t within_page = (uintptr_t)memory % sysconf(_SC_PAGESIZE);

	return msync((char *)memory - within_page, within_page + size, MS_ASYNC) == 0;
}

/* A line of the maps begins "START-END rwxs". */
static bool line_shares(char *line, const void *memory, size_t size)
{
	uintptr_t start = strtoul(line, &line, 16), end = strtoul(line + 1, &line, 16);

	return line[4] == 's' && ranges_overlap((uintptr_t)memory, size, start, end - start);
}

bool peek_is_shared(const void *memory, size_t size)
{
	int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
	char text[4096], line[48] = "";
	bool shared = false;
	size_t length = 0;
	ssize_t n;

	if (fd < 0)
		return true;
	while (!shared && (n = read(fd, text, sizeof(text))) > 0) {
		for (ssize_t i = 0; i < n; i++) {
			if (text[i] == '\n') {
				shared |= line_shares(line, memory, size);
				length = 0;
			} else if (length < sizeof(line) - 1) {
				line[length++] = text[i];
			}
		}
	}
	close(fd);
	return shared;
}

/* Some sandboxes refuse the calls; then a look at the mappings has to do. */
static bool copy(bool write, char *ours, char *theirs, size_t size)
{
	for (size_t done = 0; done < size;) {
		struct iovec local = { ours + done, min_u64(size - done, MAX_CALL) };
		struct iovec remote = { theirs + done, local.iov_len };
		long moved = syscall(write ? SYS_process_vm_writev : SYS_process_vm_readv, getpid(),
				     &local, 1, &remote, 1, 0);

		if (moved > 0) {
			done += moved;
		} else if (errno != EFAULT && peek_is_mapped(theirs, size)) {
			memcpy(write ? theirs : ours, write ? ours : theirs, size);
			break;
		} else {
			return false;
		}
	}
	return true;
}

bool peek(void *ours, const void *theirs, size_t size)
{
	return copy(false, ours, (char *)theirs, size);
}

bool poke(void *theirs, const void *ours, size_t size)
{
	return copy(true, (char *)ours, theirs, size);
}

bool peek_checksum(const void *theirs, size_t size, uint64_t *sum)
{
	uint64_t words[PIECE_WORDS] = { 0 };

	*sum = 0;
	for (size_t done = 0; done < size; done += sizeof(words)) {
		size_t piece = min_u64(size - done, sizeof(words));

		if (!peek(words, (const char *)theirs + done, piece))
			return false;
		for (size_t i = 0; i * sizeof(*words) < piece; i++) {
			*sum = (*sum ^ words[i]) * 0x9e3779b97f4a7c15;
			*sum ^= *sum >> 29;
		}
	}
	return true;
}

bool poke_poison(void *theirs, size_t size)
{
	uint64_t words[PIECE_WORDS];

	for (size_t i = 0; i < PIECE_WORDS; i++)
		words[i] = POISON;
	for (size_t done = 0; done < size; done += sizeof(words)) {
		if (!poke((char *)theirs + done, words, min_u64(size - done, sizeof(words))))
			return false;
	}
	return true;
}
