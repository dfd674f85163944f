// SPDX-License-Identifier: MIT
/* A fence's life: created, recorded, ended and freed. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/io/held-fd.h"
#include "lib/sched/fence.h"
#include "lib/sched/run.h"

void fence_init(struct weir_fence *fence, enum fence_kind kind)
{
	*fence = (struct weir_fence){
		.kind = kind,
		.generation = fork_generation,
		.refs = 1,
		.event_fd = -1,
		.fd = -1,
	};
	label_init(&fence->base.label, "fence");
	list_init(&fence->waiters);
	list_init(&fence->held);
	list_init(&fence->link);
}

void fence_fini(struct weir_fence *fence)
{
	if (unlikely(fence->clock))
		checker->fence_destroyed(fence);
	failure_clear(&fence->failure);
}

struct weir_fence *fence_create(enum fence_kind kind)
{
	struct weir_fence *fence = malloc(sizeof(*fence));

	if (fence)
		fence_init(fence, kind);
	return fence;
}

void fence_put(struct weir_fence *fence)
{
	if (--fence->refs)
		return;
	/* Its stream holds no reference, so that fences do not pile up on one that is held. */
	list_remove(&fence->link);
	if (fence->fd >= 0)
		fence_import_close(fence);
	fence_fini(fence);
	free(fence);
}

void fence_publish(struct weir_fence *fence)
{
	fence->handles++;
	if (unlikely(checker))
		checker->handle_counted(&fence->leak, &fence->base.label, true);
}

int fence_check(const struct weir_fence *fence, const char *call)
{
	if (!fence)
		return fail(-EINVAL, "%s: the fence is NULL", call);
	return is_inherited(fence->generation) ? refuse_inherited(call) : 0;
}

void fence_record(struct weir_fence *fence, struct weir_stream *stream)
{
	struct weir_device *device = stream->object.device;

	fence->stream = stream;
	fence->point = stream->queued;
	fence->base.queue = stream->base.queue;
	fence->base.ticket = stream->ticket;
	if (stream->state == STREAM_IDLE)
		fence_end(fence, stream->failure.status ? &stream->failure : &device->failure);
	else if (stream->abandoned)
		fence_end(fence, &device->failure);
	else
		list_append(&stream->fences, &fence->link);
}

/* The count is so high that no reader of one duplicate can take the readiness from another. */
static void make_readable(struct weir_fence *fence, int fd)
{
	if (unlikely(checker))
		checker->fence_seen(fence);
	eventfd_write(fd, UINT64_MAX - 1);
}

void fence_end(struct weir_fence *fence, const struct failure *failure)
{
	struct weir_stream *stream;
	struct waiter *waiter;

	fence->ended = true;
	if (failure)
		failure_copy(&fence->failure, failure);
	if (unlikely(checker))
		checker->fence_ended(fence, fence->stream);
	if (unlikely(tracer))
		tracer->fence_ended(fence, fence->stream);
	fence->stream = NULL;
	list_for_each(waiter, &fence->waiters, link)
		pthread_cond_signal(&waiter->wake);
	list_for_each(stream, &fence->held, fence_link) {
		list_remove(&stream->fence_link);
		stream_wake(stream);
	}
	if (fence->event_fd >= 0) {
		make_readable(fence, fence->event_fd);
		io_held_fd_close(fence->event_fd);
		fence->event_fd = -1;
		fence_put(fence);
	}
}

void fence_end_recorded(struct weir_fence *fence, const struct failure *failure)
{
	list_remove(&fence->link);
	fence_end(fence, failure);
}

int fence_open_descriptor(struct weir_fence *fence)
{
	int fd, held;

	if (fence->event_fd >= 0) {
		fd = fcntl(fence->event_fd, F_DUPFD_CLOEXEC, 0);
		return fd < 0 ? fail_errno("fence descriptor: dup") : fd;
	}
	fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
	if (fd < 0)
		return fail_errno("fence descriptor: eventfd");
	if (fence->ended) {
		make_readable(fence, fd);
		return fd;
	}
	held = io_held_fd_open(fd);
	if (held < 0) {
		close(fd);
		return fail(held, "fence descriptor: %s", error_text());
	}
	/* The descriptor outlives the caller's handle, so it holds the fence until the end. */
	fence->event_fd = held;
	fence_get(fence);
	return fd;
}
