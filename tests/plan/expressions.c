// SPDX-License-Identifier: MIT
/* Expressions, seen as a derived dimension: their values, their faults and their limits. */
#include <inttypes.h>

#include "tests/plan/plan-test.h"

#define ANY "'min': -9223372036854775808, 'max': 9223372036854775807"

static const char *write_expression(const char *text)
{
	return write_plan("{'weir_plan': 2, 'buffers': {}, 'kernels': {}, 'dimensions':"
			  " {'a': {" ANY "}, 'b.1': {" ANY "}, 'e': {" ANY ", 'value': '%s'}},"
			  " 'entries': {'main': {'inputs': [], 'outputs': [], 'steps': []}}}",
			  text);
}

static int evaluate(const char *text, int64_t a, int64_t b, int64_t *value)
{
	struct weir_plan *plan = open_plan(write_expression(text));
	struct weir_instance *instance;
	struct weir_run *run;
	int r;

	assert_plan_ok(weir_instance_create(plan, 0, &instance));
	assert_plan_ok(weir_instance_set_dimension(instance, "a", a));
	assert_plan_ok(weir_instance_set_dimension(instance, "b.1", b));
	assert_plan_ok(weir_instance_run(instance, NULL, weir_stream_current(device), &run));
	r = weir_run_dimension(run, "e", value);
	weir_run_unref(run);
	weir_instance_unref(instance);
	weir_plan_unref(plan);
	return r;
}

static void assert_value(const char *text, int64_t a, int64_t b, int64_t expected)
{
	int64_t value;

	assert_plan_ok(evaluate(text, a, b, &value));
	ck_assert_msg(value == expected, "%s is %" PRId64 ", not %" PRId64, text, value, expected);
}

START_TEST(precedence_is_that_of_c)
{
	struct test_random random = { test_seed() };

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wparentheses"
#define AS_IN_C(expression) assert_value(#expression, a, 0, expression)
	for (int i = 0; i < 8; i++) {
		const int64_t a = i < 4 ? i : (int64_t)test_random_below(&random, 1000);

		AS_IN_C(100 - a - 3 * a + 7);
		AS_IN_C(1000 / (a + 1) / 3 * 5 % 7);
		AS_IN_C(-a * -2 - -(3 - a));
		AS_IN_C(a + 1 < 3 == a > 0);
		AS_IN_C(a == 0 || a >= 2 && a <= 2 || a % 2 != 0 && 0);
		AS_IN_C(a != 0 && 12 / a > 4);
	}
#pragma GCC diagnostic pop
	assert_value(" min(a, 3) * max ( b.1 , min(1,2) ) ", 5, -4, 3);
}
END_TEST

START_TEST(division_rounds_down)
{
	/* As Python has them. */
	static const int64_t cases[][4] = {
		{ 7, 2, 3, 1 },	   { -7, 2, -4, 1 }, { 7, -2, -4, -1 },
		{ -7, -2, 3, -1 }, { -8, 2, -4, 0 }, { INT64_MIN, INT64_MAX, -2, INT64_MAX - 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_value("a / b.1", cases[i][0], cases[i][1], cases[i][2]);
		assert_value("a % b.1", cases[i][0], cases[i][1], cases[i][3]);
	}
	assert_value("a % b.1", INT64_MIN, -1, 0);
}
END_TEST

START_TEST(faults_are_never_values)
{
	static const struct {
		const char *text;
		int64_t a, b;
		const char *words;
	} cases[] = {
		{ "a + b.1", INT64_MAX, 1, "overflows" },
		{ "a - b.1", INT64_MIN, 1, "overflows" },
		{ "0 * (a * b.1)", 1LL << 32, 1LL << 31, "overflows" },
		{ "-a", INT64_MIN, 0, "overflows" },
		{ "a / b.1", INT64_MIN, -1, "overflows" },
		{ "min(a / b.1, 0)", 1, 0, "divides by zero" },
		{ "1 && a % b.1", 1, 0, "divides by zero" },
	};
	int64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_plan_error(evaluate(cases[i].text, cases[i].a, cases[i].b, &value), -ERANGE,
				  cases[i].words);
}
END_TEST

START_TEST(mistakes_are_located)
{
	static const char *const cases[][2] = {
		{ "", "column 1: found the end, expected a number" },
		{ "a +", "column 4: found the end" },
		{ "a // 2", "column 4: found \"/ 2\"" },
		{ "(a", "expected an operator or \")\"" },
		{ "a a", "column 3: found \"a\", expected an operator or the end" },
		{ "1.5", "column 2" },
		{ "min(a)", "expected an operator or \",\"" },
		{ "e", "unknown dimension \"e\"; those before it are \"a\", \"b.1\"" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_refused(write_expression(cases[i][0]), -EINVAL, cases[i][1]);
	assert_refused(write_expression("9223372036854775808"), -ERANGE, "under 2^63");
}
END_TEST

START_TEST(limits_hold_exactly)
{
	char text[16386] = "";

	memset(text, '-', 128);
	text[128] = 'a';
	assert_value(text, 5, 0, 5);
	memset(text, '(', 129);
	assert_refused(write_expression(text), -E2BIG, "limit of 128 levels");

	for (size_t i = 0; i < 16384; i++)
		text[i] = i % 2 ? '+' : 'a';
	text[16383] = ' ';
	assert_value(text, 3, 0, 3L * 8192);
	text[16384] = ' ';
	assert_refused(write_expression(text), -E2BIG, "limit of 16384");
}
END_TEST

void add_expression_tests(Suite *suite)
{
	TCase *tcase = cpu_case(suite, "expressions");

	tcase_add_test(tcase, precedence_is_that_of_c);
	tcase_add_test(tcase, division_rounds_down);
	tcase_add_test(tcase, faults_are_never_values);
	tcase_add_test(tcase, mistakes_are_located);
	tcase_add_test(tcase, limits_hold_exactly);
}
