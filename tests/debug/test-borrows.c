// SPDX-License-Identifier: MIT
/* WEIR_DEBUG=check: host memory on loan. */
#include <sys/mman.h>

#include "tests/debug/debug.h"

/* At the change a lazy write has not begun; another has ended, which the host cannot know. */
static void start_write(bool lazy, const void *source)
{
	start(lazy ? "check,lazy" : "check");
	assert_ok(weir_stream_write(producer, frame, 16, source, 1000));
	if (!lazy)
		let_finish(producer);
}

static void assert_source_report(const char *what)
{
	const char *report = only_report("race");

	assert_contains(report, what);
	assert_contains(report, "a write on stream 'producer' to bytes 16..1015 of buffer 'frame'");
	assert_contains(report, "weir_stream_sync()");
}

START_TEST(a_changed_source_is_reported)
{
	uint8_t *source = random_bytes(1000);

	start_write(_i, source);
	source[999] ^= 1;
	assert_ok(weir_stream_sync(producer));
	assert_source_report("the host changed the source");
}
END_TEST

START_TEST(an_unmapped_source_is_reported)
{
	/* Far below where new mappings go, so that none of a driver's takes its place. */
	void *source = mmap((void *)0x20000000, 1000, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			    0);

	ck_assert_ptr_ne(source, MAP_FAILED);
	start_write(_i, source);
	assert_sys(munmap(source, 1000));
	assert_status(weir_stream_sync(producer), _i ? -EFAULT : 0);
	assert_source_report("the host unmapped the source");
}
END_TEST

START_TEST(each_replay_borrows_its_source_anew)
{
	uint8_t *source = random_bytes(1000);
	struct weir_graph *graph;

	start("check,lazy");
	assert_ok(weir_stream_capture_begin(producer));
	assert_ok(weir_stream_write(producer, frame, 16, source, 1000));
	graph = end_capture(producer);
	for (int i = 0; i < 2; i++) {
		source[0]++;
		assert_ok(weir_stream_replay(producer, graph));
		assert_ok(weir_stream_sync(producer));
	}
	assert_silent();
	assert_ok(weir_stream_replay(producer, graph));
	source[0]++;
	assert_ok(weir_stream_sync(producer));
	assert_source_report("the host changed the source");
}
END_TEST

static void assert_poisoned(const uint8_t *memory, size_t size)
{
	static const uint32_t poison = 0x7fbadbad;

	for (size_t i = 0; i < size; i += sizeof(poison))
		assert_bytes(memory + i, &poison, min_u64(sizeof(poison), size - i));
}

START_TEST(a_destination_is_poisoned_until_the_read_is_known_to_be_done)
{
	uint8_t *memory = filled_bytes(9, 1003);
	struct weir_fence *done;

	start("check,lazy");
	assert_ok(weir_stream_read(producer, frame, 0, memory + 1, 1001));
	done = record(producer);
	assert_poisoned(memory + 1, 1001);
	let_finish(producer);
	assert_ok(weir_stream_sync(consumer));
	assert_poisoned(memory + 1, 1001);

	assert_ends(done, 0);
	assert_filled(memory + 1, 1, 1001);
	ck_assert(memory[0] == 9 && memory[1002] == 9);
	assert_silent();
}
END_TEST

START_TEST(a_skipped_read_leaves_no_poison)
{
	uint8_t *memory = filled_bytes(9, SMALL);

	start("check,lazy");
	assert_ok(weir_stream_read(producer, frame, 0, memory, SMALL));
	assert_poisoned(memory, SMALL);
	if (_i)
		weir_device_abort(device);
	else
		assert_ok(weir_stream_reset(producer));
	assert_filled(memory, 9, SMALL);
}
END_TEST

