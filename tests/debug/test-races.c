// SPDX-License-Identifier: MIT
/* WEIR_DEBUG=check: two streams and the same bytes. */
#include <malloc.h>

#include "tests/debug/debug.h"

enum timing {
	LAZY,
	FIRST_ENDS_FIRST,
	SECOND_ENDS_FIRST,
	FIRST_IS_CANCELLED,
	N_TIMINGS
};

START_TEST(a_race_is_reported_whatever_the_timing)
{
	struct weir_fence *gate = NULL;
	const char *report;

	start(_i == LAZY || _i == FIRST_IS_CANCELLED ? "check,lazy" : "check");
	if (_i == SECOND_ENDS_FIRST)
		gate = hold(producer);
	assert_ok(weir_stream_fill(producer, frame, 100, 2, 200));
	if (_i == FIRST_ENDS_FIRST)
		let_finish(producer);
	assert_ok(weir_stream_read(consumer, frame, 250, filled_bytes(0, 500), 500));
	if (gate) {
		let_finish(consumer);
		let_go(gate);
	}
	if (_i == LAZY)
		assert_ok(weir_stream_sync(consumer));
	if (_i == FIRST_IS_CANCELLED)
		assert_ok(weir_stream_reset(producer));
	release_objects();

	report = only_report("race");
	assert_contains(report,
			"a fill on stream 'producer' writes bytes 250..299 of buffer 'frame'");
	assert_contains(report, "a read on stream 'consumer' reads them");
	assert_contains(report, "weir_stream_record() on stream 'producer' and "
				"weir_stream_wait() on stream 'consumer'");
}
END_TEST

START_TEST(an_indirect_launch_reads_its_counts)
{
	const struct affine_params params = { 1, 0, 0 };
	struct weir_slice slices[2];
	const char *report;

	start("check");
	skip_unless(has(WEIR_FEATURE_INDIRECT_LAUNCH), "the device runs no kernels");
	slices[0] = slices[1] = whole(new_buffer(SMALL));
	assert_ok(weir_stream_fill(producer, frame, 0, 0, SMALL));
	let_finish(producer);
	assert_ok(weir_stream_launch_indirect(consumer, affine_kernel(), frame, 20, slices, 2,
					      &params, sizeof(params)));
	release_objects();
	report = only_report("race");
	assert_contains(report, "bytes 20..31 of buffer 'frame'");
	assert_contains(report, "indirect launch of kernel 'affine' on stream 'consumer' reads");
}
END_TEST

START_TEST(a_blocking_read_races_with_another_stream)
{
	start(_i ? "check,lazy" : "check");
	assert_ok(weir_stream_write(producer, frame, 0, random_bytes(SMALL), SMALL));
	if (!_i)
		let_finish(producer);
	contents(frame);
	assert_ok(weir_stream_sync(producer));
	assert_contains(only_report("race"), "a blocking read on stream 'default' reads them");
}
END_TEST

/* Each touches the first 256 bytes of the frame. */
static const struct use {
	enum {
		WRITE,
		READ,
		COPY_TO,
		COPY_FROM,
		LOAD,
		STORE,
		KERNEL_TO,
		KERNEL_FROM,
		PEER_TO
	} kind;
	bool writes;
} uses[] = {
	{ WRITE, true },      { READ, false },	      { COPY_TO, true },
	{ COPY_FROM, false }, { LOAD, true },	      { STORE, false },
	{ KERNEL_TO, true },  { KERNEL_FROM, false }, { PEER_TO, true },
};

