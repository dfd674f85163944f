// SPDX-License-Identifier: MIT
/* The wire itself: a recorded session, and peers that break the rules. */
#include <sys/socket.h>

#include "tests/remote/remote.h"

enum {
	BUFFER_ID = 1,
	STREAM_ID,
	FREE_ID
};

struct recording {
	char *bytes;
	size_t size, at;
};

static void replay_bytes(struct recording *recording, void *bytes, size_t size)
{
	ck_assert_uint_le(size, recording->size - recording->at);
	memcpy(bytes, recording->bytes + recording->at, size);
	recording->at += size;
}

static void replay_frame(struct recording *recording, struct frame *frame)
{
	replay_bytes(recording, &frame->header, sizeof(frame->header));
	ck_assert_uint_le(frame->header.size, sizeof(frame->body));
	replay_bytes(recording, frame->body, frame->header.size);
}

static struct recording load_recording(const char *name)
{
	struct recording recording = { 0 };

	recording.bytes = test_read_file(test_source_path(name), &recording.size);
	return recording;
}

/* Results that describe the machine or the time may differ, and so may messages. */
static void assert_same_answer(int fd, struct recording *replies)
{
	struct frame expected, actual;

	do {
		replay_frame(replies, &expected);
		raw_receive(fd, &actual);
		ck_assert_uint_eq(actual.header.type, expected.header.type);
		ck_assert_uint_eq(actual.header.id, expected.header.id);
		if (expected.header.type == WEIR_WIRE_DATA)
			ck_assert_uint_eq(actual.header.size, expected.header.size);
		assert_bytes(actual.body, expected.body,
			     expected.header.type == WEIR_WIRE_DATA ? expected.header.size :
								      sizeof(expected.reply));
	} while (expected.header.type == WEIR_WIRE_DATA);
}

/* Every request and operation of version 1.  These files must never change. */
START_TEST(a_recorded_session_is_still_served)
{
	struct recording requests = load_recording("tests/remote/v1/requests");
	struct recording replies = load_recording("tests/remote/v1/replies");
	struct weir_wire_greeting greeting, expected;
	struct frame frame;
	int fd;

	start_daemon(UNIX, "--max-memory", "16M", NULL);
	fd = raw_connect();
	replay_bytes(&requests, &greeting, sizeof(greeting));
	raw_write(fd, &greeting, sizeof(greeting));
	replay_bytes(&replies, &expected, sizeof(expected));
	ck_assert(raw_read(fd, &greeting, sizeof(greeting)));
	assert_bytes(&greeting, &expected, sizeof(greeting));
	while (requests.at < requests.size) {
		replay_frame(&requests, &frame);
		raw_write(fd, &frame, sizeof(frame.header) + frame.header.size);
		if (frame.header.type != WEIR_WIRE_DESTROY)
			assert_same_answer(fd, &replies);
	}
	ck_assert_uint_eq(replies.at, replies.size);
	free(requests.bytes);
	free(replies.bytes);
}
END_TEST

#define BATCH(ops_size, read_size, ...)                                                    \
	{                                                                                  \
		16 + (ops_size), STREAM_ID, WEIR_WIRE_BATCH, 0, 0, ops_size, read_size, 0, \
			__VA_ARGS__                                                        \
	}

