// SPDX-License-Identifier: MIT
/* Replays that supply slices, group counts and parameters. */
#include "tests/conformance/conformance.h"

/* More than any driver sends or records one by one. */
#define LONG_RUN 40

static struct weir_buffer *new_slot(struct weir_stream *on)
{
	struct weir_buffer *slot;

	assert_ok(weir_stream_capture_slot(on, &slot));
	return adopt_buffer(slot);
}

static int replay_slices(struct weir_graph *graph, const struct weir_slice *slices, size_t count)
{
	const struct weir_replay_opts opts = { sizeof(opts), slices, count, NULL, 0 };

	return weir_stream_replay_with(stream, graph, &opts);
}

#define replay_on(graph, ...)                                      \
	replay_slices(graph, (struct weir_slice[]){ __VA_ARGS__ }, \
		      sizeof((struct weir_slice[]){ __VA_ARGS__ }) / sizeof(struct weir_slice))

static int replay_args(struct weir_graph *graph, struct weir_launch_args args)
{
	const struct weir_replay_opts opts = { sizeof(opts), NULL, 0, &args, 1 };

	return weir_stream_replay_with(stream, graph, &opts);
}

/* Work that no test looks at, so that a graph is long enough to be kept. */
static void pad(size_t count)
{
	struct weir_buffer *scratch = new_buffer(SMALL);

	for (size_t i = 0; i < count; i++)
		assert_ok(weir_stream_fill(stream, scratch, 4 * i, 0, 4));
}

static const size_t paddings[] = { 0, LONG_RUN };

START_TEST(one_slot_serves_every_kind_of_operation)
{
	uint8_t *input = random_bytes(64), *output = filled_bytes(0, 100);
	struct weir_buffer *slot;
	struct weir_graph *graph;

	assert_ok(weir_stream_capture_begin(stream));
	slot = new_slot(stream);
	assert_ok(weir_stream_write(stream, slot, 3, input, 64));
	assert_ok(weir_stream_fill(stream, slot, 10, 9, 5));
	pad(paddings[_i]);
	assert_ok(weir_stream_copy(stream, slot, 70, slot, 3, 20));
	assert_ok(weir_stream_copy_2d(stream, slot, 100, 8, slot, 3, 16, 4, 3));
	assert_ok(weir_stream_read(stream, slot, 21, output, 100));
	graph = end_capture(stream);

	for (size_t start = 0; start < 700; start += 233) {
		uint8_t *expected = random_bytes(SMALL), *at = expected + start;
		struct weir_buffer *buffer = buffer_of(expected, SMALL);

		assert_ok(replay_on(graph, { buffer, start, 121 }));
		assert_ok(weir_stream_sync(stream));
		memcpy(at + 3, input, 64);
		memset(at + 10, 9, 5);
		memcpy(at + 70, at + 3, 20);
		for (size_t y = 0; y < 3; y++)
			memcpy(at + 100 + 8 * y, at + 3 + 16 * y, 4);
		assert_buffer(buffer, expected);
		assert_bytes(output, at + 21, 100);
	}
}
END_TEST

START_TEST(whole_follows_the_supplied_size)
{
	static const size_t sizes[] = { 100, 8, 1001, 100 };
	uint8_t *data = random_bytes(SMALL);
	struct weir_buffer *source = buffer_of(data, SMALL), *first, *second, *third;
	struct weir_graph *graph;

	assert_ok(weir_stream_capture_begin(stream));
	first = new_slot(stream);
	second = new_slot(stream);
	third = new_slot(stream);
	pad(paddings[_i]);
	assert_ok(weir_stream_copy(stream, first, 8, source, 1, WEIR_WHOLE));
	assert_ok(weir_stream_copy(stream, second, 2, first, 8, WEIR_WHOLE));
	assert_ok(weir_stream_fill(stream, third, 8, 7, WEIR_WHOLE));
	graph = end_capture(stream);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct weir_buffer *buffer = filled_buffer(0, SMALL);
		uint8_t *expected = filled_bytes(0, SMALL);

		assert_ok(replay_on(graph, { buffer, 0, sizes[i] }, { buffer, 1100, WEIR_WHOLE },
				    { buffer, 3000, sizes[i] }));
		assert_ok(weir_stream_sync(stream));
		memcpy(expected + 8, data + 1, sizes[i] - 8);
		memcpy(expected + 1102, data + 1, sizes[i] - 8);
		memset(expected + 3008, 7, sizes[i] - 8);
		assert_buffer(buffer, expected);
	}
}
END_TEST

