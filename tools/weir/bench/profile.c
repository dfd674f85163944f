// SPDX-License-Identifier: MIT
/* weir bench --profile: the plan's steps in their order, each between a timer's start and stop. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/weir/bench/bench.h"
#include "tools/weir/common/nodes.h"

/* In one run.  NAN stands for unknown, and so makes a sum unknown too. */
struct work {
	double operations, bytes;
};

struct kernel {
	const char *name;
	size_t launches;    /* in one run */
	double *samples_ms; /* their time together, for each repeat */
	struct statistics time;
	struct work work;
	json_t *nodes; /* of all its steps */
};

struct step {
	struct weir_step_info info;
	struct work work;
	struct weir_timer *timer;
	struct kernel *kernel;
	double *samples_ms;
	struct statistics time;
};

struct profile {
	struct step *steps;
	struct kernel *kernels;
	size_t n_steps, n_kernels;
	bool has_nodes, has_work; /* any step does */
	struct weir_graph *graph;
};

static struct kernel *kernel_named(struct profile *profile, const char *name, size_t repeat)
{
	struct kernel *kernel = profile->kernels;

	for (; kernel < profile->kernels + profile->n_kernels; kernel++) {
		if (!strcmp(kernel->name, name))
			return kernel;
	}
	profile->n_kernels++;
	kernel->name = name;
	kernel->nodes = json_array();
	kernel->samples_ms = allocate(repeat * sizeof(double));
	return kernel;
}

static double amount_of(uint64_t work)
{
	return work == WEIR_UNKNOWN ? NAN : (double)work;
}

static int add_step(struct profile *profile, struct weir_run *run, size_t index, size_t repeat)
{
	struct step *step = &profile->steps[index];

	step->info.size = sizeof(step->info);
	if (report_plan(weir_run_query_step(run, index, &step->info)) < 0)
		return -1;
	step->work = (struct work){ amount_of(step->info.operations), amount_of(step->info.bytes) };
	step->samples_ms = allocate(repeat * sizeof(double));
	step->kernel = kernel_named(profile, step->info.name, repeat);
	step->kernel->launches++;
	step->kernel->work.operations += step->work.operations;
	step->kernel->work.bytes += step->work.bytes;
	nodes_append(step->kernel->nodes, &step->info);
	profile->has_nodes |= step->info.n_nodes > 0;
	profile->has_work |= !isnan(step->work.operations) || !isnan(step->work.bytes);
	return 0;
}

static int capture(struct profile *profile, const struct bench *bench, struct weir_run *run)
{
	struct weir_stream *stream = bench->target.stream;
	int r = 0;

	if (report_weir(weir_stream_capture_begin(stream)) < 0)
		return -1;
	for (size_t i = 0; r == 0 && i < profile->n_steps; i++) {
		struct step *step = &profile->steps[i];

		if (add_step(profile, run, i, bench->schedule.repeat) < 0 ||
		    report_weir(weir_timer_create(bench->target.device, WEIR_CLOCK_DEVICE,
						  &step->timer)) < 0 ||
		    report_weir(weir_stream_timer_start(stream, step->timer)) < 0 ||
		    report_plan(weir_run_repeat_step(run, stream, i)) < 0 ||
		    report_weir(weir_stream_timer_stop(stream, step->timer)) < 0)
			r = -1;
	}
	return capture_end(stream, r, &profile->graph);
}

static int sample(struct profile *profile, struct weir_stream *stream, size_t repeat)
{
	if (sync_after(stream, report_weir(weir_stream_replay(stream, profile->graph))) < 0)
		return -1;
	for (size_t i = 0; i < profile->n_steps; i++) {
		uint64_t ns;

		if (report_weir(weir_timer_elapsed(profile->steps[i].timer, &ns)) < 0)
			return -1;
		profile->steps[i].samples_ms[repeat] = (double)ns / 1e6;
		profile->steps[i].kernel->samples_ms[repeat] += (double)ns / 1e6;
	}
	return 0;
}

static int costliest_first(const void *left, const void *right)
{
	const struct kernel *a = left, *b = right;

	return (a->time.median_ms < b->time.median_ms) - (a->time.median_ms > b->time.median_ms);
}

/* NAN if either is unknown. */
static double per_second(double amount, double ms)
{
	return ms > 0 ? amount / ms * 1000 : NAN;
}

static void amount_to_json(const char *key, const char *rate_key, double amount, double ms,
			   json_t *row)
{
	if (amount < 0x1p63)
		json_object_set_new(row, key, json_integer((json_int_t)amount));
	if (isfinite(per_second(amount, ms)))
		json_object_set_new(row, rate_key, json_real(per_second(amount, ms)));
}

static void work_to_json(const struct work *work, double ms, json_t *row)
{
	amount_to_json("operations", "operations_per_second", work->operations, ms, row);
	amount_to_json("bytes", "bytes_per_second", work->bytes, ms, row);
}

static struct quantity format_rate(double amount, double ms)
{
	const double billions = per_second(amount, ms) / 1e9;
	struct quantity cell = { "-" };

	if (isfinite(billions))
		snprintf(cell.text, sizeof(cell.text), "%.*f", billions < 100 ? 3 : 0, billions);
	return cell;
}

