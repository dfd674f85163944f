// SPDX-License-Identifier: MIT
/* Runs the tests of libweir-plan. */
#include "tests/plan/plan-test.h"

int main(void)
{
	Suite *suite = suite_create("plan");

	add_npy_tests(suite);
	add_format_tests(suite);
	add_nodes_tests(suite);
	add_weights_tests(suite);
	add_run_tests(suite);
	add_expression_tests(suite);
	add_format_v2_tests(suite);
	add_shard_tests(suite);
	add_instance_tests(suite);
	add_result_tests(suite);
	add_binding_tests(suite);
	add_digits_tests(suite);
	return test_main(suite);
}