static void use_frame(struct weir_stream *on, const struct use *use)
{
	const size_t size = 256;
	const struct weir_slice part = { frame, 0, size };
	struct weir_buffer *other = use->kind == PEER_TO ?
					    new_buffer_on(new_device("cpu"), size, 0) :
					    new_buffer(size);
	struct weir_slice dst = use->writes ? part : whole(other),
			  src = use->writes ? whole(other) : part;
	int fd = test_temp_file(random_bytes(size), size);

	assert_ok(weir_buffer_write(other, 0, random_bytes(size), size));
	if (use->kind == WRITE)
		assert_ok(weir_stream_write(on, frame, 0, random_bytes(size), size));
	else if (use->kind == READ)
		assert_ok(weir_stream_read(on, frame, 0, random_bytes(size), size));
	else if (use->kind == LOAD)
		assert_ok(weir_stream_load(on, frame, 0, fd, 0, size));
	else if (use->kind == STORE)
		assert_ok(weir_stream_store(on, frame, 0, fd, 0, size));
	else if ((use->kind == KERNEL_TO || use->kind == KERNEL_FROM) && has(WEIR_FEATURE_KERNELS))
		assert_ok(affine_launch(on, affine_kernel(), dst, src,
					(struct affine_params){ size / 4, 1, 0 }));
	else
		assert_ok(weir_stream_copy(on, dst.buffer, 0, src.buffer, 0, size));
	close(fd);
}

/* Lazily, so that the two never really run at once. */
START_TEST(every_operation_reads_or_writes_its_own_bytes)
{
	uint8_t byte = 0;

	start("check,lazy");
	use_frame(producer, &uses[_i]);
	assert_ok(weir_stream_fill(consumer, frame, 256, 0, 1));
	assert_ok(weir_stream_read(consumer, frame, 255, &byte, 1));
	let_finish(producer);
	let_finish(consumer);
	ck_assert_uint_eq(count_reports("check: "), uses[_i].writes);
	assert_ok(weir_stream_fill(consumer, frame, 0, 0, 1));
	assert_ok(weir_stream_sync(consumer));
	assert_contains(only_report("race"),
			uses[_i].writes ? "writes bytes 255..255 of" : "reads bytes 0..0 of");
}
END_TEST

START_TEST(a_graph_is_checked_at_each_replay)
{
	struct weir_graph *graph;

	start("check");
	assert_ok(weir_stream_capture_begin(producer));
	assert_ok(weir_stream_fill(producer, frame, 0, 2, 16));
	assert_ok(weir_stream_fill(producer, frame, 32, 2, 16));
	graph = end_capture(producer);
	assert_ok(weir_graph_set_label(graph, "model"));
	assert_ok(weir_stream_fill(consumer, frame, 0, 3, SMALL));
	assert_ok(weir_stream_sync(consumer));

	assert_ok(weir_stream_replay(producer, graph));
	assert_ok(weir_stream_fill(consumer, frame, 16, 3, 16));
	let_finish(producer);
	let_finish(consumer);
	assert_silent();
	assert_ok(weir_stream_fill(consumer, frame, 40, 3, 16));
	assert_ok(weir_stream_sync(consumer));
	assert_contains(only_report("race"),
			"a fill in graph 'model' on stream 'producer' writes bytes 40..47 of");
}
END_TEST

START_TEST(a_slot_is_checked_as_the_slice_that_is_supplied)
{
	struct weir_slice slice;
	const struct weir_replay_opts opts = { sizeof(opts), &slice, 1, NULL, 0 };
	struct weir_buffer *slot;
	struct weir_graph *graph;

	start("check");
	assert_ok(weir_stream_capture_begin(producer));
	assert_ok(weir_stream_capture_slot(producer, &slot));
	assert_ok(weir_stream_fill(producer, adopt_buffer(slot), 8, 2, WEIR_WHOLE));
	graph = end_capture(producer);

	slice = (struct weir_slice){ frame, 100, 20 };
	assert_ok(weir_stream_replay_with(producer, graph, &opts));
	assert_ok(weir_stream_fill(consumer, frame, 0, 3, 108));
	let_finish(producer);
	let_finish(consumer);
	assert_silent();
	assert_ok(weir_stream_fill(consumer, frame, 116, 3, 16));
	assert_ok(weir_stream_sync(consumer));
	assert_contains(only_report("race"), "on stream 'producer' writes bytes 116..119 of");
}
END_TEST

START_TEST(two_streams_race_for_host_memory_too)
{
	uint8_t *memory = filled_bytes(0, 64);

	start("check");
	assert_ok(weir_stream_read(producer, frame, 0, memory, 64));
	let_finish(producer);
	assert_ok(weir_stream_read(consumer, frame, 0, memory + 48, 16));
	release_objects();
	assert_contains(only_report("race"), "writes 16 bytes of host memory at 0x");
}
END_TEST

