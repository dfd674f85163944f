// SPDX-License-Identifier: MIT
/* Shares out a device's stages and staging buffers, which are made when they are first needed. */
#include <stdlib.h>

#include "lib/base/pages.h"
#include "lib/base/thread.h"
#include "lib/sched/buffer.h"
#include "lib/sched/stream.h"

/* In all, a device has at most 48 staging buffers, or 24 MiB. */
#define MAX_STAGES 16
#define URGENT_STAGES 2 /* more, which ordinary transfers cannot take */
#define MAX_EXTRA_BUFFERS 30

struct stage_waiter {
	struct list link;
	pthread_cond_t wake;
};

static struct staging *staging_of(const struct stage *stage)
{
	return &sched_of(stage->stream->object.device)->staging;
}

static void pool_init(struct stage_pool *pool)
{
	list_init(&pool->idle);
	list_init(&pool->line);
}

void staging_init(struct staging *staging)
{
	pool_init(&staging->ordinary);
	pool_init(&staging->urgent);
	list_init(&staging->idle_buffers);
}

static int stage_create(struct weir_device *device, bool urgent, struct stage **out)
{
	const uint32_t flags = STREAM_STAGING | (urgent ? WEIR_STREAM_URGENT : 0);
	struct stage *stage = calloc(1, sizeof(*stage));
	int r;

	if (!stage)
		return fail_memory();
	r = stream_create(device, flags, &stage->stream);
	if (r < 0) {
		free(stage);
		return r;
	}
	label_set(&stage->stream->object.label, "staging");
	*out = stage;
	return 0;
}

static void stage_destroy(struct stage *stage)
{
	object_put(&stage->stream->object);
	free(stage);
}

static int alloc_memory(struct weir_device *device, struct staging_buffer *buffer)
{
	int r;

	if (!device->has_staging) {
		buffer->memory = pages_alloc(PIECE_SIZE);
		return buffer->memory ? 0 : fail_memory();
	}
	r = buffer_create(device, PIECE_SIZE, BUFFER_STAGING, &buffer->mapped);
	if (r == 0)
		buffer->memory = buffer->mapped->host;
	return r;
}

static int staging_buffer_create(struct weir_device *device, struct staging_buffer **out)
{
	struct staging_buffer *buffer = calloc(1, sizeof(*buffer));
	int r = buffer ? alloc_memory(device, buffer) : fail_memory();

	if (r < 0)
		free(buffer);
	else
		*out = buffer;
	return r;
}

static void staging_buffer_destroy(struct staging_buffer *buffer)
{
	if (buffer->mapped)
		object_put(&buffer->mapped->object);
	else
		pages_free(buffer->memory, PIECE_SIZE);
	free(buffer);
}

static struct stage *take_idle_stage(struct stage_pool *pool)
{
	struct stage *stage = list_first(&pool->idle, struct stage, link);

	if (stage)
		list_remove_first(&pool->idle);
	return stage;
}

static struct staging_buffer *take_idle_buffer(struct staging *staging)
{
	struct staging_buffer *buffer;

	buffer = list_first(&staging->idle_buffers, struct staging_buffer, link);
	if (buffer)
		list_remove_first(&staging->idle_buffers);
	return buffer;
}

static void call_first(struct stage_pool *pool)
{
	struct stage_waiter *first = list_first(&pool->line, struct stage_waiter, link);

	if (first)
		pthread_cond_signal(&first->wake);
}

/* A failure of the device ends the wait, since transfers that are stuck may hold every stage. */
static void wait_in_line(struct weir_device *device, struct stage_pool *pool, uint32_t limit)
{
	const struct staging *staging = &sched_of(device)->staging;
	struct stage_waiter self;

	cond_init(&self.wake);
	list_append(&pool->line, &self.link);
	while (!device->status && (pool->line.next != &self.link || staging->n_stages >= limit))
		blocking_wait(&self.wake, INT64_MAX);
	list_remove(&self.link);
	call_first(pool);
	pthread_cond_destroy(&self.wake);
}

void staging_wake(struct staging *staging)
{
	call_first(&staging->urgent);
	call_first(&staging->ordinary);
}

