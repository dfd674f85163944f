// SPDX-License-Identifier: MIT
/* Writes, opens and runs the plans that the tests use. */
#include <endian.h>
#include <stdarg.h>

#include "tests/plan/plan-test.h"

struct weir_device *device;

static void open_device(void)
{
	test_log_capture();
	device = test_device_open();
}

static void open_cpu(void)
{
	test_log_capture();
	assert_ok(weir_device_open("cpu", &device));
}

static void close_device(void)
{
	weir_device_unref(device);
}

static TCase *case_with(Suite *suite, const char *name, SFun open)
{
	TCase *tcase = test_case(suite, name, NULL);

	tcase_add_checked_fixture(tcase, open, close_device);
	return tcase;
}

TCase *device_case(Suite *suite, const char *name)
{
	return case_with(suite, name, open_device);
}

TCase *cpu_case(Suite *suite, const char *name)
{
	return case_with(suite, name, open_cpu);
}

static void double_quotes(char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (text[i] == '\'')
			text[i] = '"';
}

const char *write_plan(const char *format, ...)
{
	const char *path;
	va_list args;
	char *text;

	va_start(args, format);
	assert_sys(vasprintf(&text, format, args));
	va_end(args);
	double_quotes(text, strlen(text));
	path = test_write_file("plan.json", text, strlen(text));
	free(text);
	return path;
}

const char *write_weights(const char *header, size_t header_size, const void *data, size_t size)
{
	uint64_t length = htole64(header_size);
	char *file = malloc(sizeof(length) + header_size + size);
	const char *path;

	ck_assert_ptr_nonnull(file);
	memcpy(mempcpy(mempcpy(file, &length, sizeof(length)), header, header_size), data, size);
	double_quotes(file + sizeof(length), header_size);
	path = test_write_file("model.safetensors", file, sizeof(length) + header_size + size);
	free(file);
	return path;
}

const char *copy_in(const char *path)
{
	size_t size;
	void *data = test_read_file(path, &size);

	path = test_write_file(strrchr(path, '/') + 1, data, size);
	free(data);
	return path;
}

const char *copy_in_v1(void)
{
	static const uint32_t affine[] = {
#include "tests/plan/affine.spv.h"
	};

	test_write_file("affine.spv", affine, sizeof(affine));
	copy_in(test_source_path("tests/plan/v1/model.safetensors"));
	return copy_in(test_source_path("tests/plan/v1/plan.json"));
}

struct weir_plan *open_plan(const char *path)
{
	struct weir_plan *plan;

	assert_plan_ok(weir_plan_open(device, path, NULL, &plan));
	return plan;
}

void assert_refused(const char *path, int status, const char *words)
{
	struct weir_plan *plan = (struct weir_plan *)&plan;

	assert_plan_error(weir_plan_open(device, path, NULL, &plan), status, words);
	assert_contains(weir_plan_last_error(), path);
	ck_assert_ptr_null(plan);
}

void assert_all_refused(const struct refusal *refusals, size_t n)
{
	for (size_t i = 0; i < n; i++)
		assert_refused(write_plan("%s", refusals[i].json), refusals[i].status,
			       refusals[i].words);
}

void run_plan(struct weir_plan *plan)
{
	assert_plan_ok(weir_plan_run(plan, weir_stream_current(device)));
}

static struct weir_buffer *find_buffer(struct weir_plan *plan, const char *name, size_t size)
{
	const struct weir_tensor *tensor;

	assert_plan_ok(weir_plan_find(plan, name, &tensor));
	ck_assert_uint_eq(tensor->bytes, size);
	return tensor->buffer;
}

void write_input(struct weir_plan *plan, const char *name, const void *data, size_t size)
{
	assert_ok(weir_buffer_write(find_buffer(plan, name, size), 0, data, size));
}

void read_output(struct weir_plan *plan, const char *name, void *data, size_t size)
{
	assert_ok(weir_buffer_read(find_buffer(plan, name, size), 0, data, size));
}
