// SPDX-License-Identifier: MIT
/* Plans of version 2 that are refused, when they are opened or at a shape. */
#include "tests/plan/plan-test.h"

#define PLAN(dimensions, buffers, entries)                                                         \
	"{'weir_plan': 2, 'kernels': {}, 'dimensions': {'n': {'min': 0, 'max': 4},"                \
	" 'r': {'min': 0, 'max': 4, 'result': true}" dimensions "}, 'buffers': {"                  \
	" 'a': {'bytes': 16}, 'y': {'role': 'output', 'dtype': 'u8', 'shape': ['r']}" buffers "}," \
	" 'entries': {" entries "}}"
#define ENTRY(members) PLAN("", "", "'e': {'inputs': [], 'outputs': [], " members "}")
#define STEPS(json) ENTRY("'steps': [" json "]")
#define DIMENSION(json) PLAN(", " json, "", "")
#define PORT(role, shape) \
	PLAN("", ", 'p': {'role': '" role "', 'dtype': 'f32', 'shape': " shape "}", "")
#define READ "{'read': {'buffer': 'a', 'bytes': 4}, 'dimension': 'r'}"
#define FILL(members) "{'fill': {'buffer': 'a', " members "}, 'value': 1}"

START_TEST(what_no_shape_could_mend_is_refused_at_once)
{
	static const struct refusal refusals[] = {
		{ DIMENSION("'2d': {'min': 0, 'max': 1}"), -EINVAL, "begins with a letter" },
		{ DIMENSION("'d': {'min': 2, 'max': 1}"), -EINVAL, "\"min\" of 2, over" },
		{ DIMENSION("'d': {'min': 0}"), -EINVAL, "\"max\": found nothing" },
		{ DIMENSION("'d': {'min': 0, 'max': 1, 'value': 1, 'result': true}"), -EINVAL,
		  "\"value\" for a result" },
		{ PORT("input", "['n + 1']"), -EINVAL, "a dimension that the caller sets" },
		{ PORT("input", "['r']"), -EINVAL, "a dimension that the caller sets" },
		{ PORT("state", "['n']"), -EINVAL, "state has a fixed shape" },
		{ PORT("output", "['n - 5']"), -ERANGE, "\"n - 5\" is -1" },
		{ PORT("output", "['n * 1000000000000000000']"), -E2BIG, "too large" },
		{ PORT("output", "[4], 'bytes': 15"), -ERANGE, "needs 16 bytes" },
		{ PLAN("", "", ""), -EINVAL, "expected at least one" },
		{ PLAN("", "", "'e': {'inputs': ['y'], 'outputs': [], 'steps': []}"), -EINVAL,
		  "\"y\" is not an input" },
		{ PLAN("", "", "'e': {'inputs': [], 'outputs': ['y'], 'steps': []}"), -EINVAL,
		  "output \"y\": \"r\" needs the result \"r\" before" },
		{ ENTRY("'steps': [], 'variants': []"), -EINVAL, "either" },
		{ ENTRY("'variants': []"), -EINVAL, "not empty" },
		{ ENTRY("'variants': [{'when': 'r', 'steps': [" READ "]}]"), -EINVAL,
		  "variants[0]: \"when\"" },
		{ STEPS(FILL("'bytes': 'r'") ", " READ), -EINVAL, "before a step has read it" },
		{ STEPS(READ ", " READ), -EINVAL, "read twice" },
		{ STEPS("{'read': 'a', 'dimension': 'r'}"), -EINVAL, "16 bytes to read" },
		{ STEPS("{'read': 'a', 'dimension': 'n'}"), -EINVAL, "not a result" },
		{ STEPS(FILL("'bytes': 17")), -ERANGE,
		  "entry \"e\": steps[0] (\"fill\"): 17 bytes" },
		{ STEPS("{'fill': 'a', 'value': 1, 'work': {'flops': 1}}"), -EINVAL, "\"flops\"" },
	};

	assert_all_refused(refusals, ARRAY_SIZE(refusals));
}
END_TEST

