// SPDX-License-Identifier: MIT
/* Work that does not start, and waits that do not end: lazy, the stall report and circles. */
#include "tests/debug/debug.h"

enum demand {
	FLUSH,
	POLL,
	DESCRIPTOR,
	WAIT,
	SYNC_OF_A_WAITER,
	RELEASE,
	N_DEMANDS
};

static void demand(enum demand how, struct weir_fence *fence)
{
	int fd;

	if (how == FLUSH) {
		assert_ok(weir_stream_flush(producer));
	} else if (how == POLL) {
		assert_pending(fence);
	} else if (how == DESCRIPTOR) {
		assert_ok(weir_fence_fd(fence, &fd));
		close(fd);
	} else if (how == WAIT) {
		assert_ends(fence, 0);
	} else if (how == SYNC_OF_A_WAITER) {
		assert_ok(weir_stream_sync(consumer));
	} else {
		release_objects();
	}
}

START_TEST(lazy_work_runs_only_on_demand)
{
	struct probe *before, *after;
	struct weir_fence *fence;

	start("lazy");
	assert_ok(weir_stream_fill(producer, frame, 0, 2, SMALL));
	before = probe(producer, 0);
	fence = record(producer);
	after = probe(producer, 0);
	assert_ok(weir_stream_wait(consumer, fence));
	sleep_ns(20 * MSEC);
	/* The race that luck would have hidden. */
	assert_buffer_filled(frame, 1);
	ck_assert_int_eq(before->calls, 0);

	demand(_i, fence);
	await_call(before);
	if (_i != FLUSH && _i != RELEASE) {
		sleep_ns(10 * MSEC);
		ck_assert_int_eq(after->calls, 0);
	}
}
END_TEST

enum holder {
	HOLDER_OPERATION,
	HOLDER_GRAPH,
	HOLDER_SLOT,
	N_HOLDERS
};

/* Queues a fill of @buffer with 2 on the producer, and releases the buffer. */
static void fill_and_release(enum holder holder, struct weir_buffer *buffer)
{
	const struct weir_slice slice = whole(buffer);
	const struct weir_replay_opts opts = { sizeof(opts), &slice, 1, NULL, 0 };
	struct weir_buffer *slot = NULL;
	struct weir_graph *graph;

	if (holder != HOLDER_OPERATION)
		assert_ok(weir_stream_capture_begin(producer));
	if (holder == HOLDER_SLOT)
		assert_ok(weir_stream_capture_slot(producer, &slot));
	assert_ok(weir_stream_fill(producer, slot ?: buffer, 0, 2, SMALL));
	if (holder != HOLDER_OPERATION) {
		assert_ok(weir_stream_capture_end(producer, &graph));
		assert_ok(weir_stream_replay_with(producer, graph, &opts));
		weir_graph_unref(graph);
	}
	weir_buffer_unref(slot);
	weir_buffer_unref(buffer);
}

enum release_demand {
	RELEASE_WAIT,
	RELEASE_POLL,
	RELEASE_WAITER,
	RELEASE_DESCRIPTOR,
	RELEASE_EARLY_DESCRIPTOR,
	N_RELEASE_DEMANDS
};

START_TEST(lazy_work_runs_when_its_memory_is_wanted_back)
{
	const enum release_demand how = _i / N_HOLDERS;
	uint8_t *memory = filled_bytes(9, SMALL);
	struct weir_buffer *buffer;
	struct weir_fence *released;
	struct probe *after;
	int fd = -1;

	start("lazy");
	skip_unless(has(WEIR_FEATURE_WRAP), "the device wraps no memory");
	assert_ok(weir_buffer_wrap(device, memory, SMALL, 0, &released, &buffer));
	if (how == RELEASE_EARLY_DESCRIPTOR)
		assert_ok(weir_fence_fd(released, &fd));
	fill_and_release(_i % N_HOLDERS, buffer);
	after = probe(producer, 0);
	if (how == RELEASE_DESCRIPTOR)
		assert_ok(weir_fence_fd(released, &fd));

	if (how == RELEASE_WAIT) {
		assert_ends(released, 0);
	} else if (how == RELEASE_POLL) {
		assert_eventually(weir_fence_wait(released, 0) == 0);
	} else if (how == RELEASE_WAITER) {
		assert_ok(weir_stream_wait(consumer, released));
		assert_ends(record(consumer), 0);
	} else {
		ck_assert(is_readable(fd, TEST_PATIENCE));
		close(fd);
	}
	assert_filled(memory, 2, SMALL);
	ck_assert_int_eq(after->calls, 0);
	weir_fence_unref(released);
}
END_TEST

static void start_with_limit(const char *ms)
{
	assert_sys(setenv("WEIR_STALL_MS", ms, 1));
	start("");
}

static bool stays_pending(struct weir_fence *fence)
{
	return weir_fence_wait(fence, 30 * MSEC) == -ETIMEDOUT;
}

/* The one report about a wait for @stuck, which has come to rest. */
static const char *stall_report(struct weir_stream *stuck)
{
	struct weir_fence *fence = record(stuck);

	test_log_capture();
	assert_eventually(stays_pending(fence) && count_reports("stalled: "));
	ck_assert(stays_pending(fence) && stays_pending(fence));
	ck_assert_uint_eq(count_reports("stalled: "), 1);
	return test_log_find("stalled: ");
}

