// SPDX-License-Identifier: MIT
/* The only code that changes a stream's state. */
#include "lib/sched/stream.h"

bool stream_is_ready(const struct weir_stream *stream)
{
	return stream->state == STREAM_READY || stream->state == STREAM_READY_FOR_WORKER;
}

bool stream_is_in_step(const struct weir_stream *stream)
{
	switch (stream->state) {
	case STREAM_IDLE:
	case STREAM_WAITING:
	case STREAM_READY:
	case STREAM_READY_FOR_WORKER:
		break;
	case STREAM_RUNNING:
	case STREAM_IN_DRIVER:
	case STREAM_ON_HOST:
	case STREAM_BLOCKED:
		return true;
	}
	return false;
}

void stream_become_busy(struct weir_stream *stream)
{
	struct weir_device *device = stream->object.device;

	stream->state = STREAM_WAITING;
	object_get(&stream->object);
	device->busy_streams++;
	if (device->driver->busy)
		device->driver->busy(device);
}

void stream_become_ready(struct weir_stream *stream)
{
	if (stream->state == STREAM_WAITING)
		stream->state = STREAM_READY;
	else if (stream_is_in_step(stream) && stream->after_step == STREAM_WAITING)
		stream->after_step = STREAM_READY;
}

void stream_begin_step(struct weir_stream *stream)
{
	job_cancel(&stream->job);
	stream->state = STREAM_RUNNING;
	stream->after_step = STREAM_WAITING;
}

void stream_enter(struct weir_stream *stream, enum stream_state state)
{
	stream->state = state;
	if (state == STREAM_BLOCKED) {
		device_changed(stream->object.device);
		blocking_begin();
	} else {
		sched_unlock();
	}
}

void stream_resume(struct weir_stream *stream)
{
	/* Only this thread changes the state during its step. */
	if (stream->state == STREAM_BLOCKED)
		blocking_end();
	else
		sched_lock();
	stream->state = STREAM_RUNNING;
	device_changed(stream->object.device);
}

void stream_leave_to_worker(struct weir_stream *stream)
{
	stream->after_step = STREAM_READY_FOR_WORKER;
}

static void fall_idle(struct weir_stream *stream)
{
	stream->state = STREAM_IDLE;
	stream->abandoned = false;
	op_list_clear(&stream->ops);
	stream->issue_at = stream->release_at = (struct op_cursor){ 0 };
	stream->object.device->busy_streams--;
	atomic_fetch_sub(&stream->object.refs, 1); /* the step's caller has another */
}

void stream_end_step(struct weir_stream *stream)
{
	if (stream->retired == stream->queued)
		fall_idle(stream);
	else
		stream->state = stream->after_step;
	device_changed(stream->object.device);
}
