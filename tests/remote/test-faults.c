// SPDX-License-Identifier: MIT
/* Daemons, workers, clients and links that die, hang or fall silent. */
#include <fcntl.h>
#include <sys/wait.h>

#include "tests/remote/remote.h"

static const struct weir_device_opts impatient = { .size = sizeof(impatient),
						   .silence_timeout_ns = 2 * SEC };

static void assert_next_client_is_served(void)
{
	connect_to(daemon_address, "vulkan", NULL);
	assert_works(stream);
}

static int create_task(void *owner)
{
	struct weir_buffer *buffer;
	const int r = weir_buffer_create(owner, SMALL, 0, &buffer);

	weir_buffer_unref(buffer);
	return r;
}

START_TEST(a_dead_daemon_fails_every_waiter)
{
	struct weir_stream *held, *local;
	struct task *running, *waiting;
	struct weir_fence *fence;

	start_daemon(_i / 2, NULL);
	connect_to(daemon_address, "vulkan", NULL);
	held = new_stream();
	local = new_stream_on(new_device("cpu"), 0);
	hold(held);
	launch_hang(stream);
	fence = record(stream);
	assert_ok(weir_stream_wait(local, fence));
	running = start_task(wait_task, fence);
	waiting = start_task(sync_task, held);

	if (_i % 2)
		ck_assert_int_eq(stop_daemon(SIGTERM), 0);
	else
		ck_assert(WIFSIGNALED(stop_daemon(SIGKILL)));
	assert_status(finish_task(running), -ECONNRESET);
	assert_status(finish_task(waiting), -ECONNRESET);
	assert_error(weir_stream_sync(local), -ECONNRESET, daemon_address);
	assert_status(weir_device_status(device), -ECONNRESET);
	assert_status(create_task(device), -ECONNRESET);
}
END_TEST

START_TEST(a_daemon_that_is_asked_to_end_removes_its_socket)
{
	static const int signals[] = { SIGTERM, SIGINT, SIGHUP };

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		signal(signals[i], SIG_DFL);
		start_daemon(UNIX, NULL);
		ck_assert_int_eq(stop_daemon(signals[i]), 0);
		ck_assert_int_eq(access(daemon_address + strlen("unix:"), F_OK), -1);
	}
}
END_TEST

START_TEST(an_idle_client_learns_of_a_dead_daemon)
{
	start_daemon(UNIX, NULL);
	connect_to(daemon_address, "cpu", NULL);
	stop_daemon(SIGKILL);
	assert_eventually(weir_device_status(device) == -ECONNRESET);

	/* And the socket that it left behind does not keep its successor out. */
	start_daemon(UNIX, NULL);
	assert_next_client_is_served();
}
END_TEST

enum {
	WAITS_FOR_WORK,
	WAITS_FOR_A_FENCE,
	WAITS_FOR_A_BUFFER,
	N_WAITS
};

START_TEST(a_silent_link_fails_every_waiter)
{
	struct weir_buffer *buffer;
	int64_t start;
	int r;

	start_daemon(UNIX, NULL);
	connect_to(start_proxy(0), "cpu", &impatient);
	buffer = new_buffer(LARGE);
	upstream.held = downstream.held = true;
	start = now_ns();
	if (_i == WAITS_FOR_A_FENCE)
		hold(stream);
	else if (_i == WAITS_FOR_WORK)
		assert_ok(weir_stream_write(stream, buffer, 0, filled_bytes(0, LARGE), LARGE));
	r = _i == WAITS_FOR_A_BUFFER ? create_task(device) : weir_stream_sync(stream);
	assert_error(r, -ECONNRESET, "silent for 2 s");
	ck_assert_int_ge(now_ns() - start, impatient.silence_timeout_ns);
	ck_assert_int_lt(now_ns() - start, 10 * SEC);
}
END_TEST