/* As for a sentence's length: the slices, the groups and the parameters all follow it. */
START_TEST(a_shape_may_change_with_every_replay)
{
	static const uint32_t counts[] = { 64, 1000, 0, 7, 1000, 64 };
	const uint32_t none[3] = { 0, 1, 1 };
	uint8_t *data = random_bytes(SMALL), *expected[ARRAY_SIZE(counts)];
	struct weir_buffer *results[ARRAY_SIZE(counts)], *src;
	struct weir_slice slots[2];
	struct weir_graph *graph;
	struct weir_fence *gate;

	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	src = buffer_of(data, SMALL);
	assert_ok(weir_stream_capture_begin(stream));
	slots[0] = whole(new_slot(stream));
	slots[1] = whole(new_slot(stream));
	pad(paddings[_i]);
	assert_ok(weir_stream_capture_open_launch(stream));
	assert_ok(weir_stream_launch(stream, affine_kernel(), none, slots, 2,
				     &(struct affine_params){ 0 }, sizeof(struct affine_params)));
	graph = end_capture(stream);

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		results[i] = filled_buffer(0, SMALL);
	gate = hold(stream);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		struct affine_params params = { counts[i], 3, i };
		uint32_t groups[3] = { (counts[i] + 63) / 64, 1, 1 };
		struct weir_slice slices[] = { { src, 0, 4ULL * counts[i] },
					       { results[i], 0, 4ULL * counts[i] } };
		const struct weir_launch_args args = { groups, &params, sizeof(params) };
		const struct weir_replay_opts opts = { sizeof(opts), slices, 2, &args, 1 };

		assert_ok(weir_stream_replay_with(stream, graph, &opts));
		expected[i] = filled_bytes(0, SMALL);
		affine_on_host(expected[i], data, params);
		explicit_bzero(&params, sizeof(params));
		explicit_bzero(groups, sizeof(groups));
		explicit_bzero(slices, sizeof(slices));
	}
	let_go(gate);
	assert_ok(weir_stream_sync(stream));
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		assert_buffer(results[i], expected[i]);
}
END_TEST

START_TEST(an_open_launch_keeps_what_is_not_replaced)
{
	const struct affine_params captured = { 10, 3, 1 }, other = { 20, 5, 2 };
	uint8_t *data = random_bytes(SMALL), *expected = filled_bytes(0, SMALL);
	struct weir_buffer *src, *dst;
	struct weir_graph *graph;

	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	src = buffer_of(data, SMALL);
	dst = filled_buffer(0, SMALL);
	assert_ok(weir_stream_capture_begin(stream));
	assert_ok(weir_stream_capture_open_launch(stream));
	assert_ok(affine_launch(stream, affine_kernel(), whole(dst), whole(src), captured));
	graph = end_capture(stream);

	assert_ok(replay_args(graph, (struct weir_launch_args){ NULL, &other, sizeof(other) }));
	assert_ok(replay_args(graph, (struct weir_launch_args){ 0 }));
	assert_ok(replay_args(graph, (struct weir_launch_args){ (uint32_t[]){ 1, 0, 1 }, &other,
								sizeof(other) }));
	assert_ok(weir_stream_sync(stream));
	affine_on_host(expected, data, other);
	affine_on_host(expected, data, captured);
	assert_buffer(dst, expected);

	assert_error(weir_stream_replay(stream, graph), -EINVAL, "1 open launches");
	assert_error(replay_args(graph, (struct weir_launch_args){ NULL, &other, 8 }), -EINVAL,
		     "open launch 0");
	if (info.max_groups[1] < UINT32_MAX)
		assert_error(replay_args(graph,
					 (struct weir_launch_args){
						 .groups = (uint32_t[]){ 1, UINT32_MAX, 1 } }),
			     -E2BIG, "open launch 0");
}
END_TEST

