// SPDX-License-Identifier: MIT
/* Where C libraries differ: in exit handlers, and in the stacks of threads. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support.h"

#define OPENINGS 3000

struct handler {
	void (*fn)(void *arg);
	void *arg;
};

static _Atomic int handlers_registered, handlers_pending;

static void run_handler(void *arg)
{
	struct handler handler = *(struct handler *)arg;

	free(arg);
	handlers_pending--;
	handler.fn(handler.arg);
}

/* Stands before the C library's, and counts the handlers that it holds. */
int __cxa_atexit(void (*fn)(void *arg), void *arg, void *owner); // NOLINT
int __cxa_atexit(void (*fn)(void *arg), void *arg, void *owner)	 // NOLINT
{
	typeof(__cxa_atexit) *real = dlsym(RTLD_NEXT, "__cxa_atexit");
	struct handler *handler = malloc(sizeof(*handler));

	if (!handler)
		return -1;
	*handler = (struct handler){ fn, arg };
	handlers_registered++;
	handlers_pending++;
	return real(run_handler, handler, owner); // NOLINT(clang-analyzer-unix.Malloc)
}

static struct weir_device *open_cpu(void)
{
	struct weir_device *device;

	assert_ok(weir_device_open("cpu", &device));
	return device;
}

static void open_often(void)
{
	for (int i = 0; i < OPENINGS; i++)
		weir_device_unref(open_cpu());
}

START_TEST(exit_handlers_do_not_pile_up)
{
	const int registered = handlers_registered, pending = handlers_pending;

	open_often();
	ck_assert_int_gt(handlers_registered, registered);
	ck_assert_int_lt(handlers_pending - pending, 50);
}
END_TEST

enum {
	STOPPED_IN_TIME = 7,
	STILL_AT_WORK
};

static struct weir_fence *unfinished;

static void driver_destructor(void)
{
	_exit(weir_fence_wait(unfinished, 0) == -ECANCELED ? STOPPED_IN_TIME : STILL_AT_WORK);
}

/* Opening a Vulkan device loads a driver, which registers destructors.  This library plays one. */
START_TEST(work_stops_before_the_destructors_of_a_late_driver)
{
	struct weir_stream *stream;
	struct weir_fence *gate;

	open_often();
	ck_assert_ptr_nonnull(dlopen(test_build_path(".libs/libweir-plan.so"), RTLD_NOW));
	ck_assert_int_eq(atexit(driver_destructor), 0);

	stream = weir_stream_current(open_cpu());
	assert_ok(weir_fence_create(&gate));
	assert_ok(weir_stream_wait(stream, gate));
	assert_ok(weir_stream_record(stream, &unfinished));
	exit(EXIT_FAILURE);
}
END_TEST

static int use_the_stack(UNUSED void *user, int status)
{
	volatile char room[MiB];

	/* Downwards, so as to meet the guard page. */
	for (size_t i = sizeof(room); i; i -= KiB)
		room[i - 1] = 0;
	return status;
}

START_TEST(a_callback_has_a_mebibyte_of_stack)
{
	struct weir_device *device = open_cpu();

	assert_ok(weir_stream_call(weir_stream_current(device), use_the_stack, NULL));
	assert_ok(weir_stream_sync(weir_stream_current(device)));
	weir_device_unref(device);
}
END_TEST

int main(void)
{
	Suite *suite = suite_create("libc");
	TCase *tcase = test_case(suite, "libc", NULL);

	tcase_add_test(tcase, exit_handlers_do_not_pile_up);
	tcase_add_exit_test(tcase, work_stops_before_the_destructors_of_a_late_driver,
			    STOPPED_IN_TIME);
	tcase_add_test(tcase, a_callback_has_a_mebibyte_of_stack);
	return test_main(suite);
}
