// SPDX-License-Identifier: MIT
/* Resets the library in the child of a fork, and stops devices before a driver's destructors run.
 */
#include <link.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/thread.h"
#include "lib/sched/current.h"
#include "lib/sched/device.h"
#include "lib/sched/fence.h"
#include "lib/sched/host-op.h"
#include "lib/sched/process.h"

#define EXIT_TIMEOUT (5 * SEC)
#define EARLY_MOVES 32

/* From the C++ ABI, which every libc has.  All but musl's can take a handler back. */
int __cxa_atexit(void (*fn)(void *arg), void *arg, void *owner); // NOLINT
void __cxa_finalize(void *owner);				 // NOLINT
/* Also C++'s, in glibc: the destructors of a thread that calls exit() run before any handler. */
int __cxa_thread_atexit_impl(void (*fn)(void *arg), void *arg, void *owner) // NOLINT
	__attribute__((weak));

static struct list devices = LIST_INIT(devices);
static pthread_cond_t devices_changed;
static bool exiting;
static pthread_mutex_t guard_lock = PTHREAD_MUTEX_INITIALIZER;
/* The libc holds an at_exit() that has yet to act. */
static atomic_bool guarded;
static __thread bool moving_guard;

static void after_fork_in_child(void)
{
	/* Kept on a list, so that leak checkers can still reach them. */
	static struct list inherited = LIST_INIT(inherited);
	struct sched_device *sched;

	fork_generation++;
	list_for_each(sched, &devices, link) {
		list_remove(&sched->link);
		list_append(&inherited, &sched->link);
	}
	cond_init(&devices_changed);
	pthread_mutex_init(&guard_lock, NULL);
	workers_after_fork();
	current_after_fork();
	fence_import_after_fork();
	label_after_fork();
	log_after_fork();
	hooks_after_fork();
	sched_unlock();
}

static void init_once(void)
{
	cond_init(&devices_changed);
	pthread_atfork(sched_lock, sched_unlock, after_fork_in_child);
}

void process_init(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, init_once);
}

void process_add_device(struct weir_device *device)
{
	sched_lock();
	list_append(&devices, &sched_of(device)->link);
	sched_unlock();
	process_guard_exit();
}

void process_device_changed(void)
{
	pthread_cond_broadcast(&devices_changed);
}

bool process_is_exiting(void)
{
	return exiting;
}

void process_remove_device(struct weir_device *device)
{
	sched_lock();
	list_remove(&sched_of(device)->link);
	if (list_empty(&devices))
		op_lists_free_spares();
	process_device_changed();
	sched_unlock();
}

/* An idle device is left alone, so that the program's own exit handlers can still use it. */
static void stop_busy_devices(int64_t deadline)
{
	struct sched_device *sched = list_first(&devices, struct sched_device, link);

	for (; sched; sched = list_next(&devices, sched, link)) {
		struct weir_device *device = &sched->device;

		if (!sched->refs || !(device->busy_streams || device->status))
			continue;
		sched->refs++; /* for good: nothing may be destroyed under the destructors */
		sched_unlock();
		device_abort(device, "the process is exiting", deadline);
		if (device->driver->quiesce)
			device->driver->quiesce(device, deadline);
		sched_lock();
	}
}

/* Whether a library thread is in a driver, or soon will be, to close a device or for upkeep. */
static bool any_device_unsettled(void)
{
	struct sched_device *sched;

	list_for_each(sched, &devices, link) {
		if (!sched->refs || sched->n_upkeeps || (sched->closing && !sched->device.status))
			return true;
	}
	return false;
}

bool process_lock_at_exit(void)
{
	struct timespec until;

	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_sec += 2;
	return pthread_mutex_timedlock(&sched_mutex, &until) == 0;
}

static void at_exit(void *unused UNUSED)
{
	int64_t deadline = deadline_after(EXIT_TIMEOUT);

	/* Of several copies, only the newest acts. */
	if (!atomic_exchange(&guarded, false) || moving_guard || !process_lock_at_exit())
		return;
	exiting = true;
	stop_busy_devices(deadline);
	while (any_device_unsettled() && blocking_wait(&devices_changed, deadline))
		;
	sched_unlock();
}

/* A driver may register destructors at any call, so the last move is made within exit() itself. */
static void at_thread_end(void *unused UNUSED)
{
	if (!moving_guard && (calling_stream() || gettid() == getpid()))
		process_guard_exit();
}

void process_watch_thread(void)
{
	static __thread bool watched;

	if (!watched && __cxa_thread_atexit_impl)
		__cxa_thread_atexit_impl(at_thread_end, NULL, &guard_lock);
	watched = true;
}

static int count_object(struct dl_phdr_info *object UNUSED, size_t size UNUSED, void *count)
{
	++*(size_t *)count;
	return 0;
}

/*
 * Where the old handler stays, each move leaves a copy for good.  A driver registers its
 * destructors in its first uses, so the moves grow ever rarer until another library is loaded.
 */
static bool is_worth_a_copy(void)
{
	static size_t known_objects;
	static uint64_t moves;
	size_t objects = 0;

	dl_iterate_phdr(count_object, &objects);
	moves = objects == known_objects ? moves + 1 : 1;
	known_objects = objects;
	return moves <= EARLY_MOVES || !(moves & (moves - 1));
}

void process_guard_exit(void)
{
	process_watch_thread();
	moving_guard = true;
	pthread_mutex_lock(&guard_lock);
	__cxa_finalize(&guard_lock);
	if (!atomic_exchange(&guarded, true) || is_worth_a_copy())
		__cxa_atexit(at_exit, NULL, &guard_lock);
	pthread_mutex_unlock(&guard_lock);
	moving_guard = false;
}
