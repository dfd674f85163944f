// SPDX-License-Identifier: MIT
/*
 * Checks the shape of the operations in a batch or a graph.  A new kind of operation needs a case
 * in check_op().
 */
#include "lib/wire/codec.h"

static bool launch_is_sound(const struct weir_wire_launch *launch)
{
	const struct weir_wire_binding *bindings = (const void *)(launch + 1);

	if (launch->op.size < sizeof(*launch) ||
	    launch->op.size != wire_launch_size(launch->n_bindings, launch->params_size))
		return false;
	for (uint32_t i = 0; i < launch->n_bindings; i++) {
		if (bindings[i].index > WEIR_WIRE_MAX_BINDING ||
		    (i && bindings[i].index <= bindings[i - 1].index))
			return false;
	}
	return true;
}

/* Adds the bytes that it moves to *@total. */
static bool transfer_is_sound(const struct weir_wire_transfer *transfer, uint64_t *total)
{
	if (transfer->op.size != sizeof(*transfer))
		return false;
	*total += transfer->size;
	return true;
}

static bool fill_is_sound(const struct weir_wire_fill *fill)
{
	return fill->op.size == sizeof(*fill) && fill->value <= UINT8_MAX;
}

static bool timer_is_sound(const struct weir_wire_timer *timer)
{
	return timer->op.size == sizeof(*timer) && !timer->zero &&
	       (timer->clock == WEIR_CLOCK_DEVICE || timer->clock == WEIR_CLOCK_HOST);
}

static bool replay_is_sound(const struct weir_wire_replay *replay)
{
	return replay->op.size == sizeof(*replay) && !replay->zero;
}

static bool replay_with_is_sound(const struct weir_wire_replay_with *replay, uint64_t *total)
{
	if (replay->op.size < sizeof(*replay) ||
	    replay->op.size % sizeof(struct weir_wire_change) || replay->zero ||
	    replay->flags & ~(uint32_t)WEIR_WIRE_REPLAY_FRESH)
		return false;
	*total += replay->graph_size;
	return true;
}

struct checked_op {
	bool sound, fit_for_graph, fit_for_batch;
};

static struct checked_op anywhere(bool sound)
{
	return (struct checked_op){ sound, true, true };
}

static struct checked_op in_batches_only(bool sound)
{
	return (struct checked_op){ sound, false, true };
}

static struct checked_op in_graphs_only(bool sound)
{
	return (struct checked_op){ sound, true, false };
}

/* @op's size is known to lie within the frame. */
static struct checked_op check_op(const struct weir_wire_op *op, struct wire_totals *totals)
{
	const void *whole = op;

	switch ((enum weir_wire_op_kind)op->kind) {
	case WEIR_WIRE_OP_WRITE:
		return in_batches_only(transfer_is_sound(whole, &totals->written));
	case WEIR_WIRE_OP_READ:
		return in_batches_only(transfer_is_sound(whole, &totals->read));
	case WEIR_WIRE_OP_COPY:
		return anywhere(op->size == sizeof(struct weir_wire_copy));
	case WEIR_WIRE_OP_COPY_2D:
		return anywhere(op->size == sizeof(struct weir_wire_copy_2d));
	case WEIR_WIRE_OP_FILL:
		return anywhere(fill_is_sound(whole));
	case WEIR_WIRE_OP_LAUNCH:
	case WEIR_WIRE_OP_LAUNCH_INDIRECT:
		return anywhere(launch_is_sound(whole));
	case WEIR_WIRE_OP_TIMER_START:
		return in_batches_only(timer_is_sound(whole));
	case WEIR_WIRE_OP_TIMER_STOP:
		totals->timer_stops++;
		return in_batches_only(timer_is_sound(whole));
	case WEIR_WIRE_OP_REPLAY:
		return in_batches_only(replay_is_sound(whole));
	case WEIR_WIRE_OP_REPLAY_WITH:
		return in_batches_only(replay_with_is_sound(whole, &totals->replayed));
	case WEIR_WIRE_OP_WAIT:
		return in_batches_only(op->size == sizeof(struct weir_wire_wait));
	case WEIR_WIRE_OP_SLOT:
	case WEIR_WIRE_OP_OPEN_LAUNCH:
		return in_graphs_only(op->size == sizeof(*op));
	}
	return (struct checked_op){ .sound = false };
}

int wire_check_ops(const void *ops, size_t size, struct wire_totals *totals)
{
	*totals = (struct wire_totals){ .fit_for_graph = true, .fit_for_batch = true };
	for (size_t at = 0; at < size;) {
		const struct weir_wire_op *op = (const void *)((const char *)ops + at);
		struct checked_op checked;

		if (size - at < sizeof(*op) || op->size > size - at)
			return malformed("the operation at byte %zu is cut short", at);
		checked = check_op(op, totals);
		if (!checked.sound || (at && op->kind == WEIR_WIRE_OP_WAIT))
			return malformed("a bad operation of kind %u at byte %zu", op->kind, at);
		totals->fit_for_graph &= checked.fit_for_graph;
		totals->fit_for_batch &= checked.fit_for_batch;
		at += op->size;
	}
	return 0;
}

/* Of what follows the operations, or -1 for flags that are unknown or exclude each other. */
static int64_t tail_size(uint32_t flags, uint64_t written)
{
	switch (flags & ~(uint32_t)WEIR_WIRE_BATCH_RESET) {
	case 0:
	case WEIR_WIRE_BATCH_KEEP:
		return (int64_t)written;
	case WEIR_WIRE_BATCH_CACHED:
		return sizeof(struct weir_wire_digest);
	case WEIR_WIRE_BATCH_SHARED:
		return sizeof(uint64_t);
	default:
		return -1;
	}
}

int wire_check_batch(const void *body, size_t size, struct wire_totals *totals)
{
	const struct weir_wire_batch *batch = body;
	int r;

	if (batch->zero || tail_size(batch->flags, 0) < 0)
		return malformed("a batch has unknown flags");
	if (batch->ops_size > WEIR_WIRE_MAX_OPS || batch->ops_size > size - sizeof(*batch))
		return malformed("a batch has %u bytes of operations", batch->ops_size);
	r = wire_check_ops(batch + 1, batch->ops_size, totals);
	if (r < 0)
		return r;
	if (!totals->fit_for_batch)
		return malformed("only a graph has slots and open launches");
	if (totals->replayed > WEIR_WIRE_MAX_REPLAYED)
		return malformed("a batch gives values to too many bytes of graphs");
	if (tail_size(batch->flags, totals->written) !=
		    (int64_t)(size - sizeof(*batch) - batch->ops_size) ||
	    totals->read != batch->read_size || totals->written + totals->read > WEIR_WIRE_MAX_DATA)
		return malformed("a batch's sizes do not match its writes and reads");
	return 0;
}
