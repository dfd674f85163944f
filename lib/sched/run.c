// SPDX-License-Identifier: MIT
/* Wakes streams, and runs their steps on whichever thread is to. */
#include "lib/sched/run.h"
#include "lib/sched/fence.h"
#include "lib/sched/queue.h"

void stream_wake(struct weir_stream *stream)
{
	stream_become_ready(stream);
	if (stream->state == STREAM_READY && stream->helper)
		pthread_cond_signal(&stream->helper->wake);
	else if (stream_is_ready(stream))
		job_post(&stream->job, stream_is_urgent(stream));
}

bool stream_want(struct weir_stream *stream, uint64_t point)
{
	if (stream->wanted >= point)
		return false;
	stream->wanted = point;
	stream_become_ready(stream);
	return true;
}

void stream_hurry(struct weir_stream *stream, uint64_t point)
{
	stream_want(stream, point);
	if (stream_is_ready(stream))
		stream_wake(stream);
}

void release_hurry(struct weir_fence *fence)
{
	struct weir_stream *stream;

	if (!fence->device || fence->wanted)
		return;
	fence->wanted = true;
	sched_of(fence->device)->wanted_releases++;
	list_for_each(stream, &sched_of(fence->device)->streams, link)
		stream_hurry(stream, stream->last_wrapped);
}

void stream_fail(struct weir_stream *stream, uint64_t at, const struct failure *failure)
{
	if (!failure->status || (stream->failure.status && stream->failed_at <= at))
		return;
	failure_clear(&stream->failure);
	failure_copy(&stream->failure, failure);
	stream->failed_at = at;
}

void stream_fail_here(struct weir_stream *stream, uint64_t at, int status)
{
	stream_fail(stream, at, &(struct failure){ status, (char *)error_text() });
}

bool stream_pass_fence(struct weir_stream *stream, uint64_t at, struct weir_fence *fence)
{
	list_remove(&stream->fence_link);
	if (fence->ended) {
		stream_fail(stream, at, &fence->failure);
		return true;
	}
	list_append(&fence->held, &stream->fence_link);
	stream->held_by = fence;
	release_hurry(fence);
	if (fence->stream && stream_want(fence->stream, fence->point))
		stream_wake(fence->stream);
	return false;
}

void stream_step(struct weir_stream *stream, const struct waiter *waiter)
{
	bool progress = false;

	stream_begin_step(stream);
	if (stream_can_retire(stream))
		progress = stream_retire(stream, waiter);
	else if (stream->issued < stream->wanted)
		progress = stream_issue(stream, waiter);
	if (progress && (stream->issued < stream->wanted || stream_can_retire(stream)))
		stream_become_ready(stream);
	stream_end_step(stream);
	if (stream->state == STREAM_READY_FOR_WORKER)
		stream_wake(stream);
}

/* One step at a time, so that streams take turns. */
static void run_job(struct job *job)
{
	struct weir_stream *stream = container_of(job, struct weir_stream, job);

	if (!stream_is_ready(stream))
		return;
	object_get(&stream->object);
	stream_step(stream, NULL);
	if (stream_is_ready(stream))
		job_post(&stream->job, stream_is_urgent(stream));
	queue_watch(queue_of(stream));
	sched_unlock();
	object_put(&stream->object);
	sched_lock();
}

void stream_init_job(struct weir_stream *stream)
{
	job_init(&stream->job, run_job);
}
