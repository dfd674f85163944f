// SPDX-License-Identifier: MIT
/* Follows batches from their submission to their end, and keeps a few for reuse. */
#include "drivers/vulkan/record/batch.h"

#define MAX_SPARE 8

void vk_recorder_init(struct vk_recorder *recorder, struct vk_queue *queue,
		      struct vk_memory *memory, const struct vk_copier *copier,
		      const struct vk_guard *guard, struct recordings *recordings)
{
	*recorder = (struct vk_recorder){
		.queue = queue,
		.memory = memory,
		.copier = copier,
		.guard = guard,
		.recordings = recordings,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	list_init(&recorder->in_flight);
	list_init(&recorder->spare);
	pacer_init(&recorder->pacer);
}

void vk_recorder_fini(struct vk_recorder *recorder)
{
	struct vk_batch *batch;

	list_for_each(batch, &recorder->in_flight, link)
		vk_batch_destroy(batch);
	list_for_each(batch, &recorder->spare, link)
		vk_batch_destroy(batch);
}

struct vk_batch *vk_recorder_take_spare(struct vk_recorder *recorder)
{
	struct vk_batch *batch;

	pthread_mutex_lock(&recorder->lock);
	batch = list_first(&recorder->spare, struct vk_batch, link);
	if (batch) {
		list_remove(&batch->link);
		recorder->n_spare--;
	}
	pthread_mutex_unlock(&recorder->lock);
	return batch;
}

static bool is_in_flight(struct vk_recorder *recorder, const struct vk_batch *batch)
{
	bool in_flight;

	pthread_mutex_lock(&recorder->lock);
	in_flight = !list_empty(&batch->link);
	pthread_mutex_unlock(&recorder->lock);
	return in_flight;
}

static bool keep_spare(struct vk_recorder *recorder, struct vk_batch *batch)
{
	bool room;

	pthread_mutex_lock(&recorder->lock);
	room = recorder->n_spare < MAX_SPARE;
	if (room) {
		list_prepend(&recorder->spare, &batch->link);
		recorder->n_spare++;
	}
	pthread_mutex_unlock(&recorder->lock);
	return room;
}

void vk_recorder_recycle(struct vk_recorder *recorder, struct vk_batch *batch)
{
	if (is_in_flight(recorder, batch))
		return;
	if (!vk_batch_reset(batch) || !keep_spare(recorder, batch))
		vk_batch_destroy(batch);
}

int vk_recorder_submit(struct vk_recorder *recorder, struct vk_batch *batch)
{
	struct vk_queue *queue = recorder->queue;
	int r;

	pthread_mutex_lock(&queue->submit_lock);
	batch->pace.submitted_at = now_ns();
	r = vk_queue_submit(queue, &batch->submission, &batch->base.ticket);
	/* A submission that lost the device may have started all the same. */
	if (r == -ENODEV)
		r = 0;
	if (r == 0) {
		batch->submitted = true;
		pthread_mutex_lock(&recorder->lock);
		list_append(&recorder->in_flight, &batch->link);
		pthread_mutex_unlock(&recorder->lock);
	}
	pthread_mutex_unlock(&queue->submit_lock);
	return r;
}

/* With the lock.  Times the batches up to @ticket, which have just been seen to end. */
static struct pace_sample take_sample(struct vk_recorder *recorder, uint64_t ticket)
{
	struct vk_batch *batch = list_first(&recorder->in_flight, struct vk_batch, link);
	struct pace_sample sample = { .from_idle = batch->pace.submitted_at >
						   recorder->idle_since };
	const int64_t start = sample.from_idle ? batch->pace.submitted_at : recorder->idle_since;

	recorder->idle_since = now_ns();
	sample.elapsed_ns = recorder->idle_since - start;
	list_for_each(batch, &recorder->in_flight, link) {
		if (batch->base.ticket > ticket)
			break;
		sample.n_batches++;
		sample.work_ns += batch->pace.work_ns;
	}
	return sample;
}

/* With the lock.  Hands the batches up to @ticket to the scheduler.  False if one never ran. */
static bool end_batches(struct vk_recorder *recorder, uint64_t ticket)
{
	const struct driver_events *events = recorder->queue->vk->device->events;
	const struct pace_sample sample = take_sample(recorder, ticket);
	struct vk_batch *batch;

	recorder->queue->completed = ticket;
	list_for_each(batch, &recorder->in_flight, link) {
		if (batch->base.ticket > ticket)
			break;
		if (!vk_batch_reached_end(batch))
			return false;
		pacer_observe(&recorder->pacer, &sample, &batch->pace);
		list_remove(&batch->link);
		events->batch_ended(&batch->base, 0, NULL);
	}
	return true;
}

/* Of the oldest batch in flight.  False if there is none. */
static bool peek_oldest(struct vk_recorder *recorder, uint64_t *ticket, int64_t *submitted_at)
{
	struct vk_batch *oldest;

	pthread_mutex_lock(&recorder->lock);
	oldest = list_first(&recorder->in_flight, struct vk_batch, link);
	if (oldest) {
		*ticket = oldest->base.ticket;
		*submitted_at = oldest->pace.submitted_at;
	}
	pthread_mutex_unlock(&recorder->lock);
	return oldest;
}

/* The last ticket that is signalled, which is @ticket or later.  Explains a failure. */
static int find_last_ticket(struct vk_queue *queue, uint64_t *ticket)
{
	struct vk_device *vk = queue->vk;
	const uint64_t waited = *ticket;
	VkResult result = vk->fn.GetSemaphoreCounterValue(vk->handle, queue->timeline, ticket);

	if (result)
		return vk_error(result, "vkGetSemaphoreCounterValue");
	/* Mesa looks for a loss after a wait, but not after reading the counter. */
	if (*ticket > waited && vk->quirks.evidence == EVIDENCE_WAIT)
		result = vk_queue_wait(queue, *ticket, 0);
	return result ? vk_error(result, "vkWaitSemaphores") : 0;
}

void vk_recorder_poll(struct vk_recorder *recorder, int64_t timeout_ns)
{
	struct vk_queue *queue = recorder->queue;
	int64_t submitted_at;
	uint64_t ticket;
	VkResult result;
	int r = 0;

	if (!peek_oldest(recorder, &ticket, &submitted_at))
		return;
	result = vk_queue_wait(queue, ticket, timeout_ns);
	if (result == VK_TIMEOUT)
		return;
	if (result)
		r = vk_error(result, "vkWaitSemaphores");
	else if (queue->submitted > ticket)
		r = find_last_ticket(queue, &ticket);
	if (r == 0)
		r = vk_evidence_confirm(queue, submitted_at);
	if (r == 0) {
		pthread_mutex_lock(&recorder->lock);
		if (!queue->vk->halted && !end_batches(recorder, ticket))
			r = -ENODEV;
		pthread_mutex_unlock(&recorder->lock);
	}
	/* Whatever the error, there is no other way to learn that the work has ended. */
	if (r < 0)
		vk_lose(queue->vk);
}

void vk_recorder_halt(struct vk_recorder *recorder)
{
	pthread_mutex_lock(&recorder->lock);
	pthread_mutex_unlock(&recorder->lock);
}
