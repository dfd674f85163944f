// SPDX-License-Identifier: MIT
/* The log handler, and the fallbacks that must never be silent. */
#include <fcntl.h>
#include <stdio.h>

#include "tests/conformance/conformance.h"

/* The "cpu" device has no clock, so this logs one warning.  Opening @host may log others. */
static int cause_a_warning(void *host)
{
	struct weir_timer *timer;

	assert_ok(weir_timer_create(host, WEIR_CLOCK_DEVICE, &timer));
	weir_timer_unref(timer);
	return 0;
}

static void log_warnings_only(void)
{
	assert_sys(unsetenv("WEIR_DEBUG"));
	assert_sys(unsetenv("WEIR_LOG"));
}

struct listener {
	atomic_int inside, calls;
};

static void listen_slowly(void *user, enum weir_log_level level, const char *message)
{
	struct listener *listener = user;

	ck_assert_int_eq(listener->inside++, 0);
	listener->calls++;
	ck_assert_int_eq(level, WEIR_LOG_WARN);
	ck_assert(!strncmp(message, "weir: ", 6) && !strchr(message, '\n'));
	sleep_ns(5 * MSEC);
	listener->inside--;
}

START_TEST(the_handler_runs_one_call_at_a_time)
{
	struct listener first = { 0 }, second = { 0 };
	struct task *tasks[4];
	struct weir_device *hosts[ARRAY_SIZE(tasks)];
	int calls;

	log_warnings_only();
	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++)
		hosts[i] = new_device("cpu");
	weir_log_set_handler(listen_slowly, &first);
	for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
		tasks[i] = start_task(cause_a_warning, hosts[i]);
	assert_eventually(first.calls > 0);
	weir_log_set_handler(listen_slowly, &second);
	ck_assert_int_eq(first.inside, 0);
	calls = first.calls;
	for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
		finish_task(tasks[i]);
	weir_log_set_handler(NULL, NULL);
	ck_assert_int_eq(first.calls, calls);
	ck_assert_int_eq(first.calls + second.calls, ARRAY_SIZE(tasks));
}
END_TEST

START_TEST(messages_go_to_stderr_without_a_handler)
{
	const char *path = test_write_file("stderr", NULL, 0);
	int saved = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0), fd = open(path, O_WRONLY | O_CLOEXEC);
	struct weir_device *hosts[2];
	char *text;

	log_warnings_only();
	hosts[0] = new_device("cpu");
	hosts[1] = new_device("cpu");
	assert_sys(dup2(fd, STDERR_FILENO));
	test_log_capture();
	cause_a_warning(hosts[0]);
	weir_log_set_handler(NULL, NULL);
	cause_a_warning(hosts[1]);
	assert_sys(dup2(saved, STDERR_FILENO));
	close(saved);
	close(fd);

	text = test_read_file(path, NULL);
	ck_assert(!strncmp(text, "weir: ", 6));
	ck_assert_str_eq(strchrnul(text, '\n'), "\n");
	*strchrnul(text, '\n') = '\0';
	ck_assert_uint_eq(test_log_count(WEIR_LOG_WARN, text), 1);
	free(text);
}
END_TEST

START_TEST(the_variable_sets_the_level)
{
	log_warnings_only();
	assert_sys(setenv("WEIR_LOG", _i ? "debug" : "error", 1));
	test_log_capture();
	cause_a_warning(new_device("cpu"));
	ck_assert_uint_eq(test_log_count(WEIR_LOG_WARN, _i ? "clock" : ""), _i);
	ck_assert_int_eq(test_log_count(WEIR_LOG_INFO, "") > 0, _i);
}
END_TEST

START_TEST(each_fallback_warns_once_and_can_be_queried)
{
	int fd = test_temp_file(random_bytes(SMALL), SMALL);
	size_t in_effect = 0;

	assert_sys(unsetenv("WEIR_LOG"));
	test_log_capture();
	open_device();
	for (int round = 0; round < 2; round++) {
		new_timer(WEIR_CLOCK_DEVICE);
		assert_ok(weir_stream_load(stream, new_buffer(SMALL), 0, fd, 0, SMALL));
		assert_works(stream);
	}
	close(fd);

	for (int i = WEIR_FALLBACK_SOFTWARE; i <= WEIR_FALLBACK_WEAK_BOUNDS; i++) {
		const char *reason = weir_device_fallback(device, i);

		if (!reason)
			continue;
		in_effect++;
		ck_assert_msg(*reason && test_log_count(WEIR_LOG_WARN, reason) == 1,
			      "fallback %d, '%s', was not logged exactly once", i, reason);
		ck_assert_ptr_eq(weir_device_fallback(device, i), reason);
	}
	ck_assert_uint_eq(test_log_count(WEIR_LOG_WARN, ""), in_effect);
	ck_assert_uint_eq(test_log_count(WEIR_LOG_ERROR, ""), 0);
	ck_assert_ptr_null(weir_device_fallback(device, (enum weir_fallback)99));

	ck_assert_int_eq(!!weir_device_fallback(device, WEIR_FALLBACK_SOFTWARE),
			 info.type == WEIR_DEVICE_TYPE_SOFTWARE);
	ck_assert_int_eq(!weir_device_fallback(device, WEIR_FALLBACK_HOST_CLOCK),
			 has(WEIR_FEATURE_DEVICE_CLOCK));
	if (test_debug_has("no-uring"))
		assert_contains(weir_device_fallback(device, WEIR_FALLBACK_NO_URING), "WEIR_DEBUG");
	if (has(WEIR_FEATURE_REMOTE) || info.type == WEIR_DEVICE_TYPE_HOST)
		return;
	if (test_debug_has("no-timestamps"))
		assert_contains(weir_device_fallback(device, WEIR_FALLBACK_HOST_CLOCK),
				"WEIR_DEBUG");
	if (test_debug_has("staged"))
		ck_assert(!has(WEIR_FEATURE_UNIFIED_MEMORY));
}
END_TEST

void add_log_tests(Suite *suite)
{
	TCase *tcase = bare_case(suite, "log", NULL);

	tcase_add_test(tcase, the_handler_runs_one_call_at_a_time);
	tcase_add_test(tcase, messages_go_to_stderr_without_a_handler);
	tcase_add_loop_test(tcase, the_variable_sets_the_level, 0, 2);
	tcase_add_test(tcase, each_fallback_warns_once_and_can_be_queried);
}