START_TEST(steps_are_checked_at_each_shape)
{
	/* Each runs with n = 0, and not with 4. */
	static const struct refusal refusals[] = {
		{ STEPS(FILL("'bytes': '4 * n + 1'")), -ERANGE,
		  "17 bytes at 0 overrun buffer \"a\"" },
		{ STEPS(FILL("'offset': '4 * n + 1'")), -ERANGE, "at 17 overrun" },
		{ STEPS(FILL("'offset': 'n - 5', 'bytes': 'n'")), -ERANGE, "is -1 (with n = 4)" },
		{ STEPS("{'copy': {'buffer': 'a', 'bytes': 'n + 2'},"
			" 'to': {'buffer': 'a', 'offset': 14}}"),
		  -EINVAL, "expected equal sizes" },
		{ STEPS("{'copy': {'buffer': 'a', 'bytes': 'n'},"
			" 'to': {'buffer': 'a', 'offset': 3, 'bytes': 'n'}}"),
		  -EINVAL, "overlap" },
		{ ENTRY("'variants': [{'when': 'n < 4', 'steps': []}]"), -EINVAL,
		  "no variant for this shape: expected one of \"n < 4\" (with n = 4)" },
		{ ENTRY("'variants': [{'require': [{'that': 'n < 4', 'message': 'no'}], 'steps': []}]"),
		  -EINVAL, "no: expected \"n < 4\"" },
	};
	struct weir_stream *stream = weir_stream_current(device);

	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		struct weir_plan *plan = open_plan(write_plan("%s", refusals[i].json));
		struct weir_instance *instance;

		assert_plan_ok(weir_instance_create(plan, 0, &instance));
		assert_plan_ok(weir_instance_set_dimension(instance, "n", 0));
		assert_plan_ok(weir_instance_run(instance, "e", stream, NULL));
		assert_plan_ok(weir_instance_set_dimension(instance, "n", 4));
		assert_plan_error(weir_instance_run(instance, "e", stream, NULL),
				  refusals[i].status, refusals[i].words);
		assert_ok(weir_stream_sync(stream));
		weir_instance_unref(instance);
		weir_plan_unref(plan);
	}
}
END_TEST

START_TEST(parameters_must_fit_their_type)
{
	static const uint32_t echo[] = {
#include "tests/plan/echo.spv.h"
	};
	static const struct refusal cases[] = {
		{ "{'u8': 7}, {'i32': '-2147483644 - n'}, {'u32': '4294967291 + n'}", 0, "" },
		{ "{'u8': 7}, {'i32': '-2147483645 - n'}, {'u32': 0}", -ERANGE, "params[1]" },
		{ "{'u8': 7}, {'i32': '2147483644 + n'}, {'u32': 0}", -ERANGE, "to 2147483647" },
		{ "{'u8': 7}, {'i32': 0}, {'u32': '4294967292 + n'}", -ERANGE, "to 4294967295" },
		{ "{'u8': 7}, {'i32': 0}, {'u32': '3 - n'}", -ERANGE, "is -1" },
	};
	static const uint32_t expected[4] = { 7, 0x80000000, 0xffffffff, 9 };
	uint32_t words[4];

	test_write_file("echo.spv", echo, sizeof(echo));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct weir_plan *plan = open_plan(write_plan(
			"{'weir_plan': 2, 'kernels': {'echo': {'spirv': 'echo.spv'}},"
			" 'dimensions': {'n': {'min': 0, 'max': 4}},"
			" 'buffers': {'y': {'role': 'output', 'dtype': 'u32', 'shape': [4]}},"
			" 'entries': {'e': {'inputs': [], 'outputs': ['y'], 'steps': [{'kernel': 'echo',"
			"  'groups': [1, 1, 1], 'bind': ['y'], 'params': [%s, {'u32': 9}]}]}}}",
			cases[i].json));

		assert_plan_error(weir_plan_run(plan, weir_stream_current(device)), cases[i].status,
				  cases[i].words);
		read_output(plan, "y", words, sizeof(words));
		if (!cases[i].status)
			assert_bytes(words, expected, sizeof(words));
		weir_plan_unref(plan);
	}
}
END_TEST

void add_format_v2_tests(Suite *suite)
{
	TCase *tcase = cpu_case(suite, "format 2");

	tcase_add_test(tcase, what_no_shape_could_mend_is_refused_at_once);
	tcase_add_test(tcase, steps_are_checked_at_each_shape);
	tcase_add_test(device_case(suite, "parameters"), parameters_must_fit_their_type);
}