/* As 32-bit words, from the header on.  The body is sent only if it fits here. */
static const struct {
	const char *words;
	uint32_t frame[32];
} bad_frames[] = {
	{ "no request has type 99", { 0, 0, 99, 0 } },
	{ "no request has type 10", { 8, STREAM_ID, WEIR_WIRE_DATA, 0 } },
	{ "without its extension", { 80, 0, WEIR_WIRE_INSPECT, 0 } },
	{ "reserved", { 0, 0, WEIR_WIRE_PING, 1 } },
	{ "body of 4294967295", { UINT32_MAX, STREAM_ID, WEIR_WIRE_BATCH, 0 } },
	{ "body of 8", { 8, FREE_ID, WEIR_WIRE_BUFFER, 0 } },
	{ "not free", { 16, BUFFER_ID, WEIR_WIRE_BUFFER, 0, 1 } },
	{ "not free", { 16, 0, WEIR_WIRE_BUFFER, 0, 1 } },
	{ "not free", { 8, UINT32_MAX, WEIR_WIRE_STREAM, 0 } },
	{ "names no object", { 0, FREE_ID, WEIR_WIRE_DESTROY, 0 } },
	{ "names no object", { 16, BUFFER_ID, WEIR_WIRE_BATCH, 0 } },
	{ "do not fit", { 80, FREE_ID, WEIR_WIRE_KERNEL, 0, 0x10000000, 1 } },
	{ "without their extension", { 84, FREE_ID, WEIR_WIRE_KERNEL, 0, 0, 1, 0, 1 } },
	{ "holds only", { 16, FREE_ID, WEIR_WIRE_GRAPH, 0, WEIR_WIRE_OP_REPLAY, 16, FREE_ID } },
	{ "unknown flags", { 16, STREAM_ID, WEIR_WIRE_BATCH, 0, 1 << 30 } },
	{ "unknown flags",
	  { 16, STREAM_ID, WEIR_WIRE_BATCH, 0, WEIR_WIRE_BATCH_KEEP | WEIR_WIRE_BATCH_SHARED } },
	{ "needs its extension", { 16, STREAM_ID, WEIR_WIRE_BATCH, 0, WEIR_WIRE_BATCH_KEEP } },
	{ "not shared", { 24, STREAM_ID, WEIR_WIRE_BATCH, 0, WEIR_WIRE_BATCH_SHARED } },
	{ "without its extension", { 0, 0, WEIR_WIRE_SHARE, 0 } },
	{ "without its extension", { 8, 0, WEIR_WIRE_SYNC_FILE, 0 } },
	{ "without its extension", { 4, FREE_ID, WEIR_WIRE_MODULE, 0 } },
	{ "without its extension", { 32, FREE_ID, WEIR_WIRE_CACHED_MODULE, 0 } },
	{ "with that extension", BATCH(16, 0, WEIR_WIRE_OP_WAIT, 16) },
	{ "bad operation", BATCH(32, 0, WEIR_WIRE_OP_WAIT, 16, 0, 0, WEIR_WIRE_OP_WAIT, 16) },
	{ "8 bytes of operations", { 16, STREAM_ID, WEIR_WIRE_BATCH, 0, 0, 8 } },
	{ "cut short", BATCH(8, 0, WEIR_WIRE_OP_FILL, 32) },
	{ "bad operation", BATCH(8, 0, WEIR_WIRE_OP_FILL, 0) },
	{ "bad operation of kind 99", BATCH(8, 0, 99, 8) },
	{ "bad operation", BATCH(32, 0, WEIR_WIRE_OP_LAUNCH, 32, 0, 1, 1, 1, 0x20000000) },
	{ "bad operation", BATCH(56, 0, WEIR_WIRE_OP_LAUNCH, 56, 0, 1, 1, 1, 1, 0, 4096) },
	{ "bad operation", BATCH(32, 0, WEIR_WIRE_OP_LAUNCH_INDIRECT, 32, 0, 0, 0, 0, 1) },
	{ "without its extension", BATCH(32, 0, WEIR_WIRE_OP_LAUNCH_INDIRECT, 32) },
	{ "do not match", BATCH(24, 0, WEIR_WIRE_OP_WRITE, 24, BUFFER_ID, 64) },
	{ "do not match", BATCH(24, 8, WEIR_WIRE_OP_READ, 24, BUFFER_ID, 64) },
	{ "do not match", BATCH(24, 1 << 30, WEIR_WIRE_OP_READ, 24, BUFFER_ID, 1 << 30) },
	{ "names no object", BATCH(32, 0, WEIR_WIRE_OP_FILL, 32, STREAM_ID, 0, 0, 0, 1) },
	{ "names no object", BATCH(32, 0, WEIR_WIRE_OP_LAUNCH, 32, BUFFER_ID, 1, 1, 1) },
};

static int open_with_objects(void)
{
	const int fd = raw_open("cpu");

	raw_create_buffer(fd, BUFFER_ID, SMALL);
	raw_create_stream(fd, STREAM_ID);
	return fd;
}

START_TEST(a_malformed_frame_ends_that_session_only)
{
	start_daemon(UNIX, NULL);
	connect_to(daemon_address, "cpu", NULL);
	for (size_t i = 0; i < ARRAY_SIZE(bad_frames); i++) {
		const uint32_t *frame = bad_frames[i].frame;
		const int fd = open_with_objects();
		char byte;

		raw_write(fd, frame,
			  16 + (frame[0] <= sizeof(bad_frames[i].frame) - 16 ? frame[0] : 0));
		raw_expect(fd, WEIR_WIRE_GOODBYE, WEIR_WIRE_EPROTO, bad_frames[i].words);
		ck_assert(!raw_read(fd, &byte, 1));
		close(fd);
		assert_works(stream);
	}
	ck_assert(!daemon_has_logged("crashed"));
}
END_TEST

START_TEST(a_range_outside_its_buffer_fails_the_stream)
{
	uint32_t frame[] = BATCH(24, 8, WEIR_WIRE_OP_READ, 24, BUFFER_ID, 8, UINT32_MAX,
				 UINT32_MAX);
	struct frame data;
	int fd;

	start_daemon(UNIX, NULL);
	fd = open_with_objects();
	raw_write(fd, frame, sizeof(frame));
	raw_expect(fd, WEIR_WIRE_BATCH, WEIR_WIRE_ERANGE, "read");
	frame[12] = frame[13] = 0;
	raw_write(fd, frame, sizeof(frame));
	raw_expect(fd, WEIR_WIRE_BATCH, WEIR_WIRE_ERANGE, "read");

	frame[4] = WEIR_WIRE_BATCH_RESET;
	raw_write(fd, frame, sizeof(frame));
	raw_receive(fd, &data);
	ck_assert_uint_eq(data.header.type, WEIR_WIRE_DATA);
	raw_expect(fd, WEIR_WIRE_BATCH, WEIR_WIRE_OK, "");
}
END_TEST

