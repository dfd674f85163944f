// SPDX-License-Identifier: MIT
/* WEIR_DEBUG=check: reads of bytes that nothing has written. */
#include <stdio.h>

#include "tests/debug/debug.h"

#define BIG (64 * SMALL)

static const uint32_t neighbours[] = {
#include "tests/debug/neighbours.spv.h"
};

static struct weir_buffer *fresh_buffer(size_t size)
{
	struct weir_buffer *buffer = new_buffer(size);

	assert_ok(weir_buffer_set_label(buffer, "fresh"));
	return buffer;
}

/* After all the producer's work. */
static void read_back(struct weir_buffer *buffer)
{
	assert_ok(weir_stream_sync(producer));
	contents(buffer);
}

START_TEST(every_kind_of_transfer_is_reported)
{
	static const char *const names[] = {
		"a read", "a copy", "a 2D copy", "a store", "a copy between devices",
	};
	struct weir_buffer *fresh;
	int fd = test_temp_file("", 0);

	start("check");
	fresh = fresh_buffer(SMALL);
	if (_i == 0)
		assert_ok(weir_stream_read(producer, fresh, 16, filled_bytes(0, 48), 48));
	else if (_i == 1)
		assert_ok(weir_stream_copy(producer, frame, 0, fresh, 16, 48));
	else if (_i == 2)
		assert_ok(weir_stream_copy_2d(producer, frame, 0, 16, fresh, 16, 32, 16, 2));
	else if (_i == 3)
		assert_ok(weir_stream_store(producer, fresh, 16, fd, 0, 48));
	else
		assert_ok(weir_stream_copy(producer, new_buffer_on(new_device("cpu"), 48, 0), 0,
					   fresh, 16, 48));
	read_back(fresh);
	assert_contains(only_report("unwritten"), names[_i]);
	assert_contains(only_report("unwritten"), "reads bytes 16..63 of buffer 'fresh'");
	close(fd);
}
END_TEST

/* Pieces are written in a random order, all but one stretch. */
START_TEST(a_hole_is_found_among_random_writes)
{
	const uint32_t *random = random_bytes(8);
	const size_t hole = random[0] % 56, step = random[1] % 32 * 2 + 1;
	struct weir_buffer *fresh;
	char expected[64];

	start("check");
	fresh = fresh_buffer(BIG);
	for (size_t i = 0; i < 64; i++) {
		const size_t piece = i * step % 64;

		if (piece < hole || piece >= hole + 8)
			assert_ok(weir_stream_fill(producer, fresh, piece * SMALL, 1, SMALL));
	}
	read_back(fresh);
	snprintf(expected, sizeof(expected), "bytes %zu..%zu of", hole * SMALL,
		 (hole + 8) * SMALL - 1);
	assert_contains(only_report("unwritten"), expected);
}
END_TEST

START_TEST(padding_is_not_reported)
{
	struct weir_buffer *tail, *rows;

	start("check");
	tail = fresh_buffer(256);
	assert_ok(weir_stream_fill(producer, tail, 0, 1, 40));
	read_back(tail);

	/* More rows than the checker keeps ranges. */
	rows = fresh_buffer(BIG);
	for (size_t row = 0; row < BIG; row += 128)
		assert_ok(weir_stream_fill(producer, rows, row, 1, 100));
	read_back(rows);
	assert_silent();
}
END_TEST

START_TEST(a_mapped_buffer_is_not_reported)
{
	struct weir_buffer *buffer;
	uint8_t *memory;

	start("check");
	buffer = mapped_buffer(SMALL, &memory) ?: frame;
	read_back(buffer);
	assert_silent();
}
END_TEST

START_TEST(a_read_that_overtakes_its_write_is_only_a_race)
{
	struct weir_buffer *fresh;

	start("check,lazy");
	fresh = fresh_buffer(SMALL);
	assert_ok(weir_stream_fill(producer, fresh, 0, 1, SMALL));
	contents(fresh);
	release_objects();
	only_report("race");
}
END_TEST

START_TEST(a_later_write_does_not_hide_it)
{
	struct weir_buffer *fresh;

	start("check,lazy");
	fresh = fresh_buffer(SMALL);
	assert_ok(weir_stream_copy(producer, frame, 0, fresh, 0, SMALL));
	assert_ok(weir_stream_fill(producer, fresh, 0, 1, SMALL));
	release_objects();
	only_report("unwritten");
}
END_TEST

