// SPDX-License-Identifier: MIT
/* Plans that are refused before any kernel is created, and what the message says. */
#include <sys/stat.h>
#include <unistd.h>

#include "tests/plan/plan-test.h"

#define PLAN(buffers, kernels, steps) \
	"{'weir_plan': 1, 'buffers': {" buffers "}, 'kernels': {" kernels "}, 'steps': [" steps "]}"
#define BUFFER(json) PLAN("'b': " json, "", "")
#define INPUT(dtype, shape) BUFFER("{'role': 'input', 'dtype': '" dtype "', 'shape': " shape "}")
#define KERNEL(members) PLAN("", "'k': {'spirv': 'k.spv', " members "}", "")
#define STEP(json) PLAN("'a': {'bytes': 16}, 'b': {'bytes': 8}", "'k': {'spirv': 'k.spv'}", json)
#define BIND(json) STEP("{'kernel': 'k', 'groups': [1, 1, 1], 'bind': [null, " json "]}")
#define PARAM(json) STEP("{'kernel': 'k', 'groups': [1, 1, 1], 'bind': [], 'params': [" json "]}")

START_TEST(bad_json_is_located)
{
	static const struct refusal refusals[] = {
		{ "", -EINVAL, "found an empty file, expected a plan" },
		{ "[]", -EINVAL, "found text that begins \"[]\", expected a plan" },
		{ LFS_POINTER, -EINVAL, "Git LFS pointer" },
		{ "\xff\xfe{", -EINVAL, "found UTF-16 text" },
		{ "{'weir_plan': 1,\r\n'buffers': {", -EINVAL,
		  "line 2, column 12: the JSON is truncated" },
		{ "{'weir_plan': 1,\n}", -EINVAL, "no comma after the last item" },
		{ "// mine\n{}", -EINVAL, "JSON has no comments" },
		{ "{'weights': 'caf\xe9'}", -EINVAL, "expected UTF-8" },
		{ "{'weights': 'a\\u0000b'}", -EINVAL, "\\u0000" },
		{ PLAN("", "", "") " {}", -EINVAL, "end of file expected" },
		{ "{'weir_plan': 1, 'weir_plan': 1}", -EINVAL, "duplicate key \"weir_plan\"" },
		{ PLAN("'encoder.layer.0.attention.query': 1, 'encoder.layer.0.attention.query': 2",
		       "", ""),
		  -EINVAL, "duplicate key \"encoder.layer.0.attention.query\"" },
	};

	assert_all_refused(refusals, ARRAY_SIZE(refusals));
}
END_TEST

START_TEST(the_top_level_is_checked)
{
	static const struct refusal refusals[] = {
		{ "{}", -EINVAL, "\"weir_plan\": found nothing, expected the format's version, 1" },
		{ "{'weir_plan': 3, 'new': 0}", -EOPNOTSUPP, "found version 3, expected 1 or 2" },
		{ "{'weir_plan': '1'}", -EINVAL, "found the string \"1\"" },
		{ "{'weir_plan': 1, 'step': []}", -EINVAL, "unknown key \"step\"" },
		{ "{'weir_plan': 1, '\\u001b[2J\\n': 0}", -EINVAL, "unknown key \"?[2J?\"" },
		{ "{'weir_plan': 1, 'weights': ''}", -EINVAL,
		  "\"weights\": found the string \"\"" },
		{ "{'weir_plan': 1, 'buffers': []}", -EINVAL,
		  "found an array of 0, expected an object" },
		{ "{'weir_plan': 1, 'buffers': {}, 'kernels': {}}", -EINVAL,
		  "\"steps\": found nothing" },
	};

	assert_all_refused(refusals, ARRAY_SIZE(refusals));
}
END_TEST

