/* SPDX-License-Identifier: MIT */
/* What the parts of the checker share. */
#ifndef WEIR_CHECK_INTERNAL_H
#define WEIR_CHECK_INTERNAL_H

#include "lib/debug/check/range-set.h"
#include "lib/debug/check/report.h"
#include "lib/debug/check/vclock.h"
#include "lib/sched/stream.h"

#define MAX_SLOTS 1024 /* for streams */

/* When and where an operation was queued. */
struct stamp {
	uint32_t slot;	 /* its stream's */
	uint64_t tick;	 /* on that slot */
	uint64_t serial; /* in the order of queueing */
	const struct site *site;
};

static inline bool clock_includes(const struct vclock *clock, const struct stamp *stamp)
{
	return vclock_at(clock, stamp->slot) >= stamp->tick;
}

/* An operation that has not retired. */
struct pending_op {
	struct list link;
	struct stamp stamp;
	struct vclock *host; /* what the host knew when it was queued */
	struct list writes;  /* its struct queued_write */
	const void *user;    /* a callback's */
	bool blocking;
	bool after_failure; /* its stream or device had already failed */
};

/* It outlives its stream, for reports, until its slot is reused. */
struct checked_stream {
	struct weir_stream *stream;
	struct label_copy name; /* once the stream is gone */
	uint32_t slot;
	/* Operation N has tick base + N, so that the ticks of a reused slot go on rising. */
	uint64_t base;
	struct vclock *clock;
	struct list pending;
	/* Until this operation retires, the program may rightly use what later ones borrow. */
	uint64_t host_access_until;
	/* A wait or a callback has failed, so the order of what follows is unknown. */
	bool order_lost;

	bool raced_with[MAX_SLOTS];
	struct stamp first_rival; /* the other operation of its first race; tick 0 before that */

	struct weir_buffer *_Atomic results; /* where its instrumented launches write */
	struct list launches; /* issued and not retired; for the thread that runs the stream */
};

struct checked_buffer {
	const struct weir_buffer *buffer;
	struct history *history;
	struct list mapped_link;
	bool unseen_writes; /* the program or another device may write it without an operation */
	struct range_set written;
	struct list queued_writes;
};

/* One thing that a retiring operation did: the operation itself, or one of its graph's. */
struct part {
	struct checked_stream *checked;
	const struct pending_op *pending;
	const struct weir_op *op;
	const struct weir_graph *graph; /* that it is in, or NULL */
};

struct description {
	char text[256];
};

/* The hooks: struct checker_hooks says when each is called. */
void check_stream_created(struct weir_stream *stream);
void check_stream_destroyed(struct weir_stream *stream);
void check_buffer_created(struct weir_buffer *buffer);
void check_buffer_mapped(struct weir_buffer *buffer);
void check_buffer_destroyed(struct weir_buffer *buffer);
void check_kernel_created(struct weir_kernel *kernel, const uint32_t *words, size_t n_words,
			  const struct weir_kernel_opts *opts);
void check_kernel_destroyed(struct weir_kernel *kernel);
void check_extra_params(const struct weir_kernel *kernel, size_t size);
void check_count_handle(struct leak **leak, const struct label *label, bool taken);
int check_queueing(struct weir_stream *stream, const struct weir_op *op);
void check_queued(struct weir_stream *stream, const struct weir_op *op, bool blocking);
int check_issuing(struct weir_stream *stream, uint64_t *limit);
int check_add_launch(struct batch *batch, const struct weir_op *op, uint64_t number);
void check_retired(struct weir_stream *stream, const struct weir_op *op, uint64_t number, bool ran);
void check_fence_ended(struct weir_fence *fence, struct weir_stream *stream);
void check_fence_destroyed(struct weir_fence *fence);
void check_fence_seen(const struct weir_fence *fence);
void check_calling_back(struct weir_stream *stream);
void check_device_done(struct weir_device *device);
void check_deadlock(struct weir_stream *stream);
void check_device_deadlocks(struct weir_device *device);

/* order.c */
struct checked_stream *stream_in_slot(uint32_t slot);
struct label_copy slot_name(uint32_t slot);
bool host_has_seen(const struct stamp *stamp);
/* "launch of kernel 'dense' in graph 'model'" */
struct description describe_part(const struct part *part);
/* Out of memory, its reports could be wrong, so the checker says so and stops. */
void check_give_up(void);

/* buffers.c */
/* NULL once the checker has given up. */
struct checked_buffer *checked_buffer_of(struct weir_buffer *buffer);
bool memory_is_mapped_buffer(const void *memory, size_t size);
void buffers_after_fork(void);

/* races.c */
/* The recent accesses to @buffer's memory.  NULL without memory. */
struct history *history_get(const struct weir_buffer *buffer);
void history_put(struct history *history);
void races_check(const struct part *part);
void races_after_fork(void);

/* unwritten.c.  Ranges count from the start of their slice. */
void unwritten_queued(struct pending_op *pending, const struct weir_op *op);
void unwritten_retired(struct pending_op *pending);
void unwritten_note_write(const struct weir_slice *slice, struct range range);
/* @binding is the kernel's that was read, or NULL.  True if this finds a fault. */
bool unwritten_check_read(const struct part *part, const struct weir_slice *slice,
			  struct range range, const struct spirv_binding *binding);
/* Both of those, for a part of which nothing is known but its slices. */
void unwritten_check_part(const struct part *part, bool ran);

/* launches.c */
/* For a part of operation @number that ran.  False if it is no instrumented launch. */
bool launches_check(const struct part *part, uint64_t number);
void launches_retired(struct checked_stream *checked, uint64_t number);

/* borrows.c */
void borrows_add(struct checked_stream *checked, const struct weir_op *op,
		 const struct stamp *stamp, bool blocking);
/* Stops watching memory that has come within a device's reach since it was lent. */
void borrows_leave_mapped(void);
void borrows_retired(const struct stamp *stamp, bool ran);
/* Gives back what the host has seen end; and all of @device's, if that is not NULL. */
void borrows_give_back(const struct weir_device *device);
void borrows_stop(void);
void borrows_after_fork(void);

/* leaks.c */
void leaks_after_fork(void);

#endif
