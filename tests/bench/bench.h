/* SPDX-License-Identifier: MIT */
/* Each workload runs in a process of its own, so any failure just ends that process. */
#ifndef WEIR_BENCH_H
#define WEIR_BENCH_H

#include <weir.h>

#include "lib/base/util.h"

struct workload {
	const char *name;
	const char *yardstick; /* or, for a plain figure, what is counted */
	double target;	       /* the most that the ratio or the figure may be */
	void (*run)(const struct workload *workload);
	int variant;	   /* for run() */
	bool launches;	   /* it is run again with lavapipe's thread pool on */
	bool unjudged;	   /* it has no target, and explains one that has */
	const char *debug; /* $WEIR_DEBUG */
};

/* Each ends with one that has no name. */
extern const struct workload launch_workloads[], replay_workloads[], copy_workloads[],
	file_workloads[], scaling_workloads[], footprint_workloads[], remote_workloads[];

/* Small sizes and few turns: the figures mean nothing. */
extern bool bench_quick;
/* Targets are judged only with the pool off, where lavapipe's hand-offs do not swamp them. */
extern bool bench_pool;

/* Does the work once, checks the result, and returns the nanoseconds of the part that counts. */
struct side {
	double (*turn)(void *state);
	void *state;
};

void print_heading(void);
/* Runs the two turn by turn, and prints the median of their ratios. */
void compare(const struct workload *workload, struct side weir, struct side yardstick);
void report_figure(const struct workload *workload, double figure);
void report_skip(const struct workload *workload, const char *why);

void die(const char *format, ...) PRINTF(1, 2) __attribute__((noreturn));
void must_succeed(const char *call, int status);
long must_not_fail(const char *call, long result);

#define must(call) must_succeed(#call, call)
#define must_sys(call) must_not_fail(#call, call)

struct weir_device *open_device(const char *name);
struct weir_buffer *create_buffer(struct weir_device *device, uint64_t size);

#define HUGE_PAGE (2 * MiB)

/* Untouched memory that asks for huge pages. */
void *huge_alloc(size_t size);
void huge_free(void *memory, size_t size);

/* Words that differ with @seed and with their @offset in the whole. */
void pattern_fill(void *memory, uint64_t offset, size_t size, uint64_t seed);
void pattern_check(const void *memory, uint64_t offset, size_t size, uint64_t seed);
void pattern_check_buffer(struct weir_buffer *buffer, uint64_t seed);

/* weir's side of a large copy. */
struct bulk {
	struct weir_buffer *buffer;
	void *host;
	size_t size;
	uint64_t seed;
};

void bulk_open(struct bulk *bulk, const char *device_name);
void bulk_close(struct bulk *bulk);
double bulk_upload(void *state);

static inline double since(int64_t start)
{
	return (double)(now_ns() - start);
}

#endif
