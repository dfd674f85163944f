// SPDX-License-Identifier: MIT
/* Counts what the kernel is asked to do for some work, through weir and in hand-written Vulkan. */
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/shims/count.h"
#include "tests/shims/tap/tap.h"

#define EXIT_USAGE 2
#define ROW "%-7s %-5s %8s %7s %6s %11s %11s  %s\n"

/* The first runs fill the pools, and teach the pacer. */
#define WARM_RUNS 5
#define COUNTED_RUNS 2

static const struct task tasks[] = {
	{ "launch", 4 * KiB, 4 * KiB, WORK_LAUNCH, .trip = false },
	{ "trip", 4 * KiB, 4 * KiB, WORK_LAUNCH, .trip = true },
	{ "chain", 4 * KiB, 4 * KiB, WORK_CHAIN, .trip = false },
	{ "rows", (size_t)N_ROWS *ROW_PITCH, (size_t)N_ROWS *ROW_SIZE, WORK_ROWS, .trip = false },
	{ "fills", 4 * KiB, (size_t)N_FILLS *FILL_PITCH, WORK_FILLS, .trip = false },
	{ "resnet", sizeof(float[3][224][224]), sizeof(float[1000]), WORK_PLAN, .trip = false },
};

static const char usage[] =
	"Usage: count [OPTION]... [launch|trip|chain|rows|fills|resnet]...\n"
	"Counts one warm run of each, through weir and by hand.  Memory is in bytes.\n"
	"  --plan=FILE  ResNet-18, which is left out without this\n"
	"  --once       count the first run, and make no other\n"
	"  --real-time  let the clock run, so that the pacer sees this machine's times\n"
	"  --verbose    name the last run's requests on stderr\n";

static int once, real_time, verbose;

static struct tap_counts count_run(const struct way *way, const struct task *task,
				   const struct data *data, bool last)
{
	tap_set_verbose(verbose && last);
	way->run(task, data);
	tap_set_verbose(false);
	return tap_take_counts();
}

/* The last run's counts, with the peak of them all. */
static struct tap_counts count_runs(const struct way *way, const struct task *task,
				    const struct data *data)
{
	const int n_runs = once ? 1 : WARM_RUNS + COUNTED_RUNS;
	struct tap_counts last = tap_take_counts();

	last.peak = last.held;
	for (int i = 0; i < n_runs; i++) {
		struct tap_counts counts = count_run(way, task, data, i == n_runs - 1);

		if (i > WARM_RUNS && !real_time && counts.jobs != last.jobs)
			die("%s, %s: one run took %" PRIu64 " jobs, and the next %" PRIu64,
			    task->name, way->name, last.jobs, counts.jobs);
		counts.peak = max_u64(counts.peak, last.peak);
		last = counts;
	}
	return last;
}

/* FNV-1a */
static uint64_t hash(const uint8_t *bytes, size_t size)
{
	uint64_t sum = 0xcbf29ce484222325;

	for (size_t i = 0; i < size; i++)
		sum = (sum ^ bytes[i]) * 0x100000001b3;
	return sum;
}

static void count_task(const struct way *way, const struct task *task, const char *plan)
{
	float *x = huge_alloc(task->x_size);
	const struct data data = { plan, x, huge_alloc(task->y_size) };
	struct tap_counts counts;

	for (size_t i = 0; i < task->x_size / sizeof(float); i++)
		x[i] = (float)(i % 251) / 64;
	way->open(task, &data);
	counts = count_runs(way, task, &data);
	way->close(task, &data);
	printf("%-7s %-5s %8" PRIu64 " %7" PRIu64 " %6" PRIu64 " %11" PRIu64 " %11" PRIu64
	       "  %016" PRIx64 "\n",
	       task->name, way->name, counts.batches, counts.ioctls, counts.jobs, counts.peak,
	       counts.held, hash(data.y, task->y_size));
	fflush(stdout);
	huge_free(data.y, task->y_size);
	huge_free(data.x, task->x_size);
}

static void count_both(const struct task *task, const char *plan)
{
	count_task(&with_weir, task, plan);
	count_task(&by_hand, task, plan);
}

static const struct task *find_task(const char *name, const char *plan)
{
	for (size_t i = 0; i < ARRAY_SIZE(tasks); i++) {
		if (strcmp(tasks[i].name, name) != 0)
			continue;
		if (tasks[i].work == WORK_PLAN && !plan)
			die("%s needs --plan", name);
		return &tasks[i];
	}
	die("no work is called '%s'", name);
}

int main(int argc, char **argv)
{
	const struct option options[] = {
		{ "plan", required_argument, NULL, 'p' },
		{ "once", no_argument, &once, true },
		{ "real-time", no_argument, &real_time, true },
		{ "verbose", no_argument, &verbose, true },
		{ 0 },
	};
	const char *plan = NULL;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == '?') {
			fputs(usage, stderr);
			return EXIT_USAGE;
		}
		if (option == 'p')
			plan = optarg;
	}
	if (!real_time)
		tap_stop_clock();
	/* weir's pipeline cache would bring the kernels of other work into the GPU's memory. */
	unsetenv("XDG_CACHE_HOME");
	unsetenv("HOME");

	printf(ROW, "work", "way", "batches", "ioctls", "jobs", "peak", "kept", "result");
	for (int i = optind; i < argc; i++)
		count_both(find_task(argv[i], plan), plan);
	for (size_t i = 0; optind == argc && i < ARRAY_SIZE(tasks); i++)
		if (plan || tasks[i].work != WORK_PLAN)
			count_both(&tasks[i], plan);
	return EXIT_SUCCESS;
}
