// SPDX-License-Identifier: MIT
/* The caller's memory as inputs and outputs. */
#include <sys/mman.h>

#include "tests/plan/v2.h"

#define PART 4096UL /* of a buffer, for one tensor */
#define N_FRAMES 6
#define GUARD 0x5a

static struct weir_buffer *create_guarded(uint64_t size, uint32_t flags)
{
	struct weir_buffer *buffer;

	assert_ok(weir_buffer_create(device, size, flags, &buffer));
	assert_ok(weir_stream_fill(stream, buffer, 0, GUARD, size));
	assert_ok(weir_stream_sync(stream));
	return buffer;
}

static struct weir_slice bind_port(struct weir_instance *of, const char *name,
				   struct weir_buffer *buffer, uint64_t offset, uint64_t size)
{
	const enum weir_role role = strcmp(name, "x") ? WEIR_ROLE_OUTPUT : WEIR_ROLE_INPUT;
	const struct weir_slice slice = { buffer, offset, size };

	assert_plan_ok(weir_instance_bind(of, role, name, &slice));
	return slice;
}

START_TEST(frames_in_flight_keep_their_slices)
{
	struct weir_instance *bare = create_instance(WEIR_INSTANCE_NO_INPUTS |
						     WEIR_INSTANCE_NO_OUTPUTS);
	struct weir_buffer *outputs = create_guarded(N_FRAMES * PART, 0);
	struct weir_run *runs[N_FRAMES];
	struct values x[N_FRAMES];
	struct weir_fence *gate;
	uint8_t part[PART];

	assert_ok(weir_fence_create(&gate));
	assert_ok(weir_stream_wait(stream, gate));
	for (size_t i = 0; i < N_FRAMES; i++) {
		struct weir_buffer *input;

		assert_ok(weir_buffer_create(device, 2 * PART, 0, &input));
		bind_port(bare, "x", input, PART, WEIR_WHOLE);
		weir_buffer_unref(input);
		bind_port(bare, i % 2 ? "larges" : "y", outputs, i * PART, PART / 2);
		bind_port(bare, "positives", outputs, i * PART + PART / 2, PART / 2);
		x[i] = random_values(2 * (i + 1), -5, 30);
		write_x(bare, 2, i + 1, &x[i]);
		assert_plan_ok(
			weir_instance_run(bare, i % 2 ? "select" : "scale", stream, &runs[i]));
	}
	weir_instance_unref(bare);
	assert_ok(weir_fence_signal(gate, 0));
	assert_ok(weir_stream_sync(stream));
	for (size_t i = 0; i < N_FRAMES; i++) {
		const struct values y = i % 2 ? expect_larges(&x[i]) : expect_scaled(&x[i]);
		const size_t bytes = y.count * sizeof(float);

		assert_output(runs[i], i % 2 ? "larges" : "y", y);
		assert_ok(weir_buffer_read(outputs, i * PART, part, PART));
		assert_bytes(part, y.at, bytes);
		assert_filled(part + bytes, GUARD, PART / 2 - bytes);
		weir_run_unref(runs[i]);
	}
	weir_fence_unref(gate);
	weir_buffer_unref(outputs);
}
END_TEST

/* @memory is the two parts of @buffer, which this releases. */
static void scale_in_place(struct weir_buffer *buffer, char *memory)
{
	for (size_t i = 0; i < 4; i++) {
		const struct values x = random_values(3 * (i + 5), -99, 99), y = expect_scaled(&x);
		const size_t from = i % 2 * PART, to = PART - from;

		memcpy(memory + from, x.at, x.count * sizeof(float));
		set_x_shape(instance, 3, i + 5);
		bind_port(instance, "x", buffer, from, PART);
		bind_port(instance, "y", buffer, to, PART);
		weir_run_unref(run_entry(instance, "scale"));
		assert_bytes(memory + to, y.at, y.count * sizeof(float));
	}
	assert_plan_ok(weir_instance_bind(instance, WEIR_ROLE_INPUT, "x", NULL));
	assert_plan_ok(weir_instance_bind(instance, WEIR_ROLE_OUTPUT, "y", NULL));
	weir_buffer_unref(buffer);
}

