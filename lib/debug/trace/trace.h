/* SPDX-License-Identifier: MIT */
/*
 * WEIR_TRACE: Chrome trace events.  A device is a process and each of its streams
 * a thread; what the caller's threads do and wait for is in the process "host".
 */
#ifndef WEIR_DEBUG_TRACE_TRACE_H
#define WEIR_DEBUG_TRACE_TRACE_H

#include <stdbool.h>
#include <weir.h>

/* With the lock.  Whether $WEIR_TRACE is being written; if so, this installs the hooks. */
bool trace_install(void);
/* With the lock: names a device that has opened. */
void trace_device(struct weir_device *device);
/* With the lock: the calling thread has been at @name since @start. */
void trace_host_span(const char *name, int64_t start);
/* The calling thread's note, for the operations that it queues from now on. */
void trace_set_note(const char *note);

#endif
