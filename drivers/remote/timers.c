// SPDX-License-Identifier: MIT
/* Keeps track of the timers that are running in the daemon.  The lists are under the mutex. */
#include <stdlib.h>

#include "drivers/remote/timers.h"

/* A timer's priv is a list of these, made at its first start. */
struct start {
	struct list timer_link;
	struct list stream_link; /* among its started_timers, and later its released_timers */
	struct remote_stream *stream;
	uint64_t name;
};

static pthread_mutex_t *mutex_of(const struct weir_device *device)
{
	return &((struct connection *)device->priv)->mutex;
}

static void start_destroy(struct start *start)
{
	list_remove(&start->timer_link);
	list_remove(&start->stream_link);
	free(start);
}

static struct start *find_start(const struct driver_timer *timer,
				const struct remote_stream *stream)
{
	struct list *starts = timer->priv;
	struct start *start;

	if (!starts)
		return NULL;
	list_for_each(start, starts, timer_link) {
		if (start->stream == stream)
			break;
	}
	return start;
}

static int start_create(struct driver_timer *timer, struct remote_stream *stream)
{
	struct start *start;

	if (!timer->priv) {
		timer->priv = malloc(sizeof(struct list));
		if (!timer->priv)
			return fail_memory();
		list_init(timer->priv);
	}
	start = malloc(sizeof(*start));
	if (!start)
		return fail_memory();
	start->stream = stream;
	start->name = timer->object.label.id;
	list_append(timer->priv, &start->timer_link);
	list_append(&stream->started_timers, &start->stream_link);
	return 0;
}

int timers_note_start(struct remote_batch *batch, struct driver_timer *timer)
{
	pthread_mutex_t *mutex = mutex_of(timer->object.device);
	int r;

	pthread_mutex_lock(mutex);
	r = find_start(timer, batch->stream) ? 0 : start_create(timer, batch->stream);
	pthread_mutex_unlock(mutex);
	return r;
}

void timers_note_stop(struct remote_batch *batch, struct driver_timer *timer)
{
	pthread_mutex_t *mutex = mutex_of(timer->object.device);
	struct start *start;

	pthread_mutex_lock(mutex);
	start = find_start(timer, batch->stream);
	if (start)
		start_destroy(start);
	pthread_mutex_unlock(mutex);
}

uint64_t timers_take_released(struct remote_batch *batch)
{
	pthread_mutex_t *mutex = mutex_of(batch->batch.stream->device);
	struct remote_stream *stream = batch->stream;
	struct start *start;
	uint64_t name = 0;

	if (!stream->has_released_timers)
		return 0;
	pthread_mutex_lock(mutex);
	start = list_first(&stream->released_timers, struct start, stream_link);
	stream->has_released_timers = start;
	if (start) {
		name = start->name;
		start_destroy(start);
	}
	pthread_mutex_unlock(mutex);
	return name;
}

void timers_forget(struct connection *connection, struct remote_stream *stream)
{
	struct start *start;

	pthread_mutex_lock(&connection->mutex);
	list_for_each(start, &stream->started_timers, stream_link)
		start_destroy(start);
	list_for_each(start, &stream->released_timers, stream_link)
		start_destroy(start);
	pthread_mutex_unlock(&connection->mutex);
}

void remote_timer_destroy(struct driver_timer *timer)
{
	pthread_mutex_t *mutex = mutex_of(timer->object.device);
	struct list *starts = timer->priv;
	struct start *start;

	if (!starts)
		return;
	pthread_mutex_lock(mutex);
	list_for_each(start, starts, timer_link) {
		list_remove(&start->timer_link);
		list_remove(&start->stream_link);
		list_append(&start->stream->released_timers, &start->stream_link);
		start->stream->has_released_timers = true;
	}
	pthread_mutex_unlock(mutex);
	free(starts);
}
