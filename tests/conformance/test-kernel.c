// SPDX-License-Identifier: MIT
/* Creating kernels: modules, options, and what is refused. */
#include "tests/conformance/conformance.h"

static const uint32_t constants_spirv[] = {
#include "tests/conformance/kernels/constants.spv.h"
};
static const uint32_t habits_spirv[] = {
#include "tests/conformance/kernels/habits.spv.h"
};
static const uint32_t subgroup_spirv[] = {
#include "tests/conformance/kernels/subgroup.spv.h"
};
static const uint32_t double_spirv[] = {
#include "tests/conformance/kernels/double.spv.h"
};
static const uint32_t image_spirv[] = {
#include "tests/conformance/kernels/image.spv.h"
};
static const uint32_t second_set_spirv[] = {
#include "tests/conformance/kernels/second-set.spv.h"
};

enum constant_id {
	GROUP_SIZE,
	SHARED_WORDS,
	NUMBER = 5,
	REAL,
	FLAG
};

struct constants_result {
	uint32_t invocations;
	int32_t number;
	float real;
	uint32_t flag;
};

#define OPTS(...) \
	(&(struct weir_kernel_opts){ .size = sizeof(struct weir_kernel_opts), __VA_ARGS__ })

/* For a creation that must fail. */
static int refusal(const void *spirv, size_t size, const struct weir_kernel_opts *opts)
{
	struct weir_kernel *kernel = STALE;
	int r = weir_kernel_create(device, spirv, size, opts, &kernel);

	ck_assert(!r || !kernel);
	return r;
}

static int constant_refusal(uint32_t id, uint32_t size, uint64_t bits)
{
	const struct weir_constant constant = { id, size, bits };

	return refusal(constants_spirv, sizeof(constants_spirv),
		       OPTS(.constants = &constant, .n_constants = 1));
}

/* Runs one group of @kernel on a buffer that holds @value, and reads that back. */
static void run_on(struct weir_kernel *kernel, void *value, size_t size)
{
	struct weir_slice slice = whole(buffer_of(value, size));

	assert_ok(weir_stream_launch(stream, kernel, (uint32_t[]){ 1, 1, 1 }, &slice, 1, NULL, 0));
	assert_ok(weir_stream_read(stream, slice.buffer, 0, value, size));
	assert_ok(weir_stream_sync(stream));
}

START_TEST(constants_are_set_and_copied)
{
	struct weir_constant constants[] = {
		{ FLAG, 4, 1 },
		{ GROUP_SIZE, 4, min_u64(info.max_group_size[0], info.max_group_invocations) },
		{ REAL, 4, 0x40200000 /* 2.5 */ },
		{ SHARED_WORDS, 4, info.max_shared_size / 4 },
	};
	const struct constants_result expected = { constants[1].bits, -7, 2.5F, 1 };
	size_t size = sizeof(constants_spirv);
	uint8_t *unaligned = (uint8_t *)filled_bytes(0, size + 1) + 1;
	struct constants_result result = { 0 };
	struct weir_kernel *kernel;

	if (!has(WEIR_FEATURE_KERNELS)) {
		assert_status(refusal(constants_spirv, size, NULL), -EOPNOTSUPP);
		return;
	}
	kernel = new_kernel(memcpy(unaligned, constants_spirv, size), size,
			    OPTS(.constants = constants, .n_constants = ARRAY_SIZE(constants)));
	memset(unaligned, 0, size);
	memset(constants, 0, sizeof(constants));
	run_on(kernel, &result, sizeof(result));
	assert_bytes(&result, &expected, sizeof(result));
}
END_TEST