START_TEST(a_race_in_a_loop_is_reported_once)
{
	start("check,lazy");
	/* Volatile, or the compiler may unroll it into several places. */
	for (volatile int i = 0; i < 50; i++) {
		assert_ok(weir_stream_fill(producer, frame, 0, 2, 16));
		assert_ok(weir_stream_fill(consumer, frame, 0, 3, 16));
		assert_ok(weir_stream_sync(producer));
		assert_ok(weir_stream_sync(consumer));
	}
	only_report("race");
}
END_TEST

START_TEST(one_missing_wait_is_reported_once)
{
	struct weir_buffer *second;
	struct weir_stream *third;

	start("check,lazy");
	second = filled_buffer(1, SMALL);
	third = new_stream();
	assert_ok(weir_stream_fill(producer, frame, 0, 2, 16));
	assert_ok(weir_stream_fill(producer, second, 0, 2, 16));
	assert_ok(weir_stream_copy(consumer, second, 0, frame, 0, 16));
	assert_ok(weir_stream_wait(third, record(consumer)));
	assert_ok(weir_stream_fill(third, frame, 0, 3, 16));
	assert_ok(weir_stream_sync(producer));
	assert_ok(weir_stream_sync(third));
	assert_contains(only_report("race"), "weir_stream_wait() on stream 'consumer'");
}
END_TEST

START_TEST(a_fence_orders_only_the_work_before_it)
{
	start("check");
	assert_ok(weir_stream_fill(producer, frame, 0, 2, 16));
	assert_ok(weir_stream_wait(consumer, record(producer)));
	assert_ok(weir_stream_fill(producer, frame, 16, 2, 16));
	let_finish(producer);
	assert_ok(weir_stream_fill(consumer, frame, 0, 3, 32));
	assert_ok(weir_stream_sync(consumer));
	assert_contains(only_report("race"), "bytes 16..31 of");
}
END_TEST

/* The ways to put the consumer's next work after the producer's. */

static void by_stream_wait(void)
{
	assert_ok(weir_stream_wait(consumer, record(producer)));
}

static void by_sync(void)
{
	assert_ok(weir_stream_sync(producer));
}

static void by_polling(void)
{
	struct weir_fence *fence = record(producer);

	assert_eventually(weir_fence_wait(fence, 0) == 0);
}

static void by_descriptor(void)
{
	struct weir_fence *imported;
	int fd;

	assert_ok(weir_fence_fd(record(producer), &fd));
	assert_ok(weir_fence_import(fd, &imported));
	assert_ok(weir_stream_wait(consumer, imported));
	weir_fence_unref(imported);
	close(fd);
}

static void by_a_stream_of_another_device(void)
{
	struct weir_stream *between = new_stream_on(new_device("cpu"), 0);

	assert_ok(weir_stream_wait(between, record(producer)));
	assert_ok(weir_stream_wait(consumer, record(between)));
}

static void by_host_fence(void)
{
	assert_ok(weir_stream_call(producer, signal_fence, hold(consumer)));
	assert_ok(weir_stream_flush(producer));
}

static void by_a_callback_that_tells(void)
{
	struct probe *called = probe(producer, 0);

	assert_ok(weir_stream_flush(producer));
	await_call(called);
}

static void by_a_callback_that_waits(void)
{
	assert_ok(weir_stream_call(consumer, await_fence, record(producer)));
}

static void (*const orders[])(void) = {
	by_stream_wait,
	by_sync,
	by_polling,
	by_descriptor,
	by_a_stream_of_another_device,
	by_host_fence,
	by_a_callback_that_tells,
	by_a_callback_that_waits,
};

/* Lazily, so that nothing is in order by luck. */
START_TEST(ordered_work_is_not_reported)
{
	uint8_t *seen = filled_bytes(0, SMALL);

	start("check,lazy");
	assert_ok(weir_stream_fill(producer, frame, 0, 2, SMALL));
	orders[_i]();
	assert_ok(weir_stream_read(consumer, frame, 0, seen, SMALL));
	assert_ok(weir_stream_sync(consumer));
	assert_filled(seen, 2, SMALL);
	release_objects();
	assert_silent();
}
END_TEST

