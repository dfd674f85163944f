/* SPDX-License-Identifier: MIT */
/*
 * A graph: operations that were captured once.  Those that use a slot, and the
 * open launches, are open: each replay has a copy of them, with its own values.
 */
#ifndef WEIR_OP_GRAPH_H
#define WEIR_OP_GRAPH_H

#include "lib/op/object.h"
#include "lib/op/op-list.h"

#define GRAPH_MAX_OPS (1u << 20)
#define GRAPH_MAX_SLOTS (1u << 20)
#define GRAPH_SPARE_REPLAYS 4

struct graph_slot {
	struct weir_buffer buffer;
	uint64_t graph_id;
	uint32_t number;
};

struct graph_node {
	const struct weir_op *op;
	bool open, open_launch;
	size_t offset; /* if it is open: of its copy among a replay's */
};

/* It holds no replay: a captured replay is copied in. */
struct weir_graph {
	struct object object;
	struct op_list ops;
	struct graph_node *nodes;
	size_t n_ops;
	struct graph_timer *timers; /* each that it uses, with its start and its stop */
	size_t n_timers;

	uint32_t *open; /* the indices of the open nodes */
	size_t n_open, open_size;
	bool *slot_used;
	size_t n_slots, n_open_launches;
	struct replay *_Atomic spare_replays[GRAPH_SPARE_REPLAYS];

	/* While capturing. */
	struct op_cursor end;
	bool next_launch_open;
	bool uses_wrapped; /* a buffer of its own is wrapped memory */

	bool created; /* the driver knows of it */
	void *priv;
};

struct graph_timer {
	struct driver_timer *timer;
	bool running; /* while capturing: started and not yet stopped */
};

/* What one replay makes of a graph's open operations. */
struct replay {
	atomic_uint refs;
	uint32_t buffer_flags;	    /* of all the supplied buffers */
	char *ops;		    /* the copies, which may be empty */
	struct weir_slice slices[]; /* by slot; one that is not used has no buffer */
};

static inline const struct graph_slot *graph_slot_of(const struct weir_buffer *buffer)
{
	return container_of(buffer, const struct graph_slot, buffer);
}

/* The graph's operation at @index, as @op replays it.  It lasts as long as @op does. */
static inline const struct weir_op *replay_op(const struct weir_op *op, size_t index)
{
	const struct graph_node *node = &op->graph->nodes[index];

	return node->open ? (const struct weir_op *)(op->replay->ops + node->offset) : node->op;
}

/* The first that is not empty from *@index on, or NULL.  Moves *@index past it. */
static inline const struct weir_op *replay_next(const struct weir_op *op, size_t *index)
{
	while (*index < op->graph->n_ops) {
		const struct weir_op *part = replay_op(op, (*index)++);

		if (!op_is_empty(part))
			return part;
	}
	return NULL;
}

/* The flags of all the buffers that @op supplies. */
static inline uint32_t replay_buffer_flags(const struct weir_op *op)
{
	return op->replay ? op->replay->buffer_flags : 0;
}

#endif
