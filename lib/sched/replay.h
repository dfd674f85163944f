/* SPDX-License-Identifier: MIT */
/* The memory of a replay's own values.  A graph keeps a few for reuse. */
#ifndef WEIR_SCHED_REPLAY_H
#define WEIR_SCHED_REPLAY_H

#include "lib/op/graph.h"

/* With one reference, and its contents unset. */
int replay_create(struct weir_graph *graph, struct replay **out);
/* Does nothing with NULL.  The caller holds @graph. */
void replay_put(struct weir_graph *graph, struct replay *replay);
void replays_free_spares(struct weir_graph *graph);

static inline void replay_get(struct replay *replay)
{
	atomic_fetch_add_explicit(&replay->refs, 1, memory_order_relaxed);
}

#endif
