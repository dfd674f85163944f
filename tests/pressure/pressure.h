/* SPDX-License-Identifier: MIT */
/*
 * Holds the contract to account under load: no stream holds up another, and nothing
 * grows without a bound.  Tests assert on order and progress, never on time.
 * They need WEIR_DEBUG=no-uring, so that they can slow a file down.
 */
#ifndef WEIR_TESTS_PRESSURE_PRESSURE_H
#define WEIR_TESTS_PRESSURE_PRESSURE_H

#include "tests/conformance/conformance.h"

void add_growth_tests(Suite *suite);
void add_mix_tests(Suite *suite);
void add_stall_tests(Suite *suite);

/* stalls.c: system calls that can be made to wait, as on a slow disk. */

enum stall {
	STALL_FILE,   /* reading or writing a slow file */
	STALL_CLOSE,  /* closing one */
	STALL_RENAME, /* putting the pipeline cache in place */
	STALL_UNMAP,  /* freeing HUGE_SIZE bytes */
	N_STALLS
};

#define HUGE_SIZE ((size_t)(96 * MiB))

/* A file of HUGE_SIZE zeros, each of whose reads and writes takes a moment.  Keep it open. */
int slow_file(void);
/* From now on such calls wait until stall_end().  One on this thread fails the test. */
void stall_begin(enum stall stall);
/* Until @count calls are waiting. */
void stall_await(enum stall stall, int count);
void stall_end(enum stall stall);

/* main.c */

/* A small load, write, device work, read and store go through @working, with timed waits only. */
void assert_small_work_ends(struct weir_stream *working);

#endif