START_TEST(a_hung_kernel_is_not_silence_and_abort_ends_it)
{
	struct weir_fence *fence;
	struct task *waiter;

	start_daemon(UNIX, "--max-clients", "1", NULL);
	connect_to(daemon_address, "vulkan", &impatient);
	launch_hang(stream);
	fence = record(stream);
	waiter = start_task(sync_task, stream);
	assert_status(weir_fence_wait(fence, impatient.silence_timeout_ns * 5 / 4), -ETIMEDOUT);
	assert_ok(weir_device_status(device));

	weir_device_abort(device);
	assert_status(finish_task(waiter), -ECANCELED);
	assert_eventually(find_workers(NULL) == 0);
	assert_next_client_is_served();
}
END_TEST

/* Recent lavapipe destroys a kernel that has run only between batches. */
START_TEST(releases_do_not_wait_for_a_long_kernel)
{
	struct weir_buffer *dst, *src;
	struct weir_kernel *kernel;

	start_daemon(UNIX, NULL);
	connect_to(daemon_address, "vulkan", NULL);
	assert_ok(weir_kernel_create(device, affine_spirv, affine_spirv_size, NULL, &kernel));
	assert_ok(weir_buffer_create(device, SMALL, 0, &dst));
	assert_ok(weir_buffer_create(device, SMALL, 0, &src));
	assert_ok(affine_launch(stream, kernel, whole(dst), whole(src),
				(struct affine_params){ 1, 1, 1 }));
	assert_ok(weir_stream_sync(stream));
	launch_hang(stream);
	assert_status(weir_fence_wait(record(stream), 200 * MSEC), -ETIMEDOUT);

	weir_kernel_unref(kernel);
	weir_buffer_unref(dst);
	weir_buffer_unref(src);
	/* The daemon answers this after those. */
	memory_info();
	weir_device_abort(device);
}
END_TEST

START_TEST(a_stopped_worker_goes_with_its_client)
{
	start_daemon(UNIX, NULL);
	connect_to(daemon_address, "cpu", NULL);
	assert_sys(kill(only_worker(), SIGSTOP));
	weir_device_abort(device);
	assert_eventually(find_workers(NULL) == 0);
}
END_TEST

START_TEST(a_kernel_that_crashes_its_worker_loses_the_device)
{
	start_daemon(_i, NULL);
	connect_to(daemon_address, "vulkan", NULL);
	skip_unless(strstr(info.model, "llvmpipe"),
		    "only on lavapipe can a kernel crash a process");
	launch_crash(stream);
	assert_error(weir_stream_sync(stream), -ENODEV, "crashed");
	assert_status(weir_device_status(device), -ENODEV);
	ck_assert(daemon_has_logged("its worker crashed"));
	assert_next_client_is_served();
}
END_TEST

/* Most likely in the middle of a frame, and of a TLS record. */
START_TEST(a_worker_killed_in_mid_copy_loses_the_device)
{
	struct weir_buffer *buffer;
	uint8_t *memory = filled_bytes(0, LARGE);
	struct weir_fence *begun;
	pid_t worker;

	start_daemon(_i / 2, NULL);
	connect_to(daemon_address, "cpu", NULL);
	buffer = filled_buffer(7, LARGE);
	worker = only_worker();
	assert_ok(weir_stream_read(stream, buffer, 0, memory, LARGE));
	begun = record(stream);
	for (int i = 0; i < 10000; i++)
		assert_ok(_i % 2 ? weir_stream_read(stream, buffer, 0, memory, LARGE) :
				   weir_stream_write(stream, buffer, 0, memory, LARGE));
	assert_ends(begun, 0);
	assert_sys(kill(worker, SIGKILL));
	assert_error(weir_stream_sync(stream), -ENODEV, "Killed");
}
END_TEST

int copy_forever(const char *name)
{
	static char memory[3 * WEIR_WIRE_MAX_DATA];
	struct weir_buffer *buffer;
	struct weir_stream *own;
	int r;

	r = weir_device_open(name, &device);
	if (r == 0)
		r = weir_buffer_create(device, sizeof(memory), 0, &buffer);
	for (own = r == 0 ? weir_stream_current(device) : NULL; r == 0;) {
		r = weir_stream_write(own, buffer, 0, memory, sizeof(memory));
		if (r == 0)
			r = weir_stream_read(own, buffer, 0, memory, sizeof(memory));
		if (r == 0)
			r = weir_stream_flush(own);
		if (r == 0)
			r = write(STDOUT_FILENO, "", 1) == 1 ? weir_stream_sync(own) : -EPIPE;
	}
	fprintf(stderr, "%s\n", weir_last_error());
	return EXIT_FAILURE;
}

