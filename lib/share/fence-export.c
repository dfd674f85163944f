// SPDX-License-Identifier: MIT
/* A fence as a sync_file, which the kernel makes only for work that it has been given. */
#include <fcntl.h>
#include <linux/sync_file.h>
#include <sys/ioctl.h>

#include "lib/sched/fence.h"
#include "lib/sched/queue.h"
#include "lib/sched/run.h"
#include "lib/share/fence-export.h"

#define refuse(code, fence, format, ...) \
	fail(code, "export of %s: " format, fence_name(fence), ##__VA_ARGS__)

/* Whether another thread will soon end its step with @stream, so that waiting for it is short. */
static bool will_go_on(const struct weir_stream *stream)
{
	if (stream->state == STREAM_READY_FOR_WORKER)
		return stream->released > stream->retired; /* the worker only has to destroy */
	return stream_is_in_step(stream) && stream->state != STREAM_BLOCKED;
}

/* Submits @stream's work up to @fence, or as much of it as needs no long wait. */
static void submit_up_to(struct weir_stream *stream, const struct weir_fence *fence)
{
	const struct waiter no_waiting = { .deadline = 0 };

	stream_want(stream, fence->point);
	while (!fence->ended && stream->issued < fence->point) {
		if (stream->state == STREAM_READY)
			stream_step(stream, &no_waiting);
		else if (will_go_on(stream))
			device_wait_change(stream->object.device, INT64_MAX);
		else
			break;
	}
	stream_hurry(stream, fence->point);
	queue_watch(queue_of(stream));
}

static int export_submitted(struct weir_stream *stream, struct weir_fence *fence, int *out)
{
	struct weir_device *device = stream->object.device;
	struct saved_error before;
	uint64_t ticket;
	int r;

	/* The steps may meet failures that are not this fence's. */
	error_save(&before);
	submit_up_to(stream, fence);
	error_restore(&before, 0);
	if (fence->ended)
		return failure_raise(&fence->failure);
	if (stream->failure.status && stream->failed_at <= fence->point)
		return failure_raise(&stream->failure);
	if (stream->issued < fence->point)
		return refuse(-EAGAIN, fence, "work before it is still held on the host");

	ticket = fence->base.ticket;
	blocking_begin();
	r = device_check_alive(device, "export");
	if (r == 0)
		r = device->driver->export_sync_file(&stream->base, ticket, out);
	blocking_end();
	return r;
}

static int export_recorded(struct weir_fence *fence, int *out)
{
	struct weir_stream *stream = fence->stream;
	const struct weir_device_info *info = &stream->object.device->info;
	int r;

	if (!(info->features & WEIR_FEATURE_SYNC_FILE_EXPORT))
		return refuse(-EOPNOTSUPP, fence,
			      "%s (%s) makes no sync_files; poll weir_fence_fd()", info->name,
			      info->driver);
	object_get(&stream->object);
	r = export_submitted(stream, fence, out);
	sched_unlock();
	object_put(&stream->object);
	sched_lock();
	return r;
}

static int export_imported(const struct weir_fence *fence, int *out)
{
	if (ioctl(fence->fd, SYNC_IOC_FILE_INFO, &(struct sync_file_info){ 0 }) < 0)
		return refuse(-EOPNOTSUPP, fence, "it was not imported from a sync_file");
	*out = fcntl(fence->fd, F_DUPFD_CLOEXEC, 0);
	return *out < 0 ? fail_errno("export fence: dup") : 0;
}

int fence_export(struct weir_fence *fence, int *out)
{
	int r = clear_out(out, -1, "export fence") ?: fence_check(fence, "export fence");

	if (r < 0)
		return r;
	sched_lock();
	fence_get(fence);
	if (!fence->ended && fence->kind == FENCE_IMPORTED)
		fence_import_poll(fence);
	release_hurry(fence);
	if (fence->ended)
		r = failure_raise(&fence->failure);
	else if (fence->kind == FENCE_STREAM)
		r = export_recorded(fence, out);
	else if (fence->kind == FENCE_IMPORTED)
		r = export_imported(fence, out);
	else if (fence->kind == FENCE_RELEASE)
		r = refuse(-EAGAIN, fence, "its wrapped buffer is still held");
	else
		r = refuse(-EAGAIN, fence, "it is held on the host until weir_fence_signal()");
	fence_put(fence);
	sched_unlock();
	return r;
}

int weir_fence_export(struct weir_fence *fence, int *out)
{
	return fence_export(fence, out);
}
