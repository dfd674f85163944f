/* SPDX-License-Identifier: MIT */
/* A client's graph with slots or open launches, and the values that its streams give it. */
#ifndef WEIR_DAEMON_GRAPH_H
#define WEIR_DAEMON_GRAPH_H

#include "lib/wire/codec.h"

struct entry;
struct run;
struct table;

/* How a graph's values are laid out.  All zero for one that has none. */
struct graph_form {
	uint32_t size; /* of the body that created it */
	uint32_t values_size, n_slots;
	struct wire_bytes launches; /* struct open_launch */
};

/* A graph while it is captured. */
struct capture {
	struct graph_form *form;
	struct wire_bytes slots; /* struct entry, with a buffer and nothing else */
};

/* What a stream last gave a graph. */
struct value_set {
	uint32_t graph, size;
	void *values;
};

/* For the operations of these names.  @end is that of the graph's body. */
int graph_add_slot(struct run *run);
int graph_open_launch(struct run *run, const struct weir_wire_op *op, const void *end);
int graph_replay_with(struct run *run, const struct weir_wire_replay_with *op);

/* For an @id that has WEIR_WIRE_SLOT.  @capture is NULL in a batch. */
int graph_find_slot(const struct capture *capture, uint32_t id, struct entry **out);
void capture_fini(struct capture *capture);
/* Empties a stream's WEIR_WIRE_VALUE_SETS. */
void value_sets_clear(struct table *table, struct value_set *sets);

#endif
