/* SPDX-License-Identifier: MIT */
/* The work that is counted, and the two ways to do it. */
#ifndef WEIR_SHIMS_COUNT_H
#define WEIR_SHIMS_COUNT_H

#include "tests/bench/bench.h"

#define N_LAUNCHES 100

/* A plane of a 1080p frame loses its padding. */
#define N_ROWS 1080
#define ROW_SIZE 1920
#define ROW_PITCH 2048

/* Fill number i sets its bytes to i. */
#define N_FILLS 200
#define FILL_SIZE 64
#define FILL_PITCH 256

enum work {
	WORK_LAUNCH,
	WORK_CHAIN,
	WORK_ROWS,
	WORK_FILLS,
	WORK_PLAN,
};

/* Work from a buffer x to a buffer y, and a wait for it. */
struct task {
	const char *name;
	size_t x_size, y_size;
	enum work work;
	bool trip; /* each run uploads x and downloads y */
};

/* y starts as zeros. */
struct data {
	const char *plan;
	void *x, *y;
};

/* One task is open at a time, on a device of its own. */
struct way {
	const char *name;
	void (*open)(const struct task *task, const struct data *data);
	void (*run)(const struct task *task, const struct data *data);
	/* Downloads y first. */
	void (*close)(const struct task *task, const struct data *data);
};

extern const struct way with_weir, by_hand;

#endif
