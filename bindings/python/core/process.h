/* SPDX-License-Identifier: MIT */
/* What the module does without the interpreter: releasing devices, exiting and forking. */
#ifndef PYTHON_PROCESS_H
#define PYTHON_PROCESS_H

#include <stdbool.h>
#include <weir.h>

struct open_device;
struct mapping;

/* 0 or a negative errno. */
int process_init(void);
/* For the end of the interpreter.  Returns once no other thread is inside libweir. */
void process_finish(void);

/*
 * Bracket a call to libweir that is made without the GIL.  Begin while holding
 * the GIL, so that no call begins after process_finish(), and end before taking
 * it again, since a daemon thread may never get it.
 */
void call_begin(void);
void call_end(void);

/* Takes over the handle @device.  NULL without memory. */
struct open_device *device_add(struct weir_device *device);
/* Releases it on a thread of its own, since the last release waits for queued work. */
void device_release(struct open_device *open, bool abort_first);

/* Until it is removed, the child of a fork gets a copy of this memory.  NULL without memory. */
struct mapping *mapping_add(void *address, size_t size);
void mapping_remove(struct mapping *mapping);

#endif
