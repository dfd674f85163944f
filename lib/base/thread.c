// SPDX-License-Identifier: MIT
/* Starts threads, and waits on conditions until a deadline. */
#include <signal.h>

#include "lib/base/error.h"
#include "lib/base/thread.h"

/* For a driver's compiler and the program's callbacks.  musl gives a thread 128 KiB unless asked.
 */
#define MIN_STACK (2 << 20)

int thread_start(pthread_t *thread, const char *name, void *(*fn)(void *arg), void *arg)
{
	sigset_t all, saved;
	pthread_attr_t attr;
	pthread_t started;
	size_t stack;
	int r;

	pthread_attr_init(&attr);
	pthread_attr_getstacksize(&attr, &stack);
	if (stack < MIN_STACK)
		pthread_attr_setstacksize(&attr, MIN_STACK);

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	r = pthread_create(&started, &attr, fn, arg);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	pthread_attr_destroy(&attr);
	/* pthread_create()'s EAGAIN must not pass for a full queue. */
	if (r)
		return fail(-ENOMEM, "cannot start a thread: out of memory or over the task limit");

	pthread_setname_np(started, name);
	if (thread)
		*thread = started;
	else
		pthread_detach(started);
	return 0;
}

void cond_init(pthread_cond_t *cond)
{
	pthread_condattr_t attr;

	pthread_condattr_init(&attr);
	pthread_condattr_setclock(&attr, CLOCK_MONOTONIC);
	pthread_cond_init(cond, &attr);
	pthread_condattr_destroy(&attr);
}

bool cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline)
{
	struct timespec until;

	/* Beyond a 32-bit time_t is as good as never. */
	if (deadline / SEC > INT32_MAX) {
		pthread_cond_wait(cond, mutex);
		return true;
	}
	until = (struct timespec){ (time_t)(deadline / SEC), (long)(deadline % SEC) };
	return pthread_cond_timedwait(cond, mutex, &until) != ETIMEDOUT;
}
