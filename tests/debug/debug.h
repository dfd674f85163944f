/* SPDX-License-Identifier: MIT */
/* The diagnostics on $WEIR_DEVICE.  Each test adds its own words to $WEIR_DEBUG. */
#ifndef WEIR_TESTS_DEBUG_H
#define WEIR_TESTS_DEBUG_H

#include "tests/conformance/conformance.h"

void add_borrow_check_tests(Suite *suite);
void add_kernel_check_tests(Suite *suite);
void add_unwritten_tests(Suite *suite);
void add_race_tests(Suite *suite);
void add_wait_tests(Suite *suite);

/* Labelled with their names; the buffer is SMALL and filled with 1. */
extern struct weir_stream *producer, *consumer;
extern struct weir_buffer *frame;

/* Opens the device with these @words, makes the three above, and captures the log. */
void start(const char *words);
/* Lets @running finish, without the host learning of it by any means that counts as order. */
void let_finish(struct weir_stream *running);

/* What habits.comp does to each of 64 words, @stride apart from word @first on. */
enum habit {
	HABIT_WRITE,
	HABIT_WRITE_AND_ADD,
	HABIT_ADD,
	N_HABITS
};

struct weir_kernel *habit_kernel(enum habit habit);
/* On the producer. */
void launch_habit(struct weir_kernel *kernel, struct weir_slice slice, int32_t first,
		  uint32_t stride);

/* Callbacks. */
int signal_fence(void *fence, int status);
int await_fence(void *fence, int status);

#define count_reports(words) test_log_count(WEIR_LOG_WARN, "weir: " words)
#define assert_silent() ck_assert_pstr_eq(test_log_find("weir: check"), NULL)
/* The checker's only report, which is of this kind. */
const char *only_report(const char *kind);

#endif
