// SPDX-License-Identifier: MIT
/* io_uring, and life without it. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/files/files.h"

/* Moves the file's second half over its first. */
static void assert_loads_and_stores(struct rig *rig)
{
	size_t half = FILE_SIZE / 2;

	assert_loads(rig, rig->fd, 5, 9, 100);
	assert_loads(rig, rig->fd, 0, 0, FILE_SIZE);
	assert_ok(weir_stream_store(rig->stream, rig->buffer, half, rig->fd, 0, half));
	memcpy(rig->data, rig->data + half, half);
	assert_loads(rig, rig->fd, 0, 0, FILE_SIZE);
}

static char why_no_uring[256];

/* Whether the library has io_uring here, before the test takes it away. */
static bool have_uring(void)
{
	struct rig rig = { .fd = -1 };
	const char *why_not;

	test_log_capture();
	rig_open(&rig, WAY_HOST);
	why_not = weir_device_fallback(rig.device, WEIR_FALLBACK_NO_URING);
	if (why_not)
		snprintf(why_no_uring, sizeof(why_no_uring), "%s", why_not);
	rig_close(&rig);
	return !why_not;
}

START_TEST(all_reads_go_through_the_ring_or_none)
{
	struct rig rig = rig_create();
	bool threads;

	rig_open(&rig, _i);
	tamper.plain_reads = 0;
	assert_loads_and_stores(&rig);
	threads = weir_device_fallback(rig.device, WEIR_FALLBACK_NO_URING);
	ck_assert(threads || (_i != WAY_HOST_THREADS && _i != WAY_STAGED_THREADS));
	ck_assert_int_eq(tamper.ring_reads > 0, !threads);
	ck_assert_int_eq(tamper.plain_reads > 0, threads);
	rig_close(&rig);
}
END_TEST

static const struct {
	long call;
	int error;
	bool after_use; /* as when a program enters its sandbox once it is set up */
	const char *reason;
} denials[] = {
	{ SYS_io_uring_setup, EPERM, false, "io_uring_setup: EPERM" },
	{ SYS_io_uring_setup, ENOSYS, false, "io_uring_setup: ENOSYS" },
	{ SYS_io_uring_enter, EPERM, false, "io_uring_enter: EPERM" },
	{ SYS_io_uring_enter, EPERM, true, "io_uring_enter: EPERM" },
};

START_TEST(a_denied_ring_warns_once)
{
	struct rig rig;

	skip_unless(have_uring(), "%s", why_no_uring);
	skip_unless(have_seccomp(), NO_SECCOMP);
	rig = rig_create();
	if (denials[_i].after_use) {
		rig_open(&rig, WAY_HOST);
		assert_loads_and_stores(&rig);
	}
	sandbox_deny(denials[_i].call, denials[_i].error);
	if (!rig.device)
		rig_open(&rig, WAY_HOST);
	assert_loads_and_stores(&rig);
	assert_fell_back(&rig, WEIR_FALLBACK_NO_URING, denials[_i].reason);
	ck_assert_uint_eq(test_log_count(WEIR_LOG_WARN, "io_uring"), 1);
	rig_close(&rig);
}
END_TEST

/* Only some kernels count a ring against the limit. */
static const struct {
	rlim_t limit;
	bool denied; /* plays a kernel that does */
	const char *reason;
} memlock_limits[] = {
	{ 0, false, "ulimit -l), now 0 KiB" },
	{ 64 * KiB, false, "ulimit -l), now 64 KiB" },
	{ 0, true, "ulimit -l), now 0 KiB" },
	{ 64 * KiB, true, "ulimit -l), now 64 KiB" },
};

START_TEST(a_small_memlock_limit_is_named)
{
	const rlim_t limit = memlock_limits[_i].limit;
	const bool denied = memlock_limits[_i].denied;
	struct rig rig;

	skip_unless(have_uring(), "%s", why_no_uring);
	skip_unless(!denied || have_seccomp(), NO_SECCOMP);
	rig = rig_create();
	assert_sys(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ limit, limit }));
	sandbox_drop_capabilities();
	if (denied)
		sandbox_deny(SYS_io_uring_setup, ENOMEM);
	rig_open(&rig, WAY_HOST);
	assert_loads_and_stores(&rig);
	if (denied || weir_device_fallback(rig.device, WEIR_FALLBACK_NO_URING))
		assert_fell_back(&rig, WEIR_FALLBACK_NO_URING, memlock_limits[_i].reason);
	else
		ck_assert_uint_eq(test_log_count(WEIR_LOG_WARN, "io_uring"), 0);
	rig_close(&rig);
}
END_TEST

static void *queue_and_exit(void *arg)
{
	struct rig *rig = arg;

	assert_ok(weir_stream_load(rig->stream, rig->buffer, 0, rig->fd, 0, FILE_SIZE));
	assert_ok(weir_stream_flush(rig->stream));
	return NULL;
}

/* The kernel cancels a ring's requests when the thread that submitted them exits. */
START_TEST(a_load_outlives_the_thread_that_queued_it)
{
	struct rig rig = rig_create();
	uint8_t *found = malloc(FILE_SIZE);
	pthread_t thread;

	rig_open(&rig, _i);
	ck_assert_int_eq(pthread_create(&thread, NULL, queue_and_exit, &rig), 0);
	pthread_join(thread, NULL);
	assert_ok(weir_stream_read(rig.stream, rig.buffer, 0, found, FILE_SIZE));
	assert_ok(weir_stream_sync(rig.stream));
	assert_bytes(found, rig.data, FILE_SIZE);
	free(found);
	rig_close(&rig);
}
END_TEST

/* For as long as such a thread exists, it wakes up every few seconds. */
START_TEST(no_kernel_helper_outlasts_the_work)
{
	int64_t deadline = deadline_after(TEST_PATIENCE);
	struct rig rig;

	skip_unless(have_uring(), "%s", why_no_uring);
	rig = rig_create();
	rig_open(&rig, WAY_HOST);
	assert_loads_and_stores(&rig);
	while (count_threads_named("iou-")) {
		ck_assert_msg(now_ns() < deadline, "an io_uring worker is left on an idle device");
		usleep(10 * MSEC / USEC);
	}
	assert_loads_and_stores(&rig);
	rig_close(&rig);
}
END_TEST

void add_uring_tests(Suite *suite)
{
	TCase *tcase = test_case(suite, "uring", NULL);

	tcase_add_loop_test(tcase, all_reads_go_through_the_ring_or_none, 0, N_WAYS);
	tcase_add_loop_test(tcase, a_denied_ring_warns_once, 0, ARRAY_SIZE(denials));
	tcase_add_loop_test(tcase, a_small_memlock_limit_is_named, 0, ARRAY_SIZE(memlock_limits));
	tcase_add_loop_test(tcase, a_load_outlives_the_thread_that_queued_it, 0, WAY_STAGED);
	tcase_add_test(tcase, no_kernel_helper_outlasts_the_work);
}
