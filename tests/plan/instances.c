// SPDX-License-Identifier: MIT
/* Instances: their shapes, variants and state. */
#include <pthread.h>

#include "tests/plan/v2.h"

#define N_THREADS 3

static void scale_at(struct weir_instance *of, uint64_t rows, uint64_t width)
{
	const struct values x = random_values(rows * width, -99, 99);
	struct weir_tensor_info y = { .size = sizeof(y) };
	struct weir_run *run;

	write_x(of, rows, width, &x);
	run = run_entry(of, NULL);
	assert_output(run, "y", expect_scaled(&x));
	assert_plan_ok(weir_run_query(run, WEIR_ROLE_OUTPUT, "y", &y));
	ck_assert(y.rank == 2 && y.shape[0] == rows && y.shape[1] == width);
	ck_assert_uint_eq(weir_run_variant(run), x.count == 1 ? 0 : 1);
	weir_run_unref(run);
}

START_TEST(any_shape_in_range_runs_in_the_same_memory)
{
	struct weir_instance *of = create_instance(_i ? WEIR_INSTANCE_NO_BINDING : 0);
	const struct weir_memory_info before = device_memory();

	scale_at(of, 0, 5);
	scale_at(of, 1, 1);
	scale_at(of, MAX_ROWS, MAX_WIDTH);
	for (int i = 0; i < 40; i++) {
		const uint64_t rows = test_random_below(&generator, MAX_ROWS + 1);

		scale_at(of, rows, 1 + test_random_below(&generator, MAX_WIDTH));
	}
	ck_assert_uint_eq(device_memory().used, before.used);
	weir_instance_unref(of);
}
END_TEST

START_TEST(a_misfit_is_named_and_changes_nothing)
{
	static const struct {
		uint64_t shape[3];
		size_t rank;
		int status;
		const char *words;
	} misfits[] = {
		{ { 9, 4 }, 2, -ERANGE, "\"rows\" is 9, outside its range of 0 to 8" },
		{ { 1, 0 }, 2, -ERANGE, "\"width\" is 0, outside its range of 1 to 64" },
		{ { 1, 1, 1 }, 3, -EINVAL, "found [1, 1, 1], expected [rows, width]" },
		{ { 1, UINT64_MAX }, 2, -EINVAL, "wrong shape" },
	};
	struct weir_tensor_info y = { .size = sizeof(y) };
	struct weir_run *run = (struct weir_run *)&run;

	assert_plan_error(weir_instance_run(instance, NULL, stream, &run), -EINVAL,
			  "\"rows\" is not set");
	ck_assert_ptr_null(run);
	set_x_shape(instance, 2, 3);
	for (size_t i = 0; i < ARRAY_SIZE(misfits); i++)
		assert_plan_error(
			weir_instance_set_shape(instance, "x", misfits[i].shape, misfits[i].rank),
			misfits[i].status, misfits[i].words);
	assert_plan_error(weir_instance_set_dimension(instance, "rows", -1), -ERANGE, "0 to 8");
	assert_plan_error(weir_instance_set_dimension(instance, "size", 1), -EINVAL, "follows");
	assert_plan_error(weir_instance_set_dimension(instance, "large", 1), -EINVAL, "computes");
	assert_plan_error(weir_instance_set_dimension(instance, "n", 1), -ENOENT, "\"rows\", ");
	assert_plan_error(weir_instance_set_shape(instance, "y", NULL, 0), -ENOENT, "it has \"x\"");
	assert_plan_error(weir_instance_run(instance, "x", stream, NULL), -ENOENT, "\"append\"");
	assert_plan_ok(weir_instance_query(instance, WEIR_ROLE_OUTPUT, "y", &y));
	ck_assert(y.shape[0] == 2 && y.shape[1] == 3);
}
END_TEST

static void assert_append_refused(int64_t total, int status, const char *words)
{
	assert_plan_ok(weir_instance_set_dimension(instance, "total", total));
	assert_plan_error(weir_instance_run(instance, "append", stream, NULL), status, words);
}

START_TEST(an_entry_checks_what_it_uses)
{
	set_x_shape(instance, 2, 3);
	assert_append_refused(6, -EINVAL, "at a time: expected \"rows <= 1\" (with rows = 2)");
	set_x_shape(instance, 1, 3);
	assert_append_refused(1001, -ERANGE, "needs 4004 bytes, but the plan allows it 4000");
	assert_append_refused(2, -ERANGE, "\"past\" is -1 (with total = 2, size = 3)");
	scale_at(instance, 1, 3);
}
END_TEST

