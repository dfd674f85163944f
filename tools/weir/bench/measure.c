// SPDX-License-Identifier: MIT
/* Runs a workload to a schedule, and sums up the times. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "tools/weir/bench/measure.h"

/* A repeat with more operations is the sum of several graphs, which bounds its memory. */
#define GRAPH_OPS (1 << 16)

/*
 * The timer's start and stop are in the graph with the runs.  Nothing can then come between
 * them: neither this process's queueing nor, on a remote device, the network.
 */
struct meter {
	const struct workload *workload;
	struct weir_stream *stream;
	struct weir_timer *timer;
	struct weir_graph *graph;
	uint64_t graph_runs;
};

int capture_end(struct weir_stream *stream, int status, struct weir_graph **out)
{
	int r = weir_stream_capture_end(stream, out);

	return status < 0 ? status : report_weir(r);
}

static int capture(struct meter *meter, uint64_t runs)
{
	struct weir_stream *stream = meter->stream;
	int r;

	weir_graph_unref(meter->graph);
	meter->graph = NULL;
	meter->graph_runs = runs;

	if (report_weir(weir_stream_capture_begin(stream)) < 0)
		return -1;
	r = report_weir(weir_stream_timer_start(stream, meter->timer));
	while (r == 0 && runs--)
		r = meter->workload->run(meter->workload->user, stream);
	if (r == 0)
		r = report_weir(weir_stream_timer_stop(stream, meter->timer));
	return capture_end(stream, r, &meter->graph);
}

static int time_graphs(struct meter *meter, uint64_t number, double *ms)
{
	uint64_t most = max_u64(GRAPH_OPS / meter->workload->n_ops, 1), ns;

	for (; number; number -= meter->graph_runs) {
		uint64_t runs = min_u64(number, most);

		if (runs != meter->graph_runs && capture(meter, runs) < 0)
			return -1;
		if (report_weir(weir_stream_replay(meter->stream, meter->graph)) < 0 ||
		    report_weir(weir_timer_elapsed(meter->timer, &ns)) < 0)
			return -1;
		*ms += (double)ns / 1e6;
	}
	return 0;
}

static int time_round_trips(struct meter *meter, uint64_t number, double *ms)
{
	const struct workload *workload = meter->workload;

	while (number--) {
		double start;

		if (workload->prepare && workload->prepare(workload->user) < 0)
			return -1;
		start = now_ms();
		if (workload->run(workload->user, meter->stream) < 0)
			return -1;
		*ms += now_ms() - start;
	}
	return 0;
}

static int time_runs(struct meter *meter, uint64_t number, double *ms)
{
	*ms = 0;
	return meter->timer ? time_graphs(meter, number, ms) : time_round_trips(meter, number, ms);
}

/* A repeat that is too short is thrown away, and done again with a greater *@number. */
static int time_repeat(struct meter *meter, double min_ms, uint64_t *number, double *run_ms)
{
	double ms;

	for (;;) {
		double growth;

		if (time_runs(meter, *number, &ms) < 0)
			return -1;
		if (ms >= min_ms || *number == MAX_NUMBER)
			break;
		/* With a margin, so that the next repeat is not just too short again. */
		growth = ms > 0 ? fmin(1.3 * min_ms / ms, 100) : 100;
		*number = (uint64_t)fmin(ceil((double)*number * growth), MAX_NUMBER);
	}
	*run_ms = ms / (double)*number;
	return 0;
}

void cool_down(const struct schedule *schedule)
{
	struct timespec left = {
		.tv_sec = (time_t)(schedule->cooldown_ms / 1000),
		.tv_nsec = (long)(schedule->cooldown_ms % 1000 * 1000000),
	};

	while (schedule->cooldown_ms && nanosleep(&left, &left) && errno == EINTR)
		;
}

int measure(const struct target *target, const struct workload *workload,
	    const struct schedule *schedule, struct measurement *out)
{
	struct meter meter = { .workload = workload, .stream = target->stream };
	double *samples = allocate(schedule->repeat * sizeof(*samples)), warm_up;
	int r = 0;

	*out = (struct measurement){
		.scope = workload->scope,
		.clock = workload->scope == SCOPE_DEVICE ? WEIR_CLOCK_DEVICE : WEIR_CLOCK_HOST,
		.number = schedule->number,
		.repeat = schedule->repeat,
	};
	if (workload->scope != SCOPE_ROUND_TRIP)
		r = report_weir(weir_timer_create(target->device, out->clock, &meter.timer));
	if (meter.timer)
		out->clock = weir_timer_clock(meter.timer);

	/* The first run pays for compiling kernels and faulting memory in. */
	if (r == 0)
		r = time_runs(&meter, 1, &warm_up);
	for (size_t i = 0; r == 0 && i < schedule->repeat; i++) {
		if (i)
			cool_down(schedule);
		r = time_repeat(&meter, (double)schedule->min_repeat_ms, &out->number, &samples[i]);
	}
	if (r == 0)
		out->time = statistics_of(samples, schedule->repeat);

	weir_graph_unref(meter.graph);
	weir_timer_unref(meter.timer);
	free(samples);
	return r;
}

static int compare_samples(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

struct statistics statistics_of(double *samples_ms, size_t n)
{
	double sum = 0, squares = 0, mean;

	qsort(samples_ms, n, sizeof(*samples_ms), compare_samples);
	for (size_t i = 0; i < n; i++)
		sum += samples_ms[i];
	mean = sum / (double)n;
	for (size_t i = 0; i < n; i++)
		squares += (samples_ms[i] - mean) * (samples_ms[i] - mean);

	return (struct statistics){
		.mean_ms = mean,
		.median_ms = (samples_ms[(n - 1) / 2] + samples_ms[n / 2]) / 2,
		.min_ms = samples_ms[0],
		.max_ms = samples_ms[n - 1],
		.std_ms = sqrt(squares / (double)n),
	};
}

const char *scope_name(enum scope scope)
{
	static const char *const names[] = {
		[SCOPE_DEVICE] = "device",
		[SCOPE_END_TO_END] = "end-to-end",
		[SCOPE_ROUND_TRIP] = "round-trip",
	};

	return names[scope];
}

const char *clock_name(enum weir_clock clock)
{
	return clock == WEIR_CLOCK_DEVICE ? "device" : "host";
}

void statistics_to_json(const struct statistics *statistics, json_t *object)
{
	json_object_set_new(object, "mean_ms", json_real(statistics->mean_ms));
	json_object_set_new(object, "median_ms", json_real(statistics->median_ms));
	json_object_set_new(object, "min_ms", json_real(statistics->min_ms));
	json_object_set_new(object, "max_ms", json_real(statistics->max_ms));
	json_object_set_new(object, "std_ms", json_real(statistics->std_ms));
}

void measurement_to_json(const struct measurement *measurement, json_t *object)
{
	json_object_set_new(object, "scope", json_string(scope_name(measurement->scope)));
	json_object_set_new(object, "clock", json_string(clock_name(measurement->clock)));
	json_object_set_new(object, "number", json_integer((json_int_t)measurement->number));
	json_object_set_new(object, "repeat", json_integer((json_int_t)measurement->repeat));
	statistics_to_json(&measurement->time, object);
}
