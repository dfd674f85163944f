// SPDX-License-Identifier: MIT
/* The public calls that replay a graph: they give its open operations values, and check those. */
#include <inttypes.h>
#include <stdio.h>

#include "lib/api/checks.h"
#include "lib/base/sized.h"
#include "lib/sched/buffer.h"
#include "lib/sched/capture.h"
#include "lib/sched/replay.h"
#include "lib/sched/stream.h"

/* Makes @slice, the caller's for a slot, exact. */
static int check_supplied(const struct weir_stream *stream, struct weir_slice *slice)
{
	const struct weir_device *device = stream->object.device;
	const struct weir_buffer *buffer = slice->buffer;

	if (!buffer || buffer->object.device != device)
		return object_refuse(object_of(buffer), device, "its slice", "buffer");
	if (buffer_is_slot(buffer) && !capture_has_slot(stream, buffer))
		return slot_refuse("its slice");
	if (slice->size == WEIR_WHOLE)
		slice->size = buffer->size - min_u64(slice->offset, buffer->size);
	return slice_check_range(slice, "its slice");
}

static int take_slices(const struct weir_stream *stream, const struct weir_graph *graph,
		       const struct weir_slice *slices, struct replay *replay)
{
	replay->buffer_flags = 0;
	for (size_t i = 0; i < graph->n_slots; i++) {
		int r;

		replay->slices[i] = graph->slot_used[i] ? slices[i] : (struct weir_slice){ 0 };
		if (!graph->slot_used[i])
			continue;
		r = check_supplied(stream, &replay->slices[i]);
		if (r < 0)
			return fail_in(r, "slot %zu", i);
		replay->buffer_flags |= slices[i].buffer->flags;
	}
	return 0;
}

struct slot_name {
	char text[sizeof(struct label_copy) + 20];
};

static struct slot_name name_slot(const struct weir_buffer *slot)
{
	const struct label_copy label = label_text(&slot->object.label);
	const uint32_t number = graph_slot_of(slot)->number;
	struct slot_name out;

	if (label.text[0])
		snprintf(out.text, sizeof(out.text), "slot %u '%s'", number, label.text);
	else
		snprintf(out.text, sizeof(out.text), "slot %u", number);
	return out;
}

/* Says which slot a failure is about, if @captured is of one. */
static int fail_at(int status, const struct weir_slice *captured)
{
	if (!buffer_is_slot(captured->buffer))
		return status;
	return fail_in(status, "%s", name_slot(captured->buffer).text);
}

/* The same for a failure that is about both sides of the copy @captured. */
static int fail_between(int status, const struct weir_op *captured)
{
	const struct weir_buffer *src = captured->src.buffer, *dst = captured->dst.buffer;

	if (!buffer_is_slot(src))
		return fail_at(status, &captured->dst);
	if (!buffer_is_slot(dst) || dst == src)
		return fail_at(status, &captured->src);
	return fail_in(status, "from %s to %s", name_slot(src).text, name_slot(dst).text);
}

static const struct weir_slice *supplied_for(const struct replay *replay,
					     const struct weir_slice *slice)
{
	return &replay->slices[graph_slot_of(slice->buffer)->number];
}

/* Moves @slice, of @op, from its slot into the slice that is supplied for that. */
static int resolve_slice(const struct replay *replay, const struct weir_op *op,
			 struct weir_slice *slice)
{
	const struct weir_slice *supplied = supplied_for(replay, slice);
	const uint64_t rest = supplied->size - min_u64(slice->offset, supplied->size);
	const uint64_t size = slice_is_unsized(slice) ? rest : slice->size;

	if (slice->offset > supplied->size || size > rest)
		return fail(-ERANGE,
			    "%s: %" PRIu64 " bytes at %" PRIu64 " overrun the %" PRIu64
			    " bytes that are supplied of %s",
			    op_name(op), size, slice->offset, supplied->size,
			    name_of(supplied->buffer));
	*slice = (struct weir_slice){ supplied->buffer, supplied->offset + slice->offset, size };
	return 0;
}

static int resolve_launch(const struct replay *replay, const struct weir_op *captured,
			  struct weir_op *op)
{
	struct op_access access, before;

	for (uint32_t i = 0; op_access(op, i, &access) && op_access(captured, i, &before); i++) {
		int r;

		if (!buffer_is_slot(before.slice->buffer))
			continue;
		/* The slices of a copy are its own. */
		r = resolve_slice(replay, op, (struct weir_slice *)access.slice);
		if (r == 0)
			r = launch_check_slice(op, i);
		if (r < 0)
			return fail_at(r, before.slice);
	}
	return 0;
}

static int place_side(const struct replay *replay, const struct weir_op *op,
		      struct weir_slice *side)
{
	return buffer_is_slot(side->buffer) ? resolve_slice(replay, op, side) :
					      slice_check_range(side, op_name(op));
}

