/* SPDX-License-Identifier: MIT */
/* A trip that competes with another stream, for the local and remote workloads. */
#ifndef WEIR_BENCH_CONTEST_H
#define WEIR_BENCH_CONTEST_H

#include "tests/bench/bench.h"

/* A trip on a stream with @flags, against the long chain that another stream runs meanwhile. */
void compare_trip_beside_chain(const struct workload *workload, const char *device_name,
			       uint32_t flags);

#endif
