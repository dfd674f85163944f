// SPDX-License-Identifier: MIT
/* Stands in for some system calls, and makes them wait when a test says so. */
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "tests/pressure/pressure.h"

#define MOMENT (50 * MSEC)

static struct {
	atomic_bool on;
	atomic_int waiting;
} stalls[N_STALLS];

static _Atomic ino_t slow_inode;

int slow_file(void)
{
	static int fd = -1;
	struct stat st;

	if (fd >= 0)
		return fd;
	fd = memfd_create("slow", MFD_CLOEXEC);
	assert_sys(fd);
	assert_sys(ftruncate(fd, HUGE_SIZE));
	assert_sys(fstat(fd, &st));
	slow_inode = st.st_ino;
	return fd;
}

void stall_begin(enum stall stall)
{
	stalls[stall].on = true;
}

void stall_await(enum stall stall, int count)
{
	assert_eventually(stalls[stall].waiting >= count);
}

void stall_end(enum stall stall)
{
	stalls[stall].on = false;
}

static void pass(enum stall stall)
{
	if (!stalls[stall].on)
		return;
	ck_assert_msg(gettid() != getpid(), "the caller's thread met stall %d", stall);
	stalls[stall].waiting++;
	while (stalls[stall].on)
		sleep_ns(MSEC);
	stalls[stall].waiting--;
}

static bool is_slow(int fd)
{
	struct stat st;

	return slow_inode && fstat(fd, &st) == 0 && st.st_ino == slow_inode &&
	       st.st_size == HUGE_SIZE;
}

static void pass_file(int fd)
{
	if (!is_slow(fd))
		return;
	sleep_ns(MOMENT);
	pass(STALL_FILE);
}

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
	pass_file(fd);
	return preadv(fd, &(struct iovec){ buf, nbytes }, 1, offset);
}

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
	pass_file(fd);
	return pwritev(fd, &(struct iovec){ (void *)buf, n }, 1, offset);
}

#define NEXT(name) ((typeof(&(name)))dlsym(RTLD_NEXT, #name))

int close(int fd)
{
	if (stalls[STALL_CLOSE].on && is_slow(fd))
		pass(STALL_CLOSE);
	return NEXT(close)(fd);
}

int rename(const char *old, const char *new)
{
	pass(STALL_RENAME);
	return renameat(AT_FDCWD, old, AT_FDCWD, new);
}

int munmap(void *addr, size_t len)
{
	if (len == HUGE_SIZE)
		pass(STALL_UNMAP);
	return NEXT(munmap)(addr, len);
}