/* A plan that states no work gets no columns for it.  @work is NULL for the headings. */
static struct quantity format_rates(const struct profile *profile, const struct work *work,
				    double ms)
{
	struct quantity cells = { "" };

	if (profile->has_work)
		snprintf(cells.text, sizeof(cells.text), "%10.15s%10.15s",
			 work ? format_rate(work->operations, ms).text : "Gop/s",
			 work ? format_rate(work->bytes, ms).text : "GB/s");
	return cells;
}

static void report_kernels(struct profile *profile, const struct bench *bench)
{
	const char *clock = clock_name(weir_timer_clock(profile->steps[0].timer));
	struct kernel *first = profile->kernels, *end = first + profile->n_kernels;
	json_t *rows = NULL;
	double total_ms = 0;

	for (struct kernel *kernel = first; kernel < end; kernel++) {
		kernel->time = statistics_of(kernel->samples_ms, bench->schedule.repeat);
		total_ms += kernel->time.median_ms;
	}
	qsort(first, profile->n_kernels, sizeof(*first), costliest_first);

	if (bench->report) {
		rows = json_array();
		json_object_set_new(bench->report, "profile_clock", json_string(clock));
		json_object_set_new(bench->report, "profile", rows);
	} else {
		printf("\nTime per kernel in one run, by the %s clock:\n", clock);
		print_line("%12s%8s%10s%12s%s  %s", "median", "share", "launches", "each",
			   format_rates(profile, NULL, 0).text, "kernel");
	}
	for (const struct kernel *kernel = first; kernel < end; kernel++) {
		double ms = kernel->time.median_ms,
		       percent = total_ms > 0 ? ms / total_ms * 100 : 0;
		json_t *row;

		if (!rows) {
			print_line("%12s%7.1f%%%10zu%12s%s  %s", format_ms(ms).text, percent,
				   kernel->launches, format_ms(ms / (double)kernel->launches).text,
				   format_rates(profile, &kernel->work, ms).text, kernel->name);
			continue;
		}
		row = json_pack("{sosIsf}", "kernel", json_text(kernel->name), "launches",
				(json_int_t)kernel->launches, "percent", percent);
		statistics_to_json(&kernel->time, row);
		work_to_json(&kernel->work, ms, row);
		json_object_set(row, "nodes", kernel->nodes);
		json_array_append_new(rows, row);
	}
}

static void print_step(const struct profile *profile, const json_t *row, size_t index)
{
	const struct step *step = &profile->steps[index];
	char *nodes = nodes_format(json_object_get(row, "nodes"));

	print_line("%12s%7.1f%%%10zu%s  %s%s%s", format_ms(step->time.median_ms).text,
		   json_number_value(json_object_get(row, "percent")), index,
		   format_rates(profile, &step->work, step->time.median_ms).text,
		   json_string_value(json_object_get(row, "kernel")), *nodes ? ": " : "", nodes);
	free(nodes);
}

/* In the plan's order.  Without nodes or work, its table would add little to the kernels'. */
static void report_steps(struct profile *profile, const struct bench *bench)
{
	json_t *rows = json_array();
	double total_ms = 0;

	for (size_t i = 0; i < profile->n_steps; i++) {
		struct step *step = &profile->steps[i];

		step->time = statistics_of(step->samples_ms, bench->schedule.repeat);
		total_ms += step->time.median_ms;
	}
	for (size_t i = 0; i < profile->n_steps; i++) {
		const struct step *step = &profile->steps[i];
		const struct statistics *time = &step->time;
		json_t *row = json_pack("{sososf}", "kernel", json_text(step->info.name), "nodes",
					nodes_append(json_array(), &step->info), "percent",
					total_ms > 0 ? time->median_ms / total_ms * 100 : 0);

		statistics_to_json(time, row);
		work_to_json(&step->work, time->median_ms, row);
		json_array_append_new(rows, row);
	}

	if (bench->report) {
		json_object_set(bench->report, "profile_steps", rows);
	} else if (profile->has_nodes || profile->has_work) {
		puts("\nTime per step:");
		print_line("%12s%8s%10s%s  %s", "median", "share", "step",
			   format_rates(profile, NULL, 0).text, "kernel: nodes");
		for (size_t i = 0; i < profile->n_steps; i++)
			print_step(profile, json_array_get(rows, i), i);
	}
	json_decref(rows);
}

int bench_profile(const struct bench *bench, struct weir_run *run, size_t n_steps)
{
	struct profile profile = {
		.steps = allocate(n_steps * sizeof(*profile.steps)),
		.kernels = allocate(n_steps * sizeof(*profile.kernels)),
		.n_steps = n_steps,
	};
	int r = capture(&profile, bench, run);

	for (size_t i = 0; r == 0 && i < bench->schedule.repeat; i++) {
		cool_down(&bench->schedule);
		r = sample(&profile, bench->target.stream, i);
	}
	if (r == 0) {
		report_kernels(&profile, bench);
		report_steps(&profile, bench);
	}

	weir_graph_unref(profile.graph);
	for (size_t i = 0; i < n_steps; i++) {
		weir_timer_unref(profile.steps[i].timer);
		free(profile.steps[i].samples_ms);
		free(profile.kernels[i].samples_ms);
		json_decref(profile.kernels[i].nodes);
	}
	free(profile.kernels);
	free(profile.steps);
	return r;
}
