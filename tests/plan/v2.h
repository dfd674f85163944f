/* SPDX-License-Identifier: MIT */
/* The plan in v2/, which every later release must still open unchanged, and what it computes. */
#ifndef WEIR_TESTS_PLAN_V2_H
#define WEIR_TESTS_PLAN_V2_H

#include "tests/plan/plan-test.h"

#define MAX_ROWS 8
#define MAX_WIDTH 64
#define MAX_SIZE 512

/* The fixture of a case of these.  A test may release one early, and then sets it to NULL. */
extern struct weir_plan *v2_plan;
extern struct weir_instance *instance;
extern struct weir_stream *stream;
extern struct test_random generator;
/* It is tagged "instances". */
TCase *v2_case(Suite *suite, const char *name);
/* Copies in the plan with its weights and kernels, and returns the plan's path. */
const char *copy_in_v2(void);

struct values {
	size_t count;
	float at[2 * MAX_SIZE];
};

/* Whole numbers from @min to @max, so that results are exact. */
struct values random_values(size_t count, int min, int max);
/* The output of the entry "scale", and those of "select". */
struct values expect_scaled(const struct values *x);
struct values expect_positives(const struct values *x);
struct values expect_larges(const struct values *x);

struct weir_instance *create_instance(uint32_t flags);
void set_x_shape(struct weir_instance *of, uint64_t rows, uint64_t width);
/* Sets the shape too, and queues on the fixture's stream. */
void write_x(struct weir_instance *of, uint64_t rows, uint64_t width, const struct values *x);
/* On the fixture's stream, and waited for.  The result is to be released. */
struct weir_run *run_entry(struct weir_instance *of, const char *entry);
void assert_holds(struct weir_slice slice, const struct values *expected);
void assert_output(struct weir_run *run, const char *name, struct values expected);
struct weir_memory_info device_memory(void);

#endif
