// SPDX-License-Identifier: MIT
/* Streams that share a slow link, a worker that is held up, and the daemon's limits on time. */
#include "tests/remote/remote.h"

#define PIECE ((uint64_t)WEIR_WIRE_MAX_DATA)

/* The proxy takes all that it is sent at once, as a network with deep buffers does. */
START_TEST(an_urgent_read_waits_for_about_one_piece)
{
	const size_t size = 16 * MiB;
	struct flow *flow = _i ? &upstream : &downstream;
	uint8_t *memory = filled_bytes(0, size), word[4];
	struct weir_buffer *large, *small;
	struct weir_stream *urgent;
	uint64_t before;

	start_daemon(UNIX, NULL);
	connect_to(start_proxy(0), "cpu", NULL);
	large = new_buffer(size);
	small = filled_buffer(3, sizeof(word));
	urgent = new_stream_on(device, WEIR_STREAM_URGENT);
	flow->bytes_per_second = 2 * MiB;
	assert_ok(_i ? weir_stream_write(stream, large, 0, memory, size) :
		       weir_stream_read(stream, large, 0, memory, size));
	assert_eventually(flow->passed > 2 * PIECE);

	before = flow->passed;
	assert_ok(weir_stream_read(urgent, small, 0, word, sizeof(word)));
	assert_ok(weir_stream_sync(urgent));
	ck_assert_uint_le(flow->passed - before, 2 * PIECE);
	assert_filled(word, 3, sizeof(word));
	flow->bytes_per_second = 0;
	assert_ok(weir_stream_sync(stream));
}
END_TEST

/* Here the daemon has been asked for all of the download, and its socket is full. */
START_TEST(a_reply_passes_another_streams_data)
{
	const struct weir_wire_batch head = { .ops_size = sizeof(struct weir_wire_transfer),
					      .read_size = PIECE };
	const struct {
		struct weir_wire_batch head;
		struct weir_wire_transfer read;
	} batch = { head, { { WEIR_WIRE_OP_READ, sizeof(batch.read) }, 1, PIECE, 0 } };
	uint8_t *body = filled_bytes(0, PIECE);
	struct weir_wire_header header = { 0 };
	size_t ahead = 0;
	int fd;

	start_daemon(UNIX, NULL);
	fd = raw_open("cpu");
	raw_create_buffer(fd, 1, PIECE);
	raw_create_stream(fd, 2);
	raw_create_stream(fd, 3);
	for (int i = 0; i < 64; i++)
		raw_send(fd, WEIR_WIRE_BATCH, 2, &batch, sizeof(batch));
	raw_send(fd, WEIR_WIRE_BATCH, 3, &batch, sizeof(batch));
	assert_eventually(process_status(only_worker(), "RssAnon", false) * KiB > 65 * PIECE);
	for (; header.id != 3; ahead += header.type == WEIR_WIRE_DATA) {
		sleep_ns(5 * MSEC);
		ck_assert(raw_read(fd, &header, sizeof(header)) && raw_read(fd, body, header.size));
	}
	ck_assert_uint_lt(ahead, 32);
	close(fd);
}
END_TEST

/* The daemon does all of it without a word reaching the client. */
START_TEST(a_wait_between_streams_costs_no_round_trip)
{
	const size_t size = 16 * SMALL;
	uint8_t *data = random_bytes(size), *result = filled_bytes(0, size), *expected = data;
	struct weir_buffer *buffers[2];
	struct weir_stream *streams[2];
	uint64_t before;

	start_daemon(UNIX, NULL);
	connect_to(start_proxy(0), _i ? "vulkan" : "cpu", NULL);
	for (size_t i = 0; i < 2; i++) {
		buffers[i] = buffer_of(data, size);
		streams[i] = new_stream();
	}
	if (_i)
		affine_kernel();

	downstream.held = true;
	before = downstream.arrived;
	for (size_t i = 0; i < 10; i++) {
		transform(streams[i % 2], buffers[~i % 2], buffers[i % 2]);
		assert_ok(weir_stream_wait(streams[~i % 2], record(streams[i % 2])));
		expected = transformed(expected, size);
	}
	assert_ok(weir_stream_read(streams[0], buffers[0], 0, result, size));
	assert_ok(weir_stream_flush(streams[0]));
	assert_eventually(downstream.arrived > before + size);
	downstream.held = false;
	assert_ok(weir_stream_sync(streams[0]));
	assert_bytes(result, expected, size);
}
END_TEST

/* The daemon cannot know that the two use the same memory of this process. */
START_TEST(a_write_after_a_wait_has_what_the_other_stream_read)
{
	uint8_t *memory = filled_bytes(0, SMALL);
	struct weir_buffer *src, *dst;
	struct weir_stream *other;

	start_daemon(UNIX, NULL);
	connect_to(start_proxy(20 * MSEC), "cpu", NULL);
	src = filled_buffer(5, SMALL);
	dst = new_buffer(SMALL);
	other = new_stream();
	assert_ok(weir_stream_read(other, src, 0, memory, SMALL));
	assert_ok(weir_stream_wait(stream, record(other)));
	assert_ok(weir_stream_write(stream, dst, 0, memory, SMALL));
	assert_ok(weir_stream_sync(stream));
	assert_buffer_filled(dst, 5);
}
END_TEST

