// SPDX-License-Identifier: MIT
/* What tests give a daemon to open: plans of any size, and modules for its validator. */
#include <sys/stat.h>
#include <weir-plan.h>

#include "tests/remote/remote.h"

/* In words.  An odd number, so that no two tensors can share a load. */
#define TENSOR_LENGTH 301

static const uint32_t *tensor_at(const struct test_plan *plan, size_t index)
{
	return plan->weights + index * TENSOR_LENGTH;
}

static void write_weights(struct test_plan *plan)
{
	const size_t each = TENSOR_LENGTH * sizeof(uint32_t), small = plan->n_steps * each;
	FILE *file = fopen(test_path("weights.safetensors"), "we");
	uint64_t header_size;

	ck_assert_ptr_nonnull(file);
	plan->weights = random_bytes(small + plan->large);
	fseek(file, sizeof(header_size), SEEK_SET);
	fputc('{', file);
	for (size_t i = 0; i < plan->n_steps; i++)
		fprintf(file,
			"\"t%zu\":{\"dtype\":\"U32\",\"shape\":[%d],\"data_offsets\":[%zu,%zu]},",
			i, TENSOR_LENGTH, i * each, (i + 1) * each);
	fprintf(file, "\"large\":{\"dtype\":\"U8\",\"shape\":[%zu],\"data_offsets\":[%zu,%zu]}}",
		plan->large, small, small + plan->large);
	header_size = ftell(file) - sizeof(header_size);
	fwrite(plan->weights, 1, small + plan->large, file);
	rewind(file);
	fwrite(&header_size, sizeof(header_size), 1, file);
	assert_sys(fclose(file));
}

/* They differ in the header's word for the program that made them. */
static void write_modules(const struct test_plan *plan)
{
	uint32_t *words = memcpy(filled_bytes(0, affine_spirv_size), affine_spirv,
				 affine_spirv_size);
	char name[32];

	for (size_t i = 0; i < plan->n_modules; i++) {
		words[2] = i;
		snprintf(name, sizeof(name), "m%zu.spv", i);
		test_write_file(name, words, affine_spirv_size);
	}
}

void plan_write(struct test_plan *plan)
{
	const size_t n = plan->n_steps;
	FILE *file = fopen(test_path("plan.json"), "we");

	ck_assert_ptr_nonnull(file);
	write_weights(plan);
	write_modules(plan);
	fputs("{\"weir_plan\":1,\"weights\":\"weights.safetensors\",\"buffers\":{", file);
	for (size_t i = 0; i < n; i++)
		fprintf(file, "\"t%zu\":{\"tensor\":\"t%zu\"},\"s%zu\":{\"bytes\":%d},", i, i, i,
			TENSOR_LENGTH * 4);
	fprintf(file,
		"\"large\":{\"tensor\":\"large\"},"
		"\"copy\":{\"role\":\"output\",\"dtype\":\"u8\",\"shape\":[%zu]},"
		"\"y\":{\"role\":\"output\",\"dtype\":\"u32\",\"shape\":[%zu,%d]}},\"kernels\":{",
		plan->large, n, TENSOR_LENGTH);
	for (size_t i = 0; i < n; i++)
		fprintf(file, "%s\"k%zu\":{\"spirv\":\"m%zu.spv\"}", i ? "," : "", i,
			i % plan->n_modules);
	fputs("},\"steps\":[", file);
	for (size_t i = 0; i < n; i++)
		fprintf(file,
			"{\"kernel\":\"k%zu\",\"groups\":[1,1,1],\"bind\":[\"t%zu\",\"s%zu\"],"
			"\"params\":[{\"u32\":%d},{\"u32\":3},{\"u32\":%zu}]},"
			"{\"copy\":\"s%zu\",\"to\":{\"buffer\":\"y\",\"offset\":%zu,\"bytes\":%d}},",
			i, i, i, TENSOR_LENGTH, i, i, i * TENSOR_LENGTH * 4, TENSOR_LENGTH * 4);
	fputs("{\"copy\":\"large\",\"to\":\"copy\"}]}", file);
	assert_sys(fclose(file));
}

static void read_output(struct weir_plan *opened, const char *name, void *memory)
{
	const struct weir_tensor *tensor;

	assert_ok(weir_plan_find(opened, name, &tensor));
	assert_ok(weir_stream_read(stream, tensor->buffer, 0, memory, tensor->bytes));
}

struct weir_plan *plan_open(void)
{
	struct weir_plan *opened;

	ck_assert_msg(weir_plan_open(device, test_path("plan.json"), NULL, &opened) == 0, "%s",
		      weir_plan_last_error());
	return opened;
}

void plan_assert_right(const struct test_plan *plan)
{
	uint32_t *y = calloc(plan->n_steps * TENSOR_LENGTH, sizeof(*y)), expected[TENSOR_LENGTH];
	uint8_t *copy = malloc(plan->large);
	struct weir_plan *opened = plan_open();

	assert_ok(weir_plan_run(opened, stream));
	read_output(opened, "y", y);
	read_output(opened, "copy", copy);
	assert_ok(weir_stream_sync(stream));
	weir_plan_unref(opened);
	for (uint32_t i = 0; i < plan->n_steps; i++) {
		affine_on_host(expected, tensor_at(plan, i),
			       (struct affine_params){ TENSOR_LENGTH, 3, i });
		assert_bytes(y + (size_t)i * TENSOR_LENGTH, expected, sizeof(expected));
	}
	assert_bytes(copy, tensor_at(plan, plan->n_steps), plan->large);
	free(copy);
	free(y);
}

/* Reflection has no reason to look at a multiplication's operands. */
const uint32_t *invalid_module(void)
{
	const uint32_t multiply = 5 << 16 | 132;
	uint32_t *words = memcpy(filled_bytes(0, affine_spirv_size), affine_spirv,
				 affine_spirv_size);
	size_t at = 5;

	while (words[at] != multiply)
		at += words[at] >> 16;
	words[at + 3] = words[at + 1];
	return words;
}

/* The real one does the work.  This one, ahead of it on the daemon's PATH, leaves a mark. */
void count_validations(void)
{
	static const char script[] = "#!/bin/sh\necho >>validations\nPATH=${PATH#*:}\n"
				     "exec spirv-val \"$@\"\n";
	char *path;

	assert_sys(chmod(test_write_file("spirv-val", script, strlen(script)), 0700));
	test_write_file("validations", "", 0);
	assert_sys(asprintf(&path, "%s:%s", test_dir(), getenv("PATH")));
	assert_sys(setenv("PATH", path, 1));
	free(path);
}

size_t validations(void)
{
	struct stat st;

	assert_sys(stat(test_path("validations"), &st));
	return st.st_size;
}
