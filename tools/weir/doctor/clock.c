// SPDX-License-Identifier: MIT
/* weir doctor: whether the device's clock agrees with the host's. */
#include "tools/weir/doctor/doctor.h"

/* A launch is well under any watchdog, and under lavapipe's limit on a loop's rounds. */
#define CLOCK_ROUNDS 20000
#define CLOCK_MAX_LAUNCHES 16384
#define CLOCK_MIN_MS 30
#define CLOCK_TRIES 8
/*
 * The device's interval lies inside the host's.  So it is never really longer, and is shorter by
 * whatever delayed the host: the best of several tries tells.
 */
#define CLOCK_FAST 1.05
#define CLOCK_SLOW 0.6

struct clocks {
	struct weir_stream *stream;
	struct xorshift xorshift;
	struct weir_timer *device, *host;
	double device_ms, host_ms;
};

/* As one graph, which keeps this process and the network out of both intervals. */
static int time_launches(struct clocks *clocks, int launches)
{
	struct weir_stream *stream = clocks->stream;
	uint64_t device_ns = 0, host_ns = 0;
	struct weir_graph *graph;
	int r = weir_stream_capture_begin(stream);

	if (r < 0)
		return r;
	/* A refusal while capturing makes the end fail. */
	weir_stream_timer_start(stream, clocks->host);
	weir_stream_timer_start(stream, clocks->device);
	while (launches--)
		xorshift_launch(&clocks->xorshift, stream, CLOCK_ROUNDS);
	weir_stream_timer_stop(stream, clocks->device);
	weir_stream_timer_stop(stream, clocks->host);

	if (weir_stream_capture_end(stream, &graph) || weir_stream_replay(stream, graph) ||
	    weir_timer_elapsed(clocks->device, &device_ns) ||
	    weir_timer_elapsed(clocks->host, &host_ns))
		r = -1;
	weir_graph_unref(graph);
	clocks->device_ms = (double)device_ns / 1e6;
	clocks->host_ms = (double)host_ns / 1e6;
	return r;
}

static int compare_clocks(struct clocks *clocks)
{
	int launches = 1, tries = 0;

	while (tries < CLOCK_TRIES) {
		if (time_launches(clocks, launches) < 0)
			return -1;
		if (clocks->host_ms >= CLOCK_MIN_MS || launches == CLOCK_MAX_LAUNCHES) {
			if (clocks->device_ms >= CLOCK_SLOW * clocks->host_ms)
				break;
			tries++;
		}
		/* The host's time may have been a delay, which more work outweighs. */
		if (launches < CLOCK_MAX_LAUNCHES && clocks->host_ms < 10 * CLOCK_MIN_MS)
			launches *= 4;
	}
	return 0;
}

void check_clock(struct exam *exam, const struct target *target)
{
	struct clocks clocks = { .stream = target->stream };
	bool agree;

	if (!(target->info.features & WEIR_FEATURE_KERNELS)) {
		found(exam, VERDICT_OK, "this device has only the host's");
		return;
	}
	if (xorshift_init(&clocks.xorshift, target->device) ||
	    weir_timer_create(target->device, WEIR_CLOCK_DEVICE, &clocks.device) ||
	    weir_timer_create(target->device, WEIR_CLOCK_HOST, &clocks.host)) {
		found(exam, VERDICT_FAILURE, "%s", weir_last_error());
		advise(exam, "update the driver; if that does not help, report this");
	} else if (weir_timer_clock(clocks.device) == WEIR_CLOCK_HOST) {
		found(exam, VERDICT_WARNING, "%s",
		      weir_device_fallback(target->device, WEIR_FALLBACK_HOST_CLOCK) ?:
			      "the device has no timestamps");
		advise(exam, "timers use the host clock, which also counts submission: time many "
			     "runs at once, or try a newer driver");
	} else if (compare_clocks(&clocks) < 0) {
		found(exam, VERDICT_FAILURE, "%s", weir_last_error());
		advise(exam, "look in dmesg for a GPU fault, and try WEIR_DEBUG=no-timestamps");
	} else {
		agree = clocks.device_ms >= CLOCK_SLOW * clocks.host_ms &&
			clocks.device_ms <= CLOCK_FAST * clocks.host_ms;
		found(exam, agree ? VERDICT_OK : VERDICT_WARNING,
		      "the same work took %s by the device's clock and %s by the host's",
		      format_ms(clocks.device_ms).text, format_ms(clocks.host_ms).text);
		if (!agree)
			advise(exam,
			       "if they also differ on an idle machine, the driver's timestamps "
			       "are wrong: set WEIR_DEBUG=no-timestamps");
	}
	weir_timer_unref(clocks.host);
	weir_timer_unref(clocks.device);
	xorshift_fini(&clocks.xorshift);
}