START_TEST(work_behind_a_failed_wait_is_not_reported)
{
	start("check");
	hold(consumer);
	assert_ok(weir_stream_fill(consumer, frame, 0, 3, 16));
	assert_ok(weir_stream_fill(producer, frame, 0, 2, 16));
	release_objects();
	assert_silent();
}
END_TEST

size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak)); // NOLINT

static size_t heap_in_use(void)
{
	if (__sanitizer_get_current_allocated_bytes)
		return __sanitizer_get_current_allocated_bytes();
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

/* Ever new streams, fences, ranges and host addresses, and a host that learns of none. */
static void churn(struct weir_buffer *buffer, uint8_t *memory, size_t from, size_t to)
{
	for (size_t i = from; i < to; i++) {
		struct weir_stream *brief;
		struct weir_fence *fence;

		assert_ok(weir_stream_create(device, 0, &brief));
		assert_ok(weir_stream_write(brief, buffer, i, memory + i, 1));
		assert_ok(weir_stream_record(brief, &fence));
		assert_ok(weir_stream_wait(consumer, fence));
		assert_ok(weir_stream_read(consumer, buffer, i, memory + i, 1));
		weir_fence_unref(fence);
		weir_stream_unref(brief);
		if (i % 64 == 63)
			let_finish(consumer);
	}
}

START_TEST(memory_stays_bounded_on_a_long_run)
{
	const size_t warm = 3072, rounds = 3 * warm;
	uint8_t *memory = filled_bytes(0, rounds);
	struct weir_buffer *buffer;
	size_t before;

	assert_sys(setenv("WEIR_TRACE", test_path("trace.json"), 1));
	start("check");
	buffer = new_buffer(rounds);
	churn(buffer, memory, 0, warm);
	before = heap_in_use();
	churn(buffer, memory, warm, rounds);
	/* Under 24 bytes for each round, so less than one allocation. */
	ck_assert_uint_lt(heap_in_use(), before + 128 * KiB);
	release_objects();
	assert_silent();
}
END_TEST

START_TEST(rows_race_only_where_they_meet)
{
	start("check,lazy");
	/* The left and the right of a picture, which touch or share a column. */
	assert_ok(weir_stream_copy_2d(producer, frame, 0, 64, frame, 2048, 64, 32 + _i, 8));
	assert_ok(weir_stream_copy_2d(consumer, frame, 32, 64, frame, 2048, 64, 32, 8));
	assert_ok(weir_stream_sync(consumer));
	release_objects();
	if (_i)
		assert_contains(only_report("race"), "bytes 32..32 of buffer 'frame'");
	else
		assert_silent();
}
END_TEST

void add_race_tests(Suite *suite)
{
	TCase *tcase = bare_case(suite, "races", NULL);

	tcase_add_test(tcase, an_indirect_launch_reads_its_counts);
	tcase_add_loop_test(tcase, a_race_is_reported_whatever_the_timing, 0, N_TIMINGS);
	tcase_add_loop_test(tcase, a_blocking_read_races_with_another_stream, 0, 2);
	tcase_add_loop_test(tcase, every_operation_reads_or_writes_its_own_bytes, 0,
			    ARRAY_SIZE(uses));
	tcase_add_loop_test(tcase, rows_race_only_where_they_meet, 0, 2);
	tcase_add_test(tcase, a_graph_is_checked_at_each_replay);
	tcase_add_test(tcase, a_slot_is_checked_as_the_slice_that_is_supplied);
	tcase_add_test(tcase, two_streams_race_for_host_memory_too);
	tcase_add_test(tcase, a_race_in_a_loop_is_reported_once);
	tcase_add_test(tcase, one_missing_wait_is_reported_once);
	tcase_add_test(tcase, a_fence_orders_only_the_work_before_it);
	tcase_add_loop_test(tcase, ordered_work_is_not_reported, 0, ARRAY_SIZE(orders));
	tcase_add_test(tcase, work_behind_a_failed_wait_is_not_reported);

	tcase = bare_case(suite, "long-run", "slow");
	tcase_add_test(tcase, memory_stays_bounded_on_a_long_run);
}