/* The daemon refuses a second timer.  The client has not heard of that when it sends the wait. */
START_TEST(work_behind_a_wait_for_failed_work_is_skipped)
{
	struct weir_buffer *buffer;
	struct weir_stream *other;
	struct weir_fence *failed;
	uint64_t before;

	start_daemon(UNIX, "--max-objects", "5", NULL);
	connect_to(start_proxy(0), "cpu", NULL);
	buffer = filled_buffer(1, SMALL);
	other = new_stream();
	downstream.held = true;
	before = downstream.arrived;
	for (int i = 0; i < 2; i++)
		assert_ok(weir_stream_timer_start(other, new_timer(WEIR_CLOCK_HOST)));
	failed = record(other);
	assert_eventually(downstream.arrived > before);
	before = downstream.arrived;
	assert_ok(weir_stream_wait(stream, failed));
	assert_ok(weir_stream_fill(stream, buffer, 0, 9, SMALL));
	assert_eventually(downstream.arrived > before);
	downstream.held = false;
	assert_error(weir_stream_sync(stream), -ENOMEM, "--max-objects");
	assert_ok(weir_stream_reset(stream));
	assert_buffer_filled(buffer, 1);
}
END_TEST

START_TEST(a_reset_cancels_the_loads_that_have_not_started)
{
	const size_t size = 64 * KiB, count = 1024;
	const int fd = test_temp_file(filled_bytes(1, size), size);
	struct weir_buffer *buffer;
	struct weir_fence *gate;

	start_daemon(UNIX, NULL);
	connect_to(start_proxy(0), "cpu", NULL);
	buffer = new_buffer(size);
	gate = hold(stream);
	for (size_t i = 0; i < count; i++)
		assert_ok(weir_stream_load(stream, buffer, 0, fd, 0, size));
	upstream.bytes_per_second = 8 * MiB;
	let_go(gate);
	assert_eventually(upstream.passed > size);
	assert_ok(weir_stream_reset(stream));
	ck_assert_uint_lt(upstream.passed, count * size / 2);
	assert_works(stream);
	close(fd);
}
END_TEST

/* The first buffer has the session's own thread compile a kernel.  Loop 0 is an older daemon. */
START_TEST(a_long_vulkan_call_is_not_silence)
{
	const struct weir_device_opts opts = { .size = sizeof(opts),
					       .silence_timeout_ns = 2 * SEC };
	struct weir_buffer *buffer;

	daemon_board = "pi,stall-ms=3000";
	start_daemon(UNIX, NULL);
	hidden_extensions = _i ? 0 : WEIR_WIRE_EXT_HEARTBEAT;
	connect_to(start_proxy(0), "vulkan", &opts);
	assert_error(weir_buffer_create(device, SMALL, 0, &buffer), _i ? 0 : -ECONNRESET,
		     _i ? NULL : "silent");
	weir_buffer_unref(buffer);
}
END_TEST

START_TEST(a_session_ends_at_its_limit)
{
	const int64_t start = now_ns();

	start_daemon(_i, "--max-session-time", "2", NULL);
	connect_to(daemon_address, "cpu", NULL);
	hold(stream);
	assert_error(weir_stream_sync(stream), -ECONNRESET, "limit of 2 s (--max-session-time)");
	ck_assert_int_ge(now_ns() - start, 2 * SEC);
	assert_eventually(find_workers(NULL) == 0);
}
END_TEST

/* Neither idle time counts, nor the time of a stream's earlier batches. */
START_TEST(a_batch_ends_its_session_at_its_limit)
{
	const int64_t start = now_ns();
	struct weir_buffer *buffer;

	start_daemon(_i, "--max-batch-time", "1.5", NULL);
	connect_to(daemon_address, "vulkan", NULL);
	buffer = new_buffer(SMALL);
	while (now_ns() - start < SEC)
		assert_ok(weir_buffer_write(buffer, 0, "four", 4));
	sleep_ns(2 * SEC);
	assert_ok(weir_device_status(device));
	launch_hang(stream);
	assert_error(weir_stream_sync(stream), -ECONNRESET, "limit of 1.5 s (--max-batch-time)");
	assert_eventually(find_workers(NULL) == 0);
	ck_assert(daemon_has_logged("--max-batch-time") && !daemon_has_logged("crashed"));
}
END_TEST

void add_network_tests(Suite *suite)
{
	TCase *tcase = remote_case(suite, "network");

	tcase_add_loop_test(tcase, an_urgent_read_waits_for_about_one_piece, 0, 2);
	tcase_add_test(tcase, a_reply_passes_another_streams_data);
	tcase_add_loop_test(tcase, a_wait_between_streams_costs_no_round_trip, 0, 2);
	tcase_add_test(tcase, a_write_after_a_wait_has_what_the_other_stream_read);
	tcase_add_test(tcase, work_behind_a_wait_for_failed_work_is_skipped);
	tcase_add_test(tcase, a_reset_cancels_the_loads_that_have_not_started);

	tcase = remote_case(suite, "time");
	tcase_add_loop_test(tcase, a_long_vulkan_call_is_not_silence, 0, 2);
	tcase_add_loop_test(tcase, a_session_ends_at_its_limit, 0, N_TRANSPORTS);
	tcase_add_loop_test(tcase, a_batch_ends_its_session_at_its_limit, 0, N_TRANSPORTS);
}
