/* SPDX-License-Identifier: MIT */
/* A timer, from its start being queued to its result. */
#ifndef WEIR_SCHED_TIMER_H
#define WEIR_SCHED_TIMER_H

#include "lib/sched/stream.h"

/* When a start was queued, in case a reset takes its reading away. */
struct timer_origin {
	int64_t queued_at;
	uint32_t failures_cleared; /* its stream's, then */
};

struct weir_timer {
	struct driver_timer base;

	/* Under the lock.  Streams are named by their labels' ids. */
	uint64_t started_on;	  /* a start is queued there, and its stop is not */
	uint64_t stopped_on;	  /* where the latest stop is queued */
	struct list started_link; /* among a stream's started_timers */
	struct list marks;
	struct weir_fence *end;		       /* just after the latest stop */
	struct timer_origin started, measured; /* of the latest start, and of the latest stop's */
	uint64_t elapsed_ns;
	bool across_reset; /* so the host's clock gave that time */
};

static inline struct weir_timer *timer_of(const struct driver_timer *base)
{
	return container_of(base, struct weir_timer, base);
}

static inline bool op_uses_timers(const struct weir_op *op)
{
	return op_has(op, OPERAND_TIMER) || (op_has(op, OPERAND_GRAPH) && op->graph->n_timers);
}

/* The operations of a stream, by their numbers, that its clock has to count. */
struct timed_range {
	uint64_t first, last;
};

/* Gives one of the library's references, not a handle.  The name avoids POSIX's. */
int timer_object_create(struct weir_device *device, enum weir_clock clock, struct weir_timer **out);
/* A clock of @stream's read @ns at @op: keeps a start's reading, and measures a stop's from it. */
int timer_mark(struct weir_stream *stream, const struct weir_op *op, uint64_t ns);

/* These need the lock. */

/* stream_append() for an operation that uses timers. */
int timers_append(struct weir_stream *stream, const struct weir_op *op);
struct timed_range timers_range(const struct weir_stream *stream);
void timer_set_elapsed(struct weir_timer *timer, const struct weir_stream *stream, uint64_t ns);
/* The starts that are queued on @stream without a stop no longer keep its clock going. */
void timers_cancel(struct weir_stream *stream);
/* Forgets the readings of starts that were never stopped. */
void timers_clear_marks(struct weir_stream *stream);

#endif