START_TEST(host_memory_needs_no_copy)
{
	struct weir_fence *released;
	struct weir_buffer *buffer;
	void *memory;

	skip_unless(test_device_has(device, WEIR_FEATURE_WRAP), "the device cannot wrap memory");
	buffer = create_guarded(2 * PART, WEIR_BUFFER_MAPPABLE);
	assert_ok(weir_buffer_map(buffer, &memory));
	scale_in_place(buffer, memory);

	memory = mmap(NULL, 2 * PART, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_ok(weir_buffer_wrap(device, memory, 2 * PART, 0, &released, &buffer));
	scale_in_place(buffer, memory);
	assert_ok(weir_fence_wait(released, TEST_PATIENCE));
	weir_fence_unref(released);
	assert_sys(munmap(memory, 2 * PART));
}
END_TEST

START_TEST(a_version_1_plan_binds_too)
{
	const struct values x = { 4, { 2, 4, 6, -8 } }, y = { 4, { 25, 57, 89, 105 } };
	struct weir_buffer *buffer = create_guarded(2 * PART, 0);
	struct weir_plan *plan = open_plan(copy_in_v1());
	struct weir_instance *fixed;
	struct weir_slice slice;

	assert_plan_ok(weir_instance_create(plan, 0, &fixed));
	bind_port(fixed, "x", buffer, PART, 16);
	slice = bind_port(fixed, "y", buffer, 0, 16);
	write_x(fixed, 1, 4, &x);
	weir_run_unref(run_entry(fixed, "main"));
	assert_holds(slice, &y);
	weir_instance_unref(fixed);
	weir_plan_unref(plan);
	weir_buffer_unref(buffer);
}
END_TEST

static void assert_scale_refused(struct weir_instance *of, int status, const char *words)
{
	assert_plan_error(weir_instance_run(of, "scale", stream, NULL), status, words);
}

START_TEST(a_slice_that_does_not_suit_is_refused)
{
	struct weir_instance *bare = create_instance(WEIR_INSTANCE_NO_OUTPUTS);
	struct weir_instance *closed = create_instance(WEIR_INSTANCE_NO_BINDING);
	struct weir_tensor_info cache = { .size = sizeof(cache) };
	struct weir_buffer *buffer = create_guarded(PART, 0);
	struct weir_slice slice = { buffer, 1, PART };
	uint8_t contents[PART];

	assert_plan_error(weir_instance_bind(bare, WEIR_ROLE_INPUT, "x", &slice), -ERANGE,
			  "overrun");
	slice.offset = 0;
	assert_plan_error(weir_instance_bind(closed, WEIR_ROLE_INPUT, "x", &slice), -EINVAL,
			  "NO_BINDING");
	assert_plan_error(weir_instance_bind(bare, WEIR_ROLE_STATE, "cache", &slice), -EINVAL,
			  "only inputs and outputs");

	set_x_shape(bare, 2, 4);
	assert_scale_refused(bare, -EINVAL, "the output \"y\" is not bound");
	bind_port(bare, "y", buffer, 0, 31);
	assert_scale_refused(bare, -ERANGE, "needs 32 bytes, but the slice that is bound has 31");
	bind_port(bare, "y", buffer, 256 - 28, 32);
	bind_port(bare, "x", buffer, 256, 32);
	assert_scale_refused(bare, -EINVAL, "the output \"y\" overlaps the input \"x\"");
	bind_port(bare, "x", buffer, 513, 32);
	assert_scale_refused(bare, -EINVAL, "storage_alignment");
	assert_plan_ok(weir_instance_query(bare, WEIR_ROLE_STATE, "cache", &cache));
	bind_port(bare, "y", cache.slice.buffer, 0, 32);
	assert_scale_refused(bare, -EINVAL, "overlaps the state \"cache\"");

	/* A step that comes before the count may fill the output up to its bound. */
	bind_port(bare, "x", buffer, 256, 32);
	bind_port(bare, "positives", buffer, 0, 60);
	bind_port(bare, "larges", buffer, 1024, 48);
	assert_plan_error(weir_instance_run(bare, "select", stream, NULL), -ERANGE,
			  "64 bytes at 0 overrun buffer \"positives\", which has 60");

	assert_ok(weir_stream_read(stream, buffer, 0, contents, PART));
	assert_ok(weir_stream_sync(stream));
	assert_filled(contents, GUARD, PART);
	weir_instance_unref(closed);
	weir_instance_unref(bare);
	weir_buffer_unref(buffer);
}
END_TEST

START_TEST(a_result_that_outgrows_its_slice_fails_the_run)
{
	const struct values x = random_values(5, 20, 30);
	struct weir_buffer *buffer = create_guarded(PART, 0);
	struct weir_run *run;

	bind_port(instance, "larges", buffer, 0, 16);
	write_x(instance, 1, 5, &x);
	assert_plan_ok(weir_instance_run(instance, "select", stream, &run));
	assert_status(weir_stream_sync(stream), -ERANGE);
	assert_plan_error(weir_run_status(run), -ERANGE,
			  "output \"larges\": f32 [5] needs 20 bytes");
	weir_run_unref(run);
	weir_buffer_unref(buffer);
}
END_TEST

void add_binding_tests(Suite *suite)
{
	TCase *tcase = v2_case(suite, "binding");

	tcase_add_test(tcase, frames_in_flight_keep_their_slices);
	tcase_add_test(tcase, a_version_1_plan_binds_too);
	tcase_add_test(tcase, a_slice_that_does_not_suit_is_refused);
	tcase_add_test(tcase, a_result_that_outgrows_its_slice_fails_the_run);
	tcase = v2_case(suite, "host memory");
	tcase_set_tags(tcase, "local");
	tcase_add_test(tcase, host_memory_needs_no_copy);
}
