// SPDX-License-Identifier: MIT
/* Runs the tests of the debugging aids, and holds their shared steps. */
#include <stdio.h>

#include "tests/debug/debug.h"

struct weir_stream *producer, *consumer;
struct weir_buffer *frame;

void start(const char *words)
{
	const char *given = getenv("WEIR_DEBUG");
	char all[128];

	snprintf(all, sizeof(all), "%s%s%s", words, given && *given && *words ? "," : "",
		 given ?: "");
	assert_sys(setenv("WEIR_DEBUG", all, 1));
	test_log_capture();
	open_device();
	producer = stream;
	consumer = new_stream();
	frame = filled_buffer(1, SMALL);
	assert_ok(weir_stream_set_label(producer, "producer"));
	assert_ok(weir_stream_set_label(consumer, "consumer"));
	assert_ok(weir_buffer_set_label(frame, "frame"));
}

void let_finish(struct weir_stream *running)
{
	assert_ok(weir_stream_flush(running));
	assert_eventually(query(running).pending == 0);
}

int signal_fence(void *fence, int status)
{
	return weir_fence_signal(fence, status);
}

int await_fence(void *fence, int status)
{
	return status ?: weir_fence_wait(fence, WEIR_FOREVER);
}

const char *only_report(const char *kind)
{
	const char *report = test_log_find("weir: check: ");
	char beginning[64];

	ck_assert_uint_eq(count_reports("check: "), 1);
	snprintf(beginning, sizeof(beginning), "weir: check: %s: ", kind);
	ck_assert_msg(strstr(report, beginning) == report, "%s", report);
	return report;
}

int main(void)
{
	Suite *suite = suite_create("debug");

	add_race_tests(suite);
	add_borrow_check_tests(suite);
	add_kernel_check_tests(suite);
	add_unwritten_tests(suite);
	add_wait_tests(suite);
	return test_main(suite);
}
