/* SPDX-License-Identifier: MIT */
/* What a device's basic operations cost, for weir bench and for weir doctor --full. */
#ifndef WEIR_TOOL_BASICS_H
#define WEIR_TOOL_BASICS_H

#include "tools/weir/bench/measure.h"
#include "tools/weir/common/xorshift.h"

#define N_BENCHMARKS 9

enum need {
	NEEDS_KERNELS = 1 << 0,
	NEEDS_FILE = 1 << 1,
	NEEDS_DISK = 1 << 2,
};

struct benchmark {
	const char *name;
	enum scope scope;
	int (*run)(void *rig, struct weir_stream *stream);
	bool bandwidth;	    /* a run moves the rig's size */
	unsigned int needs; /* enum need */
};

extern const struct benchmark benchmarks[N_BENCHMARKS];

struct benchmark_result {
	const char *name;
	struct measurement measurement;
	size_t bytes; /* that a run moves, or 0 */
	double bytes_per_second;
};

/* What the benchmarks work on. */
struct rig {
	const struct target *target;
	struct xorshift xorshift; /* empty on a device without kernels */
	size_t size;
	struct weir_buffer *source, *destination, *mappable;
	void *memory;
	int fd; /* the same bytes in a file, or -1 */
	bool on_disk;
	char *left_out; /* which benchmarks of files cannot run, and why; or NULL */
};

/* These say why they fail.  @rig needs rig_fini() either way. */
int rig_init(struct rig *rig, const struct target *target, bool with_file);
void rig_fini(struct rig *rig);
bool rig_can_run(const struct rig *rig, const struct benchmark *benchmark);
int rig_run(struct rig *rig, const struct benchmark *benchmark, const struct schedule *schedule,
	    struct benchmark_result *out);

json_t *benchmark_result_to_json(const struct benchmark_result *result);
void benchmark_print_heading(void);
void benchmark_print_result(const struct benchmark_result *result);

#endif
