// SPDX-License-Identifier: MIT
/* What goes wrong on the boards' GPUs, and what weir must do about it. */
#include "tests/boards/rig.h"

int main(UNUSED int argc, char **argv)
{
	Suite *suite;

	enter_layer(argv);
	suite = suite_create("boards");
	add_open_tests(suite);
	add_memory_tests(suite);
	add_row_tests(suite);
	add_queue_tests(suite);
	add_graph_tests(suite);
	add_clock_tests(suite);
	add_loss_tests(suite);
	add_statistics_tests(suite);
	return test_main(suite);
}
