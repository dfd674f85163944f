// SPDX-License-Identifier: MIT
/* Gathers a stream's operations into frames, cutting long writes and reads into parts. */
#include <stdlib.h>
#include <string.h>

#include "drivers/remote/batch.h"
#include "drivers/remote/connection.h"
#include "drivers/remote/encode.h"
#include "drivers/remote/graph.h"
#include "drivers/remote/timers.h"
#include "lib/op/driver.h"

#define FRAME_LIMIT (sizeof(struct frame_start) + WEIR_WIRE_MAX_OPS)

static struct remote_batch *batch_of(struct batch *base)
{
	return container_of(base, struct remote_batch, batch);
}

/* A failure may have cut an operation short, and the daemon's stream may have failed too. */
static struct remote_stream *follow_resets(struct driver_stream *base)
{
	struct remote_stream *stream = base->priv;

	if (stream->resets != base->resets) {
		stream->resets = base->resets;
		stream->reset_due = true;
		values_clear(&stream->values);
		timers_forget(base->device->priv, stream);
		stream->progress = 0;
	}
	return stream;
}

static bool reads_into(const struct remote_batch *batch, uintptr_t start, uint64_t size)
{
	if (!ranges_overlap(start, size, batch->reads_start, batch->reads_end - batch->reads_start))
		return false;
	for (size_t i = 0; i < batch->n_reads; i++) {
		if (ranges_overlap(start, size, (uintptr_t)batch->reads[i].iov_base,
				   batch->reads[i].iov_len))
			return true;
	}
	return false;
}

/* Whether @op is a write of bytes that an earlier read has yet to bring. */
static bool awaits_read(const struct remote_stream *stream, const struct weir_op *op)
{
	const struct remote_batch *batch;

	if (op->kind != WEIR_OP_WRITE)
		return false;
	list_for_each(batch, &stream->reading, reading_link) {
		if (reads_into(batch, (uintptr_t)op->memory, op->dst.size))
			return true;
	}
	return false;
}

/* The caller may have mapped a buffer, and a write or a read may borrow that very memory. */
static bool must_drain(const struct remote_stream *stream, const struct weir_op *op, bool shares)
{
	if (!stream->progress && ((op->kind == WEIR_OP_WRITE && stream->n_sharing) ||
				  (shares && !list_empty(&stream->reading))))
		return true;
	return awaits_read(stream, op);
}

/*
 * The same for other streams' work, which a wait in the daemon puts before @op.  The daemon knows
 * nothing of this side's memory, nor does it keep the order of different streams' replies.
 */
static bool must_drain_wait(struct connection *connection, const struct remote_stream *stream,
			    const struct weir_op *op, bool shares)
{
	const bool borrows = op_has(op, OPERAND_MEMORY);
	const struct remote_batch *batch;

	if (!stream->n_waiting || stream->progress || !(borrows || shares))
		return false;
	pthread_mutex_lock(&connection->mutex);
	list_for_each(batch, &connection->pending, pending_link) {
		if (batch->stream != stream &&
		    ((shares && batch->n_reads) || (op->kind == WEIR_OP_WRITE && batch->shares) ||
		     (borrows && reads_into(batch, (uintptr_t)op->memory, op_slice(op)->size))))
			break;
	}
	pthread_mutex_unlock(&connection->mutex);
	return batch;
}

static uint32_t run_flags(const struct run *run, const struct weir_op *replay)
{
	return run->buffer_flags | (run->slots.size ? replay_buffer_flags(replay) : 0);
}

enum route remote_route(struct driver_stream *base, const struct weir_op *op)
{
	struct connection *connection = base->device->priv;
	const struct remote_stream *stream = follow_resets(base);
	uint32_t flags = op_buffer_flags(op);
	bool shares;

	if (op->kind == WEIR_OP_WAIT)
		return connection->extensions & WEIR_WIRE_EXT_WAIT ? ROUTE_DEVICE : ROUTE_HOST;
	if (op->kind == WEIR_OP_REPLAY) {
		const struct run *run = graph_run_at(op->graph, base->replayed);

		if (!run)
			return ROUTE_HOST;
		flags = run_flags(run, op);
	}
	shares = flags & connection->exposed;
	if (must_drain(stream, op, shares) || must_drain_wait(connection, stream, op, shares))
		return ROUTE_DRAIN;
	return ROUTE_DEVICE;
}

int remote_batch_open(struct driver_stream *base, const struct weir_op *op UNUSED,
		      struct batch **out)
{
	struct remote_batch *batch = malloc(sizeof(*batch));

