/* SPDX-License-Identifier: MIT */
/*
 * A stream's states, and every way from one to another.  All of this needs the lock.
 *
 *        become_busy       become_ready          begin_step          enter
 *     IDLE -------> WAITING -----------> READY* -----------> RUNNING <-----> IN_DRIVER,
 *       ^              ^                   ^                    |    resume  ON_HOST,
 *       +--------------+-------------------+--------------------+            BLOCKED
 *                               end_step
 */
#ifndef WEIR_SCHED_STATE_H
#define WEIR_SCHED_STATE_H

#include <stdbool.h>
#include <weir.h>

enum stream_state {
	STREAM_IDLE,		 /* all its work has retired */
	STREAM_WAITING,		 /* for a fence, the device or its turn, which will wake it */
	STREAM_READY,		 /* any thread may run its next step */
	STREAM_READY_FOR_WORKER, /* that step is not for a thread which is waiting */

	/* One thread is running a step. */
	STREAM_RUNNING,
	STREAM_IN_DRIVER, /* in a call about a batch */
	STREAM_ON_HOST,	  /* in an operation that is brief */
	STREAM_BLOCKED,	  /* in one that may take long */
};

bool stream_is_ready(const struct weir_stream *stream);
bool stream_is_in_step(const struct weir_stream *stream);

/* An idle stream has been given work, which holds the stream and keeps its device busy. */
void stream_become_busy(struct weir_stream *stream);
/* Another step is worth trying.  During a step, this takes effect at the step's end. */
void stream_become_ready(struct weir_stream *stream);

/* The caller holds a reference from here to the step's end. */
void stream_begin_step(struct weir_stream *stream);
/* These drop the lock for the work that @state names, and take it again. */
void stream_enter(struct weir_stream *stream, enum stream_state state);
void stream_resume(struct weir_stream *stream);
/* The step has met work that only a worker may do. */
void stream_leave_to_worker(struct weir_stream *stream);
void stream_end_step(struct weir_stream *stream);

#endif