START_TEST(the_habits_of_compilers_are_supported)
{
	const uint32_t groups[3] = { 2, 3, 4 }, base = 5000;
	int32_t expected[2 * 3 * 4][2];
	struct weir_slice slices[4] = { 0 };
	struct weir_kernel *kernel;

	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	ck_assert_uint_eq(habits_spirv[1], 0x10000);
	kernel = new_kernel(habits_spirv, sizeof(habits_spirv), NULL);
	new_kernel(habits_spirv, sizeof(habits_spirv), OPTS(.entry = "habits"));
	assert_error(refusal(habits_spirv, sizeof(habits_spirv), OPTS(.entry = "absent")), -EINVAL,
		     "absent");

	slices[0] = (struct weir_slice){ new_buffer(info.max_uniform_size + info.uniform_alignment),
					 info.uniform_alignment, 16 };
	slices[3] = whole(new_buffer(sizeof(expected)));
	assert_ok(weir_stream_write(stream, slices[0].buffer, slices[0].offset, &base, 4));
	assert_ok(weir_stream_launch(stream, kernel, groups, slices, 4, NULL, 0));
	assert_ok(weir_stream_sync(stream));
	for (int i = 0; i < (int)ARRAY_SIZE(expected); i++) {
		expected[i][0] = (int)base + i % 2 + 10 * (i / 2 % 3) + 100 * (i / 6);
		expected[i][1] = -i;
	}
	assert_buffer(slices[3].buffer, expected);

	assert_status(weir_stream_launch(stream, kernel, groups, slices, 3, NULL, 0), -EINVAL);
	slices[0].offset = info.uniform_alignment / 2;
	if (slices[0].offset)
		assert_status(weir_stream_launch(stream, kernel, groups, slices, 4, NULL, 0),
			      -EINVAL);
	slices[0] = whole(slices[0].buffer);
	assert_status(weir_stream_launch(stream, kernel, groups, slices, 4, NULL, 0), -E2BIG);
}
END_TEST

START_TEST(optional_features_work_or_are_refused)
{
	const size_t size = sizeof(subgroup_spirv);
	uint32_t subgroup_size = 0;
	double value = 1e15;

	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	if (has(WEIR_FEATURE_FLOAT64)) {
		run_on(new_kernel(double_spirv, sizeof(double_spirv), NULL), &value, sizeof(value));
		ck_assert_int_eq((int64_t)value, 1000000000000001);
	} else {
		assert_error(refusal(double_spirv, sizeof(double_spirv), NULL), -EOPNOTSUPP,
			     "Float64");
	}

	ck_assert_int_lt(refusal(subgroup_spirv, size, OPTS(.subgroup_size = 3)), 0);
	assert_status(
		refusal(subgroup_spirv, size, OPTS(.subgroup_size = 2 * info.max_subgroup_size)),
		-EOPNOTSUPP);
	if (has(WEIR_FEATURE_SUBGROUP_SIZE)) {
		run_on(new_kernel(subgroup_spirv, size,
				  OPTS(.subgroup_size = info.max_subgroup_size)),
		       &subgroup_size, sizeof(subgroup_size));
		ck_assert_uint_eq(subgroup_size, info.max_subgroup_size);
	}
}
END_TEST

START_TEST(subgroups_can_be_required_to_be_full)
{
	static const uint32_t spirv[] = {
#include "tests/conformance/kernels/lanes.spv.h"
	};
	struct weir_constant width = { 0, 4, 2ULL * info.subgroup_size };
	struct weir_kernel_opts opts = {
		.size = sizeof(opts),
		.constants = &width,
		.n_constants = 1,
		.flags = WEIR_KERNEL_FULL_SUBGROUPS,
	};
	uint32_t counted[2] = { 0 };

	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	assert_error(refusal(spirv, sizeof(spirv), OPTS(.flags = 2)), -EINVAL, "flags");
	if (!has(WEIR_FEATURE_FULL_SUBGROUPS)) {
		assert_error(refusal(spirv, sizeof(spirv), &opts), -EOPNOTSUPP, "full subgroups");
		return;
	}
	run_on(new_kernel(spirv, sizeof(spirv), &opts), counted, sizeof(counted));
	ck_assert_uint_eq(counted[0], 2);
	ck_assert_uint_eq(counted[1], width.bits);

	width.bits--;
	if (info.subgroup_size > 1)
		assert_error(refusal(spirv, sizeof(spirv), &opts), -EINVAL, "full subgroups");
	opts.flags = 0;
	new_kernel(spirv, sizeof(spirv), &opts);
}
END_TEST

