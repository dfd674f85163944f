// SPDX-License-Identifier: MIT
/*
 * What a replay records on simulated boards.  A batch that load has slowed is cut anew, as it
 * should be, so these tests repeat a replay until it records no more than it has to.
 */
#include <stdlib.h>

#include "tests/boards/rig.h"

#define MIDDLE 70 /* fixed launches: enough for a section of their own */
#define SHORT 24
#define PI_BATCH 14 /* with the first launch and the last, one batch on a Pi */

/* output = input + addend + length, through a buffer of its own. */
struct chain {
	struct rig rig;
	struct weir_graph *graph;
	uint32_t length;
};

/* Slots 0 and 1 are the input and the output, and the first launch is open. */
static struct chain chain_open(const char *board, uint32_t length)
{
	static const uint32_t one_group[3] = { 1, 1, 1 }, zero;
	struct chain chain = { rig_open(board), NULL, length };
	struct weir_stream *stream = chain.rig.stream;
	struct weir_buffer *sum = rig_buffer(&chain.rig, GROUP_BYTES), *input, *output;

	assert_ok(weir_stream_capture_begin(stream));
	assert_ok(weir_stream_capture_slot(stream, &input));
	assert_ok(weir_stream_capture_slot(stream, &output));
	assert_ok(weir_stream_capture_open_launch(stream));
	assert_ok(launch_add(stream, chain.rig.add, sum, input, 0));
	for (uint32_t i = 0; i < length; i++)
		assert_ok(launch_add(stream, chain.rig.add, sum, sum, 1));
	assert_ok(weir_stream_launch(
		stream, chain.rig.add, one_group,
		(struct weir_slice[]){ { sum, 0, WEIR_WHOLE }, { output, 0, WEIR_WHOLE } }, 2,
		&zero, sizeof(zero)));
	assert_ok(weir_stream_capture_end(stream, &chain.graph));
	weir_buffer_unref(output);
	weir_buffer_unref(input);
	weir_buffer_unref(sum);
	return chain;
}

static void chain_close(struct chain *chain)
{
	weir_graph_unref(chain->graph);
	rig_close(&chain->rig);
}

static struct weir_buffer *zeros(struct rig *rig)
{
	struct weir_buffer *buffer = rig_buffer(rig, GROUP_BYTES);

	assert_ok(weir_stream_fill(rig->stream, buffer, 0, 0, GROUP_BYTES));
	assert_ok(weir_stream_sync(rig->stream));
	return buffer;
}

static void queue_chain(const struct chain *chain, struct weir_buffer *output,
			struct weir_buffer *input, uint32_t addend)
{
	const struct weir_slice slices[] = { { input, 0, WEIR_WHOLE }, { output, 0, WEIR_WHOLE } };
	const struct weir_launch_args args = { NULL, &addend, sizeof(addend) };
	const struct weir_replay_opts opts = { sizeof(opts), slices, 2, &args, 1 };

	assert_ok(weir_stream_replay_with(chain->rig.stream, chain->graph, &opts));
}

/* What one replay has added to the board's counters. */
struct cost {
	uint64_t command_buffers, dispatches, submissions;
};

static struct cost run_chain(const struct chain *chain, struct weir_buffer *output,
			     struct weir_buffer *input, uint32_t addend)
{
	struct board_counters before;
	uint64_t submissions;
	struct cost cost;

	assert_ok(weir_stream_fill(chain->rig.stream, output, 0, 0xff, GROUP_BYTES));
	assert_ok(weir_stream_sync(chain->rig.stream));
	before = board_count();
	submissions = total_submissions();
	queue_chain(chain, output, input, addend);
	assert_ok(weir_stream_sync(chain->rig.stream));
	cost = (struct cost){ board_count().recordings - before.recordings,
			      board_count().dispatches - before.dispatches,
			      total_submissions() - submissions };
	assert_words(output, addend + chain->length);
	return cost;
}

static bool frames_record_nothing(const struct chain *chain, struct weir_buffer *const inputs[2],
				  struct weir_buffer *const outputs[2])
{
	for (uint32_t frame = 0; frame < 4; frame++) {
		const uint32_t i = frame % 2;

		if (run_chain(chain, outputs[i], inputs[i], 100 * i).command_buffers)
			return false;
	}
	return true;
}

START_TEST(frames_that_alternate_record_nothing)
{
	struct chain chain = chain_open(board_profile(_i), SHORT);
	struct weir_buffer *inputs[] = { zeros(&chain.rig), zeros(&chain.rig) };
	struct weir_buffer *outputs[] = { zeros(&chain.rig), zeros(&chain.rig) };

	for (uint32_t i = 0; i < 4; i++)
		run_chain(&chain, outputs[i % 2], inputs[i % 2], 100 * (i % 2));
	await(frames_record_nothing(&chain, inputs, outputs));

	for (int i = 0; i < 2; i++) {
		weir_buffer_unref(inputs[i]);
		weir_buffer_unref(outputs[i]);
	}
	chain_close(&chain);
}
END_TEST

