// SPDX-License-Identifier: MIT
/* The public calls of a timer. */
#include "lib/sched/timer.h"
#include "lib/sched/fence.h"
#include "lib/sched/run.h"

static struct object *timer_object(struct weir_timer *timer)
{
	return timer ? &timer->base.object : NULL;
}

static enum weir_clock choose_clock(struct weir_device *device, enum weir_clock wanted)
{
	const bool forced = device->debug & DEBUG_NO_TIMESTAMPS;

	if (wanted == WEIR_CLOCK_HOST || device->info.features & WEIR_FEATURE_DEVICE_CLOCK)
		return wanted;
	device_fall_back(device, WEIR_FALLBACK_HOST_CLOCK,
			 forced ? "WEIR_DEBUG=no-timestamps" : "the device has no timestamps");
	return WEIR_CLOCK_HOST;
}

int weir_timer_create(struct weir_device *device, enum weir_clock clock, struct weir_timer **out)
{
	int r = clear_out(out, NULL, "create timer") ?: device_check_alive(device, "create timer");

	if (r < 0)
		return r;
	if (clock != WEIR_CLOCK_DEVICE && clock != WEIR_CLOCK_HOST)
		return fail(-EINVAL, "create timer: unknown clock %d", clock);
	r = timer_object_create(device, choose_clock(device, clock), out);
	if (r == 0)
		object_publish(timer_object(*out));
	return r;
}

struct weir_timer *weir_timer_ref(struct weir_timer *timer)
{
	if (timer)
		object_ref(timer_object(timer));
	return timer;
}

void weir_timer_unref(struct weir_timer *timer)
{
	if (timer)
		object_unref(timer_object(timer));
}

int weir_timer_set_label(struct weir_timer *timer, const char *label)
{
	return object_set_label(timer_object(timer), label);
}

enum weir_clock weir_timer_clock(const struct weir_timer *timer)
{
	return timer ? timer->base.clock : WEIR_CLOCK_HOST;
}

static int push_timer(struct weir_stream *stream, enum weir_op_kind kind, struct weir_timer *timer)
{
	const char *call = op_traits[kind].name;
	int r = stream_check(stream, call);

	if (r < 0)
		return r;
	if (!timer || timer->base.object.device != stream->object.device)
		return stream_refuse(stream, object_refuse(timer_object(timer),
							   stream->object.device, call, "timer"));
	return stream_push(stream, &(struct weir_op){ .kind = kind, .timer = &timer->base });
}

int weir_stream_timer_start(struct weir_stream *stream, struct weir_timer *timer)
{
	return push_timer(stream, WEIR_OP_TIMER_START, timer);
}

int weir_stream_timer_stop(struct weir_stream *stream, struct weir_timer *timer)
{
	return push_timer(stream, WEIR_OP_TIMER_STOP, timer);
}

static int await_stop(struct weir_timer *timer)
{
	struct weir_fence *end = timer->end;
	int r;

	if (!end)
		return fail(-EINVAL, "elapsed: no stop of %s was queued", name_of(&timer->base));
	fence_get(end);
	r = fence_await(end, INT64_MAX);
	fence_put(end);
	if (r == 0 && timer->elapsed_ns == TIMER_CANCELLED)
		return fail(-ECANCELED, "elapsed: the stream was reset while %s ran",
			    name_of(&timer->base));
	return r;
}

int weir_timer_elapsed(struct weir_timer *timer, uint64_t *ns)
{
	int r = clear_out(ns, 0, "elapsed") ?: object_check(timer_object(timer), "elapsed");
	bool across_reset;

	if (r < 0)
		return r;
	sched_lock();
	r = await_stop(timer);
	if (r == 0)
		*ns = timer->elapsed_ns;
	across_reset = r == 0 && timer->across_reset;
	sched_unlock();
	if (across_reset && timer->base.clock == WEIR_CLOCK_DEVICE)
		device_fall_back(timer->base.object.device, WEIR_FALLBACK_HOST_CLOCK,
				 "only where a timer ran across a reset of its stream");
	return r;
}
