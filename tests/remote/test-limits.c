// SPDX-License-Identifier: MIT
/* What the daemon refuses a client, and keeps from it. */
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "tests/remote/remote.h"

START_TEST(a_full_daemon_says_so)
{
	struct weir_device *first, *second;

	start_daemon(_i, "--max-clients", "1", NULL);
	assert_ok(weir_device_open(name_at(daemon_address, "cpu"), &first));
	assert_error(weir_device_open(name_at(daemon_address, "cpu"), &second), -EUSERS, "full");
	weir_device_unref(first);
	connect_to(daemon_address, "cpu", NULL);
}
END_TEST

START_TEST(memory_is_limited)
{
	struct weir_buffer *first, *second;

	start_daemon(UNIX, "--max-memory", "8M", NULL);
	connect_to(daemon_address, "vulkan", NULL);
	assert_ok(weir_buffer_create(device, 5 * MiB, 0, &first));
	assert_error(weir_buffer_create(device, 5 * MiB, 0, &second), -ENOMEM, "--max-memory");
	weir_buffer_unref(first);
	new_buffer(5 * MiB);
	assert_works(stream);
}
END_TEST

START_TEST(free_memory_is_within_the_limit)
{
	start_daemon(UNIX, "--max-memory", "8M", NULL);
	connect_to(daemon_address, "vulkan", NULL);
	new_buffer(5 * MiB);
	ck_assert_uint_le(memory_info().available, 3 * MiB);
	ck_assert_uint_gt(memory_info().available, 2 * MiB);
	new_buffer(memory_info().available);
}
END_TEST

START_TEST(objects_are_limited)
{
	struct weir_buffer *last, *refused;

	start_daemon(UNIX, "--max-objects", "4", NULL);
	connect_to(daemon_address, "cpu", NULL); /* with two streams */
	new_buffer(1);
	assert_ok(weir_buffer_create(device, 1, 0, &last));
	assert_error(weir_buffer_create(device, 1, 0, &refused), -ENOMEM, "--max-objects");
	weir_buffer_unref(last);
	new_buffer(1);
}
END_TEST

/* The daemon makes a timer when it starts, so there the limit fails the stream. */
START_TEST(a_stream_that_failed_in_the_daemon_can_be_reset)
{
	struct weir_buffer *buffer;
	struct weir_timer *timer;

	start_daemon(UNIX, "--max-objects", "3", NULL);
	connect_to(daemon_address, "cpu", NULL);
	buffer = filled_buffer(1, SMALL);
	timer = new_timer(WEIR_CLOCK_HOST);
	assert_ok(weir_stream_timer_start(stream, timer));
	assert_ok(weir_stream_flush(stream));
	assert_ok(weir_stream_fill(stream, buffer, 0, 2, SMALL));
	assert_error(weir_stream_sync(stream), -ENOMEM, "--max-objects");
	assert_buffer_filled(buffer, 1);

	assert_ok(weir_stream_reset(stream));
	assert_ok(weir_stream_fill(stream, buffer, 0, 3, SMALL));
	assert_ok(weir_stream_sync(stream));
	assert_buffer_filled(buffer, 3);
}
END_TEST

START_TEST(more_work_than_the_window_holds_waits_its_turn)
{
	struct weir_stream *streams[8];
	uint8_t *data[8], *results[8];

	start_daemon(_i, "--max-queued", "1M", NULL);
	connect_to(daemon_address, "vulkan", NULL);
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
		struct weir_buffer *buffer = new_buffer(LARGE);

		streams[i] = new_stream_on(device, i ? 0 : WEIR_STREAM_URGENT);
		data[i] = random_bytes(LARGE);
		results[i] = filled_bytes(0, LARGE);
		assert_ok(weir_stream_write(streams[i], buffer, 0, data[i], LARGE));
		assert_ok(weir_stream_read(streams[i], buffer, 0, results[i], LARGE));
	}
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
		assert_ok(weir_stream_sync(streams[i]));
		assert_bytes(results[i], data[i], LARGE);
	}
}
END_TEST

START_TEST(a_handshake_has_its_time)
{
	char byte;
	int fd;

	start_daemon(UNIX, "--handshake-timeout", "0.1", NULL);
	fd = raw_connect();
	raw_write(fd, "weir", 4);
	ck_assert(!raw_read(fd, &byte, 1));
	ck_assert(daemon_has_logged("--handshake-timeout"));
}
END_TEST

START_TEST(stalled_handshakes_keep_nobody_out)
{
	const struct weir_device_opts opts = { .size = sizeof(opts),
					       .connect_timeout_ns = TEST_PATIENCE };

	start_daemon(UNIX, "--max-clients", "1", "--handshake-timeout", "3600", NULL);
	for (int i = 0; i < 34; i++)
		raw_connect();
	connect_to(daemon_address, "cpu", &opts);
	ck_assert(daemon_has_logged("dropped in mid-handshake"));
}
END_TEST

START_TEST(a_client_that_never_reads_is_no_longer_read)
{
	static struct weir_wire_header pings[4096];
	struct pollfd room = { .events = POLLOUT };
	size_t sent = 0;

	for (size_t i = 0; i < ARRAY_SIZE(pings); i++)
		pings[i].type = WEIR_WIRE_PING;
	start_daemon(UNIX, NULL);
	room.fd = raw_open("cpu");
	while (poll(&room, 1, 300) > 0) {
		const size_t at = sent % sizeof(pings);
		const ssize_t n = send(room.fd, (char *)pings + at, sizeof(pings) - at,
				       MSG_DONTWAIT);

		assert_sys(n);
		sent += n;
		ck_assert_uint_lt(sent, 4 * MiB);
	}
	close(room.fd);
	assert_eventually(find_workers(NULL) == 0);
}
END_TEST