START_TEST(supplied_buffers_are_held_until_the_replay_ends_and_no_longer)
{
	struct weir_buffer *dst = new_buffer(SMALL);
	struct weir_graph *graph;
	uint64_t before;

	assert_ok(weir_stream_capture_begin(stream));
	assert_ok(weir_stream_copy(stream, dst, 0, new_slot(stream), 0, SMALL));
	pad(LONG_RUN);
	graph = end_capture(stream);
	before = memory_info().buffers;

	/* The heap gives later buffers the addresses of earlier ones, at other places on the
	 * device. */
	for (uint8_t value = 1; value < 8; value++) {
		struct weir_fence *gate = hold(stream);
		struct weir_buffer *src;

		assert_ok(weir_buffer_create(device, SMALL << value, 0, &src));
		assert_ok(weir_buffer_write(src, 0, filled_bytes(value, SMALL), SMALL));
		assert_ok(replay_on(graph, { src, 0, SMALL }));
		weir_buffer_unref(src);
		ck_assert_uint_eq(memory_info().buffers, before + 1);
		let_go(gate);
		assert_ok(weir_stream_sync(stream));
		ck_assert_uint_eq(memory_info().buffers, before);
		assert_buffer_filled(dst, value);
	}
}
END_TEST

START_TEST(a_captured_replay_fixes_values_or_passes_slots_on)
{
	uint8_t *expected = random_bytes(SMALL);
	struct weir_buffer *buffer = buffer_of(expected, SMALL), *dst, *src;
	struct weir_graph *inner, *outer;

	assert_ok(weir_stream_capture_begin(stream));
	dst = new_slot(stream);
	assert_ok(weir_stream_copy(stream, dst, 1, new_slot(stream), 2, WEIR_WHOLE));
	inner = end_capture(stream);

	assert_ok(weir_stream_capture_begin(stream));
	src = new_slot(stream);
	assert_ok(replay_on(inner, { buffer, 100, 50 }, { buffer, 0, 12 }));
	assert_ok(replay_on(inner, { buffer, 200, 50 }, { src, 4, 22 }));
	assert_ok(replay_on(inner, { buffer, 300, 50 }, { buffer, 0, 2 }));
	assert_ok(replay_on(inner, { new_slot(stream), 5, WEIR_WHOLE }, { src, 10, WEIR_WHOLE }));
	outer = end_capture(stream);

	assert_ok(replay_on(outer, { buffer, 1000, 112 }, { buffer, 2000, 106 }));
	assert_ok(weir_stream_sync(stream));
	memcpy(expected + 101, expected + 2, 10);
	memcpy(expected + 201, expected + 1006, 20);
	memcpy(expected + 2006, expected + 1012, 100);
	assert_buffer(buffer, expected);
	assert_error(replay_on(outer, { buffer, 1000, 112 }, { buffer, 2000, 105 }), -ERANGE,
		     ": from slot 0 to slot 1: copy: ");

	/* No later replay could hold this copy to its 50 bytes. */
	assert_ok(weir_stream_capture_begin(stream));
	assert_error(replay_on(inner, { buffer, 0, 50 }, whole(new_slot(stream))), -EINVAL,
		     ": from slot 1 to slot 0: copy: its source is given all of a slot");
	assert_status(weir_stream_capture_end(stream, &outer), -EINVAL);
	assert_error(replay_on(inner, whole(buffer), whole(src)), -EINVAL,
		     "slot 1: its slice: a slot has no memory");
}
END_TEST

