// SPDX-License-Identifier: MIT
/*
 * Waiting for a fence.  The first thread to wait for a stream becomes its helper:
 * it runs the stream and waits for the device itself, which spares a small round
 * trip two hand-offs between threads.
 */
#include "lib/base/thread.h"
#include "lib/sched/fence.h"
#include "lib/sched/host-op.h"
#include "lib/sched/queue.h"
#include "lib/sched/run.h"
#include "lib/sched/stall.h"

/* Whether there was anything to do. */
static bool help(struct weir_stream *stream, const struct waiter *waiter)
{
	struct queue *queue = queue_of(stream);

	if (stream->state == STREAM_READY) {
		stream_step(stream, waiter);
		return true;
	}
	if (stream->state == STREAM_WAITING && queue_needs_poll(queue) &&
	    (stream->n_batches || !list_empty(&stream->queue_link))) {
		queue_poll(queue, waiter->deadline);
		return true;
	}
	queue_watch(queue);
	return false;
}

static void stop_helping(struct weir_stream *stream)
{
	stream->helper = NULL;
	if (stream_is_ready(stream))
		stream_wake(stream);
	queue_watch(queue_of(stream));
	sched_unlock();
	object_put(&stream->object);
	sched_lock();
}

static void wait_from(struct weir_fence *fence, int64_t now, int64_t deadline)
{
	struct weir_stream *stream = fence->stream;
	struct waiter waiter = { .deadline = deadline };
	bool helping = stream && !stream->helper;
	int64_t look_at = now;

	cond_init(&waiter.wake);
	list_append(&fence->waiters, &waiter.link);
	if (helping) {
		object_get(&stream->object);
		stream->helper = &waiter;
		stream_want(stream, fence->point);
	} else if (stream) {
		stream_hurry(stream, fence->point);
	}

	while (!fence->ended) {
		if (now >= look_at)
			look_at = stall_check(fence, now);
		else if (!helping || !help(stream, &waiter))
			blocking_wait(&waiter.wake, (int64_t)min_u64(deadline, look_at));
		now = now_ns();
		if (now >= deadline)
			break;
	}

	list_remove(&waiter.link);
	if (helping)
		stop_helping(stream);
	pthread_cond_destroy(&waiter.wake);
}

void fence_wait_until(struct weir_fence *fence, int64_t deadline)
{
	if (!fence->ended) {
		struct weir_stream *caller = calling_stream();
		bool traced = tracer && !(fence->stream && stream_is_staging(fence->stream));
		int64_t start = now_ns();
		struct saved_error before;

		/* A helper may meet failures that are not this fence's. */
		error_save(&before);
		if (caller)
			caller->callback_awaits = fence;
		wait_from(fence, start, deadline);
		error_restore(&before, 0);
		if (caller)
			caller->callback_awaits = NULL;
		if (traced && fence->ended)
			tracer->host_waited(fence, start);
	}
	if (unlikely(checker) && fence->ended)
		checker->fence_seen(fence);
}

int fence_await(struct weir_fence *fence, int64_t deadline)
{
	if (!fence->ended && fence->kind == FENCE_IMPORTED)
		fence_import_poll(fence);
	release_hurry(fence);
	if (deadline > 0 && fence->stream && fence->stream == calling_stream())
		return fail(-EDEADLK, "a callback of %s cannot wait for that stream",
			    name_of(fence->stream));
	if (deadline > 0 || fence->ended)
		fence_wait_until(fence, deadline);
	else if (fence->stream)
		stream_hurry(fence->stream, fence->point);
	if (!fence->ended)
		return fail(-ETIMEDOUT, "%s is still pending", fence_name(fence));
	return failure_raise(&fence->failure);
}
