/* SPDX-License-Identifier: MIT */
/*
 * Running a stream: short steps that issue its operations and retire them.
 *
 * A step never waits for a fence or for the device.  A stream that cannot go on
 * is left waiting, and whatever it lacked wakes it.  All of these need the lock,
 * and those that run steps drop it meanwhile.
 */
#ifndef WEIR_SCHED_RUN_H
#define WEIR_SCHED_RUN_H

#include "lib/sched/stream.h"

/* A thread of the caller's that waits, and may run steps meanwhile. */
struct waiter {
	struct list link;
	pthread_cond_t wake;
	int64_t deadline;
};

/* Whether a step may do work that takes long.  @waiter is NULL on a worker. */
static inline bool has_time(const struct waiter *waiter)
{
	return !waiter || waiter->deadline == INT64_MAX;
}

/* run.c */

void stream_init_job(struct weir_stream *stream);
/* Something that @stream may have lacked is here: has its helper or a worker run it. */
void stream_wake(struct weir_stream *stream);
/* Lets @stream issue its operations up to @point.  False if it already could. */
bool stream_want(struct weir_stream *stream, uint64_t point);
/* Has a worker start on @stream's work up to @point, now. */
void stream_hurry(struct weir_stream *stream, uint64_t point);
/* If @fence is a pending release, wants its device's work on wrapped memory until it has ended. */
void release_hurry(struct weir_fence *fence);
/* By a @waiter, or NULL for a worker.  The stream is ready, and the caller holds a reference. */
void stream_step(struct weir_stream *stream, const struct waiter *waiter);

/* Fails the operations from number @at on.  The earliest failure is the one that counts. */
void stream_fail(struct weir_stream *stream, uint64_t at, const struct failure *failure);
/* The same, with the thread's message. */
void stream_fail_here(struct weir_stream *stream, uint64_t at, int status);
/* Whether @fence, which operation @at waits for, has ended; if not, it will wake @stream. */
bool stream_pass_fence(struct weir_stream *stream, uint64_t at, struct weir_fence *fence);

/* issue.c and retire.c: the two kinds of step.  Each tells whether another is worth trying. */

bool stream_issue(struct weir_stream *stream, const struct waiter *waiter);
bool stream_retire(struct weir_stream *stream, const struct waiter *waiter);
bool stream_can_retire(const struct weir_stream *stream);
/* Ends the fences that retired work has reached, and a reset. */
void stream_end_fences(struct weir_stream *stream);

/* wait.c */

/* Waits for @fence, running its stream meanwhile. */
void fence_wait_until(struct weir_fence *fence, int64_t deadline);
/* The same with its status, or -ETIMEDOUT, explained.  A @deadline of 0 only asks. */
int fence_await(struct weir_fence *fence, int64_t deadline);

#endif
