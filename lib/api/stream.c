// SPDX-License-Identifier: MIT
/* The public calls of a stream itself, and those that order its work: fences and callbacks. */
#include "lib/base/sized.h"
#include "lib/sched/capture.h"
#include "lib/sched/current.h"
#include "lib/sched/fence.h"
#include "lib/sched/run.h"

int weir_stream_create(struct weir_device *device, uint32_t flags, struct weir_stream **out)
{
	int r = clear_out(out, NULL, "create stream");

	if (r == 0)
		r = device_check_alive(device, "create stream");
	if (r < 0)
		return r;
	if (flags & ~WEIR_STREAM_URGENT)
		return fail(-EINVAL, "create stream: unknown flags %#x", flags);
	r = stream_create(device, flags, out);
	if (r == 0)
		object_publish(&(*out)->object);
	return r;
}

struct weir_stream *weir_stream_ref(struct weir_stream *stream)
{
	if (stream)
		object_ref(&stream->object);
	return stream;
}

void weir_stream_unref(struct weir_stream *stream)
{
	if (stream)
		object_unref(&stream->object);
}

int weir_stream_set_label(struct weir_stream *stream, const char *label)
{
	return object_set_label(object_of(stream), label);
}

struct weir_stream *weir_stream_current(struct weir_device *device)
{
	if (device_check(device, "current stream") < 0)
		return device ? sched_of(device)->default_stream : NULL;
	return current_stream(device);
}

int weir_stream_set_current(struct weir_device *device, struct weir_stream *stream)
{
	int r = device_check(device, "set current stream");

	if (r == 0 && stream)
		r = stream_check(stream, "set current stream");
	if (r < 0)
		return r;
	if (stream && stream->object.device != device)
		return fail(-EXDEV, "set current stream: %s belongs to another device (%s) than %s",
			    name_of(stream), stream->object.device->info.name, device->info.name);
	return current_set(device, stream);
}

int weir_stream_call(struct weir_stream *stream, int (*fn)(void *user, int status), void *user)
{
	int r = stream_check(stream, "call");

	if (r == 0 && !fn)
		r = fail(-EINVAL, "call: the function is NULL");
	if (r < 0)
		return stream_refuse(stream, r);
	return stream_push(stream, &(struct weir_op){ .kind = WEIR_OP_CALL, .call = { fn, user } });
}

int weir_stream_wait(struct weir_stream *stream, struct weir_fence *fence)
{
	int r = stream_check(stream, "wait") ?: fence_check(fence, "wait");

	if (r < 0)
		return stream_refuse(stream, r);
	return stream_push(stream,
			   &(struct weir_op){ .kind = WEIR_OP_WAIT, .fence = &fence->base });
}

int weir_stream_record(struct weir_stream *stream, struct weir_fence **out)
{
	int r = clear_out(out, NULL, "record") ?: stream_check(stream, "record");

	if (r < 0)
		return stream_refuse(stream, r);
	r = stream_record(stream, out);
	if (r < 0)
		return r;
	sched_lock();
	fence_publish(*out);
	sched_unlock();
	return 0;
}

int weir_stream_flush(struct weir_stream *stream)
{
	int r = stream_check(stream, "flush");

	if (r < 0)
		return r;
	sched_lock();
	r = capture_refuse(stream, "flush");
	if (r == 0)
		stream_hurry(stream, stream->queued);
	sched_unlock();
	return r;
}

int weir_stream_sync(struct weir_stream *stream)
{
	return stream_check(stream, "sync") ?: stream_push_and_wait(stream, NULL, "sync");
}

int weir_stream_reset(struct weir_stream *stream)
{
	int r = stream_check(stream, "reset") ?: stream_reset(stream);

	return r < 0 ? r : device_check_alive(stream->object.device, "status");
}

int weir_stream_query(struct weir_stream *stream, struct weir_stream_info *info)
{
	struct weir_stream_info ours = { 0 };
	int r = stream_check(stream, "query");

	if (r < 0)
		return r;
	sched_lock();
	ours.queue = stream->base.reported_queue;
	ours.pending = stream->queued - stream->retired;
	ours.file_bytes = stream->file_bytes;
	ours.file_done = stream->file_done;
	sched_unlock();
	return sized_write(info, &ours, sizeof(ours), "query");
}