START_TEST(supplied_slices_are_checked)
{
	struct weir_buffer *buffer = filled_buffer(1, SMALL), *dst, *src;
	struct weir_buffer *foreign = new_buffer_on(new_device("cpu"), SMALL, 0);
	struct weir_graph *graph;

	assert_ok(weir_stream_capture_begin(stream));
	dst = new_slot(stream);
	src = new_slot(stream);
	new_slot(stream);
	assert_ok(weir_buffer_set_label(src, "input"));
	assert_ok(weir_stream_fill(stream, buffer, 0, 2, SMALL));
	assert_ok(weir_stream_copy(stream, dst, 0, src, 4, 60));
	graph = end_capture(stream);

	assert_error(weir_stream_replay(stream, graph), -EINVAL, "3 slots");
	assert_error(replay_on(graph, whole(buffer), whole(buffer)), -EINVAL, "3 slots");
	assert_error(replay_on(graph, whole(buffer), whole(NULL), { 0 }), -EINVAL, "slot 1");
	assert_error(replay_on(graph, whole(foreign), whole(buffer), { 0 }), -EXDEV, "slot 0");
	assert_error(replay_on(graph, { buffer, SMALL, 60 }, whole(buffer), { 0 }), -ERANGE,
		     "slot 0");
	assert_error(replay_on(graph, { buffer, 1, WEIR_WHOLE - 1 }, whole(buffer), { 0 }), -ERANGE,
		     "slot 0");
	assert_error(replay_on(graph, whole(buffer), { buffer, 100, 63 }, { 0 }), -ERANGE,
		     "slot 1 'input'");
	assert_error(replay_on(graph, { buffer, 63, 60 }, whole(buffer), { 0 }), -EINVAL,
		     "overlap");
	assert_contains(weir_last_error(), ": from slot 1 'input' to slot 0: copy: ");
	assert_error(replay_on(graph, whole(dst), whole(buffer), { 0 }), -EINVAL, "no memory");
	assert_ok(weir_stream_sync(stream));
	assert_buffer_filled(buffer, 1);

	assert_ok(replay_on(graph, { buffer, 64, 60 }, whole(buffer), { 0 }));
	assert_ok(weir_stream_sync(stream));
	assert_buffer_filled(buffer, 2);
}
END_TEST

static struct weir_graph *capture_launch_on_slot(void)
{
	assert_ok(weir_stream_capture_begin(stream));
	assert_ok(affine_launch(stream, affine_kernel(), whole(new_buffer(SMALL)),
				whole(new_slot(stream)), (struct affine_params){ 1, 1, 1 }));
	return end_capture(stream);
}

START_TEST(supplied_bindings_are_checked)
{
	struct weir_buffer *buffer = new_buffer(SMALL);
	struct weir_graph *graph;

	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	graph = capture_launch_on_slot();
	assert_error(replay_on(graph, { buffer, 0, 0 }), -EINVAL,
		     "slot 0: launch of kernel 'affine'");
	if (info.storage_alignment > 1)
		assert_error(replay_on(graph, { buffer, 1, 64 }), -EINVAL, "storage_alignment");
}
END_TEST

START_TEST(a_supplied_binding_may_be_too_large)
{
	struct weir_buffer *large;
	struct weir_graph *graph;

	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	skip_unless(info.max_storage_size <= 128 * MiB && !has(WEIR_FEATURE_REMOTE) &&
			    weir_buffer_create(device, info.max_storage_size + 4, 0, &large) == 0,
		    "no buffer larger than a binding is to be had cheaply");
	graph = capture_launch_on_slot();
	assert_error(replay_on(graph, whole(adopt_buffer(large))), -E2BIG, "max_storage_size");
}
END_TEST

START_TEST(a_slot_serves_only_in_its_capture)
{
	struct weir_buffer *slot = STALE, *buffer = new_buffer(SMALL);
	struct weir_stream *other = new_stream();
	struct weir_graph *graph;
	char bytes[4] = "";
	void *memory;

	assert_error(weir_stream_capture_slot(stream, &slot), -EINVAL, "not capturing");
	ck_assert_ptr_null(slot);
	assert_error(weir_stream_capture_open_launch(stream), -EINVAL, "not capturing");

	assert_ok(weir_stream_capture_begin(stream));
	slot = new_slot(stream);
	assert_error(weir_stream_fill(other, slot, 0, 0, 4), -EINVAL, "no memory");
	assert_error(weir_buffer_read(slot, 0, bytes, 4), -EINVAL, "no memory");
	assert_error(weir_buffer_copy(new_buffer_on(new_device("cpu"), 4, 0), 0, slot, 0, 4),
		     -EINVAL, "no memory");
	assert_status(weir_buffer_map(slot, &memory), -EINVAL);
	assert_error(weir_stream_write(stream, slot, WEIR_WHOLE - SIZE_MAX, bytes, SIZE_MAX),
		     -EINVAL, "needs a size");
	assert_status(weir_stream_capture_end(stream, &graph), -EINVAL);

	assert_ok(weir_stream_capture_begin(stream));
	assert_error(weir_stream_copy(stream, buffer, 0, slot, 0, 4), -EINVAL, "no memory");
	assert_status(weir_stream_capture_end(stream, &graph), -EINVAL);

	assert_ok(weir_stream_capture_begin(stream));
	assert_ok(weir_stream_capture_open_launch(stream));
	assert_error(weir_stream_capture_end(stream, &graph), -EINVAL, "none followed");
	assert_works(stream);
}
END_TEST