/* Queues it, and adds @x to @history. */
static struct weir_run *append(struct weir_instance *of, const struct values *x,
			       struct values *history)
{
	struct weir_run *run;

	memcpy(history->at + history->count, x->at, x->count * sizeof(float));
	history->count += x->count;
	write_x(of, x->count > 0, x->count ?: 1, x);
	assert_plan_ok(weir_instance_set_dimension(of, "total", (int64_t)history->count));
	assert_plan_ok(weir_instance_run(of, "append", stream, &run));
	return run;
}

START_TEST(state_lasts_and_is_each_instances_own)
{
	struct weir_instance *both[2] = { instance, create_instance(0) };
	struct weir_tensor_info cache = { .size = sizeof(cache) };
	static struct values pieces[20], histories[2];
	struct weir_run *last[2] = { NULL, NULL };
	struct weir_fence *gate;

	/* All are queued before any starts, so each must keep the shape that it was given. */
	histories[0].count = histories[1].count = 0;
	assert_ok(weir_fence_create(&gate));
	assert_ok(weir_stream_wait(stream, gate));
	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++) {
		pieces[i] = random_values(i == 4 ? 0 : test_random_below(&generator, 65), 1, 99);
		weir_run_unref(last[i % 2]);
		last[i % 2] = append(both[i % 2], &pieces[i], &histories[i % 2]);
	}
	assert_ok(weir_fence_signal(gate, 0));
	assert_plan_ok(weir_instance_clear_state(instance, stream));
	assert_ok(weir_stream_sync(stream));
	for (size_t i = 0; i < 2; i++) {
		struct values kept = i ? histories[1] : (struct values){ 0 };

		assert_output(last[i], "history", histories[i]);
		assert_plan_ok(weir_run_query(last[i], WEIR_ROLE_STATE, "cache", &cache));
		kept.count = ARRAY_SIZE(kept.at);
		assert_holds(cache.slice, &kept);
		weir_run_unref(last[i]);
	}
	weir_instance_unref(both[1]);
	weir_fence_unref(gate);
}
END_TEST

START_TEST(instances_share_the_weights)
{
	const uint64_t before = device_memory().used, weights = MAX_SIZE * sizeof(float);
	struct weir_instance *second = create_instance(0);

	ck_assert_uint_eq(device_memory().used - before, before - weights);
	weir_plan_unref(v2_plan);
	v2_plan = NULL;
	scale_at(second, 3, 7);
	weir_instance_unref(second);
}
END_TEST

static void *select_on_a_stream(void *user)
{
	struct weir_tensor_info info = { .size = sizeof(info) };
	struct weir_instance *own = create_instance(WEIR_INSTANCE_URGENT);
	const struct values *x = user;
	struct weir_stream *ours;

	assert_ok(weir_stream_create(device, 0, &ours));
	set_x_shape(own, 1, x->count);
	assert_plan_ok(weir_instance_query(own, WEIR_ROLE_INPUT, "x", &info));
	assert_ok(weir_stream_write(ours, info.slice.buffer, 0, x->at, info.slice.size));
	for (int i = 0; i < 10; i++) {
		struct weir_run *run;

		assert_plan_ok(weir_instance_run(own, "select", ours, &run));
		assert_ok(weir_stream_sync(ours));
		assert_output(run, "larges", expect_larges(x));
		weir_run_unref(run);
	}
	weir_stream_unref(ours);
	weir_instance_unref(own);
	return NULL;
}

START_TEST(instances_run_at_once)
{
	struct values inputs[N_THREADS];
	pthread_t threads[N_THREADS];

	for (size_t i = 0; i < N_THREADS; i++) {
		inputs[i] = random_values(10 + i, -10, 40);
		ck_assert_int_eq(pthread_create(&threads[i], NULL, select_on_a_stream, &inputs[i]),
				 0);
	}
	for (size_t i = 0; i < N_THREADS; i++)
		pthread_join(threads[i], NULL);
}
END_TEST

