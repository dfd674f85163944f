// SPDX-License-Identifier: MIT
/* Runs the operations of a batch or a graph.  A new kind of operation needs a case in run_op(). */
#include "tools/daemon/ops.h"

int run_use(struct run *run, uint32_t id, enum object_kind kind, struct entry **out)
{
	if (kind == OBJECT_BUFFER && id & WEIR_WIRE_SLOT)
		return graph_find_slot(run->capture, id, out);
	*out = table_find(run->table, id, kind);
	return *out ? uses_add(run->uses, *out) : -EPROTO;
}

static int run_write(struct run *run, const struct weir_wire_transfer *op)
{
	struct entry *dst;
	int r = run_use(run, op->buffer, OBJECT_BUFFER, &dst);

	if (r < 0)
		return r;
	r = weir_stream_write(run->stream, dst->buffer, op->offset, run->written, op->size);
	run->written += op->size;
	return from_library(r);
}

static int run_read(struct run *run, const struct weir_wire_transfer *op)
{
	struct entry *src;
	int r = run_use(run, op->buffer, OBJECT_BUFFER, &src);

	/* If all of a batch's reads are empty, it has no memory to read into. */
	if (r < 0 || !op->size)
		return r;
	r = weir_stream_read(run->stream, src->buffer, op->offset, run->read, op->size);
	run->read += op->size;
	return from_library(r);
}

static int run_copy(struct run *run, const struct weir_wire_copy *op)
{
	struct entry *dst, *src;
	int r = run_use(run, op->dst, OBJECT_BUFFER, &dst);

	if (r == 0)
		r = run_use(run, op->src, OBJECT_BUFFER, &src);
	if (r != 0)
		return r;
	return from_library(weir_stream_copy(run->stream, dst->buffer, op->dst_offset, src->buffer,
					     op->src_offset, op->size));
}

static int run_copy_2d(struct run *run, const struct weir_wire_copy_2d *op)
{
	struct entry *dst, *src;
	int r = run_use(run, op->dst, OBJECT_BUFFER, &dst);

	if (r == 0)
		r = run_use(run, op->src, OBJECT_BUFFER, &src);
	if (r != 0)
		return r;
	return from_library(weir_stream_copy_2d(run->stream, dst->buffer, op->dst_offset,
						op->dst_pitch, src->buffer, op->src_offset,
						op->src_pitch, op->width, op->height));
}

static int run_fill(struct run *run, const struct weir_wire_fill *op)
{
	struct entry *dst;
	const int r = run_use(run, op->buffer, OBJECT_BUFFER, &dst);

	if (r < 0)
		return r;
	return from_library(
		weir_stream_fill(run->stream, dst->buffer, op->offset, op->value, op->size));
}

/* Its slices are in place. */
static int queue_launch(struct run *run, const union wire_launch *wire, struct weir_kernel *kernel,
			uint32_t n_slices, const void *params)
{
	const struct weir_wire_launch_indirect *op = &wire->indirect;
	struct entry *counts;
	int r;

	if (wire->direct.op.kind == WEIR_WIRE_OP_LAUNCH)
		return from_library(weir_stream_launch(run->stream, kernel, wire->direct.groups,
						       run->slices, n_slices, params,
						       wire->direct.params_size));
	r = run_use(run, op->counts, OBJECT_BUFFER, &counts);
	if (r < 0)
		return r;
	return from_library(weir_stream_launch_indirect(run->stream, kernel, counts->buffer,
							op->offset, run->slices, n_slices, params,
							op->params_size));
}

static int run_launch(struct run *run, const union wire_launch *wire)
{
	const struct weir_wire_launch *op = &wire->direct;
	const struct weir_wire_binding *bindings = (const void *)(op + 1);
	const uint32_t n = op->n_bindings, n_slices = n ? bindings[n - 1].index + 1 : 0;
	const void *params = bindings + n;
	struct entry *kernel, *entry;
	int r = run_use(run, op->kernel, OBJECT_KERNEL, &kernel);

	for (uint32_t i = 0; r == 0 && i < n; i++) {
		r = run_use(run, bindings[i].buffer, OBJECT_BUFFER, &entry);
		if (r == 0)
			run->slices[bindings[i].index] = (struct weir_slice){ entry->buffer,
									      bindings[i].offset,
									      bindings[i].size };
	}
	if (r == 0)
		r = queue_launch(run, wire, kernel->kernel, n_slices, params);
	for (uint32_t i = 0; i < n; i++)
		run->slices[bindings[i].index] = (struct weir_slice){ 0 };
	return r;
}

