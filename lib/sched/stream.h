/* SPDX-License-Identifier: MIT */
/* A stream: its operations in order, how far they have come, and how work is queued on it. */
#ifndef WEIR_SCHED_STREAM_H
#define WEIR_SCHED_STREAM_H

#include "lib/sched/device.h"
#include "lib/sched/object.h"
#include "lib/sched/op-refs.h"
#include "lib/sched/state.h"

#define STREAM_MAX_OPS (1u << 18)
/* Of the copies of open operations that its pending replays hold. */
#define STREAM_MAX_REPLAY_BYTES (64 * MiB)
#define NO_RESET UINT64_MAX

/*
 * Operations are numbered from 1 as they are queued, which is the stream's
 * timeline: retired <= released <= issued <= wanted <= queued.
 */
struct weir_stream {
	struct object object;
	struct driver_stream base;

	/* Under the lock. */
	struct list link; /* among the device's streams */
	struct op_list ops;
	uint64_t queued;
	uint64_t wanted;    /* may be issued; behind queued only with DEBUG_LAZY */
	uint64_t issued;    /* submitted to the driver, done on the host, or skipped */
	uint64_t released;  /* ended, and its references dropped */
	uint64_t retired;   /* and the objects that it held last are destroyed */
	struct list fences; /* that have not ended, in order */
	struct list batches;
	uint32_t n_batches;
	uint64_t ticket; /* of the latest batch */

	enum stream_state state;
	enum stream_state after_step; /* the state that the running step will leave */
	struct job job;
	struct waiter *helper;	       /* the waiting thread that will run it */
	struct list fence_link;	       /* among the streams that a fence holds */
	struct weir_fence *held_by;    /* while fence_link is on a list */
	struct list queue_link;	       /* among those that wait for room on the queue */
	const struct weir_op *host_op; /* is being carried out on the host */

	struct failure failure;
	uint64_t failed_at; /* the first operation that the failure took */
	uint64_t reset_at;  /* the failure is cleared after this one, or NO_RESET */
	bool abandoned;	    /* an abort gave up waiting for it, so its fences end at once */

	struct weir_graph *capture;
	struct failure capture_failure;
	uint64_t file_bytes;
	_Atomic uint64_t file_done;
	atomic_size_t replay_bytes;

	/* Timers: see timer.c. */
	struct list started_timers, marks;
	uint64_t timed_from, timed_until;
	uint32_t failures_cleared;

	/* For diagnostics, also under the lock. */
	uint64_t last_wrapped;		    /* with DEBUG_LAZY: the last to use wrapped memory */
	struct weir_fence *callback_awaits; /* its callback is waiting for this */
	struct checked_stream *checked;	    /* if it is checked */
	struct stream_trace trace;

	/* For the thread that runs it. */
	struct op_cursor issue_at, release_at;
	struct garbage garbage;
};

static inline struct weir_stream *stream_of(const struct driver_stream *base)
{
	return container_of(base, struct weir_stream, base);
}

static inline bool stream_is_urgent(const struct weir_stream *stream)
{
	return stream->base.flags & WEIR_STREAM_URGENT;
}

static inline bool stream_is_staging(const struct weir_stream *stream)
{
	return stream->base.flags & STREAM_STAGING;
}

static inline const struct weir_fence *stream_held_by(const struct weir_stream *stream)
{
	return list_empty(&stream->fence_link) ? NULL : stream->held_by;
}

/* Gives one of the library's references, not a handle. */
int stream_create(struct weir_device *device, uint32_t flags, struct weir_stream **out);

/* -EINVAL for NULL, -ECHILD after a fork. */
static inline int stream_check(const struct weir_stream *stream, const char *call)
{
	if (unlikely(!stream))
		return fail(-EINVAL, "%s: the stream is NULL", call);
	if (device_inherited(stream->object.device))
		return refuse_inherited(call);
	return 0;
}

/* Checks @stream, and that @slice is within a buffer of its device. */
int stream_check_slice(struct weir_stream *stream, const struct weir_slice *slice,
		       const char *call);
/* Passes on a call's failure, @status, which also spoils a capture. */
int stream_refuse(struct weir_stream *stream, int status);

/* @op, or in @copy the same with the calling thread's note. */
const struct weir_op *stream_note(const struct weir_stream *stream, const struct weir_op *op,
				  struct weir_op *copy);
/* Queues or captures @op, which is checked. */
int stream_push(struct weir_stream *stream, const struct weir_op *op);
/* Queues @op beyond any limit and waits for it, or queues nothing.  NULL only waits. */
int stream_push_and_wait(struct weir_stream *stream, const struct weir_op *op, const char *call);
/* With the lock: queues @op.  Unless the caller is @blocking on it, the stream's limit applies. */
int stream_append(struct weir_stream *stream, const struct weir_op *op, bool blocking);
/* weir_stream_record(), but the fence comes with a reference, not a handle. */
int stream_record(struct weir_stream *stream, struct weir_fence **out);
/* weir_stream_reset(), without the device's status. */
int stream_reset(struct weir_stream *stream);

#endif
