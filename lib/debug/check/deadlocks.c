// SPDX-License-Identifier: MIT
/*
 * Finds streams that wait on each other.  A recorded fence only ever follows earlier
 * work, so a cycle has a callback in it: one that waits itself, or one that is to
 * signal a host fence and is stuck behind a wait.
 */
#include <stdio.h>

#include "lib/debug/check/internal.h"
#include "lib/debug/check/peek.h"
#include "lib/sched/fence.h"

#define MAX_LENGTH 16
#define USER_WORDS 8

static const struct weir_fence *awaited(const struct weir_stream *stream)
{
	const struct weir_fence *fence = stream_held_by(stream) ?: stream->callback_awaits;

	return fence && !fence->ended ? fence : NULL;
}

/* Whether a callback's argument is @fence, or a struct that has it near its start. */
static bool names_fence(const void *user, const struct weir_fence *fence)
{
	const void *word = user;

	for (int i = 0; user && word != fence && i < USER_WORDS; i++) {
		if (!peek(&word, (const void *const *)user + i, sizeof(word)))
			break;
	}
	return word == fence;
}

static bool will_call_with(const struct weir_stream *stream, const struct weir_fence *fence)
{
	struct pending_op *pending;

	list_for_each(pending, &stream->checked->pending, link) {
		if (pending->stamp.tick - stream->checked->base > stream->issued &&
		    names_fence(pending->user, fence))
			return true;
	}
	return false;
}

/* The stream that has to go on before @stream can, or NULL. */
static struct weir_stream *waited_for(const struct weir_stream *stream)
{
	const struct weir_fence *fence = awaited(stream);
	struct weir_stream *other;

	if (!fence)
		return NULL;
	/* Work that is issued will end, whatever holds its stream further on. */
	if (fence->kind != FENCE_HOST)
		return fence->stream && fence->point > fence->stream->issued ? fence->stream : NULL;
	list_for_each(other, &sched_of(stream->object.device)->streams, link) {
		if (other != stream && other->checked && awaited(other) &&
		    will_call_with(other, fence))
			return other;
	}
	return NULL;
}

static const struct site *stuck_at(const struct weir_stream *stream)
{
	const struct pending_op *pending = list_first(&stream->checked->pending, struct pending_op,
						      link);

	return pending ? pending->stamp.site : NULL;
}

/* Reports start from the oldest stream, so that every waiter finds the same one. */
static size_t find_oldest(struct weir_stream **cycle, size_t length)
{
	size_t oldest = 0;

	for (size_t i = 1; i < length; i++) {
		if (cycle[i]->object.label.id < cycle[oldest]->object.label.id)
			oldest = i;
	}
	return oldest;
}

static void report_cycle(struct weir_stream **cycle, size_t length)
{
	const size_t first = find_oldest(cycle, length);
	const struct finding finding = {
		.kind = "deadlock",
		.sites = { stuck_at(cycle[first]), stuck_at(cycle[(first + 1) % length]) },
	};
	char text[1536];
	size_t used = 0;

	if (!sites_are_new(finding.sites[0], finding.sites[1]))
		return;
	for (size_t i = 0; i < length && used < sizeof(text); i++) {
		const struct weir_stream *stream = cycle[(first + i) % length];

		used += snprintf(text + used, sizeof(text) - used, "%s%s%s waits for %s",
				 i ? ", and " : "", stream_held_by(stream) ? "" : "a callback on ",
				 name_of(stream), fence_name(awaited(stream)));
	}
	report(&finding,
	       "%s; each fence needs the next stream to go on. Mend it with weir_stream_record() "
	       "and weir_stream_wait() in place of the callback.",
	       text);
}

void check_deadlock(struct weir_stream *stream)
{
	struct weir_stream *path[MAX_LENGTH];

	for (size_t length = 0; stream && stream->checked && length < MAX_LENGTH; length++) {
		for (size_t i = 0; i < length; i++) {
			if (path[i] == stream) {
				report_cycle(path + i, length - i);
				return;
			}
		}
		path[length] = stream;
		stream = waited_for(stream);
	}
}

void check_device_deadlocks(struct weir_device *device)
{
	struct weir_stream *stream;

	list_for_each(stream, &sched_of(device)->streams, link)
		check_deadlock(stream);
}