START_TEST(buffers_and_kernels_are_checked)
{
	static const struct refusal refusals[] = {
		{ BUFFER("16"), -EINVAL, "buffer \"b\": found 16, expected an object" },
		{ BUFFER("{}"), -EINVAL, "\"role\", \"tensor\" or \"bytes\"" },
		{ BUFFER("{'size': 4}"), -EINVAL, "buffer \"b\": unknown key \"size\"" },
		{ BUFFER("{'bytes': 4, 'dtype': 'u8'}"), -EINVAL, "unknown key \"dtype\"" },
		{ BUFFER("{'bytes': -1}"), -EINVAL,
		  "\"bytes\": found -1, expected a whole number" },
		{ BUFFER("{'bytes': 1.5}"), -EINVAL, "found 1.5" },
		{ BUFFER("{'bytes': 18446744073709551615}"), -EINVAL,
		  "found 18446744073709551615" },
		{ BUFFER("{'tensor': 'w'}"), -EINVAL, "the plan has no \"weights\"" },
		{ BUFFER("{'role': 'in'}"), -EINVAL, "\"in\", expected \"input\" or \"output\"" },
		{ PLAN("'': {'bytes': 4}", "", ""), -EINVAL, "empty name" },
		{ INPUT("float32", "[1]"), -EINVAL, "\"float32\", expected one of f16, bf16, f32" },
		{ INPUT("f32", "[-1, 3]"), -EINVAL, "\"shape\": found -1" },
		{ INPUT("f32", "[4294967296, 1073741824]"), -E2BIG, "too large" },
		{ INPUT("u8", "[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1]"), -E2BIG, "limit of 16" },
		{ PLAN("", "'k': {}", ""), -EINVAL, "kernel \"k\": \"spirv\": found nothing" },
		{ KERNEL("'entry_point': 'main'"), -EINVAL, "unknown key \"entry_point\"" },
		{ KERNEL("'entry': 18446744073709551615"), -EINVAL, "expected a string" },
		{ KERNEL("'constants': {'01': {'u32': 1}}"), -EINVAL, "key \"01\"" },
		{ KERNEL("'constants': {'4294967296': {'u32': 1}}"), -EINVAL, "constant's id" },
		{ KERNEL("'constants': {'0': 64}"), -EINVAL, "\"0\": found 64, expected one type" },
	};

	assert_all_refused(refusals, ARRAY_SIZE(refusals));
}
END_TEST

START_TEST(steps_are_checked)
{
	static const struct refusal refusals[] = {
		{ STEP("{'kernal': 'k'}"), -EINVAL, "steps[0]: unknown key \"kernal\"" },
		{ STEP("{'to': 'a'}"), -EINVAL, "\"kernel\", \"copy\" or \"fill\"" },
		{ STEP("{'kernel': 'j'}"), -EINVAL, "unknown kernel \"j\"; the plan has \"k\"" },
		{ STEP("{'kernel': 'k', 'groups': [1]}"), -EINVAL,
		  "array of 1, expected an array of 3" },
		{ STEP("{'kernel': 'k', 'groups': [4294967296, 1, 1]}"), -EINVAL, "to 4294967295" },
		{ BIND("'c'"), -EINVAL,
		  "bind[1]: unknown buffer \"c\"; the plan has \"a\", \"b\"" },
		{ BIND("0"), -EINVAL, "found 0, expected a buffer's name" },
		{ BIND("{'buffer': 'a', 'size': 4}"), -EINVAL, "unknown key \"size\"" },
		{ BIND("{'buffer': 'a', 'offset': 17}"), -ERANGE, "at 17 overrun buffer \"a\"" },
		{ BIND("{'buffer': 'a', 'offset': 8, 'bytes': 9}"), -ERANGE,
		  "bind[1]: 9 bytes at 8 overrun buffer \"a\", which has 16" },
		{ BIND("{'buffer': 'a', 'offset': 9223372036854775807, 'bytes': 9223372036854775807}"),
		  -ERANGE, "overrun" },
		{ PARAM("{'u8': 256}"), -EINVAL, "params[0]: \"u8\": found 256" },
		{ PARAM("{'i8': -129}"), -EINVAL, "from -128 to 127" },
		{ PARAM("{'i64': 9223372036854775808}"), -EINVAL, "found 9223372036854775808" },
		{ PARAM("{'u64': 18446744073709551616}"), -EINVAL, "too big" },
		{ PARAM("{'f16': 65520}"), -EINVAL, "within the type's range" },
		{ PARAM("{'f32': 1e39}"), -EINVAL, "within the type's range" },
		{ PARAM("{'f32': '0.5'}"), -EINVAL, "expected a number" },
		{ PARAM("{'bool': 2}"), -EINVAL, "true or false" },
		{ PARAM("{'u32': 1, 'f32': 1}"), -EINVAL, "one type" },
		{ STEP("{'copy': 'a', 'to': 'b'}"), -EINVAL,
		  "16 bytes of \"a\" to copy to 8 of \"b\"" },
		{ STEP("{'copy': 'a', 'to': null}"), -EINVAL, "\"to\": found null" },
		{ STEP("{'fill': 'a', 'value': 256}"), -EINVAL, "\"value\": found 256" },
		{ STEP("{'fill': 'a', 'value': 0, 'to': 'b'}"), -EINVAL, "unknown key \"to\"" },
		{ PLAN("'a': {'bytes': 8}", "", "{'copy': 'a', 'to': 'a'}"), -EINVAL,
		  "steps[0] (\"copy\")" },
	};

	assert_all_refused(refusals, ARRAY_SIZE(refusals));
}
END_TEST

