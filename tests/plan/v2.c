// SPDX-License-Identifier: MIT
/* The fixture for tests on the plan in v2/, and that plan's results worked out on the host. */
#include "tests/plan/v2.h"

struct weir_plan *v2_plan;
struct weir_instance *instance;
struct weir_stream *stream;
struct test_random generator;

static float weight(size_t index)
{
	return (float)(index * 7 % 101);
}

const char *copy_in_v2(void)
{
	static const uint32_t select[] = {
#include "tests/plan/select.spv.h"
	};
	float weights[MAX_SIZE];

	for (size_t i = 0; i < MAX_SIZE; i++)
		weights[i] = weight(i);
	copy_in_v1();
	test_write_file("select.spv", select, sizeof(select));
	write_weights(
		BYTES("{'offsets': {'dtype': 'F32', 'shape': [512], 'data_offsets': [0, 2048]}}"),
		weights, sizeof(weights));
	return copy_in(test_source_path("tests/plan/v2/plan.json"));
}

static void set_up(void)
{
	const struct weir_plan_opts opts = { .size = sizeof(opts), .flags = WEIR_PLAN_NO_INSTANCE };

	test_log_capture();
	device = test_device_open();
	generator.state = test_seed();
	assert_plan_ok(weir_plan_open(device, copy_in_v2(), &opts, &v2_plan));
	assert_ok(weir_stream_create(device, 0, &stream));
	instance = create_instance(0);
}

static void tear_down(void)
{
	weir_plan_unref(v2_plan);
	weir_instance_unref(instance);
	weir_stream_unref(stream);
	weir_device_unref(device);
}

TCase *v2_case(Suite *suite, const char *name)
{
	TCase *tcase = test_case(suite, name, "instances");

	tcase_add_checked_fixture(tcase, set_up, tear_down);
	return tcase;
}

struct values random_values(size_t count, int min, int max)
{
	struct values values = { .count = count };

	for (size_t i = 0; i < count; i++)
		values.at[i] = (float)(min + (int)test_random_below(&generator, max - min + 1));
	return values;
}

struct values expect_scaled(const struct values *x)
{
	struct values y = { .count = x->count };

	for (size_t i = 0; i < x->count; i++)
		y.at[i] = 2 * x->at[i] + weight(i) + (x->count == 1 ? 1000.0F : 0);
	return y;
}

static struct values keep_over(const struct values *x, size_t threshold)
{
	struct values kept = { 0 };

	for (size_t i = 0; i < x->count; i++)
		if (x->at[i] > (float)threshold)
			kept.at[kept.count++] = x->at[i];
	return kept;
}

struct values expect_positives(const struct values *x)
{
	return keep_over(x, 0);
}

struct values expect_larges(const struct values *x)
{
	const struct values positives = expect_positives(x);
	struct values larges = keep_over(&positives, positives.count);

	for (size_t i = 0; i < larges.count; i++)
		larges.at[i] = weight(i) - larges.at[i];
	return larges;
}

struct weir_instance *create_instance(uint32_t flags)
{
	struct weir_instance *created;

	assert_plan_ok(weir_instance_create(v2_plan, flags, &created));
	return created;
}

void set_x_shape(struct weir_instance *of, uint64_t rows, uint64_t width)
{
	assert_plan_ok(weir_instance_set_shape(of, "x", (uint64_t[]){ rows, width }, 2));
}

void write_x(struct weir_instance *of, uint64_t rows, uint64_t width, const struct values *x)
{
	struct weir_tensor_info info = { .size = sizeof(info) };

	set_x_shape(of, rows, width);
	assert_plan_ok(weir_instance_query(of, WEIR_ROLE_INPUT, "x", &info));
	ck_assert_uint_eq(info.slice.size, x->count * sizeof(float));
	assert_ok(weir_stream_write(stream, info.slice.buffer, info.slice.offset, x->at,
				    info.slice.size));
}

struct weir_run *run_entry(struct weir_instance *of, const char *entry)
{
	struct weir_run *run;

	assert_plan_ok(weir_instance_run(of, entry, stream, &run));
	assert_ok(weir_stream_sync(stream));
	return run;
}

void assert_holds(struct weir_slice slice, const struct values *expected)
{
	struct values found;

	ck_assert_uint_eq(slice.size, expected->count * sizeof(float));
	assert_ok(weir_buffer_read(slice.buffer, slice.offset, found.at, slice.size));
	assert_bytes(found.at, expected->at, slice.size);
}

void assert_output(struct weir_run *run, const char *name, struct values expected)
{
	struct weir_tensor_info info = { .size = sizeof(info) };

	assert_plan_ok(weir_run_query(run, WEIR_ROLE_OUTPUT, name, &info));
	assert_holds(info.slice, &expected);
}

struct weir_memory_info device_memory(void)
{
	struct weir_memory_info memory = { .size = sizeof(memory) };

	assert_ok(weir_device_memory(device, &memory));
	return memory;
}
