/* SPDX-License-Identifier: MIT */
/* The parts of weir bench.  Each adds its results to the report, or without one prints them. */
#ifndef WEIR_TOOL_BENCH_H
#define WEIR_TOOL_BENCH_H

#include "tools/weir/bench/measure.h"
#include "tools/weir/common/model.h"

struct bench {
	const char *plan;
	struct selection selection;
	enum scope scope;
	bool profile;
	struct schedule schedule;

	struct target target;
	json_t *report; /* with --json */
};

int bench_plan(const struct bench *bench);
int bench_profile(const struct bench *bench, struct weir_run *run, size_t n_steps);
int bench_device(const struct bench *bench);

#endif
