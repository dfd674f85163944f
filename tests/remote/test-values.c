// SPDX-License-Identifier: MIT
/* The values of replays on the wire: what is sent of them, and what the daemon refuses. */
#include "tests/conformance/model.h"
#include "tests/remote/remote.h"

#define LAUNCHES 1000

/* Every launch is open, and adds its own number to the slot's first word. */
static struct weir_graph *capture_sums(void)
{
	struct weir_buffer *slot;

	affine_kernel();
	assert_ok(weir_stream_capture_begin(stream));
	assert_ok(weir_stream_capture_slot(stream, &slot));
	for (uint32_t i = 0; i < LAUNCHES; i++) {
		assert_ok(weir_stream_capture_open_launch(stream));
		assert_ok(affine_launch(stream, affine_kernel(), whole(slot), whole(slot),
					(struct affine_params){ 1, 1, 0 }));
	}
	weir_buffer_unref(slot);
	return end_capture(stream);
}

/* Returns the bytes that the client sent for it. */
static uint64_t replay_sums(struct weir_graph *graph, struct weir_buffer *buffer,
			    const struct affine_params *params)
{
	static struct weir_launch_args launches[LAUNCHES];
	const struct weir_slice slice = whole(buffer);
	const struct weir_replay_opts opts = { sizeof(opts), &slice, 1, launches, LAUNCHES };
	uint32_t expected = *(uint32_t *)contents(buffer);
	uint64_t sent = upstream.arrived;

	for (uint32_t i = 0; i < LAUNCHES; i++) {
		launches[i] = (struct weir_launch_args){ NULL, &params[i], sizeof(*params) };
		expected += params[i].addend;
	}
	assert_ok(weir_stream_replay_with(stream, graph, &opts));
	assert_ok(weir_stream_sync(stream));
	sent = upstream.arrived - sent;
	assert_buffer(buffer, &expected);
	return sent;
}

/* The second turn is with a daemon that knows of no slots. */
START_TEST(a_replay_sends_only_what_changed)
{
	static struct affine_params params[LAUNCHES];
	struct weir_buffer *first, *second;
	struct weir_graph *graph;
	uint64_t same, other_slice, other_params;

	hidden_extensions = _i ? WEIR_WIRE_EXT_SLOTS : 0;
	start_daemon(UNIX, NULL);
	connect_to(start_proxy(0), "vulkan", NULL);
	first = filled_buffer(0, sizeof(uint32_t));
	second = filled_buffer(1, sizeof(uint32_t));
	graph = capture_sums();
	for (uint32_t i = 0; i < LAUNCHES; i++)
		params[i] = (struct affine_params){ 1, 1, i };

	replay_sums(graph, first, params);
	same = replay_sums(graph, first, params);
	other_slice = replay_sums(graph, second, params);
	for (uint32_t i = 0; i < LAUNCHES; i += 10)
		params[i].addend = 7777;
	other_params = replay_sums(graph, second, params);

	if (hidden_extensions) {
		ck_assert_uint_gt(same, LAUNCHES * sizeof(struct weir_wire_launch));
		return;
	}
	/* The margins leave room for a ping. */
	ck_assert_uint_lt(same, 160);
	ck_assert_uint_lt(other_slice, 192);
	ck_assert_uint_lt(other_params, 160 + LAUNCHES / 10 * sizeof(struct weir_wire_change));
}
END_TEST

START_TEST(random_programs_run_on_a_daemon_without_slots)
{
	hidden_extensions = WEIR_WIRE_EXT_SLOTS;
	start_daemon(UNIX, NULL);
	connect_to(start_proxy(0), "cpu", NULL);
	model_run(device,
		  &(struct model_opts){ .seed = test_seed(), .steps = 300, .size = 16 * KiB });
}
END_TEST

/* More graphs than a stream has sets of values, and more replays than the window holds. */
START_TEST(many_graphs_take_turns)
{
	struct weir_graph *graphs[WEIR_WIRE_VALUE_SETS + 6];
	const size_t count = ARRAY_SIZE(graphs), rounds = 3;
	uint8_t *expected = filled_bytes(0, count * rounds);
	struct weir_buffer *buffer, *slot;

	start_daemon(UNIX, "--max-queued", "1M", NULL);
	connect_to(daemon_address, "cpu", NULL);
	buffer = new_buffer(count * rounds);
	for (size_t i = 0; i < count; i++) {
		assert_ok(weir_stream_capture_begin(stream));
		assert_ok(weir_stream_capture_slot(stream, &slot));
		for (int j = 0; j < 500; j++)
			assert_ok(weir_stream_fill(stream, slot, 0, i, 1));
		weir_buffer_unref(slot);
		graphs[i] = end_capture(stream);
	}
	for (size_t i = 0; i < count * rounds; i++) {
		const struct weir_slice slice = { buffer, i, 1 };
		const struct weir_replay_opts opts = { sizeof(opts), &slice, 1, NULL, 0 };

		assert_ok(weir_stream_replay_with(stream, graphs[i % count], &opts));
		expected[i] = i % count;
	}
	assert_ok(weir_stream_sync(stream));
	assert_buffer(buffer, expected);
}
END_TEST

enum {
	BUFFER_ID = 1,
	STREAM_ID,
	GRAPH_ID,
	FREE_ID
};

