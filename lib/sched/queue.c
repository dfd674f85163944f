// SPDX-License-Identifier: MIT
/* Spreads streams over a device's queues, gives them turns, and has somebody wait for each. */
#include <stdlib.h>

#include "lib/sched/queue.h"
#include "lib/sched/run.h"

/* A thread in the driver's wait cannot be woken, so it looks this often for an abort. */
#define POLL_SLICE (50 * MSEC)
/* Batches worth less than this are let in without counting them. */
#define QUEUE_SLACK MSEC

static uint32_t queue_total(const struct weir_device *device)
{
	return device->n_queues + device->transfer_queue;
}

static void run_poll(struct job *job)
{
	struct queue *queue = container_of(job, struct queue, poll_job);
	struct weir_device *device = queue->device;

	if (!queue_needs_poll(queue))
		return;
	sched_of(device)->refs++;
	queue_poll(queue, INT64_MAX);
	/* Posted after the streams that this woke, whose threads may take over. */
	queue_watch(queue);
	device_put_locked(device);
}

int queues_start(struct weir_device *device)
{
	struct queue *queues = calloc(queue_total(device), sizeof(*queues));

	if (!queues)
		return fail_memory();
	for (uint32_t i = 0; i < queue_total(device); i++) {
		queues[i].device = device;
		list_init(&queues[i].line);
		job_init(&queues[i].poll_job, run_poll);
	}
	sched_of(device)->queues = queues;
	return 0;
}

void queues_stop(struct weir_device *device)
{
	for (uint32_t i = 0; sched_of(device)->queues && i < queue_total(device); i++)
		job_cancel(&sched_of(device)->queues[i].poll_job);
}

static uint32_t least_used(const struct weir_device *device)
{
	const struct queue *queues = sched_of(device)->queues;
	uint32_t best = 0;

	for (uint32_t i = 1; i < device->n_queues; i++) {
		if (queues[i].n_streams < queues[best].n_streams)
			best = i;
	}
	return best;
}

/* Staging streams come and go unseen, so they must not push the caller's onto a shared queue. */
static void count_stream(struct weir_stream *stream, int change)
{
	struct queue *queue = queue_of(stream);

	if (stream_is_staging(stream))
		return;
	queue->n_streams += change;
	if (stream_is_urgent(stream))
		queue->n_urgent += change;
}

void queue_attach(struct weir_stream *stream)
{
	struct weir_device *device = stream->object.device;

	if (stream_is_staging(stream) && device->transfer_queue)
		stream->base.queue = device->n_queues;
	else
		stream->base.queue = least_used(device);
	stream->base.reported_queue = stream->base.queue;
	count_stream(stream, 1);
}

void queue_detach(struct weir_stream *stream)
{
	count_stream(stream, -1);
}

/*
 * What is submitted cannot be overtaken, so little is: two batches keep the
 * device busy, and where an urgent stream may turn up, one has to do.
 */
static bool has_room(const struct queue *queue)
{
	return queue->in_flight < (queue->n_urgent ? 1 : 2) || queue->cost_ns < QUEUE_SLACK;
}

static struct weir_stream *next_in_line(const struct queue *queue)
{
	return list_first(&queue->line, struct weir_stream, queue_link);
}

static void call_next(struct queue *queue)
{
	if (next_in_line(queue) && has_room(queue))
		stream_wake(next_in_line(queue));
}

bool queue_admits(const struct weir_stream *stream)
{
	const struct queue *queue = queue_of(stream);

	if (stream_is_urgent(stream))
		return true;
	return has_room(queue) && (!next_in_line(queue) || next_in_line(queue) == stream);
}

void queue_join_line(struct weir_stream *stream)
{
	struct queue *queue = queue_of(stream);

	if (list_empty(&stream->queue_link))
		list_append(&queue->line, &stream->queue_link);
	call_next(queue);
}

void queue_leave_line(struct weir_stream *stream)
{
	if (list_empty(&stream->queue_link))
		return;
	list_remove(&stream->queue_link);
	call_next(queue_of(stream));
}

void queue_count(struct batch *batch)
{
	struct queue *queue = queue_of(stream_of(batch->stream));

	batch->counted = true;
	queue->in_flight++;
	queue->cost_ns += batch->cost_ns;
}

void queue_uncount(struct batch *batch)
{
	struct queue *queue = queue_of(stream_of(batch->stream));

	if (!batch->counted)
		return;
	batch->counted = false;
	queue->in_flight--;
	queue->cost_ns -= batch->cost_ns;
	call_next(queue);
}

bool queue_needs_poll(const struct queue *queue)
{
	return queue->in_flight && !queue->polling && queue->device->driver->poll &&
	       !queue->device->status;
}

void queue_poll(struct queue *queue, int64_t deadline)
{
	struct weir_device *device = queue->device;
	int64_t timeout = deadline == INT64_MAX ? POLL_SLICE : deadline - now_ns();

	if (timeout > POLL_SLICE)
		timeout = POLL_SLICE;
	job_cancel(&queue->poll_job);
	queue->polling = true;
	blocking_begin();
	device->driver->poll(device, queue - sched_of(device)->queues, timeout > 0 ? timeout : 0);
	blocking_end();
	queue->polling = false;
}

void queue_watch(struct queue *queue)
{
	if (queue_needs_poll(queue))
		job_post(&queue->poll_job, false);
}
