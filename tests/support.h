/* SPDX-License-Identifier: MIT */
/* What every Check program shares.  A helper that cannot do its job fails the test. */
#ifndef WEIR_TESTS_SUPPORT_H
#define WEIR_TESTS_SUPPORT_H

#include <check.h>
#include <errno.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <weir.h>

#include "lib/base/util.h"

/* How long to wait for what must happen.  Only a failing test waits that long. */
#define TEST_PATIENCE (60 * SEC)

/* Running */

/* Adds a case to @suite, with a timeout that only a hang reaches.  @tags may be NULL. */
TCase *test_case(Suite *suite, const char *name, const char *tags);
/* Runs and frees @suite, each test in a process of its own.  Returns what main() should. */
int test_main(Suite *suite);

/*
 * Returns from a test that cannot run here, and has "make check" report it as
 * skipped.  The rest is the reason, as for printf().  Use it before anything
 * that would have to be released.
 */
#define skip_unless(condition, ...)                    \
	do {                                           \
		if (!(condition)) {                    \
			test_report_skip(__VA_ARGS__); \
			return;                        \
		}                                      \
	} while (0)

void test_report_skip(const char *format, ...) PRINTF(1, 2);

/*
 * Assertions.  Unlike Check's, they cost nothing when they hold, so they suit
 * loops and threads.  Those on a call print weir_last_error().
 */

#define assert_ok(call) assert_status(call, 0)
#define assert_status(call, status) assert_error(call, status, NULL)
/* @call returns @status, and weir_last_error() contains @words. */
#define assert_error(call, status, words) \
	test_assert_error(__FILE__, __LINE__, #call, (call), (status), (words))
#define assert_contains(text, words) test_assert_contains(__FILE__, __LINE__, (text), (words))
/* These two name the first byte that differs. */
#define assert_bytes(actual, expected, size) \
	test_assert_bytes(__FILE__, __LINE__, #actual, (actual), (expected), (size))
#define assert_filled(actual, value, size) \
	test_assert_filled(__FILE__, __LINE__, #actual, (actual), (value), (size))
/* A system call, or anything else that is negative with errno set when it fails. */
#define assert_sys(call) test_assert_sys(__FILE__, __LINE__, #call, (call))

void test_assert_error(const char *file, int line, const char *call, int actual, int status,
		       const char *words);
void test_assert_contains(const char *file, int line, const char *text, const char *words);
void test_assert_bytes(const char *file, int line, const char *name, const void *actual,
		       const void *expected, size_t size);
void test_assert_filled(const char *file, int line, const char *name, const void *actual,
			uint8_t value, size_t size);
void test_assert_sys(const char *file, int line, const char *call, int64_t result);

/* The device under test */

/* Opens $WEIR_DEVICE.  A missing device is a failure, never a skip. */
struct weir_device *test_device_open(void);
struct weir_device_info test_device_info(struct weir_device *device);
bool test_device_has(struct weir_device *device, enum weir_feature feature);
/* Whether $WEIR_DEBUG lists @word. */
bool test_debug_has(const char *word);

/* Seeded random numbers.  Any value of @state is a good seed. */

struct test_random {
	uint64_t state;
};

/* $WEIR_TEST_SEED, else 1. */
uint64_t test_seed(void);
uint64_t test_random_next(struct test_random *random);
/* From 0 to @limit - 1. */
uint64_t test_random_below(struct test_random *random, uint64_t limit);
void test_random_fill(struct test_random *random, void *data, size_t size);
/* @size bytes that depend only on @seed, for the caller to free. */
void *test_random_bytes(uint64_t seed, size_t size);

/* Files */

/* An empty folder of this test's own under $TMPDIR.  test_main() removes it. */
const char *test_dir(void);
/* Paths stay valid until the test ends.  This one is @name within test_dir(). */
const char *test_path(const char *name);
/* @name within the top source folder, and within the top build folder. */
const char *test_source_path(const char *name);
const char *test_build_path(const char *name);
/* Creates test_path(@name) with these contents, and returns that path. */
const char *test_write_file(const char *name, const void *data, size_t size);
/* The whole file and a final NUL, for the caller to free.  @size may be NULL. */
void *test_read_file(const char *path, size_t *size);
/* A descriptor, at position 0 and open both ways, of a nameless file with these contents. */
int test_temp_file(const void *data, size_t size);
/* Puts a file out of the page cache, and tells how much of one is in it. */
void test_evict(int fd);
size_t test_cached_bytes(int fd);

/* The process */

size_t test_count_fds(void);
/* Of those, the ones that lack FD_CLOEXEC. */
size_t test_count_inheritable_fds(void);
size_t test_count_threads(void);
size_t test_count_weir_threads(void);

#define TEST_FD_LIMIT 128
/* Lowers RLIMIT_NOFILE to that, and returns what it was. */
struct rlimit test_limit_fds(void);
/* @status says that it is nearly reached, as is true, and the program still has its reserve. */
void assert_short_of_fds(int status);

/* The log */

/* Forgets what was captured, and from now on keeps the library's messages off stderr. */
void test_log_capture(void);
/* How many captured messages of @level contain @words. */
size_t test_log_count(enum weir_log_level level, const char *words);
/* The latest one of any level that does, or NULL.  Valid until the next test_log_capture(). */
const char *test_log_find(const char *words);

#endif
