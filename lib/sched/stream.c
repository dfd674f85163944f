// SPDX-License-Identifier: MIT
/* Creates streams, and queues operations and fences on them. */
#include <stdlib.h>

#include "lib/sched/buffer.h"
#include "lib/sched/capture.h"
#include "lib/sched/fence.h"
#include "lib/sched/host-op.h"
#include "lib/sched/queue.h"
#include "lib/sched/run.h"
#include "lib/sched/timer.h"

static void stream_free(struct weir_stream *stream)
{
	sched_lock();
	list_remove(&stream->link);
	queue_detach(stream);
	timers_cancel(stream);
	timers_clear_marks(stream);
	sched_unlock();
	if (stream->checked)
		checker->stream_destroyed(stream);
	if (stream->capture)
		object_put(&stream->capture->object);
	failure_clear(&stream->capture_failure);
	failure_clear(&stream->failure);
	free(stream);
}

static void stream_destroy(struct object *object)
{
	struct weir_stream *stream = container_of(object, struct weir_stream, object);

	if (stream_is_urgent(stream) && !stream_is_staging(stream))
		staging_trim_urgent(object->device);
	if (object->device->driver->stream_destroy)
		object->device->driver->stream_destroy(&stream->base);
	stream_free(stream);
}

int stream_create(struct weir_device *device, uint32_t flags, struct weir_stream **out)
{
	struct weir_stream *stream = calloc(1, sizeof(*stream));
	int r;

	if (!stream)
		return fail_memory();
	object_init(&stream->object, device, "stream", stream_destroy);
	stream->base.device = device;
	stream->base.label = &stream->object.label;
	stream->base.flags = flags;
	stream->reset_at = NO_RESET;
	list_init(&stream->fences);
	list_init(&stream->batches);
	list_init(&stream->fence_link);
	list_init(&stream->queue_link);
	list_init(&stream->started_timers);
	list_init(&stream->marks);
	stream_init_job(stream);

	sched_lock();
	list_append(&sched_of(device)->streams, &stream->link);
	queue_attach(stream);
	if (device->debug & DEBUG_CHECK && !stream_is_staging(stream))
		checker->stream_created(stream);
	sched_unlock();

	r = device->driver->stream_create ? device->driver->stream_create(&stream->base) : 0;
	if (r < 0) {
		stream_free(stream);
		device_put(device);
		return r;
	}
	*out = stream;
	return 0;
}

int stream_check_slice(struct weir_stream *stream, const struct weir_slice *slice, const char *call)
{
	int r = stream_check(stream, call);

	if (r < 0)
		return r;
	if (!slice->buffer || slice->buffer->object.device != stream->object.device)
		return object_refuse(object_of(slice->buffer), stream->object.device, call,
				     "buffer");
	return slice_check_range(slice, call);
}

int stream_refuse(struct weir_stream *stream, int status)
{
	if (status < 0 && stream && !device_inherited(stream->object.device)) {
		sched_lock();
		capture_spoil(stream, status);
		sched_unlock();
	}
	return status;
}

/* Lets the operation that was just queued be issued.  Its buffers have these @flags. */
static void start_last(struct weir_stream *stream, uint32_t flags)
{
	const bool closing = sched_of(stream->object.device)->closing;

	if (unlikely(stream->object.device->debug & DEBUG_LAZY) && !closing) {
		if (flags & BUFFER_WRAPPED)
			stream->last_wrapped = stream->queued;
		if (sched_of(stream->object.device)->wanted_releases)
			stream_hurry(stream, stream->last_wrapped);
		return;
	}
	stream->wanted = stream->queued;
	/* With earlier work unissued, the stream is ready already or has to be woken anyway. */
	if (stream->issued + 1 < stream->queued && !closing)
		return;
	stream_become_ready(stream);
	if (stream_is_ready(stream))
		job_post_soon(&stream->job);
}

static uint32_t buffer_flags(const struct weir_op *op)
{
	if (!op_has(op, OPERAND_GRAPH))
		return op_buffer_flags(op);
	return replay_buffer_flags(op) | (op->graph->uses_wrapped ? BUFFER_WRAPPED : 0);
}

/* One always fits, however large its graph. */
static bool has_room_for_replay(const struct weir_stream *stream, const struct weir_op *op)
{
	return !op->graph->open_size || stream->replay_bytes < STREAM_MAX_REPLAY_BYTES;
}

