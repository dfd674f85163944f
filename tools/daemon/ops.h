/* SPDX-License-Identifier: MIT */
/* Turns operations from the wire into the library's calls, which check ranges and limits. */
#ifndef WEIR_DAEMON_OPS_H
#define WEIR_DAEMON_OPS_H

#include "tools/daemon/table.h"

/* A timer between its start and its stop.  Each start gets one of its own. */
struct running_timer {
	uint64_t name;
	struct weir_timer *timer;
};

struct run {
	struct weir_device *device;
	uint64_t extensions; /* that both ends know */
	struct table *table;
	struct weir_slice *slices; /* WEIR_WIRE_MAX_BINDING + 1, all zero before and after */
	struct weir_stream *stream;
	struct uses *uses;

	struct capture *capture; /* only for a graph */

	/* Only for a batch: a graph's operations need none of these. */
	struct weir_fence *awaited; /* what its wait names, or NULL if that has ended */
	const char *written;	    /* advances over each write's bytes */
	char *read;		    /* and over each read's */
	struct wire_bytes *timers;
	struct value_set *value_sets;
	struct weir_timer **stopped; /* advances too; a stop without a start leaves NULL */
};

/* @ops have passed wire_check_ops().  Stops at an error; only -EPROTO ends the session. */
int run_ops(struct run *run, const void *ops, size_t size);
/* Finds the object that an operation names, and keeps it for the run's owner. */
int run_use(struct run *run, uint32_t id, enum object_kind kind, struct entry **out);
/* Releases a timer that run_ops() made, or NULL. */
void run_timer_destroy(struct table *table, struct weir_timer *timer);

#endif
