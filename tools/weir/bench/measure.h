/* SPDX-License-Identifier: MIT */
/* Times a piece of work, over and over. */
#ifndef WEIR_TOOL_MEASURE_H
#define WEIR_TOOL_MEASURE_H

#include "tools/weir/common/device.h"

#define MAX_NUMBER 100000000

enum scope {
	SCOPE_DEVICE,	  /* by a timer on the device's clock */
	SCOPE_END_TO_END, /* by a timer on the clock of the device's machine */
	SCOPE_ROUND_TRIP, /* by this process's clock */
};

struct schedule {
	uint64_t number; /* runs in a repeat, at least */
	uint64_t repeat;
	uint64_t min_repeat_ms;
	uint64_t cooldown_ms;
};

/* Its functions say why they fail. */
struct workload {
	enum scope scope;
	/* One run.  A round trip also waits for it; in the other scopes @stream is capturing. */
	int (*run)(void *user, struct weir_stream *stream);
	size_t n_ops; /* how many operations a captured run queues */
	/* Optional, for a round trip: before each run, and not timed. */
	int (*prepare)(void *user);
	void *user;
};

struct statistics {
	double mean_ms, median_ms, min_ms, max_ms, std_ms;
};

struct measurement {
	enum scope scope;
	enum weir_clock clock;
	uint64_t number; /* runs in the last repeat */
	uint64_t repeat;
	struct statistics time; /* of one run, over the repeats */
};

int measure(const struct target *target, const struct workload *workload,
	    const struct schedule *schedule, struct measurement *out);
/* Sorts @samples_ms, of which there is at least one. */
struct statistics statistics_of(double *samples_ms, size_t n);
void cool_down(const struct schedule *schedule);
/* Ends a capture whose queueing ended with the reported @status. */
int capture_end(struct weir_stream *stream, int status, struct weir_graph **out);

const char *scope_name(enum scope scope);
const char *clock_name(enum weir_clock clock);
/* These add members to @object. */
void statistics_to_json(const struct statistics *statistics, json_t *object);
void measurement_to_json(const struct measurement *measurement, json_t *object);

#endif
