// SPDX-License-Identifier: MIT
/* Buffers, and the blocking copies. */
#include "tests/conformance/conformance.h"

START_TEST(blocking_copies_are_complete_on_return)
{
	static const size_t sizes[] = { 1, 3, 4, 255, SMALL + 1, 64 * KiB + 5, LARGE };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t size = sizes[i];
		struct weir_buffer *first = new_buffer(size), *second = new_buffer(size);
		uint8_t *data = test_random_bytes(i, size), *result = filled_bytes(0, size);

		ck_assert_uint_eq(weir_buffer_size(first), size);
		assert_ok(weir_buffer_write(first, 0, data, size));
		memset(data, 0, size);
		free(data);
		assert_ok(weir_buffer_copy(second, 0, first, 0, size));

		/* Nothing but the copy's return orders another stream behind it. */
		assert_ok(weir_stream_fill(stream, first, 0, 0, size));
		assert_ok(weir_stream_read(stream, second, 0, result, size));
		assert_ok(weir_stream_sync(stream));
		data = test_random_bytes(i, size);
		assert_bytes(result, data, size);
		assert_buffer(second, data);
		free(data);
	}
}
END_TEST

START_TEST(blocking_copies_touch_only_their_range)
{
	uint8_t *expected = random_bytes(SMALL), *data = random_bytes(SMALL);
	struct weir_buffer *buffer = buffer_of(expected, SMALL);
	uint8_t *result = filled_bytes(0xee, 128);

	assert_ok(weir_buffer_write(buffer, 13, data + 1, 101));
	memcpy(expected + 13, data + 1, 101);
	assert_ok(weir_buffer_copy(buffer, SMALL - 77, buffer, 9, 77));
	memcpy(expected + SMALL - 77, expected + 9, 77);
	assert_buffer(buffer, expected);

	assert_ok(weir_buffer_read(buffer, 7, result + 3, 99));
	assert_filled(result, 0xee, 3);
	assert_bytes(result + 3, expected + 7, 99);
	assert_filled(result + 102, 0xee, 26);
}
END_TEST

START_TEST(an_empty_buffer_is_a_buffer)
{
	struct weir_buffer *empty = new_buffer(0), *other = new_buffer(SMALL);

	ck_assert_uint_eq(weir_buffer_size(empty), 0);
	assert_ok(weir_buffer_write(empty, 0, NULL, 0));
	assert_ok(weir_buffer_read(empty, 0, NULL, 0));
	assert_ok(weir_buffer_copy(other, SMALL, empty, 0, 0));
	assert_status(weir_buffer_write(empty, 0, "x", 1), -ERANGE);
	new_buffer_on(device, 0, WEIR_BUFFER_MAPPABLE);
}
END_TEST

START_TEST(many_buffers_do_not_overlap)
{
	struct test_random random = { test_seed() };
	struct weir_buffer *buffers[200] = { 0 };

	/* Later rounds reuse the holes that earlier ones left. */
	for (int round = 0; round < 3; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(buffers); i++) {
			uint64_t size = 1 + test_random_below(&random, 1 << (i % 17));

			if (buffers[i] && test_random_below(&random, 2))
				continue;
			weir_buffer_unref(buffers[i]);
			assert_ok(weir_buffer_create(device, size, 0, &buffers[i]));
			assert_ok(weir_stream_fill(stream, buffers[i], 0, i, size));
		}
	}
	assert_ok(weir_stream_sync(stream));
	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++) {
		assert_buffer_filled(buffers[i], i);
		weir_buffer_unref(buffers[i]);
	}
}
END_TEST

START_TEST(bad_creations_are_refused)
{
	struct weir_buffer *buffer = STALE;
	void *memory = STALE;
	int r;

	assert_status(weir_buffer_create(device, SMALL, 1U << 30, &buffer), -EINVAL);
	ck_assert_ptr_null(buffer);
	assert_status(weir_buffer_create(device, SMALL, 1U << 31, &buffer), -EINVAL);
	assert_status(weir_buffer_create(NULL, SMALL, 0, &buffer), -EINVAL);
	assert_status(weir_buffer_create(device, SMALL, 0, NULL), -EINVAL);
	buffer = STALE;
	assert_status(weir_buffer_create(device, info.max_buffer_size + 1, 0, &buffer), -E2BIG);
	ck_assert_ptr_null(buffer);
	assert_status(weir_buffer_create(device, UINT64_MAX, 0, &buffer), -E2BIG);
	ck_assert_uint_eq(memory_info().buffers, 0);

	r = weir_buffer_map(new_buffer(SMALL), &memory);
	if (r != -EOPNOTSUPP || !has(WEIR_FEATURE_REMOTE))
		assert_status(r, -EINVAL);
	ck_assert_ptr_null(memory);
}
END_TEST

