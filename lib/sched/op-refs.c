// SPDX-License-Identifier: MIT
/* Takes and drops an operation's references, by its traits. */
#include "lib/sched/op-refs.h"
#include "lib/io/file.h"
#include "lib/op/graph.h"
#include "lib/sched/device.h"
#include "lib/sched/fence.h"
#include "lib/sched/object.h"
#include "lib/sched/replay.h"

static void get_supplied(const struct weir_op *op)
{
	replay_get(op->replay);
	for (size_t i = 0; i < op->graph->n_slots; i++) {
		if (op->replay->slices[i].buffer)
			object_get(&op->replay->slices[i].buffer->object);
	}
}

static void put_supplied(const struct weir_op *op, struct garbage *garbage)
{
	for (size_t i = 0; i < op->graph->n_slots; i++) {
		if (op->replay->slices[i].buffer)
			object_put_later(&op->replay->slices[i].buffer->object, &garbage->objects);
	}
	replay_put(op->graph, op->replay);
}

void op_get(const struct weir_op *op)
{
	struct op_access access;

	op_for_each_access(access, op)
		object_get(&access.slice->buffer->object);
	switch (traits_of(op)->operand) {
	case OPERAND_LAUNCH:
		object_get(&op->launch.kernel->object);
		break;
	case OPERAND_GRAPH:
		if (op->replay)
			get_supplied(op);
		object_get(&op->graph->object);
		break;
	case OPERAND_TIMER:
		object_get(&op->timer->object);
		break;
	case OPERAND_FENCE:
		fence_get(fence_of(op->fence));
		break;
	case OPERAND_FILE:
		io_file_get(op->file);
		break;
	case OPERAND_PEER:
		device_ref(op->peer); /* the copy needs it open, not only in memory */
		break;
	case OPERAND_NONE:
	case OPERAND_MEMORY:
	case OPERAND_CALL:
		break;
	}
}

void op_put(const struct weir_op *op, struct garbage *garbage)
{
	struct op_access access;

	op_for_each_access(access, op)
		object_put_later(&access.slice->buffer->object, &garbage->objects);
	switch (traits_of(op)->operand) {
	case OPERAND_LAUNCH:
		object_put_later(&op->launch.kernel->object, &garbage->objects);
		break;
	case OPERAND_GRAPH:
		if (op->replay)
			put_supplied(op, garbage);
		object_put_later(&op->graph->object, &garbage->objects);
		break;
	case OPERAND_TIMER:
		object_put_later(&op->timer->object, &garbage->objects);
		break;
	case OPERAND_FENCE:
		sched_lock();
		fence_put(fence_of(op->fence));
		sched_unlock();
		break;
	case OPERAND_FILE:
		garbage->file = op->file;
		break;
	case OPERAND_PEER:
		device_unref(op->peer, false);
		break;
	case OPERAND_NONE:
	case OPERAND_MEMORY:
	case OPERAND_CALL:
		break;
	}
}

void garbage_destroy(struct garbage *garbage)
{
	objects_destroy(&garbage->objects);
	io_file_put(garbage->file);
	garbage->file = NULL;
}
