// SPDX-License-Identifier: MIT
/* Runs the conformance suite on $WEIR_DEVICE. */
#include "tests/conformance/conformance.h"

int main(void)
{
	Suite *suite = suite_create("conformance");

	add_device_tests(suite);
	add_buffer_tests(suite);
	add_stream_tests(suite);
	add_current_tests(suite);
	add_borrow_tests(suite);
	add_kernel_tests(suite);
	add_launch_tests(suite);
	add_copy_2d_tests(suite);
	add_file_tests(suite);
	add_callback_tests(suite);
	add_fence_tests(suite);
	add_sharing_tests(suite);
	add_wrap_tests(suite);
	add_failure_tests(suite);
	add_graph_tests(suite);
	add_slot_tests(suite);
	add_indirect_tests(suite);
	add_many_tests(suite);
	add_timer_tests(suite);
	add_label_tests(suite);
	add_log_tests(suite);
	add_lifetime_tests(suite);
	add_process_tests(suite);
	add_random_tests(suite);
	return test_main(suite);
}