START_TEST(bad_copies_are_refused)
{
	struct weir_buffer *buffer = filled_buffer(7, SMALL), *other = filled_buffer(8, SMALL);
	uint8_t *data = filled_bytes(9, SMALL + 1);

	assert_status(weir_buffer_write(buffer, 0, data, SMALL + 1), -ERANGE);
	assert_status(weir_buffer_write(buffer, UINT64_MAX, data, 2), -ERANGE);
	assert_status(weir_buffer_write(buffer, 0, NULL, 1), -EINVAL);
	assert_status(weir_buffer_write(NULL, 0, data, 1), -EINVAL);
	assert_status(weir_buffer_read(buffer, SMALL, data, 1), -ERANGE);
	assert_status(weir_buffer_read(buffer, 0, NULL, 1), -EINVAL);
	assert_status(weir_buffer_read(NULL, 0, data, 1), -EINVAL);
	assert_status(weir_buffer_copy(buffer, 1, other, 0, SMALL), -ERANGE);
	assert_status(weir_buffer_copy(buffer, 0, other, 1, SMALL), -ERANGE);
	assert_status(weir_buffer_copy(buffer, 0, buffer, 9, 10), -EINVAL);
	assert_status(weir_buffer_copy(buffer, 0, NULL, 0, 1), -EINVAL);
	assert_status(weir_buffer_copy(NULL, 0, buffer, 0, 1), -EINVAL);
	assert_buffer_filled(buffer, 7);
	assert_filled(data, 9, SMALL + 1);
}
END_TEST

START_TEST(mapped_memory_needs_fences_but_no_flush)
{
	uint8_t *input, *output, *data = random_bytes(SMALL);
	struct weir_buffer *src = mapped_buffer(SMALL, &input),
			   *dst = mapped_buffer(SMALL, &output);
	struct weir_fence *gate, *done;
	void *again;

	skip_unless(src, "the device maps no buffers");
	gate = hold(stream);
	transform(stream, dst, src);
	done = record(stream);
	assert_held(stream);
	memcpy(input, data, SMALL);
	let_go(gate);
	assert_ends(done, 0);
	assert_bytes(output, transformed(data, SMALL), SMALL);

	assert_ok(weir_buffer_write(dst, 0, data, SMALL));
	assert_bytes(output, data, SMALL);
	assert_ok(weir_buffer_map(dst, &again));
	ck_assert_ptr_eq(again, output);
}
END_TEST

START_TEST(copies_cross_devices)
{
	struct weir_device *peer = new_device(_i ? NULL : "cpu");
	struct weir_buffer *there = new_buffer_on(peer, LARGE + 3, 0);
	uint8_t *data = random_bytes(LARGE);
	struct weir_buffer *here = buffer_of(data, LARGE), *back = new_buffer(LARGE);

	assert_ok(weir_buffer_copy(there, 3, here, 0, LARGE));
	assert_ok(weir_buffer_copy(back, 0, there, 3, LARGE));
	assert_buffer(back, data);

	/* The stream alone orders these: the peer's current stream is going nowhere. */
	hold(weir_stream_current(peer));
	transform(stream, back, here);
	assert_ok(weir_stream_copy(stream, there, 1, back, 0, LARGE));
	assert_ok(weir_stream_copy(stream, here, 0, there, 1, LARGE));
	assert_ends(record(stream), 0);
	assert_buffer(here, transformed(data, LARGE));
	assert_status(weir_stream_copy(stream, there, 0, there, 8, 8), -EXDEV);
}
END_TEST

void add_buffer_tests(Suite *suite)
{
	TCase *tcase = device_case(suite, "buffer", NULL);

	tcase_add_test(tcase, blocking_copies_are_complete_on_return);
	tcase_add_test(tcase, blocking_copies_touch_only_their_range);
	tcase_add_test(tcase, an_empty_buffer_is_a_buffer);
	tcase_add_test(tcase, many_buffers_do_not_overlap);
	tcase_add_test(tcase, bad_creations_are_refused);
	tcase_add_test(tcase, bad_copies_are_refused);
	tcase_add_test(tcase, mapped_memory_needs_fences_but_no_flush);
	tcase_add_loop_test(tcase, copies_cross_devices, 0, 2);
}
