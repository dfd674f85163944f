// SPDX-License-Identifier: MIT
/* Makes sealed memory, and maps only what cannot raise SIGBUS. */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/io/memory.h"

static bool cannot_shrink(int fd)
{
	const int seals = fcntl(fd, F_GET_SEALS);
	struct statfs fs;

	if (seals >= 0)
		return seals & F_SEAL_SHRINK;
	return fstatfs(fd, &fs) == 0 && fs.f_type == DMA_BUF_MAGIC;
}

int io_memory_map(int fd, size_t size, void **out)
{
	struct stat st;
	void *memory;

	if (!cannot_shrink(fd) || fstat(fd, &st) < 0 || (uint64_t)st.st_size < size)
		return fail(-EINVAL, "the shared memory is too small, or could shrink");
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return fail_errno("cannot map the shared memory");
	/* A child's writes would reach this process's buffers, and its link. */
	madvise(memory, size, MADV_DONTFORK);
	*out = memory;
	return 0;
}

int io_memory_create(const char *name, size_t size, void **out)
{
	const int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	int r;

	if (fd < 0 || ftruncate(fd, (off_t)size) < 0 ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
		r = fail_errno("cannot make shared memory");
	else
		r = io_memory_map(fd, size, out);
	if (r < 0 && fd >= 0)
		close(fd);
	return r < 0 ? r : fd;
}
