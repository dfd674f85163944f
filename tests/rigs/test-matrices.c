// SPDX-License-Identifier: MIT
/* Cooperative matrices against the host's arithmetic.  The script "matrices" sets the scene. */
#include <stdio.h>

#include "tests/conformance/conformance.h"

/* Of the matrices, in tiles. */
#define ROWS 3
#define COLUMNS 2
#define DEPTH 4

static const struct variant {
	const char *module;
	enum weir_component_type factor, sum;
	size_t factor_size;
} variants[] = {
	{ "float16_t.spv", WEIR_COMPONENT_FLOAT16, WEIR_COMPONENT_FLOAT32, 2 },
	{ "int8_t.spv", WEIR_COMPONENT_INT8, WEIR_COMPONENT_INT32, 1 },
};

static struct weir_matrix_shape find_shape(const struct variant *variant)
{
	struct weir_matrix_shape shape = { .size = sizeof(shape) };
	uint32_t i = 0;

	do
		assert_ok(weir_device_query_matrix(device, i++, &shape));
	while (shape.a_type != variant->factor || shape.b_type != variant->factor ||
	       shape.c_type != variant->sum || shape.result_type != variant->sum);
	return shape;
}

static int create(const struct variant *variant, struct weir_matrix_shape shape, uint32_t width,
		  struct weir_kernel **out)
{
	const struct weir_constant constants[] = {
		{ 0, 4, width },
		{ 1, 4, shape.m },
		{ 2, 4, shape.n },
		{ 3, 4, shape.k },
	};
	const struct weir_kernel_opts opts = {
		.size = sizeof(opts),
		.constants = constants,
		.n_constants = ARRAY_SIZE(constants),
	};
	size_t size;
	char path[4096];
	void *spirv;
	int r;

	snprintf(path, sizeof(path), "%s/%s", getenv("WEIR_MATRIX_MODULES"), variant->module);
	spirv = test_read_file(path, &size);
	r = weir_kernel_create(device, spirv, size, &opts, out);
	free(spirv);
	return r;
}

/* From -3 to 3, so that every type holds every sum exactly. */
static int32_t *random_values(size_t count)
{
	const uint8_t *bytes = random_bytes(count);
	int32_t *values = filled_bytes(0, count * sizeof(*values));

	for (size_t i = 0; i < count; i++)
		values[i] = bytes[i] % 7 - 3;
	return values;
}

static void *converted(const int32_t *values, size_t count, enum weir_component_type type)
{
	static const uint16_t halves[] = { 0xc200, 0xc000, 0xbc00, 0, 0x3c00, 0x4000, 0x4200 };
	void *out = filled_bytes(0, count * sizeof(*values));

	for (size_t i = 0; i < count; i++) {
		if (type == WEIR_COMPONENT_FLOAT16)
			((uint16_t *)out)[i] = halves[values[i] + 3];
		else if (type == WEIR_COMPONENT_FLOAT32)
			((float *)out)[i] = (float)values[i];
		else if (type == WEIR_COMPONENT_INT8)
			((int8_t *)out)[i] = (int8_t)values[i];
		else
			((int32_t *)out)[i] = values[i];
	}
	return out;
}

START_TEST(products_are_those_of_the_host)
{
	const struct variant *variant = &variants[_i];
	const struct weir_matrix_shape shape = find_shape(variant);
	const size_t m = (size_t)ROWS * shape.m, n = (size_t)COLUMNS * shape.n,
		     k = (size_t)DEPTH * shape.k;
	const uint32_t groups[3] = { COLUMNS, ROWS, 1 }, params[2] = { n, k };
	int32_t *a = random_values(m * k), *b = random_values(k * n), *c = random_values(m * n);
	const struct weir_slice slices[] = {
		whole(buffer_of(converted(a, m * k, variant->factor),
				m * k * variant->factor_size)),
		whole(buffer_of(converted(b, k * n, variant->factor),
				k * n * variant->factor_size)),
		whole(buffer_of(converted(c, m * n, variant->sum), m * n * sizeof(*c))),
		whole(filled_buffer(0xee, m * n * sizeof(*c))),
	};
	struct weir_kernel_info found = { .size = sizeof(found) };
	struct weir_kernel *kernel;

	assert_ok(create(variant, shape, info.subgroup_size, &kernel));
	assert_ok(weir_kernel_query(kernel, &found));
	ck_assert_uint_eq(found.n_bindings, ARRAY_SIZE(slices));
	ck_assert_uint_eq(found.shared_size, variant->factor_size * shape.m * shape.k);
	assert_ok(weir_stream_launch(stream, kernel, groups, slices, ARRAY_SIZE(slices), params,
				     sizeof(params)));
	weir_kernel_unref(kernel);
	assert_ok(weir_stream_sync(stream));

	for (size_t row = 0; row < m; row++) {
		for (size_t column = 0; column < n; column++) {
			for (size_t i = 0; i < k; i++)
				c[row * n + column] += a[row * k + i] * b[i * n + column];
		}
	}
	assert_buffer(slices[3].buffer, converted(c, m * n, variant->sum));
}
END_TEST

START_TEST(other_shapes_and_partial_subgroups_are_refused)
{
	const struct weir_matrix_shape shape = find_shape(variants);
	struct weir_matrix_shape odd[] = { shape, shape, shape };
	struct weir_kernel *kernel;

	odd[0].m++;
	odd[1].n++;
	odd[2].k++;
	for (size_t i = 0; i < ARRAY_SIZE(odd); i++)
		assert_error(create(variants, odd[i], info.subgroup_size, &kernel), -EOPNOTSUPP,
			     "fits no shape");
	assert_error(create(variants, shape, info.subgroup_size + 1, &kernel), -EINVAL,
		     "full subgroups");
}
END_TEST

START_TEST(the_refusal_names_the_cause)
{
	const struct weir_matrix_shape shape = { .m = 8, .n = 8, .k = 8 };
	struct weir_kernel *kernel;

	ck_assert(!has(WEIR_FEATURE_COOPERATIVE_MATRIX));
	assert_error(create(variants, shape, info.subgroup_size, &kernel), -EOPNOTSUPP,
		     getenv("WEIR_MATRIX_REFUSAL"));
}
END_TEST

int main(void)
{
	Suite *suite = suite_create("matrices");
	TCase *tcase = device_case(suite, "matrices", NULL);

	if (getenv("WEIR_MATRIX_REFUSAL")) {
		tcase_add_test(tcase, the_refusal_names_the_cause);
	} else {
		tcase_add_loop_test(tcase, products_are_those_of_the_host, 0, ARRAY_SIZE(variants));
		tcase_add_test(tcase, other_shapes_and_partial_subgroups_are_refused);
	}
	return test_main(suite);
}