/* A failure takes away the replay that brought new values, and the next must not build on it. */
START_TEST(values_survive_a_failure)
{
	struct weir_buffer *first = filled_buffer(0, SMALL), *second = filled_buffer(0, SMALL);
	struct weir_graph *graph;

	assert_ok(weir_stream_capture_begin(stream));
	assert_ok(weir_stream_fill(stream, new_slot(stream), 0, 5, WEIR_WHOLE));
	pad(LONG_RUN);
	graph = end_capture(stream);

	assert_ok(replay_on(graph, whole(first)));
	probe(stream, -EIO);
	assert_ok(replay_on(graph, whole(second)));
	assert_status(weir_stream_sync(stream), -EIO);
	assert_ok(weir_stream_reset(stream));
	assert_buffer_filled(second, 0);
	assert_ok(replay_on(graph, whole(second)));
	assert_ok(weir_stream_sync(stream));
	assert_buffer_filled(first, 5);
	assert_buffer_filled(second, 5);
}
END_TEST

/* More slots, and more values, than a daemon takes in one graph. */
START_TEST(a_graph_may_have_thousands_of_slots)
{
	static struct weir_slice slices[3000];
	const size_t count = ARRAY_SIZE(slices);
	struct weir_buffer *buffer = new_buffer(4 * count), *slot;
	uint8_t *expected = filled_bytes(0, 4 * count);
	struct weir_graph *graph;

	assert_ok(weir_stream_capture_begin(stream));
	for (size_t i = 0; i < count; i++) {
		assert_ok(weir_stream_capture_slot(stream, &slot));
		assert_ok(weir_stream_fill(stream, slot, 0, i % 251, WEIR_WHOLE));
		weir_buffer_unref(slot);
	}
	graph = end_capture(stream);

	for (size_t shift = 0; shift < 2; shift++) {
		for (size_t i = 0; i < count; i++) {
			slices[i] = (struct weir_slice){ buffer, 4 * ((i + shift) % count), 4 };
			memset(expected + slices[i].offset, (int)(i % 251), 4);
		}
		assert_ok(replay_slices(graph, slices, count));
		assert_ok(weir_stream_sync(stream));
		assert_buffer(buffer, expected);
	}
}
END_TEST

void add_slot_tests(Suite *suite)
{
	TCase *tcase = device_case(suite, "slots", NULL);

	tcase_add_loop_test(tcase, one_slot_serves_every_kind_of_operation, 0,
			    ARRAY_SIZE(paddings));
	tcase_add_loop_test(tcase, whole_follows_the_supplied_size, 0, ARRAY_SIZE(paddings));
	tcase_add_loop_test(tcase, a_shape_may_change_with_every_replay, 0, ARRAY_SIZE(paddings));
	tcase_add_test(tcase, an_open_launch_keeps_what_is_not_replaced);
	tcase_add_test(tcase, supplied_buffers_are_held_until_the_replay_ends_and_no_longer);
	tcase_add_test(tcase, a_captured_replay_fixes_values_or_passes_slots_on);
	tcase_add_test(tcase, supplied_slices_are_checked);
	tcase_add_test(tcase, supplied_bindings_are_checked);
	tcase_add_test(tcase, a_supplied_binding_may_be_too_large);
	tcase_add_test(tcase, a_slot_serves_only_in_its_capture);
	tcase_add_test(tcase, values_survive_a_failure);
	tcase_add_test(tcase, a_graph_may_have_thousands_of_slots);
}
