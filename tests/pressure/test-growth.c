// SPDX-License-Identifier: MIT
/* Loops that a careless or busy program runs for days must leave nothing behind. */
#include <malloc.h>

#include "tests/pressure/pressure.h"

#define ROUNDS 50000
/* Far less than a few bytes for each round. */
#define SLACK (256 * KiB)

static size_t heap_in_use(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

START_TEST(fences_of_a_held_stream_go_with_their_handles)
{
	struct weir_fence *gate = hold(stream), *kept = record(stream), *fence;
	const size_t before = heap_in_use();

	for (int i = 0; i < ROUNDS; i++) {
		assert_ok(weir_stream_record(stream, &fence));
		assert_pending(fence);
		weir_fence_unref(fence);
	}
	ck_assert_uint_lt(heap_in_use(), before + SLACK);
	let_go(gate);
	assert_ends(kept, 0);
}
END_TEST

START_TEST(pending_replays_hold_a_bounded_number_of_values)
{
	struct weir_slice slice = whole(new_buffer(SMALL));
	const struct weir_replay_opts opts = { sizeof(opts), &slice, 1, NULL, 0 };
	struct weir_buffer *slot;
	struct weir_graph *graph;
	size_t before;
	int r = 0;

	assert_ok(weir_stream_capture_begin(stream));
	assert_ok(weir_stream_capture_slot(stream, &slot));
	for (int i = 0; i < 1000; i++)
		assert_ok(weir_stream_fill(stream, slot, i, 7, 1));
	graph = end_capture(stream);
	weir_buffer_unref(slot);

	before = heap_in_use();
	hold(stream);
	for (int i = 0; i < 2000 && r == 0; i++)
		r = weir_stream_replay_with(stream, graph, &opts);
	assert_error(r, -EAGAIN, "64 MiB");
	ck_assert_uint_lt(heap_in_use(), before + 66 * MiB);
	assert_ok(weir_stream_reset(stream));
	assert_ok(weir_stream_replay_with(stream, graph, &opts));
	assert_ok(weir_stream_sync(stream));
}
END_TEST

static void start_and_release(int count)
{
	struct weir_timer *timer;

	for (int i = 0; i < count; i++) {
		assert_ok(weir_timer_create(device, WEIR_CLOCK_HOST, &timer));
		assert_ok(weir_stream_timer_start(stream, timer));
		weir_timer_unref(timer);
	}
	assert_ok(weir_stream_sync(stream));
}

/* More of them than a daemon lets a client have at once. */
START_TEST(timers_that_are_never_stopped_go_with_their_handles)
{
	size_t before;

	start_and_release(1000);
	before = heap_in_use();
	for (int i = 0; i < 280; i++)
		start_and_release(1000);
	ck_assert_uint_lt(heap_in_use(), before + SLACK);
}
END_TEST

START_TEST(a_timer_outlives_a_reset_that_cancels_nothing)
{
	struct weir_timer *timer = new_timer(_i ? WEIR_CLOCK_HOST : WEIR_CLOCK_DEVICE);
	const int64_t start = now_ns();
	uint64_t ns;

	assert_ok(weir_stream_timer_start(stream, timer));
	assert_ok(weir_stream_sync(stream));
	sleep_ns(5 * MSEC);
	assert_ok(weir_stream_reset(stream));
	assert_ok(weir_stream_timer_stop(stream, timer));
	assert_ok(weir_timer_elapsed(timer, &ns));
	ck_assert(ns >= 5 * MSEC && (int64_t)ns <= now_ns() - start);
	ck_assert_int_eq(!weir_device_fallback(device, WEIR_FALLBACK_HOST_CLOCK), _i);

	assert_ok(weir_stream_timer_start(stream, timer));
	hold(stream);
	assert_ok(weir_stream_reset(stream));
	assert_ok(weir_stream_timer_stop(stream, timer));
	assert_error(weir_timer_elapsed(timer, &ns), -ECANCELED, "reset");
	assert_ok(weir_stream_timer_start(stream, timer));
	assert_ok(weir_stream_timer_stop(stream, timer));
	assert_ok(weir_timer_elapsed(timer, &ns));
}
END_TEST

void add_growth_tests(Suite *suite)
{
	TCase *tcase = device_case(suite, "growth", NULL);

	tcase_add_test(tcase, fences_of_a_held_stream_go_with_their_handles);
	tcase_add_test(tcase, pending_replays_hold_a_bounded_number_of_values);
	tcase_add_test(tcase, timers_that_are_never_stopped_go_with_their_handles);
	tcase_add_loop_test(tcase, a_timer_outlives_a_reset_that_cancels_nothing, 0, 2);
}