	if (!batch)
		return fail_memory();
	/* The arrays at its end are long, and are filled as they are counted. */
	memset(batch, 0, offsetof(struct remote_batch, pieces));
	if (!wire_grow(&batch->frame, sizeof(struct frame_start))) {
		free(batch);
		return -ENOMEM;
	}
	batch->stream = follow_resets(base);
	batch->n_pieces = 1;
	batch->reads_start = UINTPTR_MAX;
	list_init(&batch->link);
	list_init(&batch->reading_link);
	list_init(&batch->pending_link);
	*out = &batch->batch;
	return 0;
}

static void note_read(struct remote_batch *batch, struct iovec memory)
{
	if (!batch->n_reads)
		list_append(&batch->stream->reading, &batch->reading_link);
	batch->reads[batch->n_reads++] = memory;
	batch->read_size += memory.iov_len;
	batch->reads_start = min_u64(batch->reads_start, (uintptr_t)memory.iov_base);
	batch->reads_end = max_u64(batch->reads_end, (uintptr_t)memory.iov_base + memory.iov_len);
}

static int add_transfer(struct remote_batch *batch, uint32_t kind, const struct weir_slice *slice,
			const char *memory)
{
	struct remote_stream *stream = batch->stream;
	const uint32_t room = WEIR_WIRE_MAX_DATA - batch->write_size - batch->read_size;
	const struct weir_slice part = { slice->buffer, slice->offset + stream->progress,
					 min_u64(slice->size - stream->progress, room) };
	const struct iovec piece = { (char *)memory + stream->progress, part.size };
	int r;

	if (!room || batch->n_pieces > BATCH_MAX_PARTS || batch->n_reads == BATCH_MAX_PARTS)
		return BATCH_FULL;
	r = encode_transfer(&batch->frame, FRAME_LIMIT, kind, &part);
	if (r != 0)
		return r;
	if (kind == WEIR_WIRE_OP_READ) {
		note_read(batch, piece);
	} else {
		batch->pieces[batch->n_pieces++] = piece;
		batch->write_size += part.size;
	}
	stream->progress += part.size;
	if (stream->progress < slice->size)
		return BATCH_FULL;
	stream->progress = 0;
	return 0;
}

static int add_timer_start(struct remote_batch *batch, struct driver_timer *timer)
{
	int r;

	/* So that the stops of released timers, which come later, can keep up. */
	if (batch->n_starts == BATCH_MAX_PARTS / 2)
		return BATCH_FULL;
	r = encode_timer(&batch->frame, FRAME_LIMIT, timer->object.label.id, timer->clock, false);
	if (r != 0)
		return r;
	batch->n_starts++;
	return timers_note_start(batch, timer);
}

static int add_timer_stop(struct remote_batch *batch, struct driver_timer *timer)
{
	int r;

	if (batch->n_stops == BATCH_MAX_PARTS)
		return BATCH_FULL;
	r = encode_timer(&batch->frame, FRAME_LIMIT, timer->object.label.id, timer->clock, true);
	if (r != 0)
		return r;
	batch->stops[batch->n_stops++] = timer;
	timers_note_stop(batch, timer);
	return 0;
}

/* The trace's own timer has the name 0, which no object has. */
static int add_trace_timer(struct remote_batch *batch, bool stops)
{
	const int r = encode_timer(&batch->frame, FRAME_LIMIT, 0, WEIR_CLOCK_DEVICE, stops);

	if (r == 0 && stops)
		batch->stops[batch->n_stops++] = NULL;
	return r;
}

/* As many as there is room for.  Without memory for one, the daemon keeps that timer. */
static void stop_released_timers(struct remote_batch *batch)
{
	while (batch->n_stops + batch->n_discarded < BATCH_MAX_PARTS &&
	       batch->frame.size + sizeof(struct weir_wire_timer) <= FRAME_LIMIT) {
		const uint64_t name = timers_take_released(batch);

		if (!name || encode_timer(&batch->frame, FRAME_LIMIT, name, WEIR_CLOCK_HOST, true))
			break;
		batch->n_discarded++;
	}
}

/* While tracing it is alone in its batch, and the daemon times it. */
static int add_self_contained(struct remote_batch *batch, const struct weir_op *op)
{
	const struct weir_device *device = batch->batch.stream->device;
	const bool timed = device->debug & DEBUG_TRACE &&
			   device->info.features & WEIR_FEATURE_DEVICE_CLOCK;
	int r = timed ? add_trace_timer(batch, false) : 0;

	if (r == 0)
		r = encode_self_contained(&batch->frame, FRAME_LIMIT, op);
	return r == 0 && timed ? add_trace_timer(batch, true) : r;
}

