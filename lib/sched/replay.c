// SPDX-License-Identifier: MIT
/* Allocates replays, and recycles them so that a steady run of frames allocates none. */
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/sched/replay.h"

int replay_create(struct weir_graph *graph, struct replay **out)
{
	const size_t head = sizeof(struct replay) + graph->n_slots * sizeof(struct weir_slice);
	struct replay *replay = NULL;

	for (size_t i = 0; i < GRAPH_SPARE_REPLAYS && !replay; i++)
		replay = atomic_exchange(&graph->spare_replays[i], NULL);
	if (!replay)
		replay = malloc(head + graph->open_size);
	if (!replay)
		return fail_memory();
	atomic_init(&replay->refs, 1);
	replay->ops = (char *)replay + head;
	*out = replay;
	return 0;
}

void replay_put(struct weir_graph *graph, struct replay *replay)
{
	if (!replay || atomic_fetch_sub_explicit(&replay->refs, 1, memory_order_acq_rel) != 1)
		return;
	for (size_t i = 0; i < GRAPH_SPARE_REPLAYS && replay; i++)
		replay = atomic_exchange(&graph->spare_replays[i], replay);
	free(replay);
}

void replays_free_spares(struct weir_graph *graph)
{
	for (size_t i = 0; i < GRAPH_SPARE_REPLAYS; i++)
		free(graph->spare_replays[i]);
}