START_TEST(swapped_bindings_are_reported_once)
{
	struct weir_buffer *fresh;

	start("check");
	fresh = fresh_buffer(_i ? SMALL / 2 : SMALL);
	assert_ok(affine_launch(producer, affine_kernel(), whole(frame), whole(fresh),
				(struct affine_params){ SMALL / 4, 1, 1 }));
	read_back(fresh);
	assert_contains(only_report("unwritten"), "of buffer 'fresh' (binding 0)");
}
END_TEST

START_TEST(a_binding_without_qualifiers_counts_by_what_is_done_to_it)
{
	struct weir_buffer *fresh;

	start("check");
	fresh = fresh_buffer(256);
	launch_habit(habit_kernel(_i), whole(fresh), 0, 1);
	read_back(fresh);
	if (_i == HABIT_ADD)
		assert_contains(only_report("unwritten"), "kernel 'habit'");
	else
		assert_silent();
}
END_TEST

START_TEST(a_launch_writes_only_as_far_as_it_gets)
{
	struct weir_buffer *fresh;

	start("check");
	fresh = fresh_buffer(BIG);
	launch_habit(habit_kernel(HABIT_WRITE), whole(fresh), 0, 1);
	read_back(fresh);
	assert_contains(only_report("unwritten"), "reads bytes 256..262143 of buffer 'fresh'");
}
END_TEST

START_TEST(only_the_ends_of_what_a_kernel_reads_are_judged)
{
	const size_t pitch = 16 * SMALL;
	struct weir_buffer *fresh;

	start("check");
	fresh = fresh_buffer(64 * pitch);
	assert_ok(weir_stream_fill(producer, fresh, 0, 1, 4));
	assert_ok(weir_stream_fill(producer, fresh, 63 * pitch, 1, 4));
	launch_habit(habit_kernel(HABIT_ADD), whole(fresh), 0, pitch / 4);
	assert_ok(weir_stream_sync(producer));
	assert_silent();
}
END_TEST

START_TEST(scratch_needs_no_clearing_but_a_counter_does)
{
	const uint32_t groups[3] = { 1, 1, 1 };
	struct weir_slice slices[4] = { 0 };

	start("check");
	slices[0] = whole(new_buffer(256));
	slices[3] = whole(_i ? filled_buffer(0, 4) : fresh_buffer(4));
	assert_ok(weir_stream_launch(producer, new_kernel(neighbours, sizeof(neighbours), NULL),
				     groups, slices, 4, NULL, 0));
	assert_ok(weir_stream_sync(producer));
	if (!_i) {
		assert_contains(only_report("unwritten"),
				"bytes 0..3 of buffer 'fresh' (binding 3)");
		return;
	}
	ck_assert_uint_eq(*(uint32_t *)contents(slices[3].buffer), 63 * 64 / 2);
	assert_silent();
}
END_TEST

void add_unwritten_tests(Suite *suite)
{
	TCase *tcase = bare_case(suite, "unwritten", NULL);

	tcase_add_loop_test(tcase, every_kind_of_transfer_is_reported, 0, 5);
	tcase_add_loop_test(tcase, a_hole_is_found_among_random_writes, 0, 3);
	tcase_add_test(tcase, padding_is_not_reported);
	tcase_add_test(tcase, a_mapped_buffer_is_not_reported);
	tcase_add_test(tcase, a_read_that_overtakes_its_write_is_only_a_race);
	tcase_add_test(tcase, a_later_write_does_not_hide_it);

	tcase = bare_case(suite, "unwritten-kernels", "kernels");
	tcase_add_loop_test(tcase, swapped_bindings_are_reported_once, 0, 2);
	tcase_add_loop_test(tcase, a_binding_without_qualifiers_counts_by_what_is_done_to_it, 0,
			    N_HABITS);
	tcase_add_test(tcase, a_launch_writes_only_as_far_as_it_gets);
	tcase_add_test(tcase, only_the_ends_of_what_a_kernel_reads_are_judged);
	tcase_add_loop_test(tcase, scratch_needs_no_clearing_but_a_counter_does, 0, 2);
}
