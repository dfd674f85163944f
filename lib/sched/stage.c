// SPDX-License-Identifier: MIT
/*
 * Runs a staged transfer as a pipeline.  One side fills a staging buffer with a piece,
 * and the other then empties it.  The host fills for an upload, and the device for a
 * download.  Each side starts on several pieces before it waits for the oldest.
 */
#include "lib/sched/stage.h"
#include "lib/host/copy.h"
#include "lib/io/file.h"
#include "lib/sched/fence.h"
#include "lib/sched/run.h"

/* Pieces that a side may have in flight. */
#define DEVICE_DEPTH 4
#define FILE_DEPTH 8
#define MAX_PIECES (DEVICE_DEPTH + FILE_DEPTH)

_Static_assert(FILE_DEPTH <= IO_MAX_SPANS, "each piece of a file is a span");

struct piece {
	struct staging_buffer *buffer;
	uint64_t position;
	struct weir_slice near;	 /* in the staging buffer; of NULL if that is plain memory */
	struct weir_slice far;	 /* in the transfer's buffer */
	struct weir_fence *copy; /* while the device is at it */
};

struct pipeline;

struct side {
	int (*start)(struct pipeline *pipeline, struct piece *piece);
	int (*finish)(struct pipeline *pipeline, struct piece *piece);
	uint32_t depth;
};

struct pipeline {
	const struct weir_slice *slice;
	struct host_end *end;
	bool upload;
	struct side filler, emptier;
	uint32_t max_buffers;

	struct stage *stage;
	uint64_t n_pieces;
	uint64_t started, filled, done; /* counts of pieces: done <= filled <= started */
	struct piece pieces[MAX_PIECES];
};

static struct piece *piece_at(struct pipeline *pipeline, uint64_t number)
{
	return &pipeline->pieces[number % MAX_PIECES];
}

static int host_start(struct pipeline *pipeline, struct piece *piece)
{
	int r = piece->near.buffer ? host_access_begin(&piece->near, pipeline->upload) : 0;

	if (r == 0)
		pipeline->end->start(pipeline->end, piece->buffer->memory, piece->position,
				     piece->near.size);
	return r;
}

static int host_finish(struct pipeline *pipeline, struct piece *piece)
{
	int r = pipeline->end->finish ? pipeline->end->finish(pipeline->end) : 0;

	if (r == 0 && piece->near.buffer)
		r = host_access_end(&piece->near, pipeline->upload, 0);
	return r;
}

static struct weir_op copy_of(const struct piece *piece, bool upload)
{
	struct weir_op op = {
		.kind = WEIR_OP_COPY,
		.dst = upload ? piece->far : piece->near,
		.src = upload ? piece->near : piece->far,
	};

	if (!piece->near.buffer) {
		op.kind = upload ? WEIR_OP_WRITE : WEIR_OP_READ;
		op.memory = piece->buffer->memory;
	}
	return op;
}

/* Submits it from this thread: a worker would come too late to keep the pipeline full. */
static int device_start(struct pipeline *pipeline, struct piece *piece)
{
	static const struct waiter in_passing;
	struct weir_stream *stream = pipeline->stage->stream;
	const struct weir_op op = copy_of(piece, pipeline->upload);
	int r = stream_push(stream, &op) ?: stream_record(stream, &piece->copy);

	sched_lock();
	stream_want(stream, stream->queued);
	while (stream->state == STREAM_READY)
		stream_step(stream, &in_passing);
	sched_unlock();
	return r;
}

static int device_finish(struct pipeline *pipeline UNUSED, struct piece *piece)
{
	int r;

	sched_lock();
	r = fence_await(piece->copy, INT64_MAX);
	fence_put(piece->copy);
	sched_unlock();
	piece->copy = NULL;
	return r;
}

/* Gives NULL unless another piece can start now. */
static int take_buffer(struct pipeline *pipeline, struct staging_buffer **out)
{
	const uint32_t held = pipeline->stage->n_buffers;
	int r;

	*out = NULL;
	if (held == pipeline->max_buffers ||
	    pipeline->started - pipeline->filled == pipeline->filler.depth)
		return 0;
	r = staging_buffer_get(pipeline->stage, out);
	if (r != -ENOMEM || !held)
		return r;
	/* Where memory is short, the buffers that it has will do. */
	pipeline->max_buffers = held;
	return 0;
}

