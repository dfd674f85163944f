// SPDX-License-Identifier: MIT
/* weir bench without a plan: runs the benchmarks of the chosen scope, and shows their results. */
#include "tools/weir/bench/basics.h"
#include "tools/weir/bench/bench.h"

static void add_row(json_t *report, json_t *row)
{
	json_t *rows = json_object_get(report, "benchmarks");

	/* The first also stands where a plan's figures would. */
	if (!rows) {
		json_object_update(report, row);
		rows = json_array();
		json_object_set_new(report, "benchmarks", rows);
	}
	json_array_append_new(rows, row);
}

static int run_benchmark(const struct bench *bench, const struct benchmark *benchmark,
			 struct rig *rig)
{
	struct benchmark_result result;

	if (rig_run(rig, benchmark, &bench->schedule, &result) < 0)
		return -1;
	if (bench->report) {
		add_row(bench->report, benchmark_result_to_json(&result));
	} else {
		benchmark_print_result(&result);
		fflush(stdout);
	}
	return 0;
}

int bench_device(const struct bench *bench)
{
	struct rig rig;
	int r = rig_init(&rig, &bench->target, bench->scope != SCOPE_END_TO_END);

	if (rig.left_out)
		complain("%s", rig.left_out);
	if (r == 0 && !bench->report) {
		print_line("device  %s, %s", bench->target.info.name, bench->target.info.model);
		printf("size    %s\n\n", format_size(rig.size).text);
		benchmark_print_heading();
	}
	for (size_t i = 0; r == 0 && i < N_BENCHMARKS; i++) {
		const struct benchmark *benchmark = &benchmarks[i];

		/* Without a scope among the options, all of them. */
		if ((bench->scope == SCOPE_DEVICE || bench->scope == benchmark->scope) &&
		    rig_can_run(&rig, benchmark))
			r = run_benchmark(bench, benchmark, &rig);
	}
	rig_fini(&rig);
	return r;
}
