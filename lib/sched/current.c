// SPDX-License-Identifier: MIT
/* Keeps each thread's choices of stream, until the thread or the device ends. */
#include <stdlib.h>

#include "lib/sched/current.h"
#include "lib/sched/stream.h"

/* On two lists, since either the thread or the device may end first. */
struct current {
	struct list thread_link, device_link;
	struct weir_stream *stream;
};

static pthread_key_t thread_key;
static int thread_key_error;
static __thread struct list choices;

static struct weir_stream *take(struct current *current)
{
	struct weir_stream *stream;

	if (!current)
		return NULL;
	stream = current->stream;
	list_remove(&current->thread_link);
	list_remove(&current->device_link);
	free(current);
	return stream;
}

struct weir_stream *current_take(struct weir_device *device)
{
	return take(list_first(&sched_of(device)->currents, struct current, device_link));
}

static void at_thread_end(void *list)
{
	struct weir_stream *stream;

	do {
		sched_lock();
		stream = take(list_first(list, struct current, thread_link));
		sched_unlock();
		if (stream)
			object_put(&stream->object);
	} while (stream);
}

void current_forget(void)
{
	if (choices.next)
		at_thread_end(&choices);
}

void current_after_fork(void)
{
	list_init(&choices);
}

static struct current *find(const struct weir_device *device)
{
	struct current *current;

	if (!choices.next)
		return NULL;
	list_for_each(current, &choices, thread_link) {
		if (current->stream->object.device == device)
			return current;
	}
	return NULL;
}

struct weir_stream *current_stream(struct weir_device *device)
{
	struct weir_stream *stream;
	struct current *current;

	sched_lock();
	current = find(device);
	stream = current ? current->stream : sched_of(device)->default_stream;
	sched_unlock();
	return stream;
}

static void create_key(void)
{
	thread_key_error = pthread_key_create(&thread_key, at_thread_end);
}

static struct current *current_create(struct weir_stream *stream)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct current *current;

	pthread_once(&once, create_key);
	if (!choices.next)
		list_init(&choices);
	if (thread_key_error || pthread_setspecific(thread_key, &choices))
		return NULL;
	current = malloc(sizeof(*current));
	if (current) {
		current->stream = stream;
		object_get(&stream->object);
	}
	return current;
}

int current_set(struct weir_device *device, struct weir_stream *stream)
{
	struct current *current = NULL;
	struct weir_stream *previous;

	if (stream) {
		current = current_create(stream);
		if (!current)
			return fail_memory();
	}

	sched_lock();
	previous = take(find(device));
	if (current) {
		list_append(&choices, &current->thread_link);
		list_append(&sched_of(device)->currents, &current->device_link);
	}
	sched_unlock();
	if (previous)
		object_put(&previous->object);
	return 0;
}