/* The same, and a failure names the slot. */
static int resolve_side(const struct replay *replay, const struct weir_op *op,
			struct weir_slice *side)
{
	const struct weir_slice captured = *side;
	const int r = place_side(replay, op, side);

	return r < 0 ? fail_at(r, &captured) : 0;
}

/* The side that is unsized gives its size to the @other. */
static int resolve_unsized_copy(const struct replay *replay, const struct weir_op *captured,
				const struct weir_op *op, struct weir_slice *unsized,
				struct weir_slice *other)
{
	const bool bounded = buffer_is_slot(other->buffer) &&
			     !slice_is_unsized(supplied_for(replay, other));
	int r = resolve_side(replay, op, unsized);

	if (r < 0)
		return r;
	/* It stays unsized where a capture supplies all of one of its own slots. */
	if (!slice_is_unsized(unsized))
		other->size = unsized->size;
	else if (bounded)
		r = fail(-EINVAL, "copy: its source is given all of a slot, so its destination "
				  "must be too");
	if (r == 0)
		r = place_side(replay, op, other);
	return r < 0 ? fail_between(r, captured) : 0;
}

static int resolve_copy(const struct replay *replay, const struct weir_op *captured,
			struct weir_op *op)
{
	int r;

	if (slice_is_unsized(&op->src))
		r = resolve_unsized_copy(replay, captured, op, &op->src, &op->dst);
	else if (slice_is_unsized(&op->dst))
		r = resolve_unsized_copy(replay, captured, op, &op->dst, &op->src);
	else
		r = resolve_side(replay, op, &op->src) ?: resolve_side(replay, op, &op->dst);
	if (r < 0 || op_is_empty(op))
		return r;
	r = copy_check_overlap(op);
	return r < 0 ? fail_between(r, captured) : 0;
}

/* @op is a copy of @captured, with its arguments if it is an open launch. */
static int resolve(const struct replay *replay, const struct weir_op *captured, struct weir_op *op)
{
	const struct op_traits *traits = traits_of(op);

	if (traits->operand == OPERAND_LAUNCH)
		return op_is_empty(op) ? 0 : resolve_launch(replay, captured, op);
	if (traits->reads_src && traits->writes_dst)
		return resolve_copy(replay, captured, op);
	return resolve_side(replay, op, traits->writes_dst ? &op->dst : &op->src);
}

static int take_ops(const struct weir_graph *graph, const struct weir_launch_args *launches,
		    struct replay *replay)
{
	size_t number = 0;

	for (size_t i = 0; i < graph->n_open; i++) {
		const struct graph_node *node = &graph->nodes[graph->open[i]];
		struct weir_op *op = op_copy(replay->ops + node->offset, node->op);
		int r = node->open_launch ? launch_set_args(op, &launches[number]) : 0;

		if (r < 0)
			return fail_in(r, "open launch %zu", number);
		number += node->open_launch;
		r = resolve(replay, node->op, op) ?: op_check_dst(op);
		if (r < 0)
			return r;
	}
	return 0;
}

static int check_count(size_t wanted, const void *array, size_t count, const char *what)
{
	if (!array)
		count = 0;
	if (count < wanted)
		return fail(-EINVAL, "it has %zu %s, but is given values for %zu", wanted, what,
			    count);
	return 0;
}

/* Sets @op's replay, if it needs one, even on failure. */
static int take_values(const struct weir_stream *stream, struct weir_op *op,
		       const struct weir_replay_opts *opts)
{
	struct weir_graph *graph = op->graph;
	int r = check_count(graph->n_slots, opts->slices, opts->n_slices, "slots");

	if (r == 0)
		r = check_count(graph->n_open_launches, opts->launches, opts->n_launches,
				"open launches");
	if (r < 0 || !graph->n_open)
		return r;
	r = replay_create(graph, &op->replay);
	if (r == 0)
		r = take_slices(stream, graph, opts->slices, op->replay);
	return r < 0 ? r : take_ops(graph, opts->launches, op->replay);
}

int weir_stream_replay_with(struct weir_stream *stream, struct weir_graph *graph,
			    const struct weir_replay_opts *opts)
{
	struct weir_op op = { .kind = WEIR_OP_REPLAY, .graph = graph };
	struct weir_replay_opts ours;
	int r = stream_check(stream, "replay");

	if (r < 0)
		return r;
	if (!graph || graph->object.device != stream->object.device) {
		r = object_refuse(object_of(graph), stream->object.device, "replay", "graph");
		return stream_refuse(stream, r);
	}
	r = sized_read(&ours, sizeof(ours), opts, "replay");
	if (r != 0)
		return stream_refuse(stream, r);

	r = take_values(stream, &op, &ours);
	if (r < 0)
		stream_refuse(stream, fail_in(r, "replay of %s", name_of(graph)));
	else if (graph->n_ops)
		r = stream_push(stream, &op);
	replay_put(graph, op.replay);
	return r;
}

int weir_stream_replay(struct weir_stream *stream, struct weir_graph *graph)
{
	return weir_stream_replay_with(stream, graph, NULL);
}