START_TEST(a_client_that_never_reads_cannot_pile_up_downloads)
{
	const struct {
		struct weir_wire_batch batch;
		struct weir_wire_transfer read;
	} body = {
		{ .ops_size = sizeof(body.read), .read_size = WEIR_WIRE_MAX_DATA },
		{ { WEIR_WIRE_OP_READ, sizeof(body.read) },
		  .buffer = 1,
		  .size = WEIR_WIRE_MAX_DATA },
	};
	int fd;

	start_daemon(UNIX, "--max-queued", "1M", NULL);
	fd = raw_open("cpu");
	raw_create_buffer(fd, 1, WEIR_WIRE_MAX_DATA);
	raw_create_stream(fd, 2);
	for (int i = 0; i < 16; i++)
		raw_send(fd, WEIR_WIRE_BATCH, 2, &body, sizeof(body));
	assert_eventually(daemon_has_logged("than the window"));
}
END_TEST

START_TEST(memory_is_handed_out_zeroed)
{
	static const size_t sizes[] = { 5, SMALL, LARGE };

	assert_sys(setenv("WEIR_DEBUG", _i == 2 ? "staged" : "", 1));
	start_daemon(UNIX, NULL);
	connect_to(daemon_address, _i ? "vulkan" : "cpu", NULL);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		const size_t size = sizes[i / 2];
		struct weir_buffer *buffer;

		assert_ok(weir_buffer_create(device, size, 0, &buffer));
		assert_buffer_filled(buffer, 0);
		assert_ok(weir_buffer_write(buffer, 0, filled_bytes(0xa5, size), size));
		weir_buffer_unref(buffer);
	}
}
END_TEST

START_TEST(a_kernel_stays_within_its_slices)
{
	struct weir_buffer *buffer;
	const size_t half = SMALL / 2;

	start_daemon(UNIX, NULL);
	connect_to(daemon_address, "vulkan", NULL);
	buffer = filled_buffer(1, SMALL);
	assert_ok(affine_launch(stream, affine_kernel(), (struct weir_slice){ buffer, 0, half },
				whole(new_buffer(SMALL)), (struct affine_params){ 1 << 20, 0, 0 }));
	assert_ok(weir_stream_sync(stream));
	assert_filled(contents(buffer), 0, half);
	assert_filled((char *)contents(buffer) + half, 1, half);
}
END_TEST

START_TEST(an_invalid_module_does_not_reach_the_driver)
{
	const uint32_t *words = invalid_module();
	struct weir_kernel *kernel;

	start_daemon(UNIX, NULL);
	ck_assert_msg(!daemon_has_logged("not installed"), "needs spirv-val (Debian: spirv-tools)");
	connect_to(daemon_address, "vulkan", NULL);
	assert_error(weir_kernel_create(device, words, affine_spirv_size, NULL, &kernel), -EINVAL,
		     "spirv-val rejects");
	assert_works(stream);
}
END_TEST

START_TEST(only_its_own_devices_are_offered)
{
	struct weir_device *refused;
	struct stat st;

	start_daemon(UNIX, NULL);
	assert_sys(stat("socket", &st));
	ck_assert_uint_eq(st.st_mode & 07777, 0660);
	assert_error(weir_device_open(name_at(daemon_address, daemon_address), &refused), -ENOENT,
		     "a daemon offers");
	assert_status(weir_device_open(name_at(daemon_address, "vulkan:99"), &refused), -ENOENT);
}
END_TEST

#ifdef HAVE_OPENSSL
START_TEST(the_key_can_be_given_for_one_device)
{
	static const char other[] =
		"weir-key-1 0000000000000000000000000000000000000000000000000000000000000000\n";
	struct weir_device_opts opts = { .size = sizeof(opts) };
	struct weir_device *refused;

	start_daemon(TCP, NULL);
	opts.key_file = test_write_file("other", other, strlen(other));
	assert_sys(chmod(opts.key_file, 0600));
	assert_error(weir_device_open_with(daemon_address, &opts, &refused), -EACCES, "wrong key");
	assert_eventually(daemon_has_logged("wrong key"));

	assert_sys(unsetenv("WEIR_KEY"));
	assert_error(weir_device_open(daemon_address, &refused), -EACCES, "WEIR_KEY");
	opts.key_file = test_path("key");
	connect_to(daemon_address, "cpu", &opts);
}
END_TEST
#endif

void add_limit_tests(Suite *suite)
{
	TCase *tcase = remote_case(suite, "limits");

	tcase_add_loop_test(tcase, a_full_daemon_says_so, 0, N_TRANSPORTS);
	tcase_add_test(tcase, memory_is_limited);
	tcase_add_test(tcase, free_memory_is_within_the_limit);
	tcase_add_test(tcase, objects_are_limited);
	tcase_add_test(tcase, a_stream_that_failed_in_the_daemon_can_be_reset);
	tcase_add_loop_test(tcase, more_work_than_the_window_holds_waits_its_turn, 0, N_TRANSPORTS);
	tcase_add_test(tcase, a_handshake_has_its_time);
	tcase_add_test(tcase, stalled_handshakes_keep_nobody_out);
	tcase_add_test(tcase, a_client_that_never_reads_is_no_longer_read);
	tcase_add_test(tcase, a_client_that_never_reads_cannot_pile_up_downloads);
	tcase_add_loop_test(tcase, memory_is_handed_out_zeroed, 0, 3);
	tcase_add_test(tcase, a_kernel_stays_within_its_slices);
	tcase_add_test(tcase, an_invalid_module_does_not_reach_the_driver);
	tcase_add_test(tcase, only_its_own_devices_are_offered);
#ifdef HAVE_OPENSSL
	tcase_add_test(tcase, the_key_can_be_given_for_one_device);
#endif
}
