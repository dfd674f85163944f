/* SPDX-License-Identifier: MIT */
/* Each thread's current stream on each device. */
#ifndef WEIR_SCHED_CURRENT_H
#define WEIR_SCHED_CURRENT_H

#include <weir.h>

/* The calling thread's choice, or else the device's default stream. */
struct weir_stream *current_stream(struct weir_device *device);
/* @stream is @device's, or NULL for the default. */
int current_set(struct weir_device *device, struct weir_stream *stream);
/* Drops what the calling thread has made current. */
void current_forget(void);

/* With the lock: takes one thread's reference to one of @device's streams; NULL after the last. */
struct weir_stream *current_take(struct weir_device *device);
void current_after_fork(void);

#endif