static char *repeat(const char *text, size_t times)
{
	char *result = malloc(strlen(text) * times + 1), *end = result;

	ck_assert_ptr_nonnull(result);
	while (times--)
		end = stpcpy(end, text);
	return result;
}

START_TEST(limits_are_stated)
{
	char *deep = repeat("[", 100000), *many = repeat("0,", 2000000);
	const char *path;

	assert_refused(write_plan("{'steps': %s", deep), -E2BIG, "limit of 32 levels");
	assert_refused(write_plan("{'steps': [%s0]}", many), -E2BIG, "limit of 2000000 values");
	assert_refused(write_plan(PLAN("", "", "%.200000s0"), many), -E2BIG,
		       "100001 entries, over the limit of 100000");
	assert_refused(write_plan(PARAM("%.8192s0"), many), -E2BIG, "limit of 4096");
	path = write_plan(PLAN("", "", ""));
	assert_sys(truncate(path, 64 * MiB + 1));
	assert_refused(path, -E2BIG, "67108865 bytes, over the limit of 67108864");

	/* Brackets in a name are not nesting. */
	weir_plan_unref(open_plan(write_plan(PLAN("'\\'%s': {'bytes': 4}", "", ""), deep)));
	free(many);
	free(deep);
}
END_TEST

START_TEST(only_regular_files_are_opened)
{
	static const char *const plans[] = {
		"{'weir_plan': 1, 'weights': '%s', 'buffers': {}, 'kernels': {}, 'steps': []}",
		PLAN("", "'k': {'spirv': '%s'}", ""),
	};

	assert_sys(mkfifo(test_path("fifo"), 0600));
	assert_refused(test_path("fifo"), -EINVAL, "found a FIFO");
	assert_refused(test_dir(), -EISDIR, "found a directory");
	assert_refused(test_path("absent"), -ENOENT, "No such file");
	for (size_t i = 0; i < ARRAY_SIZE(plans); i++) {
		assert_refused(write_plan(plans[i], "fifo"), -EINVAL, "/fifo: found a FIFO");
		assert_refused(write_plan(plans[i], "."), -EISDIR, "found a directory");
		assert_refused(write_plan(plans[i], "absent"), -ENOENT, "/absent: No such file");
	}
}
END_TEST

START_TEST(what_stands_in_for_spirv_is_named)
{
	const char *path = write_plan(PLAN("", "'k': {'spirv': 'affine.comp'}", ""));

	copy_in(test_source_path("tests/plan/affine.comp"));
	assert_refused(path, -EINVAL, "affine.comp: found GLSL source text");
	assert_contains(weir_plan_last_error(), "expected a SPIR-V module");
	test_write_file("affine.comp", BYTES(LFS_POINTER));
	assert_refused(path, -EINVAL, "Git LFS pointer");
}
END_TEST

START_TEST(a_long_path_leaves_room_for_the_cause)
{
	char name[900] = "";

	/* Harmless in a path, and the message has the path of the plan and that of its weights. */
	for (size_t i = 0; i < sizeof(name) - 2; i += 2)
		memcpy(name + i, "./", 3);
	write_plan("{'weir_plan': 1, 'weights': '%sabsent', 'buffers': {}, 'kernels': {},"
		   " 'steps': []}",
		   name + 800);
	memcpy(name + 800, "plan.json", sizeof("plan.json"));
	assert_refused(test_path(name), -ENOENT, "absent: No such file or directory");
	ck_assert_uint_gt(strlen(weir_plan_last_error()), 1600);
}
END_TEST

void add_format_tests(Suite *suite)
{
	TCase *tcase = cpu_case(suite, "format");

	tcase_add_test(tcase, bad_json_is_located);
	tcase_add_test(tcase, the_top_level_is_checked);
	tcase_add_test(tcase, buffers_and_kernels_are_checked);
	tcase_add_test(tcase, steps_are_checked);
	tcase_add_test(tcase, limits_are_stated);
	tcase_add_test(tcase, a_long_path_leaves_room_for_the_cause);
	tcase_add_test(tcase, only_regular_files_are_opened);
	tcase_add_test(tcase, what_stands_in_for_spirv_is_named);
}