START_TEST(a_long_wait_says_once_what_holds_the_stream)
{
	struct weir_fence *ready;

	start_with_limit("20");
	assert_ok(weir_fence_set_label(hold(producer), "camera"));
	ready = record(producer);
	assert_ok(weir_fence_set_label(ready, "ready"));
	assert_ok(weir_stream_wait(consumer, ready));
	assert_held(producer);
	assert_held(consumer);
	assert_contains(stall_report(consumer),
			"stream 'consumer' is held by fence 'ready', and stream 'producer' is held "
			"by fence 'camera', which the host has not signalled");
}
END_TEST

START_TEST(a_long_wait_names_a_callback)
{
	struct probe *blocked;

	start_with_limit("20");
	blocked = block(producer);
	assert_contains(stall_report(producer), "stream 'producer' is in a callback that has not");
	unblock(blocked);
}
END_TEST

START_TEST(a_wait_within_the_limit_is_silent)
{
	static const char *const limits[] = { "0", "3600000", "5s" };

	start_with_limit(limits[_i]);
	hold(producer);
	ck_assert(stays_pending(record(producer)));
	ck_assert_uint_eq(count_reports("stalled: "), 0);
	ck_assert_uint_eq(count_reports("WEIR_STALL_MS: ignoring '5s'"), _i == 2);
}
END_TEST

/* The producer waits for a host fence that the consumer signals once the producer is done. */
START_TEST(a_circle_is_reported)
{
	struct weir_fence *gate, *done;
	const char *report;

	start(_i == 1 ? "check,lazy" : "check");
	gate = hold(producer);
	done = record(producer);
	assert_ok(weir_fence_set_label(gate, "gate"));
	assert_ok(weir_fence_set_label(done, "done"));
	assert_ok(weir_stream_wait(consumer, done));
	assert_ok(weir_stream_call(consumer, signal_fence, gate));
	done = record(consumer);
	if (_i < 2) {
		assert_eventually(stays_pending(done) && count_reports("check: "));
	} else {
		assert_held(producer);
		assert_held(consumer);
	}
	if (_i == 3)
		weir_device_abort(device);
	release_objects();

	report = only_report("deadlock");
	assert_contains(report, "stream 'producer' waits for fence 'gate'");
	assert_contains(report, "stream 'consumer' waits for fence 'done'");
	assert_contains(report, "Mend it");
}
END_TEST

static int sync_stream(void *other, int status)
{
	return status ?: weir_stream_sync(other);
}

START_TEST(a_circle_through_a_waiting_callback_is_reported)
{
	struct weir_fence *done;

	start("check,lazy");
	assert_ok(weir_stream_call(producer, sync_stream, consumer));
	done = record(producer);
	assert_ok(weir_stream_wait(consumer, done));
	assert_eventually(stays_pending(done) && count_reports("check: "));
	assert_contains(only_report("deadlock"), "a callback on stream 'producer' waits for");
	weir_device_abort(device);
}
END_TEST

START_TEST(a_chain_is_no_circle)
{
	struct weir_fence *first, *second;

	start("check");
	first = hold(producer);
	second = hold(consumer);
	assert_ok(weir_stream_call(producer, signal_fence, second));
	assert_held(producer);
	assert_held(consumer);
	assert_status(weir_fence_wait(record(consumer), 600 * MSEC), -ETIMEDOUT);
	let_go(first);
	assert_ok(weir_stream_sync(consumer));
	assert_silent();
}
END_TEST

/* The last release looks for circles at once, while the device is still busy with the first turn.
 */
START_TEST(taking_turns_is_no_circle)
{
	struct weir_buffer *from, *to;
	struct probe *turn;

	start("check");
	from = filled_buffer(1, LARGE);
	to = new_buffer(LARGE);
	for (int i = 0; i < 4; i++)
		transform(producer, to, from);
	assert_ok(weir_stream_wait(consumer, record(producer)));
	turn = probe(consumer, 0);
	assert_ok(weir_stream_wait(producer, record(consumer)));
	assert_ok(weir_stream_flush(consumer));
	weir_fence_wait(record(producer), 5 * MSEC);
	release_objects();
	ck_assert_int_eq(turn->calls, 1);
	assert_silent();
}
END_TEST

void add_wait_tests(Suite *suite)
{
	TCase *tcase = bare_case(suite, "waits", NULL);

	tcase_add_loop_test(tcase, lazy_work_runs_only_on_demand, 0, N_DEMANDS);
	tcase_add_loop_test(tcase, lazy_work_runs_when_its_memory_is_wanted_back, 0,
			    N_RELEASE_DEMANDS * N_HOLDERS);
	tcase_add_test(tcase, a_long_wait_says_once_what_holds_the_stream);
	tcase_add_test(tcase, a_long_wait_names_a_callback);
	tcase_add_loop_test(tcase, a_wait_within_the_limit_is_silent, 0, 3);
	tcase_add_loop_test(tcase, a_circle_is_reported, 0, 4);
	tcase_add_test(tcase, a_circle_through_a_waiting_callback_is_reported);
	tcase_add_test(tcase, a_chain_is_no_circle);
	tcase_add_test(tcase, taking_turns_is_no_circle);
}
