// SPDX-License-Identifier: MIT
/*
 * Keeps queued work from taking all of the process's descriptors.  The kernel
 * gives out the lowest free number, so a new descriptor tells how many are in use.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/io/held-fd.h"

#define MAX_RESERVE 128
/* The first few are always given, or a program that filled the table would wait in vain. */
#define ALWAYS_ALLOWED 8

static atomic_int n_held;

static void after_fork(void)
{
	n_held = 0;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, after_fork);
}

static uint64_t fd_limit(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

/* How many of the highest numbers are not for queued work. */
static uint64_t reserve(uint64_t limit)
{
	return min_u64(limit / 4, MAX_RESERVE);
}

bool io_fd_is_scarce(int fd)
{
	const uint64_t limit = fd_limit();

	return (uint64_t)fd >= limit - reserve(limit) / 2;
}

static int refuse(int held, uint64_t limit)
{
	return fail(-EAGAIN,
		    "pending work and shared buffers hold %d descriptors, and the process is near "
		    "its limit of %" PRIu64 " (RLIMIT_NOFILE, ulimit -n): wait for the work",
		    held, limit);
}

int io_held_fd_open(int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const uint64_t limit = fd_limit();
	const int held = n_held;
	int copy;

	pthread_once(&once, watch_forks);
	/* Above the standard streams, which a program may have closed and still print to. */
	copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (copy < 0 && errno == EMFILE && held > 0)
		return refuse(held, limit);
	if (copy < 0)
		return fail_errno("cannot duplicate descriptor %d", fd);
	if (held >= ALWAYS_ALLOWED && (uint64_t)copy >= limit - reserve(limit)) {
		close(copy);
		return refuse(held, limit);
	}
	n_held++;
	return copy;
}

void io_held_fd_close(int fd)
{
	close(fd);
	n_held--;
}
