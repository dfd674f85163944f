// SPDX-License-Identifier: MIT
/* Runs the tests of the daemon and the remote driver. */
#include "tests/remote/remote.h"

int main(int argc, char **argv)
{
	Suite *suite;

	if (argc > 1 && !strcmp(argv[1], "--interrupt"))
		return survive_interrupt();
	if (argc > 1)
		return copy_forever(argv[1]);
	suite = suite_create("remote");
	add_traffic_tests(suite);
	add_opening_tests(suite);
	add_shared_tests(suite);
	add_network_tests(suite);
	add_value_tests(suite);
	add_fault_tests(suite);
	add_limit_tests(suite);
	add_frame_tests(suite);
	return test_main(suite);
}
