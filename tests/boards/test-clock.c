// SPDX-License-Identifier: MIT
/* Timers and watchdogs on simulated boards. */
#include "tests/boards/rig.h"

/* Times one launch that the board takes 100 ms for, and holds that against the host's clock. */
static void measure(struct rig *rig, enum weir_clock expected)
{
	struct weir_buffer *buffer = rig_buffer(rig, GROUP_BYTES);
	int64_t start = now_ns();
	struct weir_timer *timer;
	uint64_t ns;

	board_set("group-us", 100 * MSEC / USEC);
	assert_ok(weir_timer_create(rig->device, WEIR_CLOCK_DEVICE, &timer));
	ck_assert_int_eq(weir_timer_clock(timer), expected);
	assert_ok(weir_stream_timer_start(rig->stream, timer));
	assert_ok(launch_add(rig->stream, rig->add, buffer, buffer, 1));
	assert_ok(weir_stream_timer_stop(rig->stream, timer));
	assert_ok(weir_timer_elapsed(timer, &ns));
	ck_assert_uint_ge(ns, 99 * MSEC);
	ck_assert_uint_le(ns, now_ns() - start);

	weir_timer_unref(timer);
	weir_buffer_unref(buffer);
}

/* 36 bits at two rates, and 48. */
static const char *const narrow_clocks[] = { "intel", "minimal", "adreno" };

START_TEST(a_timestamp_wraps_during_a_measurement)
{
	struct rig rig = rig_open(narrow_clocks[_i]);

	board_set("wrap-us", 90 * MSEC / USEC);
	ck_assert_uint_eq(board_count().clock_wraps, 0);
	measure(&rig, WEIR_CLOCK_DEVICE);
	ck_assert_uint_eq(board_count().clock_wraps, 1);
	rig_close(&rig);
}
END_TEST

START_TEST(without_timestamps_the_host_clock_stands_in)
{
	struct rig rig = rig_open("old-mali");

	ck_assert(!test_device_has(rig.device, WEIR_FEATURE_DEVICE_CLOCK));
	measure(&rig, WEIR_CLOCK_HOST);
	ck_assert_ptr_nonnull(weir_device_fallback(rig.device, WEIR_FALLBACK_HOST_CLOCK));
	ck_assert_uint_eq(test_log_count(WEIR_LOG_WARN, "clock"), 1);
	rig_close(&rig);
}
END_TEST

/* 40 kernels of 20 ms against the Pi's 500: queued one by one, then as a graph. */
START_TEST(many_short_kernels_outlast_the_watchdog)
{
	struct rig rig = rig_open("pi,group-us=20000");
	struct weir_buffer *buffer = rig_buffer(&rig, GROUP_BYTES);
	struct weir_graph *graph = NULL;
	struct weir_fence *gate;

	assert_ok(weir_fence_create(&gate));
	assert_ok(weir_stream_fill(rig.stream, buffer, 0, 0, GROUP_BYTES));
	assert_ok(weir_stream_wait(rig.stream, gate));
	if (_i)
		assert_ok(weir_stream_capture_begin(rig.stream));
	for (int i = 0; i < 40; i++)
		assert_ok(launch_add(rig.stream, rig.add, buffer, buffer, 1));
	if (_i) {
		assert_ok(weir_stream_capture_end(rig.stream, &graph));
		assert_ok(weir_stream_replay(rig.stream, graph));
	}
	assert_ok(weir_fence_signal(gate, 0));
	assert_ok(weir_stream_sync(rig.stream));
	assert_words(buffer, 40);

	weir_graph_unref(graph);
	weir_fence_unref(gate);
	weir_buffer_unref(buffer);
	rig_close(&rig);
}
END_TEST

/* The pacer has learnt that the kernel is quick when 48 launches of it take 20 ms each. */
START_TEST(kernels_that_turn_slow_together_are_no_hang)
{
	const uint32_t launches = 48, rounds = 20;
	struct rig rig = rig_open("pi");
	struct weir_buffer *buffer = rig_buffer(&rig, GROUP_BYTES);
	struct weir_graph *graph = NULL;

	assert_ok(weir_stream_fill(rig.stream, buffer, 0, 0, GROUP_BYTES));
	if (_i) {
		assert_ok(weir_stream_capture_begin(rig.stream));
		for (uint32_t i = 0; i < launches; i++)
			assert_ok(launch_add(rig.stream, rig.add, buffer, buffer, 1));
		assert_ok(weir_stream_capture_end(rig.stream, &graph));
	}
	for (uint32_t round = 1; round <= rounds; round++) {
		struct weir_fence *gate;

		if (round == rounds)
			board_set("group-us", 20000);
		assert_ok(weir_fence_create(&gate));
		assert_ok(weir_stream_wait(rig.stream, gate));
		if (graph)
			assert_ok(weir_stream_replay(rig.stream, graph));
		for (uint32_t i = 0; !graph && i < launches; i++)
			assert_ok(launch_add(rig.stream, rig.add, buffer, buffer, 1));
		assert_ok(weir_fence_signal(gate, 0));
		assert_ok(weir_stream_sync(rig.stream));
		weir_fence_unref(gate);
	}
	assert_words(buffer, rounds * launches);

	weir_graph_unref(graph);
	weir_buffer_unref(buffer);
	rig_close(&rig);
}
END_TEST