static int add_wait(struct remote_batch *batch, const struct driver_fence *fence)
{
	const int r = fence->ticket ? encode_wait(&batch->frame) : 0;

	if (r == 0 && fence->ticket) {
		batch->awaited = fence->ticket;
		batch->stream->n_waiting++;
	}
	return r;
}

static void note_sharing(struct remote_batch *batch, uint32_t buffer_flags)
{
	const struct connection *connection = batch->batch.stream->device->priv;
	const bool shares = buffer_flags & connection->exposed;

	batch->stream->n_sharing += shares && !batch->shares;
	batch->shares |= shares;
}

static int add_open_run(struct remote_batch *batch, const struct weir_op *op, const struct run *run)
{
	int r;

	if (batch->replayed + run->size > WEIR_WIRE_MAX_REPLAYED)
		return BATCH_FULL;
	r = values_encode_replay(&batch->stream->values, &batch->frame, FRAME_LIMIT, op, run);
	if (r == 0)
		batch->replayed += run->size;
	return r;
}

/* Takes one run of it. */
static int add_replay(struct remote_batch *batch, const struct weir_op *op)
{
	struct driver_stream *base = batch->batch.stream;
	const struct run *run = graph_run_at(op->graph, base->replayed);
	const int r = run->values_size ? add_open_run(batch, op, run) :
					 encode_replay(&batch->frame, FRAME_LIMIT, run->id);

	note_sharing(batch, run_flags(run, op));
	if (r == 0)
		base->replayed = run->end;
	return r;
}

int remote_batch_add(struct batch *base, const struct weir_op *op)
{
	struct remote_batch *batch = batch_of(base);

	note_sharing(batch, op_buffer_flags(op));
	switch (op->kind) {
	case WEIR_OP_LAUNCH:
	case WEIR_OP_LAUNCH_INDIRECT:
	case WEIR_OP_COPY:
	case WEIR_OP_COPY_2D:
	case WEIR_OP_FILL:
		return add_self_contained(batch, op);
	case WEIR_OP_WRITE:
		return add_transfer(batch, WEIR_WIRE_OP_WRITE, &op->dst, op->memory);
	case WEIR_OP_READ:
		return add_transfer(batch, WEIR_WIRE_OP_READ, &op->src, op->memory);
	case WEIR_OP_TIMER_START:
		return add_timer_start(batch, op->timer);
	case WEIR_OP_TIMER_STOP:
		return add_timer_stop(batch, op->timer);
	case WEIR_OP_REPLAY:
		return add_replay(batch, op);
	case WEIR_OP_WAIT:
		return add_wait(batch, op->fence);
	case WEIR_OP_PEER_COPY:
	case WEIR_OP_LOAD:
	case WEIR_OP_STORE:
	case WEIR_OP_CALL:
		break;
	}
	return op_refuse(op);
}

static void finish_frame(struct remote_batch *batch)
{
	struct remote_stream *stream = batch->stream;
	struct frame_start *start = (struct frame_start *)batch->frame.data;
	const uint32_t ops_size = (uint32_t)(batch->frame.size - sizeof(*start));
	uint32_t size = sizeof(start->batch) + ops_size;

	for (size_t i = 1; i < batch->n_pieces; i++)
		size += batch->pieces[i].iov_len;
	if (stream->reset_due)
		batch->flags |= WEIR_WIRE_BATCH_RESET;
	start->header = (struct weir_wire_header){
		.size = size,
		.id = stream->id,
		.type = WEIR_WIRE_BATCH,
	};
	start->batch = (struct weir_wire_batch){
		.flags = batch->flags,
		.ops_size = ops_size,
		.read_size = batch->read_size,
	};
	stream->reset_due = false;
	batch->pieces[0] = (struct iovec){ batch->frame.data, batch->frame.size };
	batch->cost = wire_batch_cost(batch->flags, ops_size, batch->write_size + batch->read_size,
				      batch->replayed);
}

int remote_batch_submit(struct batch *base)
{
	struct remote_batch *batch = batch_of(base);

	stop_released_timers(batch);
	finish_frame(batch);
	return connection_submit(base->stream->device->priv, batch);
}

int remote_batch_retire(struct batch *base, bool ran)
{
	struct remote_batch *batch = batch_of(base);

	if (!batch->answered)
		connection_forget(base->stream->device->priv, batch);
	if (batch->traced_ns && ran)
		base->stream->device->events->batch_timed(base, (int64_t)batch->traced_ns, 0);
	list_remove(&batch->reading_link);
	batch->stream->n_sharing -= batch->shares;
	batch->stream->n_waiting -= batch->awaited != 0;
	wire_bytes_free(&batch->frame);
	free(batch);
	return 0;
}
