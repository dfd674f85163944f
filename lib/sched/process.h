/* SPDX-License-Identifier: MIT */
/* What the library does at fork() and at exit(). */
#ifndef WEIR_SCHED_PROCESS_H
#define WEIR_SCHED_PROCESS_H

#include <stdbool.h>
#include <weir.h>

/* Before the first object is made. */
void process_init(void);

/* Takes the lock, or soon gives up: a signal handler may have called exit() while it was held. */
bool process_lock_at_exit(void);
/* With the lock. */
bool process_is_exiting(void);
/* With the lock: something that the exit waits for has ended. */
void process_device_changed(void);

/* The devices to quiesce at exit. */
void process_add_device(struct weir_device *device);
void process_remove_device(struct weir_device *device);
/* Moves the exit handler ahead of the destructors that a driver has registered since. */
void process_guard_exit(void);
/* Has that done again if the calling thread, the main one or a callback's, calls exit(). */
void process_watch_thread(void);

#endif