static uint64_t dispatches_for_a_new_output(struct chain *chain, struct weir_buffer *input)
{
	struct weir_buffer *output = rig_buffer(&chain->rig, GROUP_BYTES);
	const struct cost cost = run_chain(chain, output, input, 0);

	weir_buffer_unref(output);
	return cost.dispatches;
}

START_TEST(only_what_changed_is_recorded_again)
{
	struct chain chain = chain_open("pi", MIDDLE);
	struct weir_buffer *input = zeros(&chain.rig), *output = zeros(&chain.rig);
	uint32_t addend = 0;

	ck_assert_uint_eq(run_chain(&chain, output, input, 0).dispatches, MIDDLE + 2);
	await(run_chain(&chain, output, input, ++addend).dispatches == 1);
	await(dispatches_for_a_new_output(&chain, input) == 1);

	weir_buffer_unref(output);
	weir_buffer_unref(input);
	chain_close(&chain);
}
END_TEST

static struct weir_graph *capture_increments(struct rig *rig)
{
	static const uint32_t one_group[3] = { 1, 1, 1 }, one = 1;
	struct weir_slice slices[2] = { { NULL, 0, WEIR_WHOLE }, { NULL, 0, WEIR_WHOLE } };
	struct weir_graph *graph;

	assert_ok(weir_stream_capture_begin(rig->stream));
	assert_ok(weir_stream_capture_slot(rig->stream, &slices[0].buffer));
	slices[1].buffer = slices[0].buffer;
	for (int i = 0; i < SHORT; i++)
		assert_ok(weir_stream_launch(rig->stream, rig->add, one_group, slices, 2, &one,
					     sizeof(one)));
	assert_ok(weir_stream_capture_end(rig->stream, &graph));
	weir_buffer_unref(slices[0].buffer);
	return graph;
}

static void replay_on(struct weir_stream *stream, struct weir_graph *graph,
		      struct weir_buffer *buffer)
{
	const struct weir_slice slice = { buffer, 0, WEIR_WHOLE };
	const struct weir_replay_opts opts = { sizeof(opts), &slice, 1, NULL, 0 };

	assert_ok(weir_stream_replay_with(stream, graph, &opts));
}

/* The validation layer reports a command buffer that is submitted while it is pending. */
START_TEST(a_graph_is_in_flight_many_times_on_many_queues)
{
	struct rig rig = rig_open(board_profile(_i));
	struct weir_stream *streams[] = { rig.stream, rig_stream(&rig), rig_stream(&rig) };
	struct weir_buffer *buffers[] = { zeros(&rig), zeros(&rig), zeros(&rig) };
	struct weir_graph *graph = capture_increments(&rig);
	const size_t count = ARRAY_SIZE(streams), rounds = 4, depth = 3;

	/* Buffers move from stream to stream, and what was recorded for them must not. */
	for (size_t round = 0; round < rounds; round++) {
		const uint64_t before = total_submissions();

		board_set("paused", 1);
		for (size_t i = 0; i < count * depth; i++)
			replay_on(streams[i % count], graph, buffers[(i + round / 2) % count]);
		await(total_submissions() >= before + 2);
		board_set("paused", 0);
		for (size_t i = 0; i < count; i++)
			assert_ok(weir_stream_sync(streams[i]));
	}
	for (size_t i = 0; i < count; i++) {
		assert_words(buffers[i], rounds * depth * SHORT);
		weir_buffer_unref(buffers[i]);
	}
	weir_stream_unref(streams[2]);
	weir_stream_unref(streams[1]);
	weir_graph_unref(graph);
	rig_close(&rig);
}
END_TEST

/* Until it is one batch, which was recorded before. */
static void settle(const struct chain *chain, struct weir_buffer *output, struct weir_buffer *input)
{
	struct cost cost;

	await((cost = run_chain(chain, output, input, 0),
	       cost.submissions == 1 && !cost.dispatches));
}

