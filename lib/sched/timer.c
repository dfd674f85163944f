// SPDX-License-Identifier: MIT
/*
 * Pairs the starts and stops of timers.  Keeping a stream's clock costs the device
 * work in each batch, so this also knows when no timer can need it: a timer that is
 * started again, released or reset away leaves nothing behind.
 */
#include <stdlib.h>

#include "lib/sched/fence.h"
#include "lib/sched/timer.h"

/* A clock's reading at a start.  On two lists, since either side may end first. */
struct mark {
	struct list timer_link, stream_link;
	const struct weir_stream *stream;
	uint64_t ns;
};

static uint64_t id_of(const struct weir_stream *stream)
{
	return stream->object.label.id;
}

static void mark_destroy(struct mark *mark)
{
	list_remove(&mark->timer_link);
	list_remove(&mark->stream_link);
	free(mark);
}

static void timer_object_destroy(struct object *object)
{
	struct weir_timer *timer = container_of(object, struct weir_timer, base.object);
	struct mark *mark;

	if (object->device->driver->timer_destroy)
		object->device->driver->timer_destroy(&timer->base);
	sched_lock();
	list_remove(&timer->started_link);
	list_for_each(mark, &timer->marks, timer_link)
		mark_destroy(mark);
	if (timer->end)
		fence_put(timer->end);
	sched_unlock();
	free(timer);
}

int timer_object_create(struct weir_device *device, enum weir_clock clock, struct weir_timer **out)
{
	struct weir_timer *timer = calloc(1, sizeof(*timer));

	if (!timer)
		return fail_memory();
	object_init(&timer->base.object, device, "timer", timer_object_destroy);
	timer->base.clock = clock;
	list_init(&timer->started_link);
	list_init(&timer->marks);
	*out = timer;
	return 0;
}

struct timed_range timers_range(const struct weir_stream *stream)
{
	bool open_ended = !list_empty(&stream->started_timers);

	return (struct timed_range){ stream->timed_from,
				     open_ended ? UINT64_MAX : stream->timed_until };
}

/* These two follow the queueing of the operation that starts or stops @timer. */

static void note_start(struct weir_timer *timer, struct weir_stream *stream)
{
	if (timer->base.clock == WEIR_CLOCK_DEVICE) {
		if (timers_range(stream).last <= stream->issued)
			stream->timed_from = stream->queued;
		list_remove(&timer->started_link);
		list_append(&stream->started_timers, &timer->started_link);
	}
	timer->started_on = id_of(stream);
	timer->started = (struct timer_origin){ now_ns(), stream->failures_cleared };
}

static void note_stop(struct weir_timer *timer, struct weir_stream *stream, struct weir_fence *end)
{
	if (timer->base.clock == WEIR_CLOCK_DEVICE)
		stream->timed_until = stream->queued;
	list_remove(&timer->started_link);
	timer->started_on = 0;
	timer->stopped_on = id_of(stream);
	timer->measured = timer->started;
	fence_get(end);
	if (timer->end)
		fence_put(timer->end);
	timer->end = end;
}

static void note_replay(const struct weir_graph *graph, struct weir_stream *stream,
			struct weir_fence *end)
{
	for (size_t i = 0; i < graph->n_timers; i++) {
		note_start(timer_of(graph->timers[i].timer), stream);
		note_stop(timer_of(graph->timers[i].timer), stream, end);
	}
}

static int append_start(struct weir_stream *stream, const struct weir_op *op)
{
	int r = stream_append(stream, op, false);

	if (r == 0)
		note_start(timer_of(op->timer), stream);
	return r;
}

/* @op is a stop, or a replay of a graph that has some. */
static int append_stops(struct weir_stream *stream, const struct weir_op *op)
{
	struct weir_fence *end = fence_create(FENCE_STREAM);
	int r;

	if (!end)
		return fail_memory();
	r = stream_append(stream, op, false);
	if (r == 0) {
		fence_record(end, stream);
		if (op_has(op, OPERAND_GRAPH))
			note_replay(op->graph, stream, end);
		else
			note_stop(timer_of(op->timer), stream, end);
	}
	fence_put(end);
	return r;
}

int timers_append(struct weir_stream *stream, const struct weir_op *op)
{
	if (op->kind == WEIR_OP_TIMER_START)
		return append_start(stream, op);
	if (op->kind == WEIR_OP_TIMER_STOP && timer_of(op->timer)->started_on != id_of(stream))
		return fail(-EINVAL, "timer stop: %s was not started on %s", name_of(op->timer),
			    name_of(stream));
	return append_stops(stream, op);
}

void timers_cancel(struct weir_stream *stream)
{
	while (!list_empty(&stream->started_timers))
		list_remove_first(&stream->started_timers);
}

void timer_set_elapsed(struct weir_timer *timer, const struct weir_stream *stream, uint64_t ns)
{
	if (timer->stopped_on != id_of(stream))
		return;
	/* A reset stops the stream's clock, but one that cancelled nothing leaves the timer valid.
	 */
	timer->across_reset = ns == TIMER_CANCELLED &&
			      timer->measured.failures_cleared == stream->failures_cleared;
	timer->elapsed_ns = timer->across_reset ? (uint64_t)(now_ns() - timer->measured.queued_at) :
						  ns;
}

static struct mark *find_mark(const struct weir_timer *timer, const struct weir_stream *stream)
{
	struct mark *mark;

	list_for_each(mark, &timer->marks, timer_link) {
		if (mark->stream == stream)
			break;
	}
	return mark;
}

static int mark_start(struct weir_timer *timer, struct weir_stream *stream, uint64_t ns)
{
	struct mark *mark = find_mark(timer, stream);

	if (!mark) {
		mark = malloc(sizeof(*mark));
		if (!mark)
			return fail_memory();
		mark->stream = stream;
		list_append(&timer->marks, &mark->timer_link);
		list_append(&stream->marks, &mark->stream_link);
	}
	mark->ns = ns;
	return 0;
}

static void mark_stop(struct weir_timer *timer, struct weir_stream *stream, uint64_t ns)
{
	struct mark *mark = find_mark(timer, stream);

	timer_set_elapsed(timer, stream, mark ? ns - mark->ns : TIMER_CANCELLED);
	if (mark)
		mark_destroy(mark);
}

int timer_mark(struct weir_stream *stream, const struct weir_op *op, uint64_t ns)
{
	int r = 0;

	sched_lock();
	if (op->kind == WEIR_OP_TIMER_START)
		r = mark_start(timer_of(op->timer), stream, ns);
	else
		mark_stop(timer_of(op->timer), stream, ns);
	sched_unlock();
	return r;
}

void timers_clear_marks(struct weir_stream *stream)
{
	struct mark *mark;

	list_for_each(mark, &stream->marks, stream_link)
		mark_destroy(mark);
}