static int start_filling(struct pipeline *pipeline, struct staging_buffer *buffer)
{
	const uint64_t position = pipeline->started * PIECE_SIZE;
	const struct weir_slice far = slice_part(pipeline->slice, position, PIECE_SIZE);
	struct piece *piece = piece_at(pipeline, pipeline->started++);

	*piece = (struct piece){ buffer, position, { buffer->mapped, 0, far.size }, far, NULL };
	return pipeline->filler.start(pipeline, piece);
}

static int start_emptying(struct pipeline *pipeline)
{
	struct piece *piece = piece_at(pipeline, pipeline->filled);
	int r = pipeline->filler.finish(pipeline, piece);

	if (r < 0)
		return r;
	pipeline->filled++;
	return pipeline->emptier.start(pipeline, piece);
}

static int finish_emptying(struct pipeline *pipeline)
{
	struct piece *piece = piece_at(pipeline, pipeline->done);
	int r = pipeline->emptier.finish(pipeline, piece);

	if (r < 0)
		return r;
	pipeline->done++;
	staging_buffer_put(pipeline->stage, piece->buffer);
	return 0;
}

/* One piece's next move.  New pieces start only if @more. */
static int advance(struct pipeline *pipeline, bool more)
{
	struct staging_buffer *buffer = NULL;
	int r = more ? take_buffer(pipeline, &buffer) : 0;

	if (r < 0)
		return r;
	if (buffer)
		return start_filling(pipeline, buffer);
	if (pipeline->filled < pipeline->started &&
	    pipeline->filled - pipeline->done < pipeline->emptier.depth)
		return start_emptying(pipeline);
	return finish_emptying(pipeline);
}

/* After a failure, @status: waits until both sides have let go of the pieces in flight. */
static int cancel(struct pipeline *pipeline, int status)
{
	struct saved_error reason;

	error_save(&reason);
	if (pipeline->end->cancel)
		pipeline->end->cancel(pipeline->end);
	stream_push_and_wait(pipeline->stage->stream, NULL, "stage");
	for (; pipeline->done < pipeline->started; pipeline->done++) {
		struct piece *piece = piece_at(pipeline, pipeline->done);

		if (piece->copy)
			device_finish(pipeline, piece);
		/* Flush it, or the CPU's cache could later overwrite what the device puts there. */
		if (pipeline->upload && piece->near.buffer)
			host_access_end(&piece->near, true, 0);
		staging_buffer_put(pipeline->stage, piece->buffer);
	}
	error_restore(&reason, 0);
	return status;
}

/* Moves at least one piece, and goes on until the end or until the stage is wanted. */
static int take_turn(struct pipeline *pipeline)
{
	int r = advance(pipeline, true);

	while (r == 0) {
		bool more = pipeline->started < pipeline->n_pieces &&
			    !stage_is_wanted(pipeline->stage);

		if (!more && pipeline->done == pipeline->started)
			return 0;
		r = advance(pipeline, more);
	}
	return cancel(pipeline, r);
}

static int run(const struct weir_slice *slice, struct host_end *end, bool upload, bool urgent)
{
	const struct side host = { host_start, host_finish, end->finish ? FILE_DEPTH : 1 };
	const struct side device = { device_start, device_finish, DEVICE_DEPTH };
	struct pipeline pipeline = {
		.slice = slice,
		.end = end,
		.upload = upload,
		.filler = upload ? host : device,
		.emptier = upload ? device : host,
		.max_buffers = end->finish ? MAX_PIECES : DEVICE_DEPTH,
		.n_pieces = align_up(slice->size, PIECE_SIZE) / PIECE_SIZE,
	};
	int r = 0;

	while (r == 0 && pipeline.done < pipeline.n_pieces) {
		r = stage_get(slice->buffer->object.device, urgent, &pipeline.stage);
		if (r < 0)
			break;
		r = take_turn(&pipeline);
		stage_put(pipeline.stage);
	}
	return r;
}

int stage_upload(const struct weir_slice *dst, struct host_end *source, bool urgent)
{
	return run(dst, source, true, urgent);
}

int stage_download(const struct weir_slice *src, struct host_end *sink, bool urgent)
{
	return run(src, sink, false, urgent);
}