static void uncount_stage(struct staging *staging)
{
	staging->n_stages--;
	staging_wake(staging);
}

int stage_get(struct weir_device *device, bool urgent, struct stage **out)
{
	struct staging *staging = &sched_of(device)->staging;
	struct stage_pool *pool = urgent ? &staging->urgent : &staging->ordinary;
	int r;

	sched_lock();
	wait_in_line(device, pool, MAX_STAGES + (urgent ? URGENT_STAGES : 0));
	staging->n_stages++;
	*out = device->status ? NULL : take_idle_stage(pool);
	sched_unlock();
	if (*out)
		return 0;

	r = device_check_alive(device, "stage") ?: stage_create(device, urgent, out);
	if (r < 0) {
		sched_lock();
		uncount_stage(staging);
		sched_unlock();
	}
	return r;
}

void stage_put(struct stage *stage)
{
	struct staging *staging = staging_of(stage);
	const bool urgent = stream_is_urgent(stage->stream);
	bool keep;

	sched_lock();
	/* A stream that has failed would stay failed. */
	keep = !stage->stream->failure.status && !staging->closed;
	if (keep)
		list_prepend(urgent ? &staging->urgent.idle : &staging->ordinary.idle,
			     &stage->link);
	uncount_stage(staging);
	sched_unlock();
	if (!keep)
		stage_destroy(stage);
}

bool stage_is_wanted(const struct stage *stage)
{
	const struct staging *staging = staging_of(stage);
	bool wanted;

	sched_lock();
	wanted = !list_empty(&staging->urgent.line) ||
		 (!stream_is_urgent(stage->stream) && !list_empty(&staging->ordinary.line));
	sched_unlock();
	return wanted;
}

/* Counts one more buffer as @stage's, if that is within its share. */
static bool count_buffer(struct stage *stage)
{
	struct staging *staging = staging_of(stage);

	if (stage->n_buffers) {
		if (staging->n_extra_buffers == MAX_EXTRA_BUFFERS ||
		    stage->n_buffers > MAX_EXTRA_BUFFERS / staging->n_stages)
			return false;
		staging->n_extra_buffers++;
	}
	stage->n_buffers++;
	return true;
}

static void uncount_buffer(struct stage *stage)
{
	if (--stage->n_buffers)
		staging_of(stage)->n_extra_buffers--;
}

int staging_buffer_get(struct stage *stage, struct staging_buffer **out)
{
	bool counted;
	int r;

	sched_lock();
	counted = count_buffer(stage);
	*out = counted ? take_idle_buffer(staging_of(stage)) : NULL;
	sched_unlock();
	if (!counted || *out)
		return 0;

	r = staging_buffer_create(stage->stream->object.device, out);
	if (r < 0) {
		sched_lock();
		uncount_buffer(stage);
		sched_unlock();
	}
	return r;
}

void staging_buffer_put(struct stage *stage, struct staging_buffer *buffer)
{
	struct staging *staging = staging_of(stage);
	bool keep;

	sched_lock();
	uncount_buffer(stage);
	keep = !staging->closed;
	if (keep)
		list_prepend(&staging->idle_buffers, &buffer->link);
	sched_unlock();
	if (!keep)
		staging_buffer_destroy(buffer);
}

static void destroy_idle_stages(struct stage_pool *pool)
{
	struct stage *stage;

	do {
		sched_lock();
		stage = take_idle_stage(pool);
		sched_unlock();
		if (stage)
			stage_destroy(stage);
	} while (stage);
}

void staging_trim_urgent(struct weir_device *device)
{
	destroy_idle_stages(&sched_of(device)->staging.urgent);
}

void staging_close(struct weir_device *device)
{
	struct staging *staging = &sched_of(device)->staging;
	struct staging_buffer *buffer;

	do {
		sched_lock();
		staging->closed = true;
		buffer = take_idle_buffer(staging);
		sched_unlock();
		if (buffer)
			staging_buffer_destroy(buffer);
	} while (buffer);
	destroy_idle_stages(&staging->ordinary);
	destroy_idle_stages(&staging->urgent);
}
