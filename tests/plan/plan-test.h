/* SPDX-License-Identifier: MIT */
/* What the tests of libweir-plan share. */
#ifndef WEIR_TESTS_PLAN_TEST_H
#define WEIR_TESTS_PLAN_TEST_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weir-plan.h>

#include "tests/support.h"

void add_binding_tests(Suite *suite);
void add_digits_tests(Suite *suite);
void add_expression_tests(Suite *suite);
void add_format_tests(Suite *suite);
void add_format_v2_tests(Suite *suite);
void add_instance_tests(Suite *suite);
void add_nodes_tests(Suite *suite);
void add_npy_tests(Suite *suite);
void add_result_tests(Suite *suite);
void add_run_tests(Suite *suite);
void add_shard_tests(Suite *suite);
void add_weights_tests(Suite *suite);

/* Like assert_ok() and assert_error(), for calls into libweir-plan. */
#define assert_plan_ok(call) assert_plan_error(call, 0, "")
#define assert_plan_error(call, status, words)                                               \
	do {                                                                                 \
		int actual_ = (call);                                                        \
		ck_assert_msg(actual_ == (status), "%s gave %d, not %d: %s", #call, actual_, \
			      status, weir_plan_last_error());                               \
		assert_contains(weir_plan_last_error(), words);                              \
	} while (0)

/* A string literal that may hold NULs, as two arguments or members. */
#define BYTES(literal) literal, sizeof(literal) - 1

#define LFS_POINTER "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a21\nsize 12345\n"

/* Fixtures for a case's tests: $WEIR_DEVICE, or the cpu device where files are all that matter. */
extern struct weir_device *device;
TCase *device_case(Suite *suite, const char *name);
TCase *cpu_case(Suite *suite, const char *name);

/* JSON is easier to read in C with ' for ".  These two write it with the real thing. */
const char *write_plan(const char *format, ...) PRINTF(1, 2);
const char *write_weights(const char *header, size_t header_size, const void *data, size_t size);
/* Copies the file at @path into the test's folder, and returns the copy's path. */
const char *copy_in(const char *path);
/* Copies in the version 1 plan with its weights and kernel, and returns the plan's path. */
const char *copy_in_v1(void);

struct weir_plan *open_plan(const char *path);
/* Opening the plan fails with @status, and the message has its path and @words. */
void assert_refused(const char *path, int status, const char *words);

struct refusal {
	const char *json;
	int status;
	const char *words;
};

void assert_all_refused(const struct refusal *refusals, size_t n);
/* Runs @plan on the current stream. */
void run_plan(struct weir_plan *plan);
/* The input or output @name, which must have @size bytes. */
void write_input(struct weir_plan *plan, const char *name, const void *data, size_t size);
void read_output(struct weir_plan *plan, const char *name, void *data, size_t size);

#endif
