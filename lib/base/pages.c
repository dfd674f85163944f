// SPDX-License-Identifier: MIT
/* Allocates whole pages, advises the kernel about them, and asks it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/pages.h"
#include "lib/base/util.h"

static void advise_inside(char *memory, size_t size, int advice)
{
	size_t page = sysconf(_SC_PAGESIZE);
	size_t skip = align_up((uintptr_t)memory, page) - (uintptr_t)memory;

	if (size >= skip + page)
		madvise(memory + skip, align_down(size - skip, page), advice);
}

void pages_advise(void *memory, size_t size)
{
	advise_inside(memory, size, MADV_HUGEPAGE);
	advise_inside(memory, size, MADV_DONTFORK);
}

void pages_unadvise(void *memory, size_t size)
{
	/* It may return to the heap, whose small objects should not fault in huge pages. */
	advise_inside(memory, size, MADV_NOHUGEPAGE);
	advise_inside(memory, size, MADV_DOFORK);
}

void *pages_alloc(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	pages_advise(memory, size);
	return memory;
}

void pages_free(void *memory, size_t size)
{
	munmap(memory, size);
}

/* MemAvailable counts the page cache that can be dropped, which sysconf() does not. */
uint64_t pages_available(void)
{
	static const char key[] = "MemAvailable:";
	uint64_t bytes = (uint64_t)sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
	FILE *file = fopen("/proc/meminfo", "re");
	char line[128];

	if (!file)
		return bytes;
	while (fgets(line, sizeof(line), file)) {
		if (strncmp(line, key, strlen(key)) == 0) {
			bytes = strtoull(line + strlen(key), NULL, 10) * KiB;
			break;
		}
	}
	fclose(file);
	return bytes;
}

/* An asynchronous msync() does nothing but look for holes. */
bool pages_are_mapped(void *memory, size_t size)
{
	const size_t skew = (uintptr_t)memory % sysconf(_SC_PAGESIZE);

	return msync((char *)memory - skew, skew + size, MS_ASYNC) == 0 || errno != ENOMEM;
}