START_TEST(a_kept_graph_follows_its_kernels_times)
{
	struct chain chain = chain_open("adreno", SHORT);
	struct weir_buffer *input = zeros(&chain.rig), *output = zeros(&chain.rig);
	struct weir_stream *urgent;
	struct weir_fence *done;
	uint64_t before;

	settle(&chain, output, input);
	board_set("group-us", 5000);
	run_chain(&chain, output, input, 0);
	ck_assert_uint_ge(run_chain(&chain, output, input, 0).submissions, SHORT / 2);

	/* The device stops in mid-graph, and urgent work comes before the launch that overwrites
	 * it. */
	assert_ok(weir_stream_create(chain.rig.device, WEIR_STREAM_URGENT, &urgent));
	board_set("paused", 1);
	before = total_submissions();
	queue_chain(&chain, output, input, 0);
	assert_ok(weir_stream_record(chain.rig.stream, &done));
	assert_ok(weir_stream_flush(chain.rig.stream));
	await(total_submissions() > before);
	assert_ok(weir_stream_fill(urgent, output, 0, 0, GROUP_BYTES));
	assert_ok(weir_stream_flush(urgent));
	await(total_submissions() > before + 1);
	board_set("paused", 0);
	assert_ok(weir_stream_sync(urgent));
	assert_ok(weir_fence_wait(done, TEST_PATIENCE));
	assert_words(output, SHORT);
	weir_fence_unref(done);
	weir_stream_unref(urgent);

	board_set("group-us", 0);
	settle(&chain, output, input);

	/* A smaller rise is believed once it has lasted. */
	board_set("group-us", 500);
	for (int i = 0; i < 3; i++)
		run_chain(&chain, output, input, 0);
	ck_assert_uint_ge(run_chain(&chain, output, input, 0).submissions, 3);

	weir_buffer_unref(output);
	weir_buffer_unref(input);
	chain_close(&chain);
}
END_TEST

static const struct {
	const char *board, *setting;
	uint64_t value;
} losses[] = {
	{ "amd", "drop-submit", 1 },
	{ "pi", "group-us", 501000 },
};

START_TEST(a_kept_batch_that_is_dropped_is_an_error)
{
	struct chain chain = chain_open(losses[_i].board, PI_BATCH);
	struct weir_buffer *input = zeros(&chain.rig), *output = zeros(&chain.rig);

	settle(&chain, output, input);
	board_set(losses[_i].setting, losses[_i].value);
	queue_chain(&chain, output, input, 0);
	assert_status(weir_stream_sync(chain.rig.stream), -ENODEV);

	weir_buffer_unref(output);
	weir_buffer_unref(input);
	chain_close(&chain);
}
END_TEST

START_TEST(a_timer_covers_a_kept_graph)
{
	struct chain chain = chain_open("pi,group-us=100", SHORT);
	struct weir_buffer *input = zeros(&chain.rig), *output = zeros(&chain.rig);
	struct weir_timer *timer;
	uint64_t ns;

	assert_ok(weir_timer_create(chain.rig.device, WEIR_CLOCK_DEVICE, &timer));
	for (int i = 0; i < 8; i++) {
		run_chain(&chain, output, input, 0);
		assert_ok(weir_stream_timer_start(chain.rig.stream, timer));
		queue_chain(&chain, output, input, 0);
		assert_ok(weir_stream_timer_stop(chain.rig.stream, timer));
		assert_ok(weir_timer_elapsed(timer, &ns));
		ck_assert_uint_ge(ns, 100 * USEC * SHORT);
	}

	weir_timer_unref(timer);
	weir_buffer_unref(output);
	weir_buffer_unref(input);
	chain_close(&chain);
}
END_TEST

/* One fill is cut over several batches, and each must know its slice. */
START_TEST(a_piece_may_end_inside_an_operation)
{
	const size_t size = 33 * MiB;
	struct rig rig = rig_open("mali");
	struct weir_buffer *buffer = rig_buffer(&rig, size + 8), *small = zeros(&rig), *slot;
	struct weir_graph *graph;

	assert_ok(weir_stream_capture_begin(rig.stream));
	assert_ok(weir_stream_capture_slot(rig.stream, &slot));
	assert_ok(weir_stream_fill(rig.stream, slot, 0, 1, WEIR_WHOLE));
	for (int i = 0; i < SHORT; i++)
		assert_ok(weir_stream_fill(rig.stream, small, 0, 0, GROUP_BYTES));
	assert_ok(weir_stream_capture_end(rig.stream, &graph));

	for (size_t i = 0; i < 4; i++) {
		const struct weir_slice slice = { buffer, i % 2 * 8, size };
		const struct weir_replay_opts opts = { sizeof(opts), &slice, 1, NULL, 0 };
		uint8_t ends[2][16];

		assert_ok(weir_stream_fill(rig.stream, buffer, 0, 0, 16));
		assert_ok(weir_stream_fill(rig.stream, buffer, size - 8, 0, 16));
		assert_ok(weir_stream_replay_with(rig.stream, graph, &opts));
		assert_ok(weir_stream_read(rig.stream, buffer, 0, ends[0], 16));
		assert_ok(weir_stream_read(rig.stream, buffer, size - 8, ends[1], 16));
		assert_ok(weir_stream_sync(rig.stream));
		assert_filled(ends[0], i % 2 == 0, 8);
		assert_filled(ends[0] + 8, 1, 8);
		assert_filled(ends[1], 1, 8);
		assert_filled(ends[1] + 8, i % 2, 8);
	}

	weir_graph_unref(graph);
	weir_buffer_unref(slot);
	weir_buffer_unref(small);
	weir_buffer_unref(buffer);
	rig_close(&rig);
}
END_TEST

