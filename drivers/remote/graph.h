/* SPDX-License-Identifier: MIT */
/*
 * A graph's runs of launches, copies and fills are sent once, as graphs of the
 * daemon's.  Its writes, reads and timers go with each replay, like any others,
 * and so do its open operations if the daemon knows of no slots.
 */
#ifndef WEIR_REMOTE_GRAPH_H
#define WEIR_REMOTE_GRAPH_H

#include "lib/op/graph.h"
#include "lib/wire/codec.h"

struct run {
	size_t first, end;	 /* among the graph's operations */
	uint32_t id;		 /* of the daemon's graph */
	uint32_t size;		 /* on the wire */
	uint32_t buffer_flags;	 /* of all its own buffers */
	struct request *request; /* until it is awaited */

	uint32_t values_size;	    /* 0 unless it has open operations */
	struct wire_bytes slots;    /* uint32_t: the graph's number for each of its slots */
	struct wire_bytes launches; /* uint32_t: the index of each of its open launches */
};

/* The run that begins at operation @index, or NULL. */
const struct run *graph_run_at(const struct weir_graph *graph, size_t index);

int remote_graph_create(struct weir_graph *graph);
/* The same in two steps.  After a failure it is still to be destroyed. */
void remote_graph_post(struct weir_graph *graph);
int remote_graph_await(struct weir_graph *graph);
void remote_graph_destroy(struct weir_graph *graph);

#endif
