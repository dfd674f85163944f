/* SPDX-License-Identifier: MIT */
/* The CPU time of the calling thread and weir's own.  A software device's threads are left out. */
#ifndef WEIR_BENCH_CPU_TIME_H
#define WEIR_BENCH_CPU_TIME_H

#include "tests/bench/bench.h"

#define CPU_MAX_THREADS 64

struct cpu_watch {
	clockid_t clocks[CPU_MAX_THREADS];
	int64_t starts[CPU_MAX_THREADS];
	size_t count;
};

void cpu_watch_start(struct cpu_watch *watch);
/* In nanoseconds.  It includes the threads that have started since. */
double cpu_watch_stop(struct cpu_watch *watch);

#endif