START_TEST(matrix_shapes_go_with_their_feature)
{
	struct weir_matrix_shape shape = { .size = sizeof(shape) };

	ck_assert_int_eq(has(WEIR_FEATURE_COOPERATIVE_MATRIX), info.n_matrix_shapes > 0);
	for (uint32_t i = 0; i < info.n_matrix_shapes; i++) {
		assert_ok(weir_device_query_matrix(device, i, &shape));
		ck_assert(shape.m && shape.n && shape.k);
	}
	assert_status(weir_device_query_matrix(device, info.n_matrix_shapes, &shape), -ERANGE);
	assert_status(weir_device_query_matrix(NULL, 0, &shape), -EINVAL);
}
END_TEST

START_TEST(bad_modules_are_refused)
{
	static const char text[] = "#version 450\nvoid main() {}\n\n\n\n";
	uint32_t *newer = memcpy(filled_bytes(0, affine_spirv_size), affine_spirv,
				 affine_spirv_size);

	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	assert_status(refusal(NULL, affine_spirv_size, NULL), -EINVAL);
	assert_status(refusal(affine_spirv, 0, NULL), -EINVAL);
	assert_status(refusal(affine_spirv, 20, NULL), -EINVAL);
	assert_status(refusal(affine_spirv, affine_spirv_size - 1, NULL), -EINVAL);
	assert_error(refusal(text, sizeof(text), OPTS(.label = "soft max")), -EINVAL, "soft max");
	assert_error(refusal(image_spirv, sizeof(image_spirv), NULL), -EOPNOTSUPP, "image");
	assert_error(refusal(second_set_spirv, sizeof(second_set_spirv), NULL), -EOPNOTSUPP, "set");
	newer[1] = info.spirv_version + 0x100;
	assert_status(refusal(newer, affine_spirv_size, NULL), -EOPNOTSUPP);
	assert_status(weir_kernel_create(device, affine_spirv, affine_spirv_size, NULL, NULL),
		      -EINVAL);
	assert_works(stream);
}
END_TEST

START_TEST(bad_options_are_refused)
{
	struct {
		struct weir_kernel_opts known;
		size_t future;
	} opts = { .known.size = sizeof(opts), .future = 1 };

	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	assert_status(refusal(affine_spirv, affine_spirv_size, &opts.known), -EINVAL);
	opts.future = 0;
	new_kernel(affine_spirv, affine_spirv_size, &opts.known);
	opts.known.size = 0;
	assert_status(refusal(affine_spirv, affine_spirv_size, &opts.known), -EINVAL);

	assert_status(refusal(affine_spirv, affine_spirv_size, OPTS(.n_constants = 1)), -EINVAL);
	assert_status(constant_refusal(NUMBER, 8, 1), -EINVAL);
	assert_status(constant_refusal(NUMBER, 3, 1), -EINVAL);
	assert_status(constant_refusal(GROUP_SIZE, 4, 0), -EINVAL);
	assert_status(constant_refusal(GROUP_SIZE, 4, info.max_group_size[0] + 1), -E2BIG);
	assert_status(constant_refusal(GROUP_SIZE, 4, info.max_group_invocations + 1), -E2BIG);
	assert_status(constant_refusal(SHARED_WORDS, 4, info.max_shared_size / 4 + 1), -E2BIG);
}
END_TEST

static int count_statistic(void *count, const struct weir_statistic *statistic)
{
	ck_assert_uint_eq(statistic->size, sizeof(*statistic));
	ck_assert_str_ne(statistic->name, "");
	++*(size_t *)count;
	return 0;
}

