// SPDX-License-Identifier: MIT
/* Timers, held only to bounds that no speed or load of the machine can break. */
#include "tools/weir/conformance/mirror.h"

#define SIZE MiB
#define PAUSE_NS (40 * MSEC)

struct timers {
	struct weir_timer *host, *device;
	struct weir_graph *graph;
	uint64_t host_ns, device_ns;
};

static int pause_stream(UNUSED void *user, int status)
{
	struct timespec left = { .tv_nsec = PAUSE_NS };

	while (nanosleep(&left, &left) && errno == EINTR)
		continue;
	return status;
}

/* Two copies, with the device's timer inside the host's. */
static int queue_timed(struct mirror *mirror, struct timers *timers, bool with_pause)
{
	struct weir_buffer *a = mirror->buffers[PLACE_A], *b = mirror->buffers[PLACE_B];
	struct weir_stream *stream = mirror->streams[0];

	if (weir_stream_timer_start(stream, timers->host) ||
	    weir_stream_timer_start(stream, timers->device) ||
	    weir_stream_copy(stream, b, 0, a, 0, SIZE) ||
	    (with_pause && weir_stream_call(stream, pause_stream, NULL)) ||
	    weir_stream_copy(stream, a, 0, b, 0, SIZE) ||
	    weir_stream_timer_stop(stream, timers->device) ||
	    weir_stream_timer_stop(stream, timers->host))
		return library_failed();
	return 0;
}

static struct quantity format_ns(uint64_t ns)
{
	return format_ms((double)ns / MSEC);
}

/* Two clocks may tick coarsely, and at rates that differ a little. */
static bool is_within(uint64_t inner_ns, uint64_t outer_ns)
{
	return inner_ns <= outer_ns + outer_ns / 20 + 100 * USEC;
}

/* @since is a time before the timers started. */
static int read_timers(struct timers *timers, int64_t since)
{
	uint64_t wall_ns;

	if (weir_timer_elapsed(timers->device, &timers->device_ns) ||
	    weir_timer_elapsed(timers->host, &timers->host_ns))
		return library_failed();
	wall_ns = now_ns() - since;
	if (!timers->host_ns || !timers->device_ns)
		return fail(-EIO, "copying 2 MiB took no time");
	if (!is_within(timers->host_ns, wall_ns))
		return fail(-EIO, "a host timer gave %s in %s", format_ns(timers->host_ns).text,
			    format_ns(wall_ns).text);
	if (!is_within(timers->device_ns, timers->host_ns))
		return fail(-EIO, "a device timer gave %s inside a host timer's %s",
			    format_ns(timers->device_ns).text, format_ns(timers->host_ns).text);
	return 0;
}

static int time_a_pause(struct mirror *mirror, struct timers *timers)
{
	const int64_t since = now_ns();

	if (queue_timed(mirror, timers, true) < 0 || read_timers(timers, since) < 0)
		return -EIO;
	if (!is_within(PAUSE_NS, timers->host_ns))
		return fail(-EIO, "a host timer gave %s for a pause of %s",
			    format_ns(timers->host_ns).text, format_ns(PAUSE_NS).text);
	if (weir_timer_clock(timers->device) == WEIR_CLOCK_DEVICE &&
	    !is_within(timers->device_ns + PAUSE_NS / 2, timers->host_ns))
		return fail(-EIO, "a device timer counted a pause: it gave %s of the host's %s",
			    format_ns(timers->device_ns).text, format_ns(timers->host_ns).text);
	return 0;
}

static int time_replays(struct mirror *mirror, struct timers *timers)
{
	struct weir_stream *stream = mirror->streams[0];
	int r = from_library(weir_stream_capture_begin(stream));

	if (r == 0)
		r = queue_timed(mirror, timers, false);
	if (r == 0)
		r = from_library(weir_stream_capture_end(stream, &timers->graph));
	for (int i = 0; r == 0 && i < 3; i++) {
		const int64_t since = now_ns();

		r = from_library(weir_stream_replay(stream, timers->graph));
		if (r == 0)
			r = read_timers(timers, since);
	}
	return r < 0 ? fail_in(r, "in a graph") : 0;
}

static int run_timers(struct mirror *mirror)
{
	struct weir_device *device = mirror->trial->target->device;
	struct timers timers = {};
	int r = weir_timer_create(device, WEIR_CLOCK_HOST, &timers.host);

	if (r == 0)
		r = weir_timer_create(device, WEIR_CLOCK_DEVICE, &timers.device);
	if (from_library(r) == 0)
		r = time_a_pause(mirror, &timers);
	if (r == 0)
		r = time_replays(mirror, &timers);
	if (r == 0)
		r = trial_pass(mirror->trial, "%s, around a pause and in a graph",
			       weir_timer_clock(timers.device) == WEIR_CLOCK_DEVICE ?
				       "both clocks" :
				       "the host's clock");
	weir_graph_unref(timers.graph);
	weir_timer_unref(timers.device);
	weir_timer_unref(timers.host);
	return r;
}

int conform_timers(struct trial *trial)
{
	return mirror_check(trial, SIZE, -1, run_timers);
}