START_TEST(a_plans_own_instance_has_the_largest_shape)
{
	const struct values x = random_values(MAX_SIZE, -99, 99), expected = expect_scaled(&x);
	struct weir_plan *plan = open_plan(copy_in_v2());
	float y[MAX_SIZE];

	write_input(plan, "x", x.at, sizeof(y));
	for (size_t i = 0; !_i && weir_plan_step_name(plan, i); i++)
		assert_plan_ok(weir_plan_run_step(plan, weir_stream_current(device), i));
	if (_i)
		run_plan(plan);
	read_output(plan, "y", y, sizeof(y));
	assert_bytes(y, expected.at, sizeof(y));
	ck_assert_str_eq(weir_plan_step_node(plan, 0, 1), "/Add");
	weir_plan_unref(plan);
	assert_plan_error(weir_plan_run(v2_plan, stream), -EINVAL, "without an instance");
}
END_TEST

START_TEST(work_is_known_at_a_shape)
{
	struct weir_step_info step = { .size = sizeof(step) };
	struct weir_run *run;

	assert_plan_ok(weir_plan_query_step(v2_plan, 1, 0, &step));
	ck_assert(step.operations == WEIR_UNKNOWN && step.bytes == 12 && step.kernel == 0);
	assert_plan_error(weir_plan_query_step(v2_plan, 4, 0, &step), -ERANGE, "no variant 4");
	set_x_shape(instance, 3, 5);
	run = run_entry(instance, "scale");
	assert_plan_ok(weir_run_query_step(run, 0, &step));
	ck_assert(step.operations == 30 && step.n_nodes == 2);
	ck_assert_str_eq(step.nodes[0], "/Mul");
	assert_plan_ok(weir_run_query_step(run, 1, &step));
	ck_assert(step.bytes == WEIR_UNKNOWN && step.kernel == SIZE_MAX);
	assert_plan_error(weir_run_query_step(run, 2, &step), -ERANGE, "no step 2");
	assert_plan_error(weir_run_repeat_step(run, stream, 2), -ERANGE, "no step 2");
	weir_run_unref(run);
}
END_TEST

START_TEST(bad_arguments_are_refused)
{
	struct weir_instance *other;
	struct weir_plan *read;

	assert_plan_error(weir_instance_create(v2_plan, 1 << 9, &other), -EINVAL, "flags");
	assert_plan_error(weir_instance_create(v2_plan,
					       WEIR_INSTANCE_NO_BINDING | WEIR_INSTANCE_NO_INPUTS,
					       &other),
			  -EINVAL, "buffers of its own");
	assert_plan_ok(weir_plan_read(copy_in_v2(), &read));
	assert_plan_error(weir_instance_create(read, 0, &other), -EINVAL, "only read");
	ck_assert_ptr_null(other);
	weir_plan_unref(read);
	assert_plan_error(weir_instance_create(v2_plan, 0, NULL), -EINVAL, "NULL");
	assert_plan_error(weir_instance_run(NULL, NULL, stream, NULL), -EINVAL, "NULL");
	assert_plan_error(weir_instance_set_dimension(instance, NULL, 1), -EINVAL, "NULL");
	assert_plan_error(weir_instance_set_shape(instance, "x", NULL, 2), -EINVAL, "NULL");
	assert_plan_error(weir_instance_bind(instance, 0, "x", NULL), -EINVAL, "no role 0");
	assert_plan_error(weir_run_status(NULL), -EINVAL, "NULL");
	set_x_shape(instance, 1, 2);
	assert_plan_error(weir_instance_query(instance, WEIR_ROLE_INPUT, "x", NULL), -EINVAL,
			  "NULL");
	assert_plan_error(weir_instance_run(instance, "scale", NULL, NULL), -EINVAL, "NULL");
	assert_plan_error(weir_instance_run(instance, "select", NULL, NULL), -EINVAL, "NULL");
}
END_TEST

void add_instance_tests(Suite *suite)
{
	TCase *tcase = v2_case(suite, "instances");

	tcase_add_loop_test(tcase, any_shape_in_range_runs_in_the_same_memory, 0, 2);
	tcase_add_test(tcase, a_misfit_is_named_and_changes_nothing);
	tcase_add_test(tcase, an_entry_checks_what_it_uses);
	tcase_add_test(tcase, state_lasts_and_is_each_instances_own);
	tcase_add_test(tcase, instances_share_the_weights);
	tcase_add_test(tcase, instances_run_at_once);
	tcase_add_loop_test(tcase, a_plans_own_instance_has_the_largest_shape, 0, 2);
	tcase_add_test(tcase, work_is_known_at_a_shape);
	tcase_add_test(tcase, bad_arguments_are_refused);
}