/* How many submissions a chain of @count launches takes. */
static uint64_t run_chain(struct rig *rig, int count)
{
	struct weir_buffer *buffer = rig_buffer(rig, GROUP_BYTES);
	static const uint32_t zeros[GROUP_WORDS];
	uint64_t before = total_submissions(), submissions;
	struct weir_fence *gate;

	assert_ok(weir_buffer_write(buffer, 0, zeros, GROUP_BYTES));
	assert_ok(weir_fence_create(&gate));
	assert_ok(weir_stream_wait(rig->stream, gate));
	for (int i = 0; i < count; i++)
		assert_ok(launch_add(rig->stream, rig->add, buffer, buffer, 1));
	assert_ok(weir_fence_signal(gate, 0));
	assert_ok(weir_stream_sync(rig->stream));
	submissions = total_submissions() - before;
	assert_words(buffer, count);

	weir_fence_unref(gate);
	weir_buffer_unref(buffer);
	return submissions;
}

/* Near a batch's budget, and far above it.  Taken for the kernel's time, each would give 200. */
START_TEST(a_costly_submission_is_shared_by_many_launches)
{
	struct rig rig = rig_open(_i ? "pi,submit-us=20000" : "pi,submit-us=4000");

	ck_assert_uint_le(run_chain(&rig, 200), 50);
	rig_close(&rig);
}
END_TEST

/* A batch of one such launch takes as long as one above, but here it is the kernel's time. */
START_TEST(a_slow_kernel_is_not_taken_for_a_costly_submission)
{
	struct rig rig = rig_open("pi,group-us=20000");

	ck_assert_uint_ge(run_chain(&rig, 20), 15);
	rig_close(&rig);
}
END_TEST

static uint64_t timestamps_of_a_trip(struct rig *rig, struct weir_buffer *buffer)
{
	uint64_t before;

	assert_ok(weir_stream_sync(rig->stream));
	before = board_count().timestamps;
	assert_ok(launch_add(rig->stream, rig->add, buffer, buffer, 1));
	assert_ok(weir_stream_sync(rig->stream));
	return board_count().timestamps - before;
}

enum timer_end {
	STARTED_TWICE,
	RESET,
	RELEASED,
	MOVED,
	N_TIMER_ENDS
};

START_TEST(only_a_running_timer_costs_timestamps)
{
	struct rig rig = rig_open("pi");
	struct weir_buffer *buffer = rig_buffer(&rig, GROUP_BYTES);
	struct weir_stream *other = rig_stream(&rig);
	struct weir_timer *timer;

	assert_ok(weir_timer_create(rig.device, WEIR_CLOCK_DEVICE, &timer));
	assert_ok(weir_stream_timer_start(rig.stream, timer));
	ck_assert_uint_eq(timestamps_of_a_trip(&rig, buffer), 2);
	if (_i == STARTED_TWICE) {
		assert_ok(weir_stream_timer_start(rig.stream, timer));
		assert_ok(weir_stream_timer_stop(rig.stream, timer));
	} else if (_i == RESET) {
		assert_ok(weir_stream_reset(rig.stream));
	} else if (_i == RELEASED) {
		weir_timer_unref(timer);
		timer = NULL;
	} else {
		assert_ok(weir_stream_timer_start(other, timer));
		assert_ok(weir_stream_sync(other));
	}
	ck_assert_uint_eq(timestamps_of_a_trip(&rig, buffer), 0);

	weir_timer_unref(timer);
	weir_stream_unref(other);
	weir_buffer_unref(buffer);
	rig_close(&rig);
}
END_TEST

void add_clock_tests(Suite *suite)
{
	TCase *tcase = test_case(suite, "clock", NULL);

	tcase_add_loop_test(tcase, a_timestamp_wraps_during_a_measurement, 0,
			    ARRAY_SIZE(narrow_clocks));
	tcase_add_test(tcase, without_timestamps_the_host_clock_stands_in);
	tcase_add_loop_test(tcase, many_short_kernels_outlast_the_watchdog, 0, 2);
	tcase_add_loop_test(tcase, kernels_that_turn_slow_together_are_no_hang, 0, 2);
	tcase_add_loop_test(tcase, only_a_running_timer_costs_timestamps, 0, N_TIMER_ENDS);
	tcase = test_case(suite, "pace", NULL);
	tcase_add_loop_test(tcase, a_costly_submission_is_shared_by_many_launches, 0, 2);
	tcase_add_test(tcase, a_slow_kernel_is_not_taken_for_a_costly_submission);
}
