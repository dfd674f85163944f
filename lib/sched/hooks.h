/* SPDX-License-Identifier: MIT */
/*
 * How the checker and the tracer observe the scheduler.  Each installs its table,
 * for good, when the first device asks for it.  A hook is called under the lock,
 * unless it says otherwise.
 */
#ifndef WEIR_SCHED_HOOKS_H
#define WEIR_SCHED_HOOKS_H

#include "lib/op/op.h"

struct batch;

struct checker_hooks {
	/* Sets stream->checked, unless the checker has given up. */
	void (*stream_created)(struct weir_stream *stream);
	/* The caller has @taken or released a handle on the object with this @label. */
	void (*handle_counted)(struct leak **leak, const struct label *label, bool taken);

	/* The hooks of this group are called without the lock. */
	void (*stream_destroyed)(struct weir_stream *stream);
	void (*buffer_created)(struct weir_buffer *buffer);
	void (*buffer_mapped)(struct weir_buffer *buffer);
	void (*buffer_destroyed)(struct weir_buffer *buffer);
	/* Sets kernel->checked, if it can.  The arguments are those that the driver had. */
	void (*kernel_created)(struct weir_kernel *kernel, const uint32_t *words, size_t n_words,
			       const struct weir_kernel_opts *opts);
	void (*kernel_destroyed)(struct weir_kernel *kernel);
	/* A launch has @size bytes of parameters, which is more than @kernel takes. */
	void (*extra_params)(const struct weir_kernel *kernel, size_t size);
	/* @op is about to be queued or captured.  An error refuses it. */
	int (*queueing)(struct weir_stream *stream, const struct weir_op *op);
	/* In place of the driver's batch_add().  @op is operation @number, or a part of it. */
	int (*add_launch)(struct batch *batch, const struct weir_op *op, uint64_t number);

	/* @op is the stream's last.  @blocking: the caller waits for it. */
	void (*op_queued)(struct weir_stream *stream, const struct weir_op *op, bool blocking);
	/* A step is to issue up to *@limit, which this may lower.  An error fails the next one. */
	int (*issuing)(struct weir_stream *stream, uint64_t *limit);
	void (*op_retired)(struct weir_stream *stream, const struct weir_op *op, uint64_t number,
			   bool ran);

	/* @stream is the one that it was recorded on, or NULL. */
	void (*fence_ended)(struct weir_fence *fence, struct weir_stream *stream);
	void (*fence_destroyed)(struct weir_fence *fence);

	/* The ways in which the caller learns that work is done. */
	void (*fence_seen)(const struct weir_fence *fence);
	void (*calling_back)(struct weir_stream *stream);
	void (*device_done)(struct weir_device *device);

	/* A wait for @stream has lasted a while. */
	void (*wait_lasts)(struct weir_stream *stream);
	/* @device's work is about to be cancelled. */
	void (*device_ending)(struct weir_device *device);
	void (*after_fork)(void);
};

/* A line of the trace. */
struct track {
	uint64_t process, thread;
	int64_t end; /* of its last span: they must not overlap */
};

/* What the tracer keeps for a stream. */
struct stream_trace {
	struct track track;
	struct label_copy name; /* as the trace knows it */
	uint64_t held_at;	/* the number of its latest wait */
	int64_t held_since;
	int64_t device_ns, device_end; /* from batch_timed() */
};

/* On a traced device each operation gets a batch of its own, so that it can be timed. */
struct tracer_hooks {
	/* The calling thread's note, or NULL.  Without the lock. */
	const char *(*note)(void);
	/* @op, or a part of it, ran at some time between @start and @end. */
	void (*op_ran)(struct weir_stream *stream, const struct weir_op *op, int64_t start,
		       int64_t end);
	/* @stream is the one that it was recorded on, or NULL. */
	void (*fence_ended)(struct weir_fence *fence, struct weir_stream *stream);
	/* The wait at the head of @stream is for @fence, which may have ended. */
	void (*stream_waits)(struct weir_stream *stream, const struct weir_fence *fence);
	/* The calling thread has waited for @fence since @start. */
	void (*host_waited)(const struct weir_fence *fence, int64_t start);
	void (*after_fork)(void);
};

/* NULL until they are installed. */
extern const struct checker_hooks *_Atomic checker;
extern const struct tracer_hooks *_Atomic tracer;

void hooks_after_fork(void);

#endif