static void ignore(int number UNUSED)
{
}

int survive_interrupt(void)
{
	struct weir_memory_info memory = { .size = sizeof(memory) };
	int r;

	/* The terminal sends it to a whole process group. */
	if (setpgid(0, 0) < 0)
		return EXIT_FAILURE;
	r = weir_device_open(NULL, &device);
	signal(SIGINT, ignore);
	kill(0, SIGINT);
	for (int i = 0; r == 0 && i < 20; i++) {
		usleep(10 * MSEC / USEC);
		r = weir_device_memory(device, &memory);
	}
	weir_device_unref(device);
	puts(r == 0 ? "survived" : weir_last_error());
	return r == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void kill_a_copying_client(const char *name, int64_t after_ns)
{
	const char *argv[] = { test_build_path("tests/remote/remote"), name, NULL };
	int started[2];
	char byte;
	pid_t pid;

	assert_sys(pipe2(started, O_CLOEXEC));
	pid = spawn(argv, started[1], STDERR_FILENO);
	close(started[1]);
	ck_assert_int_eq(read(started[0], &byte, 1), 1);
	sleep_ns(after_ns);
	assert_sys(kill(pid, SIGKILL));
	assert_sys(waitpid(pid, NULL, 0));
	close(started[0]);
}

START_TEST(a_hundred_killed_clients_leave_nothing_behind)
{
	struct test_random random = { test_seed() };
	uint64_t memory;
	size_t fds;

	start_daemon(UNIX, NULL);
	connect_to(daemon_address, "vulkan", NULL);
	assert_sys(setenv("WEIR_LOG", "error", 1));
	fds = process_fds(daemon_pid);
	memory = process_status(daemon_pid, "VmData", false);
	for (int i = 0; i < 100; i++) {
		kill_a_copying_client(name_at(daemon_address, i % 20 ? "cpu" : "vulkan"),
				      (int64_t)test_random_below(&random, 2 * MSEC));
		assert_works(stream);
	}
	assert_eventually(find_workers(NULL) == 1 && process_fds(daemon_pid) <= fds);
	ck_assert_uint_eq(process_status(daemon_pid, "VmData", false), memory);
	ck_assert(!daemon_has_logged("crashed"));
}
END_TEST

void add_fault_tests(Suite *suite)
{
	TCase *tcase = remote_case(suite, "faults");

	tcase_add_loop_test(tcase, a_dead_daemon_fails_every_waiter, 0, 2 * N_TRANSPORTS);
	tcase_add_test(tcase, a_daemon_that_is_asked_to_end_removes_its_socket);
	tcase_add_test(tcase, an_idle_client_learns_of_a_dead_daemon);
	tcase_add_loop_test(tcase, a_silent_link_fails_every_waiter, 0, N_WAITS);
	tcase_add_test(tcase, a_hung_kernel_is_not_silence_and_abort_ends_it);
	tcase_add_test(tcase, a_stopped_worker_goes_with_its_client);
	tcase_add_loop_test(tcase, a_kernel_that_crashes_its_worker_loses_the_device, 0,
			    N_TRANSPORTS);
	tcase_add_loop_test(tcase, a_worker_killed_in_mid_copy_loses_the_device, 0,
			    2 * N_TRANSPORTS);

	/* On its own, since the other Vulkan drivers run it too. */
	tcase_add_test(remote_case(suite, "long-kernel"), releases_do_not_wait_for_a_long_kernel);

	/* Starting two hundred processes is slow under a sanitizer. */
	tcase = remote_case(suite, "killed-clients");
	tcase_set_timeout(tcase, 10.0 * TEST_PATIENCE / SEC);
	tcase_add_test(tcase, a_hundred_killed_clients_leave_nothing_behind);
}
