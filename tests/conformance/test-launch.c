// SPDX-License-Identifier: MIT
/* Launches: slices, parameters and group counts. */
#include "tests/conformance/conformance.h"

static const uint32_t one_group[3] = { 1, 1, 1 };

START_TEST(slices_bind_parts_of_buffers)
{
	const size_t part = align_up(256, info.storage_alignment), size = 4 * part;
	const struct affine_params params = { part / 4, 5, 9 };
	uint8_t *expected = random_bytes(size);
	struct weir_buffer *buffer = buffer_of(expected, size);
	const struct weir_slice first = { buffer, 0, part }, second = { buffer, part, part };
	const struct weir_slice last = { buffer, 3 * part, WEIR_WHOLE };

	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	/* A read after a write, a write after a read, and then work in place. */
	for (int i = 0; i < 100; i++) {
		assert_ok(affine_launch(stream, affine_kernel(), second, first, params));
		assert_ok(affine_launch(stream, affine_kernel(), last, second, params));
		assert_ok(affine_launch(stream, affine_kernel(), second, last, params));
		assert_ok(affine_launch(stream, affine_kernel(), first, first, params));
		affine_on_host(expected + part, expected, params);
		affine_on_host(expected + 3 * part, expected + part, params);
		affine_on_host(expected + part, expected + 3 * part, params);
		affine_on_host(expected, expected, params);
	}
	assert_ok(weir_stream_sync(stream));
	assert_buffer(buffer, expected);
}
END_TEST

START_TEST(arguments_are_copied_and_spare_ones_ignored)
{
	uint32_t groups[3] = { 2, 1, 1 }, params[256] = { SMALL / 4, 0, 0x05050505 };
	struct weir_buffer *src = filled_buffer(1, SMALL), *dst = filled_buffer(2, SMALL);
	struct weir_slice slices[64] = { whole(src), whole(dst), { src, 1, 2 * SMALL } };
	struct weir_fence *gate;

	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	gate = hold(stream);
	assert_ok(weir_stream_launch(stream, affine_kernel(), groups, slices, ARRAY_SIZE(slices),
				     params, sizeof(params)));
	params[2] = 0;
	for (int i = 0; i < 3; i++) {
		groups[i] = 0;
		assert_ok(
			weir_stream_launch(stream, affine_kernel(), groups, slices, 2, params, 12));
		groups[i] = 1;
	}
	memset(groups, 0, sizeof(groups));
	memset(slices, 0, sizeof(slices));
	memset(params, 0, sizeof(params));
	let_go(gate);
	assert_ok(weir_stream_sync(stream));
	assert_buffer_filled(dst, 5);
}
END_TEST

static int launch_into(struct weir_buffer *buffer, uint64_t offset, uint64_t size)
{
	return affine_launch(stream, affine_kernel(), (struct weir_slice){ buffer, offset, size },
			     whole(new_buffer(SMALL)), (struct affine_params){ 1, 0, 0 });
}

START_TEST(bad_launches_are_refused)
{
	struct weir_buffer *buffer = filled_buffer(7, SMALL);
	const struct weir_slice slices[] = { whole(buffer), whole(buffer) };
	const struct affine_params params = { 1, 0, 0 };
	struct weir_kernel *kernel;
	struct weir_device *peer;

	assert_status(weir_stream_launch(stream, NULL, one_group, slices, 2, &params, 12), -EINVAL);
	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	kernel = affine_kernel();
	assert_status(weir_stream_launch(stream, kernel, NULL, slices, 2, &params, 12), -EINVAL);
	assert_status(weir_stream_launch(stream, kernel, one_group, NULL, 2, &params, 12), -EINVAL);
	assert_status(weir_stream_launch(stream, kernel, one_group, slices, 2, NULL, 12), -EINVAL);
	assert_error(weir_stream_launch(stream, kernel, one_group, slices, 1, &params, 12), -EINVAL,
		     "affine");
	assert_error(weir_stream_launch(stream, kernel, one_group, slices, 2, &params, 11), -EINVAL,
		     "affine");
	for (int i = 0; i < 3; i++) {
		uint32_t groups[3] = { 1, 1, 1 };

		groups[i] = info.max_groups[i] + 1;
		if (groups[i])
			assert_status(
				weir_stream_launch(stream, kernel, groups, slices, 2, &params, 12),
				-E2BIG);
	}

	assert_status(launch_into(NULL, 0, 4), -EINVAL);
	assert_status(launch_into(buffer, 0, 0), -EINVAL);
	assert_status(launch_into(buffer, SMALL, WEIR_WHOLE), -EINVAL);
	if (info.storage_alignment > 1)
		assert_status(launch_into(buffer, info.storage_alignment / 2, 4), -EINVAL);
	assert_status(launch_into(buffer, 0, SMALL + 4), -ERANGE);
	assert_status(launch_into(buffer, 2 * SMALL, WEIR_WHOLE), -ERANGE);
	assert_status(launch_into(buffer, info.storage_alignment, WEIR_WHOLE - 1), -ERANGE);
	if (info.max_storage_size <= min_u64(128 * MiB, info.memory_size / 4) &&
	    info.max_storage_size < info.max_buffer_size)
		assert_status(launch_into(new_buffer(info.max_storage_size + 1), 0, WEIR_WHOLE),
			      -E2BIG);

	peer = new_device("cpu");
	assert_status(launch_into(new_buffer_on(peer, SMALL, 0), 0, 4), -EXDEV);
	assert_status(weir_stream_launch(weir_stream_current(peer), kernel, one_group, slices, 2,
					 &params, 12),
		      -EXDEV);
	ck_assert_uint_eq(query(stream).pending, 0);
	assert_works(stream);
	assert_buffer_filled(buffer, 7);
}
END_TEST

START_TEST(a_robust_device_confines_kernels)
{
	const struct weir_device_opts opts = { .size = sizeof(opts), .flags = WEIR_DEVICE_ROBUST };
	struct weir_buffer *src, *dst;
	struct weir_device *robust;
	struct weir_kernel *kernel;
	uint8_t *result;

	test_log_capture();
	assert_ok(weir_device_open_with(NULL, &opts, &robust));
	if (test_device_has(robust, WEIR_FEATURE_KERNELS)) {
		struct weir_stream *own = weir_stream_current(robust);

		kernel = affine_create(robust);
		src = new_buffer_on(robust, 3 * SMALL, 0);
		dst = new_buffer_on(robust, 3 * SMALL, 0);
		assert_ok(weir_stream_fill(own, dst, 0, 7, 3 * SMALL));
		assert_ok(affine_launch(own, kernel, (struct weir_slice){ dst, SMALL, SMALL },
					whole(src),
					(struct affine_params){ SMALL, 0, 0x01010101 }));
		weir_kernel_unref(kernel);
		result = contents(dst);
		assert_filled(result, 7, SMALL);
		assert_filled(result + SMALL, 1, SMALL);
		assert_filled(result + 2 * SMALL, 7, SMALL);
	}
	weir_device_unref(robust);
}
END_TEST

void add_launch_tests(Suite *suite)
{
	TCase *tcase = device_case(suite, "launch", NULL);

	tcase_add_test(tcase, slices_bind_parts_of_buffers);
	tcase_add_test(tcase, arguments_are_copied_and_spare_ones_ignored);
	tcase_add_test(tcase, bad_launches_are_refused);

	tcase = bare_case(suite, "launch-robust", "misuse");
	tcase_add_test(tcase, a_robust_device_confines_kernels);
}
