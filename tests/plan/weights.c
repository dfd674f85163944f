// SPDX-License-Identifier: MIT
/* Loading weights from good and bad safetensors files. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/plan/plan-test.h"

#define ENTRY(dtype, shape, offsets) \
	"'w': {'dtype': '" dtype "', 'shape': " shape ", 'data_offsets': " offsets "}"
#define GOOD_ENTRY ENTRY("F32", "[2]", "[0, 8]")

/* Copies the 8 bytes of the tensor "w" to the output "y". */
static const char *write_copy_plan(const char *expectations)
{
	return write_plan("{'weir_plan': 1, 'weights': 'model.safetensors', 'kernels': {},"
			  " 'buffers': {'w': {'tensor': 'w'%s},"
			  "  'y': {'role': 'output', 'dtype': 'u8', 'shape': [8]}},"
			  " 'steps': [{'copy': 'w', 'to': 'y'}]}",
			  expectations);
}

static void assert_weights_refused(const char *path, int status, const char *words)
{
	assert_refused(write_copy_plan(""), status, words);
	assert_contains(weir_plan_last_error(), path);
}

START_TEST(headers_as_writers_make_them_load)
{
	static const struct {
		const char *header;
		size_t size;
		const char *data;
	} forms[] = {
		{ BYTES("{" GOOD_ENTRY "}"), "12345678" },
		{ BYTES("{'__metadata__': {'format': 'pt', 'w': '[{'}, " GOOD_ENTRY "}"),
		  "12345678" },
		{ BYTES("{" GOOD_ENTRY ", '__metadata__': null}       "), "12345678" },
		{ BYTES("\n {" GOOD_ENTRY "}\0\0\0"), "12345678" },
		{ BYTES("{" ENTRY("F64", "[]", "[3, 11]") "}"), "...12345678....." },
		{ BYTES("{" ENTRY("F8_E4M3", "[2, 4]", "[0, 8]") "}"), "12345678" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		struct weir_plan *plan;
		char y[8];

		write_weights(forms[i].header, forms[i].size, forms[i].data, strlen(forms[i].data));
		plan = open_plan(write_copy_plan(""));
		run_plan(plan);
		read_output(plan, "y", y, sizeof(y));
		assert_bytes(y, "12345678", sizeof(y));
		weir_plan_unref(plan);
	}
}
END_TEST

START_TEST(bad_headers_are_explained)
{
	static const struct {
		const char *header;
		int status;
		const char *words;
	} cases[] = {
		{ "{}", -ENOENT, "expected a tensor \"w\", found none" },
		{ "{'v': {'dtype': 'U8', 'shape': [], 'data_offsets': [0, 1]}}", -ENOENT,
		  "found \"v\"" },
		{ "{" GOOD_ENTRY ", " GOOD_ENTRY "}", -EINVAL, "duplicate key \"w\"" },
		{ "{" GOOD_ENTRY, -EINVAL, "the safetensors header: line 1" },
		{ "{'w': 1}", -EINVAL, "tensor \"w\": found 1, expected an object" },
		{ "{" ENTRY("F32", "[3]", "[0, 8]") "}", -EINVAL,
		  "8 bytes, expected 12 for f32 [3]" },
		{ "{" ENTRY("F32", "[2]", "[8, 0]") "}", -EINVAL, "the start before the end" },
		{ "{" ENTRY("F32", "[2]", "[-8, 0]") "}", -EINVAL, "\"data_offsets\": found -8" },
		{ "{" ENTRY("F32", "[4611686018427387906]", "[0, 8]") "}", -E2BIG, "too large" },
		{ "{" ENTRY("F32", "[2]", "[9223372036854775799, 9223372036854775807]") "}",
		  -ENODATA, "truncated" },
		{ "{'__metadata__': [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", -E2BIG,
		  "limit of 32 levels" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_weights_refused(
			write_weights(cases[i].header, strlen(cases[i].header), BYTES("12345678")),
			cases[i].status, cases[i].words);
}
END_TEST

START_TEST(a_stated_type_and_shape_are_checked)
{
	write_weights(BYTES("{" ENTRY("F16", "[1, 4]", "[0, 8]") "}"), BYTES("12345678"));
	assert_refused(write_copy_plan(", 'dtype': 'f32'"), -EINVAL,
		       "model.safetensors: tensor \"w\": wrong dtype: found f16, expected f32");
	assert_refused(write_copy_plan(", 'shape': [4, 1]"), -EINVAL,
		       "wrong shape: found [1, 4], expected [4, 1]");
	weir_plan_unref(open_plan(write_copy_plan(", 'dtype': 'f16', 'shape': [1, 4]")));
}
END_TEST

START_TEST(a_header_may_be_as_large_as_the_format_allows)
{
	static const char entries[] = "{" GOOD_ENTRY "}";
	const uint64_t size = 100000000;
	const int fd = open(write_weights(BYTES(entries), BYTES("")), O_WRONLY | O_CLOEXEC);

	/* The hole between the entries and the data reads as padding. */
	ck_assert_int_eq(pwrite(fd, &size, sizeof(size), 0), sizeof(size));
	ck_assert_int_eq(pwrite(fd, "12345678", 8, sizeof(size) + size), 8);
	close(fd);
	weir_plan_unref(open_plan(write_copy_plan("")));
}
END_TEST

START_TEST(a_file_cut_anywhere_is_truncated)
{
	const char *path = write_weights(BYTES("{" GOOD_ENTRY "}"), BYTES("12345678"));

	for (off_t kept = 8 + strlen("{" GOOD_ENTRY "}") + 7; kept >= 8; kept--) {
		assert_sys(truncate(path, kept));
		assert_weights_refused(path, -ENODATA, "truncated");
	}
	assert_contains(weir_plan_last_error(), "found 8 bytes, expected 69");
}
END_TEST

START_TEST(what_stands_in_for_weights_is_named)
{
	static const struct {
		const char *bytes;
		size_t size;
		int status;
		const char *words;
	} files[] = {
		{ BYTES(""), -EINVAL, "found an empty file, expected a safetensors file" },
		{ BYTES(LFS_POINTER), -EINVAL, "found a Git LFS pointer" },
		{ BYTES("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20"), -EINVAL,
		  "found a Python pickle" },
		{ BYTES("\x80\x04\x95\x0a\0\0\0\0\0\0\0}"), -EINVAL, "found a Python pickle" },
		{ BYTES("PK\x03\x04\0\0\x08\x08\0\0\0\0"), -EINVAL, "PyTorch pickle" },
		{ BYTES("<!DOCTYPE html>\n"), -EINVAL, "text that begins \"<!DOCTYPE html>\"" },
		{ BYTES("{\"abc\": {}}"), -EINVAL, "found text" },
		{ BYTES("\x01\xe1\xf5\x05\0\0\0\0{}"), -E2BIG, "100000001 bytes, over the limit" },
		{ BYTES("\xff\xff\xff\xff\xff\xff\xff\xff{}"), -E2BIG, "over the limit" },
	};
	size_t fds = test_count_fds();

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		assert_weights_refused(
			test_write_file("model.safetensors", files[i].bytes, files[i].size),
			files[i].status, files[i].words);
	ck_assert_uint_eq(test_count_fds(), fds);
}
END_TEST

START_TEST(a_slice_cannot_reach_the_next_tensor)
{
	write_weights(BYTES("{" GOOD_ENTRY ", 'v': {'dtype': 'U8', 'shape': [8], "
			    "'data_offsets': [8, 16]}}"),
		      BYTES("1234567812345678"));
	assert_refused(write_plan("{'weir_plan': 1, 'weights': 'model.safetensors', 'kernels': {},"
				  " 'buffers': {'w': {'tensor': 'w'}, 'v': {'tensor': 'v'}},"
				  " 'steps': [{'fill': {'buffer': 'w', 'bytes': 9}, 'value': 0}]}"),
		       -ERANGE, "9 bytes at 0 overrun buffer \"w\", which has 8");
}
END_TEST

/*
 * Writes a file of @n tensors whose sizes and gaps are multiples of @unit, and a plan that
 * copies each to its own offset of the output "y".  Returns what "y" should then hold.
 */
static uint8_t *write_random_model(size_t n, size_t unit, bool gaps, size_t *total)
{
	struct test_random random = { test_seed() };
	char *header, *buffers, *steps;
	size_t header_size, other_size;
	FILE *h = open_memstream(&header, &header_size), *b = open_memstream(&buffers, &other_size);
	FILE *s = open_memstream(&steps, &other_size);
	uint8_t *data = test_random_bytes(test_seed(), n * 64 * unit);

	*total = 0;
	fprintf(h, "{'__metadata__': {}");
	for (size_t i = 0; i < n; i++) {
		size_t gap = gaps ? unit * test_random_below(&random, 32) : 0, at = *total + gap;
		size_t size = unit * test_random_below(&random, 32);

		memset(data + *total, 0, gap);
		fprintf(h, ", 't%zu': {'dtype': 'U8', 'shape': [%zu], 'data_offsets': [%zu, %zu]}",
			i, size, at, at + size);
		/* The plan's order is not the file's. */
		fprintf(b, "'w%zu': {'tensor': 't%zu'}, ", n - 1 - i, n - 1 - i);
		fprintf(s, "%s{'copy': 'w%zu', 'to': {'buffer': 'y', 'offset': %zu, 'bytes': %zu}}",
			i ? ", " : "", i, at, size);
		*total = at + size;
	}
	fprintf(h, "}");
	assert_sys(fclose(h) | fclose(b) | fclose(s));
	write_weights(header, header_size, data, *total);
	write_plan("{'weir_plan': 1, 'weights': 'model.safetensors', 'kernels': {}, 'buffers': {%s"
		   "'y': {'role': 'output', 'dtype': 'u8', 'shape': [%zu]}}, 'steps': [%s]}",
		   buffers, *total, steps);
	free(steps);
	free(buffers);
	free(header);
	return data;
}

START_TEST(any_layout_arrives_byte_for_byte)
{
	static const size_t units[] = { 1, 4, 256 };
	struct rlimit few = { 128, 128 };

	/* Hundreds of loads must not each hold a descriptor. */
	assert_sys(setrlimit(RLIMIT_NOFILE, &few));
	for (size_t i = 0; i < 2 * ARRAY_SIZE(units); i++) {
		size_t total;
		uint8_t *expected = write_random_model(200, units[i / 2], i % 2, &total);
		struct weir_plan *plan = open_plan(test_path("plan.json"));
		uint8_t *y = malloc(total);

		run_plan(plan);
		read_output(plan, "y", y, total);
		assert_bytes(y, expected, total);
		weir_plan_unref(plan);
		free(y);
		free(expected);
	}
}
END_TEST

/* The middle tensor fills a buffer by itself, so its neighbours get one each. */
START_TEST(large_weights_are_split_over_buffers)
{
	static const char header[] =
		"{'a': {'dtype': 'U8', 'shape': [4], 'data_offsets': [0, 4]},"
		" 'b': {'dtype': 'U8', 'shape': [268435456], 'data_offsets': [4, 268435460]},"
		" 'c': {'dtype': 'U8', 'shape': [4], 'data_offsets': [268435460, 268435464]}}";
	struct weir_memory_info memory = { .size = sizeof(memory) };
	int fd = open(write_weights(BYTES(header), BYTES("aaaabbbb")), O_WRONLY | O_CLOEXEC);
	struct weir_plan *plan;
	char y[16];

	ck_assert_int_eq(pwrite(fd, "BBBBcccc", 8, lseek(fd, 0, SEEK_END) + 256 * MiB - 8), 8);
	close(fd);
	plan = open_plan(write_plan(
		"{'weir_plan': 1, 'weights': 'model.safetensors', 'kernels': {}, 'buffers': {"
		" 'a': {'tensor': 'a'}, 'b': {'tensor': 'b'}, 'c': {'tensor': 'c'},"
		" 'y': {'role': 'output', 'dtype': 'u8', 'shape': [16]}}, 'steps': ["
		" {'copy': 'a', 'to': {'buffer': 'y', 'bytes': 4}},"
		" {'copy': {'buffer': 'b', 'bytes': 4},"
		"  'to': {'buffer': 'y', 'offset': 4, 'bytes': 4}},"
		" {'copy': {'buffer': 'b', 'offset': 268435452},"
		"  'to': {'buffer': 'y', 'offset': 8, 'bytes': 4}},"
		" {'copy': 'c', 'to': {'buffer': 'y', 'offset': 12}}]}"));
	assert_ok(weir_device_memory(device, &memory));
	ck_assert_uint_eq(memory.buffers, 4);
	run_plan(plan);
	read_output(plan, "y", y, sizeof(y));
	assert_bytes(y, "aaaabbbbBBBBcccc", sizeof(y));
	weir_plan_unref(plan);
}
END_TEST

struct progress {
	pthread_t thread;
	uint64_t done, total;
};

static void note_progress(void *user, uint64_t done, uint64_t total)
{
	struct progress *progress = user;

	ck_assert(pthread_equal(progress->thread, pthread_self()));
	ck_assert_uint_ge(done, progress->done);
	ck_assert_uint_le(done, total);
	progress->done = done;
	progress->total = total;
}

START_TEST(weights_share_a_buffer_and_report_progress)
{
	struct progress progress = { .thread = pthread_self() };
	struct weir_plan_opts opts = { sizeof(opts), note_progress, &progress, 0 };
	struct weir_memory_info memory = { .size = sizeof(memory) };
	struct weir_plan *plan;
	size_t total;

	free(write_random_model(50, 256, false, &total));
	assert_plan_ok(weir_plan_open(device, test_path("plan.json"), &opts, &plan));
	ck_assert_uint_eq(progress.total, total);
	ck_assert_uint_eq(progress.done, total);
	assert_ok(weir_device_memory(device, &memory));
	ck_assert_uint_eq(memory.buffers, 2);
	ck_assert_uint_eq(memory.used, 2 * total);
	weir_plan_unref(plan);
}
END_TEST

void add_weights_tests(Suite *suite)
{
	TCase *files = cpu_case(suite, "safetensors"), *loads = device_case(suite, "weights");

	tcase_add_test(files, headers_as_writers_make_them_load);
	tcase_add_test(files, bad_headers_are_explained);
	tcase_add_test(files, a_stated_type_and_shape_are_checked);
	tcase_add_test(files, a_header_may_be_as_large_as_the_format_allows);
	tcase_add_test(files, a_file_cut_anywhere_is_truncated);
	tcase_add_test(files, what_stands_in_for_weights_is_named);
	tcase_add_test(files, a_slice_cannot_reach_the_next_tensor);
	tcase_add_test(files, large_weights_are_split_over_buffers);
	tcase_add_test(loads, any_layout_arrives_byte_for_byte);
	tcase_add_test(loads, weights_share_a_buffer_and_report_progress);
}