START_TEST(a_client_of_another_version_is_told_the_daemons)
{
	struct weir_wire_greeting greeting = { "weirwire", 90, 99, 0 };
	int fd;

	start_daemon(UNIX, NULL);
	fd = raw_connect();
	raw_write(fd, &greeting, sizeof(greeting));
	ck_assert(raw_read(fd, &greeting, sizeof(greeting)));
	ck_assert_uint_eq(greeting.newest, WEIR_WIRE_VERSION);
	ck_assert(!raw_read(fd, &greeting, 1));
	ck_assert(daemon_has_logged("versions 90 to 99"));
}
END_TEST

struct script {
	int listener;
	const void *bytes;
	size_t size;
};

/* A server that says its piece and then only listens. */
static int recite(void *argument)
{
	const struct script *script = argument;
	const int fd = accept4(script->listener, NULL, NULL, SOCK_CLOEXEC);
	char byte;

	raw_write(fd, script->bytes, script->size);
	while (raw_read(fd, &byte, 1))
		continue;
	return close(fd);
}

static void assert_refuses_server(const void *bytes, size_t size, int status, const char *words)
{
	const struct weir_device_opts opts = { .size = sizeof(opts),
					       .connect_timeout_ns = size ? 0 : MSEC };
	struct script script = { raw_listen("mock"), bytes, size };
	struct task *server = start_task(recite, &script);
	struct weir_device *refused;

	assert_error(weir_device_open_with("unix:mock", &opts, &refused), status, words);
	assert_sys(finish_task(server));
	assert_sys(unlink("mock"));
	close(script.listener);
}

START_TEST(a_server_that_breaks_the_rules_is_named)
{
	const struct weir_wire_greeting future = { "weirwire", 7, 9, 0 };
	const uint32_t stray_data[] = { 4, 1, WEIR_WIRE_DATA, 0, 0 };
	struct recording replies = load_recording("tests/remote/v1/replies");
	struct frame welcome;

	assert_refuses_server(&future, sizeof(future), -EPROTONOSUPPORT, "versions 7 to 9");
	assert_refuses_server("Welcome to the board!\n", 22, -EPROTO, "it began 'Welcome to the");
	assert_refuses_server("", 0, -ECONNRESET, "did not answer");

	replies.at = sizeof(struct weir_wire_greeting);
	replay_frame(&replies, &welcome);
	memcpy(replies.bytes + replies.at, stray_data, sizeof(stray_data));
	assert_refuses_server(replies.bytes, replies.at + sizeof(stray_data), -ECONNRESET,
			      "no batch to answer");
	free(replies.bytes);
}
END_TEST

START_TEST(only_known_extensions_are_agreed)
{
	const struct weir_wire_open open = { UINT64_MAX, "cpu" };
	struct weir_wire_greeting greeting = { "weirwire", 1, 1, 0 };
	const struct weir_wire_kernel kernel = { 0 };
	struct frame frame;
	uint64_t agreed;
	int fd;

	start_daemon(UNIX, NULL);
	fd = raw_connect();
	raw_write(fd, &greeting, sizeof(greeting));
	raw_send(fd, WEIR_WIRE_OPEN, 0, &open, sizeof(open));
	ck_assert(raw_read(fd, &greeting, sizeof(greeting)));
	raw_receive(fd, &frame);
	memcpy(&agreed, frame.body + sizeof(frame.reply), sizeof(agreed));
	ck_assert_uint_eq(agreed, WEIR_WIRE_EXT_IDS | WEIR_WIRE_EXT_INSPECT |
					  WEIR_WIRE_EXT_INDIRECT | WEIR_WIRE_EXT_BUDGET |
					  WEIR_WIRE_EXT_KERNEL_FLAGS | WEIR_WIRE_EXT_MATRICES |
					  WEIR_WIRE_EXT_SLOTS | WEIR_WIRE_EXT_MANY |
					  WEIR_WIRE_EXT_SHARED | WEIR_WIRE_EXT_SYNC_FILE |
					  WEIR_WIRE_EXT_WAIT | WEIR_WIRE_EXT_HEARTBEAT);
	ck_assert_uint_eq(frame.reply.result_size,
			  sizeof(struct weir_wire_device) + sizeof(struct weir_wire_ids));
	raw_send(fd, WEIR_WIRE_INSPECT, 0, &kernel, sizeof(kernel));
	raw_expect(fd, WEIR_WIRE_GOODBYE, WEIR_WIRE_EPROTO, "do not fit");
	close(fd);
}
END_TEST

void add_frame_tests(Suite *suite)
{
	TCase *tcase = remote_case(suite, "frames");

	tcase_add_test(tcase, a_recorded_session_is_still_served);
	tcase_add_test(tcase, a_malformed_frame_ends_that_session_only);
	tcase_add_test(tcase, a_range_outside_its_buffer_fails_the_stream);
	tcase_add_test(tcase, a_client_of_another_version_is_told_the_daemons);
	tcase_add_test(tcase, only_known_extensions_are_agreed);
	tcase_add_test(tcase, a_server_that_breaks_the_rules_is_named);
}