static int run_replay(struct run *run, const struct weir_wire_replay *op)
{
	struct entry *entry;
	const int r = run_use(run, op->graph, OBJECT_GRAPH, &entry);

	return r < 0 ? r : from_library(weir_stream_replay(run->stream, entry->graph));
}

void run_timer_destroy(struct table *table, struct weir_timer *timer)
{
	if (!timer)
		return;
	weir_timer_unref(timer);
	table_refund(table, 0);
}

/* Gives the running timer of that name, if there is one, and forgets it. */
static struct weir_timer *take_running_timer(struct wire_bytes *list, uint64_t name)
{
	struct running_timer *timers = (struct running_timer *)list->data;
	const size_t count = list->size / sizeof(*timers);

	for (size_t i = count; i--;) {
		struct weir_timer *timer = timers[i].timer;

		if (timers[i].name != name)
			continue;
		timers[i] = timers[count - 1];
		list->size -= sizeof(*timers);
		return timer;
	}
	return NULL;
}

static int run_timer_start(struct run *run, const struct weir_wire_timer *op)
{
	struct weir_timer *timer;
	struct running_timer *running;
	int r;

	run_timer_destroy(run->table, take_running_timer(run->timers, op->name));
	r = table_charge(run->table, 0);
	if (r < 0)
		return r;
	r = from_library(weir_timer_create(run->device, op->clock, &timer));
	if (r < 0) {
		table_refund(run->table, 0);
		return r;
	}
	running = wire_grow(run->timers, sizeof(*running));
	if (!running) {
		run_timer_destroy(run->table, timer);
		return -ENOMEM;
	}
	*running = (struct running_timer){ op->name, timer };
	return from_library(weir_stream_timer_start(run->stream, timer));
}

static int run_timer_stop(struct run *run, const struct weir_wire_timer *op)
{
	struct weir_timer *timer = take_running_timer(run->timers, op->name);

	*run->stopped++ = timer;
	return timer ? from_library(weir_stream_timer_stop(run->stream, timer)) : 0;
}

static int run_op(struct run *run, const struct weir_wire_op *op, const void *end)
{
	switch ((enum weir_wire_op_kind)op->kind) {
	case WEIR_WIRE_OP_WRITE:
		return run_write(run, (const void *)op);
	case WEIR_WIRE_OP_READ:
		return run_read(run, (const void *)op);
	case WEIR_WIRE_OP_LAUNCH:
		return run_launch(run, (const void *)op);
	case WEIR_WIRE_OP_LAUNCH_INDIRECT:
		if (!(run->extensions & WEIR_WIRE_EXT_INDIRECT))
			return malformed("no operation has kind %u without its extension",
					 op->kind);
		return run_launch(run, (const void *)op);
	case WEIR_WIRE_OP_COPY:
		return run_copy(run, (const void *)op);
	case WEIR_WIRE_OP_COPY_2D:
		return run_copy_2d(run, (const void *)op);
	case WEIR_WIRE_OP_FILL:
		return run_fill(run, (const void *)op);
	case WEIR_WIRE_OP_REPLAY:
		return run_replay(run, (const void *)op);
	case WEIR_WIRE_OP_WAIT:
		return run->awaited ? from_library(weir_stream_wait(run->stream, run->awaited)) : 0;
	case WEIR_WIRE_OP_SLOT:
		return graph_add_slot(run);
	case WEIR_WIRE_OP_OPEN_LAUNCH:
		return graph_open_launch(run, op, end);
	case WEIR_WIRE_OP_REPLAY_WITH:
		return graph_replay_with(run, (const void *)op);
	case WEIR_WIRE_OP_TIMER_START:
		return run_timer_start(run, (const void *)op);
	case WEIR_WIRE_OP_TIMER_STOP:
		return run_timer_stop(run, (const void *)op);
	}
	return malformed("no operation has kind %u", op->kind);
}

int run_ops(struct run *run, const void *ops, size_t size)
{
	for (size_t at = 0; at < size;) {
		const struct weir_wire_op *op = (const void *)((const char *)ops + at);
		const int r = run_op(run, op, (const char *)ops + size);

		if (r < 0)
			return r;
		at += op->size;
	}
	return 0;
}