START_TEST(statistics_are_given_or_refused)
{
	const int bad = has(WEIR_FEATURE_KERNELS) ? -EINVAL : -EOPNOTSUPP;
	size_t count = 0;
	int r = weir_kernel_inspect(device, affine_spirv, affine_spirv_size, NULL, count_statistic,
				    &count);

	if (!count)
		assert_error(r, -EOPNOTSUPP,
			     has(WEIR_FEATURE_KERNELS) ? "no statistics" : "no kernels");
	else
		assert_ok(r);
	assert_status(
		weir_kernel_inspect(device, affine_spirv, affine_spirv_size, NULL, NULL, NULL),
		bad);
	assert_status(weir_kernel_inspect(device, affine_spirv, 8, NULL, count_statistic, &count),
		      bad);
	assert_status(weir_kernel_inspect(device, NULL, 0, NULL, count_statistic, &count), bad);
	assert_status(weir_kernel_inspect(NULL, affine_spirv, affine_spirv_size, NULL,
					  count_statistic, &count),
		      -EINVAL);
	assert_works(stream);
}
END_TEST

START_TEST(a_kernel_tells_what_a_launch_needs)
{
	static const uint32_t spirv[] = {
#include "tests/conformance/kernels/layout.spv.h"
	};
	static const uint32_t group_size[3] = { 7, 2, 3 };
	static const uint32_t bindings[][2] = {
		{ 1, WEIR_BINDING_UNIFORM },
		{ 3, 0 },
		{ 6, WEIR_BINDING_WRITABLE },
	};
	const struct weir_constant width = { 0, 4, 7 };
	const struct weir_kernel_opts opts = { .size = sizeof(opts),
					       .constants = &width,
					       .n_constants = 1 };
	struct weir_binding_info binding = { .size = sizeof(binding) };
	struct weir_kernel_info found = { .size = sizeof(found) };
	struct weir_kernel *kernel;

	assert_status(weir_kernel_query(NULL, &found), -EINVAL);
	assert_status(weir_kernel_query_binding(NULL, 0, &binding), -EINVAL);
	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	kernel = new_kernel(spirv, sizeof(spirv), &opts);
	assert_status(weir_kernel_query(kernel, NULL), -EINVAL);
	assert_ok(weir_kernel_query(kernel, &found));
	assert_bytes(found.group_size, group_size, sizeof(group_size));
	ck_assert_uint_eq(found.n_bindings, ARRAY_SIZE(bindings));
	ck_assert_uint_eq(found.n_slices, 7);
	ck_assert_uint_eq(found.params_size, 24);
	ck_assert_uint_eq(found.shared_size, sizeof(float) * 7 * 5);
	for (uint32_t i = 0; i < found.n_bindings; i++) {
		assert_ok(weir_kernel_query_binding(kernel, i, &binding));
		ck_assert_uint_eq(binding.binding, bindings[i][0]);
		ck_assert_uint_eq(binding.flags, bindings[i][1]);
	}
	assert_error(weir_kernel_query_binding(kernel, 3, &binding), -ERANGE, "3 bindings");
}
END_TEST

void add_kernel_tests(Suite *suite)
{
	TCase *tcase = device_case(suite, "kernel", NULL);

	tcase_add_test(tcase, a_kernel_tells_what_a_launch_needs);
	tcase_add_test(tcase, subgroups_can_be_required_to_be_full);
	tcase_add_test(tcase, matrix_shapes_go_with_their_feature);
	tcase_add_test(tcase, constants_are_set_and_copied);
	tcase_add_test(tcase, the_habits_of_compilers_are_supported);
	tcase_add_test(tcase, optional_features_work_or_are_refused);
	tcase_add_test(tcase, bad_modules_are_refused);
	tcase_add_test(tcase, bad_options_are_refused);
	tcase_add_test(tcase, statistics_are_given_or_refused);
}