int stream_append(struct weir_stream *stream, const struct weir_op *op, bool blocking)
{
	const uint32_t flags = buffer_flags(op);

	if (unlikely(stream->queued - stream->retired >= STREAM_MAX_OPS) && !blocking)
		return fail(-EAGAIN,
			    "%s: %s already holds %u operations; wait for some and try again",
			    op_name(op), name_of(stream), STREAM_MAX_OPS);
	if (unlikely(op_has(op, OPERAND_GRAPH)) && !has_room_for_replay(stream, op))
		return fail(
			-EAGAIN,
			"replay: the replays pending on %s already hold %d MiB of values; wait for some and try again",
			name_of(stream), (int)(STREAM_MAX_REPLAY_BYTES / MiB));
	if (unlikely(flags & BUFFER_SLOT))
		return slot_refuse(op_name(op));
	if (op_list_append(&stream->ops, op) < 0)
		return -ENOMEM;
	op_get(op);
	stream->queued++;
	if (stream->state == STREAM_IDLE)
		stream_become_busy(stream);
	if (unlikely(op_has(op, OPERAND_FILE)))
		stream->file_bytes += op_slice(op)->size;
	if (unlikely(op_has(op, OPERAND_GRAPH)))
		stream->replay_bytes += op->graph->open_size;
	if (unlikely(stream->checked))
		checker->op_queued(stream, op, blocking);
	start_last(stream, flags);
	return 0;
}

const struct weir_op *stream_note(const struct weir_stream *stream, const struct weir_op *op,
				  struct weir_op *copy)
{
	/* A thread that waits may queue the pieces of any stream's copy. */
	if (!(stream->object.device->debug & DEBUG_TRACE) || stream_is_staging(stream))
		return op;
	*copy = *op;
	copy->note = tracer->note();
	return copy;
}

int stream_push(struct weir_stream *stream, const struct weir_op *op)
{
	struct weir_op noted;
	int r;

	r = unlikely(stream->checked) ? checker->queueing(stream, op) : 0;
	if (r < 0)
		return stream_refuse(stream, r);
	op = stream_note(stream, op, &noted);
	sched_lock();
	if (unlikely(stream->capture))
		r = capture_spoil(stream, capture_add(stream, op));
	else if (unlikely(op_uses_timers(op)))
		r = timers_append(stream, op);
	else
		r = stream_append(stream, op, false);
	sched_unlock();
	return r;
}

int stream_record(struct weir_stream *stream, struct weir_fence **out)
{
	struct weir_fence *fence = fence_create(FENCE_STREAM);
	int r;

	if (!fence)
		return stream_refuse(stream, fail_memory());
	sched_lock();
	r = capture_refuse(stream, "record");
	if (r < 0) {
		fence_put(fence);
	} else {
		fence_record(fence, stream);
		*out = fence;
	}
	sched_unlock();
	return r;
}

static int check_wait(struct weir_stream *stream, const char *call)
{
	if (stream == calling_stream())
		return fail(-EDEADLK, "%s: a callback of %s cannot wait for that stream", call,
			    name_of(stream));
	return capture_refuse(stream, call);
}

/* The fence is on the stack: a wait that failed for memory would leave the caller's borrowed. */
static void await_queued(struct weir_stream *stream, struct failure *failure)
{
	struct weir_fence fence;

	fence_init(&fence, FENCE_STREAM);
	fence_record(&fence, stream);
	fence_wait_until(&fence, INT64_MAX);
	failure_copy(failure, &fence.failure);
	fence_fini(&fence);
}

int stream_push_and_wait(struct weir_stream *stream, const struct weir_op *op, const char *call)
{
	struct failure failure = { 0 };
	struct weir_op noted;
	int r;

	sched_lock();
	r = check_wait(stream, call);
	if (r == 0 && op)
		r = stream_append(stream, stream_note(stream, op, &noted), true);
	if (r == 0)
		await_queued(stream, &failure);
	sched_unlock();
	if (failure.status) {
		r = failure_raise(&failure);
		failure_clear(&failure);
	}
	return r;
}

static void cancel_and_wait(struct weir_stream *stream)
{
	struct weir_device *device = stream->object.device;
	struct failure failure = { 0 };

	/* Whoever retires this point clears the failure, so that no later work is lost with it. */
	stream->reset_at = stream->queued;
	timers_cancel(stream);
	stream_want(stream, stream->queued);
	if (stream->state == STREAM_IDLE)
		stream_end_fences(stream);
	stream_wake(stream);
	await_queued(stream, &failure);
	failure_clear(&failure);
	/* Another thread's reset may have moved the point. */
	while (stream->reset_at != NO_RESET && !device->status)
		device_wait_change(device, INT64_MAX);
}

int stream_reset(struct weir_stream *stream)
{
	int r;

	sched_lock();
	r = check_wait(stream, "reset");
	if (r == 0)
		cancel_and_wait(stream);
	sched_unlock();
	return r;
}
