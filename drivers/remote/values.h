/* SPDX-License-Identifier: MIT */
/* The values that a stream last gave each graph of the daemon's, so that only changes are sent. */
#ifndef WEIR_REMOTE_VALUES_H
#define WEIR_REMOTE_VALUES_H

#include "drivers/remote/graph.h"

/* A copy of what the daemon's stream has.  All zero is empty. */
struct sent_values {
	struct value_set {
		uint64_t graph_id; /* this side's, which is never used again; or 0 */
		uint32_t run_id;
		struct wire_bytes words;
	} sets[WEIR_WIRE_VALUE_SETS];
};

/* Appends a replay of @run, with @op's values.  0, -ENOMEM, or BATCH_FULL past @limit. */
int values_encode_replay(struct sent_values *sent, struct wire_bytes *ops, size_t limit,
			 const struct weir_op *op, const struct run *run);
/* Also for a reset: the daemon has skipped what followed the failure. */
void values_clear(struct sent_values *sent);

#endif