START_TEST(writing_from_an_array_and_reading_back_into_it_is_correct)
{
	uint8_t *array = random_bytes(SMALL);
	void *expected;
	struct weir_stream *on[2];
	struct weir_buffer *result;

	start(_i & 1 ? "check,lazy" : "check");
	expected = transformed(transformed(array, SMALL), SMALL);
	result = new_buffer(SMALL);
	on[0] = producer;
	on[1] = _i & 2 ? consumer : producer;
	for (int i = 0; i < 2; i++) {
		assert_ok(weir_stream_write(on[0], frame, 0, array, SMALL));
		assert_ok(weir_stream_wait(on[1], record(on[0])));
		transform(on[1], result, frame);
		assert_ok(weir_stream_read(on[1], result, 0, array, SMALL));
		assert_ok(weir_stream_wait(on[0], record(on[1])));
	}
	assert_ok(weir_stream_sync(producer));
	assert_bytes(array, expected, SMALL);
	assert_silent();
}
END_TEST

static int increment(void *array, int status)
{
	for (size_t i = 0; i < SMALL; i++)
		((uint8_t *)array)[i]++;
	return status;
}

START_TEST(memory_is_left_alone_while_earlier_work_may_use_it)
{
	uint8_t *source = filled_bytes(5, SMALL), *destination = filled_bytes(9, SMALL);
	struct weir_fence *gate = NULL;

	start("check,lazy");
	if (_i)
		gate = hold(producer);
	else
		assert_ok(weir_stream_call(producer, increment, source));
	assert_ok(weir_stream_write(producer, frame, 0, source, SMALL));
	assert_ok(weir_stream_read(producer, frame, 0, destination, SMALL));
	assert_ok(weir_stream_call(producer, increment, destination));
	assert_filled(destination, 9, SMALL);
	if (gate) {
		increment(source, 0);
		let_go(gate);
	}
	assert_ok(weir_stream_sync(producer));
	assert_filled(destination, 7, SMALL);
	assert_buffer_filled(frame, 6);
	assert_silent();
}
END_TEST

START_TEST(memory_may_be_wrapped_while_it_is_borrowed)
{
	const bool is_read = _i & 1, has_run = _i & 2;
	uint8_t *memory = filled_bytes(9, SMALL);
	struct weir_buffer *wrapped, *result;

	start("check,lazy");
	skip_unless(has(WEIR_FEATURE_WRAP), "the device wraps no memory");
	result = new_buffer(SMALL);
	if (is_read)
		assert_ok(weir_stream_read(producer, frame, 0, memory, SMALL));
	else
		assert_ok(weir_stream_write(producer, frame, 0, memory, SMALL));
	if (has_run)
		let_finish(producer);
	assert_ok(weir_buffer_wrap(device, memory, SMALL, 0, NULL, &wrapped));
	assert_ok(weir_stream_copy(producer, result, 0, adopt_buffer(wrapped), 0, SMALL));
	assert_ok(weir_stream_fill(producer, wrapped, 0, 3, SMALL));
	assert_ok(weir_stream_sync(producer));
	assert_buffer_filled(result, is_read ? 1 : 9);
	assert_filled(memory, 3, SMALL);
	assert_silent();
}
END_TEST

START_TEST(without_check_nothing_is_poisoned_or_reported)
{
	uint8_t *memory = filled_bytes(9, SMALL);

	start("lazy");
	assert_ok(weir_stream_read(producer, frame, 0, memory, SMALL));
	assert_filled(memory, 9, SMALL);
	assert_ok(weir_buffer_write(frame, 0, filled_bytes(2, SMALL), SMALL));
	release_objects();
	assert_silent();
}
END_TEST

void add_borrow_check_tests(Suite *suite)
{
	TCase *tcase = bare_case(suite, "borrows", NULL);

	tcase_add_loop_test(tcase, a_changed_source_is_reported, 0, 2);
	tcase_add_loop_test(tcase, an_unmapped_source_is_reported, 0, 2);
	tcase_add_test(tcase, each_replay_borrows_its_source_anew);
	tcase_add_test(tcase, a_destination_is_poisoned_until_the_read_is_known_to_be_done);
	tcase_add_loop_test(tcase, a_skipped_read_leaves_no_poison, 0, 2);
	tcase_add_loop_test(tcase, writing_from_an_array_and_reading_back_into_it_is_correct, 0, 4);
	tcase_add_loop_test(tcase, memory_is_left_alone_while_earlier_work_may_use_it, 0, 2);
	tcase_add_loop_test(tcase, memory_may_be_wrapped_while_it_is_borrowed, 0, 4);
	tcase_add_test(tcase, without_check_nothing_is_poisoned_or_reported);
}