/* The objects that the device has after so many more graphs have each run once. */
static uint64_t objects_after(struct rig *rig, struct weir_buffer *buffer,
			      struct weir_graph **graphs, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		assert_ok(weir_stream_capture_begin(rig->stream));
		for (size_t j = 0; j < SHORT; j++)
			assert_ok(weir_stream_fill(rig->stream, buffer, 8 * j, 0, 4));
		assert_ok(weir_stream_capture_end(rig->stream, &graphs[i]));
		assert_ok(weir_stream_replay(rig->stream, graphs[i]));
	}
	assert_ok(weir_stream_sync(rig->stream));
	return board_count().objects;
}

START_TEST(what_is_kept_is_bounded)
{
	struct chain chain = chain_open("mali", SHORT);
	struct weir_buffer *input = zeros(&chain.rig), *output = zeros(&chain.rig);
	struct weir_graph *graphs[400];
	const uint64_t spares = 24; /* the objects of the batches that a queue keeps for reuse */
	uint64_t few, many;

	settle(&chain, output, input);
	few = board_count().objects;
	for (uint32_t addend = 1; addend < 100; addend++)
		run_chain(&chain, output, input, addend);
	ck_assert_uint_le(board_count().objects, few + 60);

	many = objects_after(&chain.rig, output, graphs, 300);
	ck_assert_uint_gt(many, few + 200);
	ck_assert_uint_le(objects_after(&chain.rig, output, graphs + 300, 100), many + spares);
	for (size_t i = 0; i < ARRAY_SIZE(graphs); i++)
		weir_graph_unref(graphs[i]);
	ck_assert_uint_le(board_count().objects, few + spares);

	weir_buffer_unref(output);
	weir_buffer_unref(input);
	chain_close(&chain);
}
END_TEST

/* Each is too wide for the copy kernel, and as a command holds half a MiB on a Pi. */
START_TEST(few_large_copies_are_kept_on_a_pi)
{
	const uint64_t size = MiB + 4, copies = 100, most_kept = 64;
	struct rig rig = rig_open("pi");
	struct weir_buffer *src = rig_buffer(&rig, size), *dst = rig_buffer(&rig, size);
	struct weir_graph *graph;

	assert_ok(weir_stream_fill(rig.stream, src, 0, 1, size));
	assert_ok(weir_stream_capture_begin(rig.stream));
	for (uint64_t i = 0; i < copies; i++)
		assert_ok(weir_stream_copy(rig.stream, dst, 0, src, 0, size));
	assert_ok(weir_stream_capture_end(rig.stream, &graph));
	for (int replay = 0; replay < 3; replay++) {
		const uint64_t before = board_count().transfers;

		assert_ok(weir_stream_replay(rig.stream, graph));
		assert_ok(weir_stream_sync(rig.stream));
		ck_assert_uint_ge(board_count().transfers - before, copies - most_kept);
	}
	assert_words(dst, 0x01010101);

	weir_graph_unref(graph);
	weir_buffer_unref(dst);
	weir_buffer_unref(src);
	rig_close(&rig);
}
END_TEST

void add_graph_tests(Suite *suite)
{
	TCase *tcase = test_case(suite, "graphs", NULL);

	tcase_add_loop_test(tcase, frames_that_alternate_record_nothing, 0, count_profiles());
	tcase_add_test(tcase, only_what_changed_is_recorded_again);
	tcase_add_loop_test(tcase, a_graph_is_in_flight_many_times_on_many_queues, 0,
			    count_profiles());
	tcase_add_test(tcase, a_kept_graph_follows_its_kernels_times);
	tcase_add_loop_test(tcase, a_kept_batch_that_is_dropped_is_an_error, 0, ARRAY_SIZE(losses));
	tcase_add_test(tcase, a_timer_covers_a_kept_graph);
	tcase_add_test(tcase, a_piece_may_end_inside_an_operation);
	tcase_add_test(tcase, what_is_kept_is_bounded);
	tcase_add_test(tcase, few_large_copies_are_kept_on_a_pi);
}