#define SLOT WEIR_WIRE_OP_SLOT, 8
#define OPEN_LAUNCH WEIR_WIRE_OP_OPEN_LAUNCH, 8
#define FILL(buffer) WEIR_WIRE_OP_FILL, 32, buffer, 7, 0, 0, 4, 0
#define GRAPH(size, ...)                                       \
	{                                                      \
		size, FREE_ID, WEIR_WIRE_GRAPH, 0, __VA_ARGS__ \
	}
#define BATCH(size, ...)                                                               \
	{                                                                              \
		16 + (size), STREAM_ID, WEIR_WIRE_BATCH, 0, 0, size, 0, 0, __VA_ARGS__ \
	}
#define REPLAY(size, ...) BATCH(size, WEIR_WIRE_OP_REPLAY_WITH, size, __VA_ARGS__)
#define FRESH GRAPH_ID, sizeof(graph_body), WEIR_WIRE_REPLAY_FRESH, 0

static const uint32_t graph_body[] = { SLOT, FILL(WEIR_WIRE_SLOT) };

/* As 32-bit words, from the header on. */
static const struct {
	const char *words;
	uint32_t frame[24];
} bad_frames[] = {
	{ "no slot 1", GRAPH(40, SLOT, FILL(WEIR_WIRE_SLOT + 1)) },
	{ "no launch follows", GRAPH(8, OPEN_LAUNCH) },
	{ "no launch follows", GRAPH(40, OPEN_LAUNCH, FILL(BUFFER_ID)) },
	{ "holds only", GRAPH(24, WEIR_WIRE_OP_REPLAY_WITH, 24, FRESH) },
	{ "only a graph has", BATCH(8, SLOT) },
	{ "no slot 0", BATCH(32, FILL(WEIR_WIRE_SLOT)) },
	{ "bad operation", REPLAY(16, GRAPH_ID) },
	{ "bad operation", REPLAY(28, FRESH) },
	{ "bad operation", REPLAY(24, GRAPH_ID, sizeof(graph_body), 2) },
	{ "too many bytes", REPLAY(24, GRAPH_ID, UINT32_MAX, WEIR_WIRE_REPLAY_FRESH) },
	{ "another size", REPLAY(24, GRAPH_ID, 0, WEIR_WIRE_REPLAY_FRESH) },
	{ "names no object", REPLAY(24, BUFFER_ID) },
	{ "no earlier values", REPLAY(24, GRAPH_ID, sizeof(graph_body)) },
	{ "no word 6", REPLAY(32, FRESH, 6, 0) },
	{ "no word", REPLAY(32, FRESH, 1U << 30, 0) },
	{ "names no object", REPLAY(32, FRESH, 0, STREAM_ID) },
	{ "no slot 0", REPLAY(32, FRESH, 0, WEIR_WIRE_SLOT) },
	{ "reserved", REPLAY(40, FRESH, 0, BUFFER_ID, 1, 1) },
};

static int open_with_graph(void)
{
	const int fd = raw_open_with("cpu", WEIR_WIRE_EXT_SLOTS);

	raw_create_buffer(fd, BUFFER_ID, SMALL);
	raw_create_stream(fd, STREAM_ID);
	raw_send(fd, WEIR_WIRE_GRAPH, GRAPH_ID, graph_body, sizeof(graph_body));
	raw_expect(fd, WEIR_WIRE_GRAPH, WEIR_WIRE_OK, "");
	return fd;
}

static void expect_goodbye(int fd, const char *words)
{
	raw_expect(fd, WEIR_WIRE_GOODBYE, WEIR_WIRE_EPROTO, words);
	close(fd);
}

START_TEST(malformed_slots_and_values_end_the_session)
{
	static struct weir_wire_op slots[WEIR_WIRE_MAX_VALUES / sizeof(struct weir_wire_slice) + 1];
	int fd;

	start_daemon(UNIX, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(bad_frames); i++) {
		fd = open_with_graph();
		raw_write(fd, bad_frames[i].frame, 16 + bad_frames[i].frame[0]);
		expect_goodbye(fd, bad_frames[i].words);
	}

	for (size_t i = 0; i < ARRAY_SIZE(slots); i++)
		slots[i] = (struct weir_wire_op){ SLOT };
	fd = open_with_graph();
	raw_send(fd, WEIR_WIRE_GRAPH, FREE_ID, slots, sizeof(slots));
	expect_goodbye(fd, "too large");

	fd = raw_open("cpu");
	raw_send(fd, WEIR_WIRE_GRAPH, GRAPH_ID, graph_body, sizeof(graph_body));
	expect_goodbye(fd, "without their extension");
	ck_assert(!daemon_has_logged("crashed"));
}
END_TEST

START_TEST(a_supplied_slice_outside_its_buffer_fails_the_stream)
{
	const uint32_t frame[] = REPLAY(48, FRESH, 0, BUFFER_ID, 2, SMALL - 3, 4, 4);
	int fd;

	start_daemon(UNIX, NULL);
	fd = open_with_graph();
	raw_write(fd, frame, sizeof(frame));
	raw_expect(fd, WEIR_WIRE_BATCH, WEIR_WIRE_ERANGE, "slot 0");
	close(fd);
}
END_TEST

void add_value_tests(Suite *suite)
{
	TCase *tcase = remote_case(suite, "values");

	tcase_add_loop_test(tcase, a_replay_sends_only_what_changed, 0, 2);
	tcase_add_test(tcase, random_programs_run_on_a_daemon_without_slots);
	tcase_add_test(tcase, many_graphs_take_turns);
	tcase_add_test(tcase, malformed_slots_and_values_end_the_session);
	tcase_add_test(tcase, a_supplied_slice_outside_its_buffer_fails_the_stream);
}
