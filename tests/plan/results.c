// SPDX-License-Identifier: MIT
/* Dimensions that a run reads from the device. */
#include "tests/plan/v2.h"

static void select_from(const struct values *x)
{
	struct weir_run *run;
	int64_t large;

	write_x(instance, x->count > 0, x->count ?: 1, x);
	run = run_entry(instance, "select");
	assert_output(run, "positives", expect_positives(x));
	assert_output(run, "larges", expect_larges(x));
	assert_plan_ok(weir_run_dimension(run, "large", &large));
	ck_assert_uint_eq(large, expect_larges(x).count);
	weir_run_unref(run);
}

START_TEST(results_size_later_steps_and_outputs)
{
	const struct values none = random_values(9, -9, 0), full = random_values(12, 20, 30);
	struct weir_tensor_info info = { .size = sizeof(info) };

	assert_plan_ok(weir_instance_query(instance, WEIR_ROLE_OUTPUT, "larges", &info));
	ck_assert(info.shape[0] == WEIR_UNKNOWN && info.slice.size == 12 * sizeof(float));
	select_from(&full);
	select_from(&none);
	select_from(&(struct values){ 0 });
	for (int i = 0; i < 30; i++) {
		const struct values x = random_values(test_random_below(&generator, 13), -8, 16);

		select_from(&x);
	}
}
END_TEST

START_TEST(the_stream_goes_on_by_itself)
{
	const struct values x = random_values(12, 20, 30), expected = expect_larges(&x);
	struct weir_tensor_info info = { .size = sizeof(info) };
	struct weir_fence *gate;
	struct weir_run *run;
	float larges[12];

	assert_ok(weir_fence_create(&gate));
	assert_ok(weir_stream_wait(stream, gate));
	write_x(instance, 3, 4, &x);
	assert_plan_ok(weir_instance_query(instance, WEIR_ROLE_OUTPUT, "larges", &info));
	assert_plan_ok(weir_instance_run(instance, "select", stream, &run));
	assert_ok(weir_stream_read(stream, info.slice.buffer, 0, larges, sizeof(larges)));
	assert_plan_error(weir_run_query(run, WEIR_ROLE_OUTPUT, "larges", &info), -ETIMEDOUT,
			  "yet");

	set_x_shape(instance, 1, 1);
	weir_run_unref(run);
	weir_instance_unref(instance);
	weir_plan_unref(v2_plan);
	instance = NULL;
	v2_plan = NULL;
	assert_ok(weir_fence_signal(gate, 0));
	assert_ok(weir_stream_sync(stream));
	assert_bytes(larges, expected.at, sizeof(larges));
	weir_fence_unref(gate);
}
END_TEST

START_TEST(a_result_past_its_bound_fails_the_run)
{
	static const char *const words[] = {
		"steps[1] (\"read\"): the dimension \"positive\" is 17, outside its range of 0 to 16",
		"steps[3] (\"read\"): the dimension \"large\" is 13, outside its range of 0 to 12",
	};
	const struct values many = random_values(_i ? 13 : 17, 20, 30),
			    few = random_values(5, 1, 9);
	struct weir_tensor_info info = { .size = sizeof(info) };
	struct weir_run *run;

	write_x(instance, 1, many.count, &many);
	assert_plan_ok(weir_instance_run(instance, "select", stream, &run));
	assert_status(weir_stream_sync(stream), -ERANGE);
	assert_plan_error(weir_run_query(run, WEIR_ROLE_OUTPUT, "larges", &info), -ERANGE,
			  words[_i]);
	ck_assert_ptr_null(test_log_find(words[_i]));
	weir_run_unref(run);

	assert_ok(weir_stream_reset(stream));
	assert_plan_ok(weir_instance_run(instance, "select", stream, NULL));
	assert_status(weir_stream_sync(stream), -ERANGE);
	ck_assert_uint_eq(test_log_count(WEIR_LOG_ERROR, words[_i]), 1);
	assert_ok(weir_stream_reset(stream));
	select_from(&few);
}
END_TEST

START_TEST(a_run_that_never_starts_says_so)
{
	const struct values x = random_values(5, 1, 9);
	struct weir_fence *gate;
	struct weir_run *run;

	set_x_shape(instance, 1, 5);
	assert_ok(weir_fence_create(&gate));
	assert_ok(weir_stream_wait(stream, gate));
	assert_plan_ok(weir_instance_run(instance, "select", stream, &run));
	assert_ok(weir_stream_reset(stream));
	assert_plan_error(weir_run_status(run), -ECANCELED, "before the run's results were read");
	weir_run_unref(run);
	weir_fence_unref(gate);
	select_from(&x);
}
END_TEST

START_TEST(only_its_steps_can_be_captured)
{
	const struct values first = { 4, { 1, 2, 0, 3 } }, second = random_values(4, 20, 30);
	struct weir_tensor_info info = { .size = sizeof(info) };
	struct weir_graph *graph;
	struct weir_run *run;

	write_x(instance, 1, 4, &first);
	run = run_entry(instance, "select");
	assert_ok(weir_stream_capture_begin(stream));
	assert_plan_error(weir_instance_run(instance, "select", stream, NULL), -EBUSY, "results");
	assert_status(weir_stream_capture_end(stream, &graph), -EBUSY);

	assert_ok(weir_stream_capture_begin(stream));
	write_x(instance, 1, 4, &second);
	for (size_t i = 0; i < weir_plan_variant(v2_plan, weir_run_variant(run))->n_steps; i++)
		assert_plan_ok(weir_run_repeat_step(run, stream, i));
	assert_ok(weir_stream_capture_end(stream, &graph));
	assert_ok(weir_stream_replay(stream, graph));
	assert_ok(weir_stream_sync(stream));
	/* The run found three, but the step before that read had room for more, and has again. */
	assert_plan_ok(weir_run_query(run, WEIR_ROLE_OUTPUT, "positives", &info));
	info.slice.size += sizeof(float);
	assert_holds(info.slice, &second);
	weir_graph_unref(graph);
	weir_run_unref(run);
}
END_TEST

void add_result_tests(Suite *suite)
{
	TCase *tcase = v2_case(suite, "results");

	tcase_add_test(tcase, results_size_later_steps_and_outputs);
	tcase_add_test(tcase, the_stream_goes_on_by_itself);
	tcase_add_loop_test(tcase, a_result_past_its_bound_fails_the_run, 0, 2);
	tcase_add_test(tcase, a_run_that_never_starts_says_so);
	tcase_add_test(tcase, only_its_steps_can_be_captured);
}
