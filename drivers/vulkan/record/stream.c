// SPDX-License-Identifier: MIT
/* Which of a stream's operations go into batches, and when they may. */
#include <stdlib.h>

#include "drivers/vulkan/record/batch.h"

int vk_stream_create(struct vk_recorder *recorder, struct driver_stream *base)
{
	struct vk_stream *stream = calloc(1, sizeof(*stream));

	if (!stream)
		return fail_memory();
	stream->recorder = recorder;
	if (!(base->flags & STREAM_STAGING))
		recorder->n_streams++;
	base->priv = stream;
	return 0;
}

void vk_stream_destroy(struct driver_stream *base)
{
	struct vk_stream *stream = base->priv;

	if (!(base->flags & STREAM_STAGING))
		stream->recorder->n_streams--;
	free(stream);
}

static bool expects_reads(const struct vk_stream *stream)
{
	return stream->reads_end || stream->waits;
}

/* Whether a read that is still to arrive could land in @slice, through its mapping. */
static bool awaits_read(const struct vk_stream *stream, const struct weir_slice *slice)
{
	return expects_reads(stream) && slice->buffer->flags & BUFFER_EXPOSED;
}

static enum route device_unless(bool drain)
{
	return drain ? ROUTE_DRAIN : ROUTE_DEVICE;
}

static enum route route_write(const struct vk_stream *stream, const struct weir_op *op)
{
	const struct weir_slice *dst = &op->dst;

	if (dst->buffer->host_writes || dst->size > INLINE_SIZE)
		return ROUTE_HOST;
	return device_unless(stream->maps || stream->waits || awaits_read(stream, dst) ||
			     ranges_overlap((uintptr_t)op->memory, dst->size, stream->reads_start,
					    stream->reads_end - stream->reads_start));
}

static enum route route_read(const struct vk_stream *stream, const struct weir_op *op)
{
	const struct weir_slice *src = &op->src;

	if (src->buffer->host_reads || src->size > INLINE_SIZE)
		return ROUTE_HOST;
	return device_unless(stream->waits || awaits_read(stream, src));
}

static bool awaits_probe(const struct vk_stream *stream)
{
	return stream->probe != PROBE_NONE && stream->n_batches;
}

static enum route route_launch(const struct vk_stream *stream, const struct weir_op *op)
{
	struct op_access access;

	if (awaits_probe(stream) || (stream->guarded && stream->n_batches))
		return ROUTE_DRAIN;
	op_for_each_access(access, op) {
		if (awaits_read(stream, access.slice))
			return ROUTE_DRAIN;
	}
	return ROUTE_DEVICE;
}

/* A semaphore wait blocks its whole queue, so only a stream that has its own may use one. */
static enum route route_wait(const struct driver_stream *base, const struct driver_fence *fence)
{
	const struct vk_stream *stream = base->priv;

	if (fence->queue == base->queue || stream->recorder->n_streams == 1)
		return ROUTE_DEVICE;
	return ROUTE_HOST;
}

static enum route route_replay(const struct driver_stream *base, const struct weir_op *op)
{
	const struct vk_stream *stream = base->priv;
	const struct section *section = section_at(op->graph, base->replayed);

	if (!section)
		return ROUTE_HOST;
	if (awaits_probe(stream))
		return ROUTE_DRAIN;
	return device_unless(expects_reads(stream) &&
			     vk_replay_buffer_flags(section, op) & BUFFER_EXPOSED);
}

enum route vk_route(struct driver_stream *base, const struct weir_op *op)
{
	const struct vk_stream *stream = base->priv;

	switch (op->kind) {
	case WEIR_OP_LAUNCH:
	case WEIR_OP_LAUNCH_INDIRECT:
		return route_launch(stream, op);
	case WEIR_OP_WRITE:
		return route_write(stream, op);
	case WEIR_OP_READ:
		return route_read(stream, op);
	case WEIR_OP_COPY:
	case WEIR_OP_COPY_2D:
		return device_unless(awaits_read(stream, &op->dst) ||
				     awaits_read(stream, &op->src));
	case WEIR_OP_FILL:
		return device_unless(awaits_read(stream, &op->dst));
	case WEIR_OP_TIMER_START:
	case WEIR_OP_TIMER_STOP:
		return op->timer->clock == WEIR_CLOCK_DEVICE ? ROUTE_DEVICE : ROUTE_HOST;
	case WEIR_OP_WAIT:
		return route_wait(base, op->fence);
	case WEIR_OP_REPLAY:
		return route_replay(base, op);
	case WEIR_OP_PEER_COPY:
	case WEIR_OP_LOAD:
	case WEIR_OP_STORE:
	case WEIR_OP_CALL:
		break;
	}
	return ROUTE_HOST;
}
