// SPDX-License-Identifier: MIT
/* WEIR_DEBUG=check: launches that overrun a binding, and parameters to spare. */
#include <stdio.h>

#include "tests/debug/debug.h"

#define WORDS (SMALL / 4)

static const uint32_t layouts[] = {
#include "tests/debug/layouts.spv.h"
};

static const uint32_t habits[] = {
#include "tests/debug/habits.spv.h"
};

struct weir_kernel *habit_kernel(enum habit habit)
{
	const struct weir_constant constant = { .id = 0, .size = 4, .bits = habit };
	const struct weir_kernel_opts opts = {
		.size = sizeof(opts),
		.label = "habit",
		.constants = &constant,
		.n_constants = 1,
	};

	return new_kernel(habits, sizeof(habits), &opts);
}

void launch_habit(struct weir_kernel *kernel, struct weir_slice slice, int32_t first,
		  uint32_t stride)
{
	const uint32_t groups[3] = { 1, 1, 1 }, params[] = { first, stride };

	assert_ok(weir_stream_launch(producer, kernel, groups, &slice, 1, params, sizeof(params)));
}

static void launch_affine(struct weir_slice dst, struct weir_slice src, uint32_t count)
{
	assert_ok(affine_launch(producer, affine_kernel(), dst, src,
				(struct affine_params){ count, 1, 1 }));
}

/* By one word, and by far more than any guard. */
START_TEST(a_write_past_a_slice_in_the_middle_of_a_buffer_is_reported)
{
	const uint32_t count = _i ? 1 << 20 : WORDS + 1;
	struct weir_buffer *scratch;
	const char *report;
	uint8_t *after;

	start("check");
	scratch = filled_buffer(7, 3 * SMALL);
	assert_ok(weir_buffer_set_label(scratch, "scratch"));
	launch_affine((struct weir_slice){ scratch, SMALL, SMALL }, whole(frame), WORDS);
	assert_ok(weir_stream_sync(producer));
	assert_silent();

	launch_affine((struct weir_slice){ scratch, SMALL, SMALL },
		      whole(filled_buffer(0, 4 * (size_t)count)), count);
	assert_ok(weir_stream_sync(producer));
	report = only_report("overrun");
	assert_contains(report, "a launch of kernel '");
	assert_contains(report, _i ? "writes up to byte 4194303 of" : "writes up to byte 4099 of");
	assert_contains(report, "binding 1, which is only 4096 bytes of buffer 'scratch'");

	after = contents(scratch);
	assert_filled(after, 7, SMALL);
	assert_filled(after + 2 * SMALL, 7, SMALL);
	for (size_t i = 0; i < WORDS; i++)
		ck_assert_uint_eq(((uint32_t *)(after + SMALL))[i], 1);
}
END_TEST

START_TEST(a_read_past_the_end_is_reported)
{
	start("check");
	launch_affine(whole(new_buffer(2 * SMALL)), whole(frame), 2 * WORDS);
	assert_ok(weir_stream_sync(producer));
	assert_contains(only_report("overrun"), "reads up to byte 8191 of binding 0");
}
END_TEST

/* Times 4, the second wraps round to 0. */
START_TEST(an_index_that_does_not_fit_is_reported)
{
	start("check");
	launch_habit(habit_kernel(HABIT_WRITE), whole(frame), _i ? 1 << 30 : -1, 1);
	assert_ok(weir_stream_sync(producer));
	assert_contains(only_report("overrun"), "writes at a negative or huge index of binding 0");
}
END_TEST

/* More launches than a batch takes, of which one is wrong. */
START_TEST(an_overrun_in_a_graph_is_reported_once)
{
	struct weir_kernel *kernel;
	struct weir_graph *graph;

	start("check");
	kernel = habit_kernel(HABIT_ADD);
	assert_ok(weir_stream_capture_begin(producer));
	for (int i = 0; i < 300; i++) {
		if (i == 211)
			launch_habit(kernel, (struct weir_slice){ frame, 1024, 252 }, 0, 1);
		launch_habit(kernel, (struct weir_slice){ frame, 0, 256 }, 0, 1);
	}
	graph = end_capture(producer);
	assert_ok(weir_graph_set_label(graph, "model"));
	assert_ok(weir_stream_replay(producer, graph));
	assert_ok(weir_stream_replay(producer, graph));
	assert_ok(weir_stream_sync(producer));
	assert_contains(
		only_report("overrun"),
		"kernel 'habit' in graph 'model' on stream 'producer' writes up to byte 255 "
		"of binding 0, which is only 252 bytes");
	ck_assert_uint_eq(*(uint32_t *)contents(frame), 0x01010101 + 600);
}
END_TEST

/* The device itself shows where each access ends, by the last byte that it changes. */
START_TEST(offsets_follow_the_layout)
{
	const uint32_t groups[3] = { 1, 1, 1 }, *random = random_bytes(12);
	const uint32_t params[] = { _i, random[0] % 20, random[1] % 3, random[2] % 2 };
	struct weir_kernel *kernel;
	struct weir_slice slice;
	const uint8_t *bytes;
	char expected[64];

	start("check");
	kernel = new_kernel(layouts, sizeof(layouts), NULL);
	slice = (struct weir_slice){ frame, 0, SMALL };
	assert_ok(weir_stream_launch(producer, kernel, groups, &slice, 1, params, sizeof(params)));
	assert_ok(weir_stream_sync(producer));
	bytes = contents(frame);
	while (slice.size && bytes[slice.size - 1] == 1)
		slice.size--;

	assert_ok(weir_stream_launch(producer, kernel, groups, &slice, 1, params, sizeof(params)));
	assert_ok(weir_stream_sync(producer));
	assert_silent();
	snprintf(expected, sizeof(expected), "writes up to byte %d of", (int)--slice.size);
	assert_ok(weir_stream_launch(producer, kernel, groups, &slice, 1, params, sizeof(params)));
	assert_ok(weir_stream_sync(producer));
	assert_contains(only_report("overrun"), expected);
}
END_TEST

START_TEST(parameters_to_spare_are_one_note)
{
	const uint32_t groups[3] = { 1, 1, 1 }, params[] = { 0, 1, 2 };
	struct weir_kernel *kernel;
	struct weir_slice slice;

	start("check-fatal");
	kernel = habit_kernel(HABIT_WRITE);
	slice = whole(frame);
	launch_habit(kernel, slice, 0, 1);
	ck_assert_uint_eq(count_reports("note: "), 0);
	for (int i = 0; i < 2; i++)
		assert_ok(weir_stream_launch(producer, kernel, groups, &slice, 1, params, 12));
	assert_ok(weir_stream_sync(producer));
	ck_assert_uint_eq(count_reports("note: "), 1);
	assert_contains(test_log_find("note: "),
			"kernel 'habit' 12 bytes of parameters, and it takes only the first 8");
	assert_silent();
}
END_TEST

void add_kernel_check_tests(Suite *suite)
{
	TCase *tcase = bare_case(suite, "kernels", "kernels");

	tcase_add_loop_test(tcase, a_write_past_a_slice_in_the_middle_of_a_buffer_is_reported, 0,
			    2);
	tcase_add_test(tcase, a_read_past_the_end_is_reported);
	tcase_add_loop_test(tcase, an_index_that_does_not_fit_is_reported, 0, 2);
	tcase_add_test(tcase, an_overrun_in_a_graph_is_reported_once);
	tcase_add_loop_test(tcase, offsets_follow_the_layout, 0, 10);
	tcase_add_test(tcase, parameters_to_spare_are_one_note);
}
