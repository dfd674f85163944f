// SPDX-License-Identifier: MIT
/* The file of nodes, and plans that are only read. */
#include <sys/stat.h>

#include "tests/plan/plan-test.h"

#define FILL "{\"kernel\": \"fill\", \"nodes\": [\"first\"]}"
#define NODES(second) "{\"weir_nodes\": 1, \"steps\": [" FILL second "]}"
#define COPY(nodes) NODES(", {\"kernel\": \"copy\", \"nodes\": " nodes "}")

static const char *write_two_steps(const char *nodes)
{
	if (nodes)
		test_write_file("plan.nodes.json", nodes, strlen(nodes));
	return write_plan(
		"{'weir_plan': 1, 'buffers': {'a': {'bytes': 4}, 'b': {'bytes': 4}},"
		" 'kernels': {}, 'steps': [{'fill': 'a', 'value': 1}, {'copy': 'a', 'to': 'b'}]}");
}

START_TEST(names_are_any_text)
{
	struct weir_plan *plan = open_plan(write_two_steps(
		"\xef\xbb\xbf" COPY("[\"\", \"\\u0000\\\\u0000\\\"\\n\\u00e9\"], \"later\": 1")));

	ck_assert_pstr_eq(weir_plan_step_node(plan, 0, 0), "first");
	ck_assert_pstr_eq(weir_plan_step_node(plan, 1, 0), "");
	ck_assert_pstr_eq(weir_plan_step_node(plan, 1, 1), "\xef\xbf\xbd\\u0000\"\n\xc3\xa9");
	ck_assert_ptr_null(weir_plan_step_node(plan, 0, 1));
	ck_assert_ptr_null(weir_plan_step_node(plan, 2, 0));
	ck_assert_ptr_null(weir_plan_step_node(NULL, 0, 0));
	ck_assert_ptr_null(test_log_find("nodes.json"));
	weir_plan_unref(plan);
}
END_TEST

START_TEST(a_missing_file_is_no_fault)
{
	struct weir_plan *plan = open_plan(write_two_steps(NULL));

	ck_assert_ptr_null(weir_plan_step_node(plan, 0, 0));
	ck_assert_ptr_null(test_log_find("nodes.json"));
	weir_plan_unref(plan);
}
END_TEST

START_TEST(a_plan_without_the_extension_has_nodes_too)
{
	struct weir_plan *plan;

	assert_sys(rename(write_two_steps(COPY("[]")), test_path("plan")));
	plan = open_plan(test_path("plan"));
	ck_assert_pstr_eq(weir_plan_step_node(plan, 0, 0), "first");
	weir_plan_unref(plan);
}
END_TEST

static const struct {
	const char *text, *words;
} bad_files[] = {
	{ NODES(""), "found 1 steps, but the plan has 2" },
	{ NODES(", " FILL), "steps[1]: found the kernel \"fill\", but the plan has \"copy\"" },
	{ NODES(", 3"), "steps[1]: found 3, expected an object" },
	{ COPY("[\"a\", 3]"), "steps[1]: \"nodes\": found 3, expected a string" },
	{ COPY("\"a\""), "expected an array" },
	{ COPY("[\"\xff\"]"), "expected UTF-8" },
	{ "{\"weir_nodes\": 2}", "found version 2" },
	{ "{\"weir_nodes\": 1, \"steps\": [\"\\", "line 1" },
	{ "{}", "\"weir_nodes\": found nothing" },
	{ "", "an empty file" },
	{ NULL, "a FIFO" },
};

START_TEST(a_bad_file_gives_a_warning_and_no_names)
{
	const char *path = write_two_steps(bad_files[_i].text);
	struct weir_plan *plan;

	if (!bad_files[_i].text)
		assert_sys(mkfifo(test_path("plan.nodes.json"), 0600));
	assert_plan_error(weir_plan_run(NULL, NULL), -EINVAL, "the plan is NULL");
	plan = open_plan(path);
	ck_assert_str_eq(weir_plan_last_error(), "the plan is NULL");
	ck_assert_uint_eq(test_log_count(WEIR_LOG_WARN, "plan.nodes.json"), 1);
	assert_contains(test_log_find("plan.nodes.json"), bad_files[_i].words);
	ck_assert_ptr_null(weir_plan_step_node(plan, 0, 0));
	run_plan(plan);
	weir_plan_unref(plan);
}
END_TEST

START_TEST(a_plan_that_is_only_read_is_described_but_does_not_run)
{
	const char *path = write_plan(
		"{'weir_plan': 1, 'weights': 'absent', 'buffers': {'w': {'tensor': 'w'}, 'b': {'bytes': 4}},"
		" 'kernels': {'idle': {'spirv': 'absent'}, 'copy': {'spirv': 'absent'}},"
		" 'steps': [{'copy': 'w', 'to': 'b'}, {'kernel': 'copy', 'groups': [1, 1, 1], 'bind': []}]}");
	struct weir_stream *stream = weir_stream_current(device);
	struct weir_plan *plan;

	assert_plan_ok(weir_plan_read(path, &plan));
	ck_assert_pstr_eq(weir_plan_kernel_name(plan, 1), "copy");
	ck_assert_ptr_null(weir_plan_kernel_name(plan, 2));
	ck_assert_uint_eq(weir_plan_step_kernel(plan, 0), SIZE_MAX);
	ck_assert_uint_eq(weir_plan_step_kernel(plan, 1), 1);
	ck_assert_uint_eq(weir_plan_step_kernel(plan, 2), SIZE_MAX);
	assert_plan_error(weir_plan_run(plan, stream), -EINVAL, "only read");
	assert_plan_error(weir_plan_run_step(plan, stream, 0), -EINVAL, "only read");
	assert_plan_error(weir_plan_inspect_kernel(plan, device, 0, NULL, NULL), -ENOENT,
			  "\"idle\"");
	assert_plan_error(weir_plan_inspect_kernel(plan, device, 2, NULL, NULL), -EINVAL,
			  "no kernel 2");
	weir_plan_unref(plan);
	assert_plan_error(weir_plan_read(test_path("absent"), &plan), -ENOENT, "absent");
	ck_assert_ptr_null(plan);
}
END_TEST

void add_nodes_tests(Suite *suite)
{
	TCase *tcase = cpu_case(suite, "nodes");

	tcase_add_test(tcase, names_are_any_text);
	tcase_add_test(tcase, a_missing_file_is_no_fault);
	tcase_add_test(tcase, a_plan_without_the_extension_has_nodes_too);
	tcase_add_loop_test(tcase, a_bad_file_gives_a_warning_and_no_names, 0,
			    ARRAY_SIZE(bad_files));
	tcase_add_test(tcase, a_plan_that_is_only_read_is_described_but_does_not_run);
}
