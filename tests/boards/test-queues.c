// SPDX-License-Identifier: MIT
/* Hardware queues, barriers and labels on simulated boards. */
#include <stdlib.h>

#include "tests/boards/rig.h"

static uint64_t queue_of(struct weir_stream *stream)
{
	struct weir_stream_info info = { .size = sizeof(info) };

	assert_ok(weir_stream_query(stream, &info));
	return info.queue;
}

static unsigned int queues_used_since(const struct board_counters *before)
{
	struct board_counters now = board_count();
	unsigned int used = 0;

	for (size_t i = 0; i < BOARD_MAX_QUEUES; i++)
		used += now.submissions[i] != before->submissions[i];
	return used;
}

static const char *const many_queues[] = { "mali", "jetson", "amd", "discrete" };

START_TEST(streams_run_on_different_queues)
{
	struct rig rig = rig_open(many_queues[_i]);
	struct weir_stream *streams[] = { rig.stream, rig_stream(&rig) };
	struct weir_buffer *buffer = rig_buffer(&rig, GROUP_BYTES);
	struct board_counters before = board_count();

	ck_assert_uint_ne(queue_of(streams[0]), queue_of(streams[1]));
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
		assert_ok(launch_add(streams[i], rig.add, buffer, buffer, 1));
		assert_ok(weir_stream_sync(streams[i]));
	}
	ck_assert_uint_eq(queues_used_since(&before), 2);

	weir_buffer_unref(buffer);
	weir_stream_unref(streams[1]);
	rig_close(&rig);
}
END_TEST

/* The Jetson's eight compute-only queues are its last. */
START_TEST(streams_are_spread_over_the_compute_only_queues)
{
	struct rig rig = rig_open("jetson");
	struct weir_buffer *buffer = rig_buffer(&rig, GROUP_BYTES);
	struct weir_stream *streams[20];

	for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
		streams[i] = rig_stream(&rig);
		assert_ok(weir_stream_fill(streams[i], buffer, 0, 0, GROUP_BYTES));
		assert_ok(weir_stream_sync(streams[i]));
	}
	for (size_t i = 0; i < BOARD_MAX_QUEUES; i++)
		ck_assert_msg((board_count().submissions[i] > 0) == (i >= BOARD_MAX_QUEUES - 8),
			      "queue %zu", i);

	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		weir_stream_unref(streams[i]);
	weir_buffer_unref(buffer);
	rig_close(&rig);
}
END_TEST

/* Both are with the device before it starts, and it would rather run the later one first. */
START_TEST(a_wait_orders_two_queues)
{
	struct rig rig = rig_open("jetson");
	struct weir_stream *consumer = rig_stream(&rig);
	struct weir_buffer *a = rig_buffer(&rig, GROUP_BYTES), *b = rig_buffer(&rig, GROUP_BYTES);
	struct board_counters before;
	struct weir_fence *produced;

	assert_ok(weir_stream_fill(rig.stream, a, 0, 0, GROUP_BYTES));
	assert_ok(launch_add(rig.stream, rig.add, b, a, 0));
	assert_ok(weir_stream_sync(rig.stream));

	board_set("paused", 1);
	before = board_count();
	assert_ok(launch_add(rig.stream, rig.add, a, a, 7));
	assert_ok(weir_stream_record(rig.stream, &produced));
	assert_ok(weir_stream_wait(consumer, produced));
	assert_ok(launch_add(consumer, rig.add, b, a, 1));
	await(board_count().dispatches == before.dispatches + 2 && queues_used_since(&before) == 2);
	board_set("paused", 0);

	assert_ok(weir_stream_sync(consumer));
	assert_words(b, 8);
	ck_assert_uint_gt(board_count().queue_waits, before.queue_waits);

	weir_fence_unref(produced);
	weir_buffer_unref(b);
	weir_buffer_unref(a);
	weir_stream_unref(consumer);
	rig_close(&rig);
}
END_TEST

START_TEST(large_staged_copies_use_the_transfer_queue)
{
	const size_t size = 8 * MiB;
	struct rig rig = rig_open("discrete");
	struct weir_buffer *buffer = rig_buffer(&rig, size);
	uint32_t *data = test_random_bytes(1, size), *result = test_random_bytes(2, size);

	assert_ok(weir_stream_fill(rig.stream, buffer, 0, 0, size));
	assert_ok(weir_stream_write(rig.stream, buffer, 0, data, size));
	assert_ok(launch_add(rig.stream, rig.add, buffer, buffer, 3));
	assert_ok(weir_stream_read(rig.stream, buffer, 0, result, size));
	assert_ok(weir_stream_sync(rig.stream));

	for (size_t i = 0; i < size / sizeof(*data); i++)
		data[i] += 3;
	assert_bytes(result, data, size);
	ck_assert_uint_gt(board_count().transfer_bytes, size * 3 / 2);

	free(result);
	free(data);
	weir_buffer_unref(buffer);
	rig_close(&rig);
}
END_TEST

/* Each submission may begin and end with barriers of its own, however the launches are cut. */
START_TEST(only_dependent_launches_get_barriers)
{
	enum {
		LAUNCHES = 200,
		BARRIERS_PER_SUBMISSION = 2
	};
	struct rig rig = rig_open("adreno");
	struct weir_buffer *source = rig_buffer(&rig, GROUP_BYTES), *targets[LAUNCHES];
	uint64_t barriers, submissions;

	for (size_t i = 0; i < LAUNCHES; i++)
		targets[i] = rig_buffer(&rig, GROUP_BYTES);
	assert_ok(weir_stream_fill(rig.stream, source, 0, 0, GROUP_BYTES));
	assert_ok(launch_add(rig.stream, rig.add, source, source, 0));
	assert_ok(weir_stream_sync(rig.stream));

	barriers = board_count().barriers;
	submissions = total_submissions();
	for (size_t i = 0; i < LAUNCHES; i++)
		assert_ok(launch_add(rig.stream, rig.add, targets[i], source, i));
	assert_ok(weir_stream_sync(rig.stream));
	ck_assert_uint_le(board_count().barriers - barriers,
			  (total_submissions() - submissions) * BARRIERS_PER_SUBMISSION);

	barriers = board_count().barriers;
	for (size_t i = 1; i < LAUNCHES; i++)
		assert_ok(launch_add(rig.stream, rig.add, targets[i], targets[i - 1], 2));
	assert_ok(weir_stream_sync(rig.stream));
	ck_assert_uint_ge(board_count().barriers - barriers, LAUNCHES - 2);
	assert_words(targets[LAUNCHES - 1], 2 * (LAUNCHES - 1));

	for (size_t i = 0; i < LAUNCHES; i++)
		weir_buffer_unref(targets[i]);
	weir_buffer_unref(source);
	rig_close(&rig);
}
END_TEST

/* Only a batch's first barrier cannot know what came before it. */
START_TEST(barriers_between_launches_leave_transfers_out)
{
	struct rig rig = rig_open("adreno");
	struct weir_buffer *a = rig_buffer(&rig, GROUP_BYTES), *b = rig_buffer(&rig, GROUP_BYTES);
	static const uint32_t zeros[GROUP_WORDS];

	assert_ok(weir_buffer_write(a, 0, zeros, GROUP_BYTES));
	for (int i = 0; i < 200; i++)
		assert_ok(launch_add(rig.stream, rig.add, a, a, 1));
	assert_ok(weir_stream_sync(rig.stream));
	ck_assert_uint_ge(board_count().barriers, 200);
	ck_assert_uint_eq(board_count().transfer_barriers, 0);
	ck_assert_uint_le(board_count().mixed_barriers, total_submissions());

	/* A copy among them gets a barrier of its own. */
	assert_ok(launch_add(rig.stream, rig.add, a, a, 1));
	assert_ok(launch_add(rig.stream, rig.add, b, a, 1));
	assert_ok(weir_stream_copy(rig.stream, b, 0, a, 0, GROUP_BYTES));
	assert_ok(weir_stream_sync(rig.stream));
	ck_assert_uint_eq(board_count().transfer_barriers, 1);
	assert_words(b, 201);

	weir_buffer_unref(b);
	weir_buffer_unref(a);
	rig_close(&rig);
}
END_TEST

/* A stream's label covers its batches.  While tracing, each operation has a region within. */
START_TEST(labels_reach_debug_utils)
{
	const struct weir_kernel_opts opts = { .size = sizeof(opts), .label = "blur" };
	const bool traced = _i;
	struct weir_kernel *kernel;
	struct weir_buffer *buffer;
	struct rig rig;

	if (traced)
		assert_sys(setenv("WEIR_TRACE", test_path("trace.json"), 1));
	rig = rig_open("pi");
	buffer = rig_buffer(&rig, GROUP_BYTES);
	assert_ok(weir_buffer_set_label(buffer, "frame"));
	assert_ok(weir_stream_set_label(rig.stream, "camera"));
	assert_ok(create_add(rig.device, &opts, &kernel));
	assert_contains(board_count().pipeline_name, "blur");

	assert_ok(launch_add(rig.stream, kernel, buffer, buffer, 1));
	assert_ok(weir_stream_sync(rig.stream));
	assert_contains(board_count().region_name, traced ? "blur" : "camera");
	assert_ok(weir_stream_fill(rig.stream, buffer, 0, 0, GROUP_BYTES));
	assert_ok(weir_stream_sync(rig.stream));
	assert_contains(board_count().region_name, traced ? "frame" : "camera");
	ck_assert_uint_eq(board_count().open_regions, 0);

	weir_kernel_unref(kernel);
	weir_buffer_unref(buffer);
	rig_close(&rig);
}
END_TEST

/* Empty launches say nothing of the next one's size, however quick they were. */
START_TEST(a_batch_takes_few_indirect_launches)
{
	const uint32_t addend = 1, launches = 160, most = 16;
	struct rig rig = rig_open("adreno");
	struct weir_buffer *buffer = rig_buffer(&rig, GROUP_BYTES);
	const struct weir_slice slices[] = { { buffer, 0, WEIR_WHOLE }, { buffer, 0, WEIR_WHOLE } };
	struct weir_graph *graph;
	uint64_t before = 0;

	assert_ok(weir_stream_fill(rig.stream, buffer, 0, 0, GROUP_BYTES));
	assert_ok(weir_stream_capture_begin(rig.stream));
	for (uint32_t i = 0; i < launches; i++)
		assert_ok(weir_stream_launch_indirect(rig.stream, rig.add, buffer, 0, slices, 2,
						      &addend, sizeof(addend)));
	assert_ok(weir_stream_capture_end(rig.stream, &graph));
	for (int replay = 0; replay < 2; replay++) {
		before = total_submissions();
		assert_ok(weir_stream_replay(rig.stream, graph));
		assert_ok(weir_stream_sync(rig.stream));
	}
	ck_assert_uint_ge(total_submissions() - before, launches / most);
	assert_words(buffer, 0);

	weir_graph_unref(graph);
	weir_buffer_unref(buffer);
	rig_close(&rig);
}
END_TEST

static const uint32_t indirect_counts[][3] = {
	{ 1, 1, 1 }, { 0, 1, 1 }, { 1, 0, 1 }, { 1, 1, 1 }, { 1, 1, 0 }, { 0, 0, 0 },
};

/* The device copies each launch's counts into place just before it. */
static void queue_indirect(struct rig *rig, struct weir_buffer *sum, struct weir_buffer *table,
			   struct weir_buffer *counts)
{
	const struct weir_slice slices[] = { { sum, 0, WEIR_WHOLE }, { sum, 0, WEIR_WHOLE } };
	const size_t size = sizeof(indirect_counts[0]);

	for (uint32_t i = 0; i < ARRAY_SIZE(indirect_counts); i++) {
		const uint32_t addend = 1U << 4 * i;

		assert_ok(weir_stream_copy(rig->stream, counts, 0, table, i * size, size));
		assert_ok(weir_stream_launch_indirect(rig->stream, rig->add, counts, 0, slices, 2,
						      &addend, sizeof(addend)));
	}
}

START_TEST(an_empty_or_refused_indirect_launch_runs_nothing)
{
	static const uint32_t too_many[3] = { UINT32_MAX, 1, 1 }, each = 0x1001;
	struct rig rig = rig_open(_i ? "pi" : "mali");
	struct weir_buffer *sum = rig_buffer(&rig, GROUP_BYTES);
	struct weir_buffer *table = rig_buffer(&rig, sizeof(indirect_counts));
	struct weir_buffer *counts = rig_buffer(&rig, sizeof(too_many));
	const struct weir_slice slices[] = { { sum, 0, WEIR_WHOLE }, { sum, 0, WEIR_WHOLE } };
	struct weir_graph *graph;

	assert_ok(weir_buffer_write(table, 0, indirect_counts, sizeof(indirect_counts)));
	assert_ok(weir_buffer_write(counts, 0, too_many, sizeof(too_many)));
	assert_ok(weir_stream_fill(rig.stream, sum, 0, 0, GROUP_BYTES));
	assert_ok(weir_stream_launch_indirect(rig.stream, rig.add, counts, 0, slices, 2, &each,
					      sizeof(each)));
	assert_error(weir_stream_sync(rig.stream), -E2BIG, "indirect launch");
	assert_ok(weir_stream_reset(rig.stream));
	queue_indirect(&rig, sum, table, counts);
	assert_ok(weir_stream_sync(rig.stream));
	assert_words(sum, each);

	/* Long enough for its commands to be kept. */
	assert_ok(weir_stream_capture_begin(rig.stream));
	queue_indirect(&rig, sum, table, counts);
	queue_indirect(&rig, sum, table, counts);
	assert_ok(weir_stream_capture_end(rig.stream, &graph));
	for (uint32_t replays = 1; replays <= 3; replays++) {
		assert_ok(weir_stream_replay(rig.stream, graph));
		assert_ok(weir_stream_sync(rig.stream));
		assert_words(sum, each + 2 * replays * each);
	}

	weir_graph_unref(graph);
	weir_buffer_unref(counts);
	weir_buffer_unref(table);
	weir_buffer_unref(sum);
	rig_close(&rig);
}
END_TEST

void add_queue_tests(Suite *suite)
{
	TCase *tcase = test_case(suite, "queues", NULL);

	tcase_add_test(tcase, a_batch_takes_few_indirect_launches);
	tcase_add_loop_test(tcase, an_empty_or_refused_indirect_launch_runs_nothing, 0, 2);
	tcase_add_loop_test(tcase, streams_run_on_different_queues, 0, ARRAY_SIZE(many_queues));
	tcase_add_test(tcase, streams_are_spread_over_the_compute_only_queues);
	tcase_add_test(tcase, a_wait_orders_two_queues);
	tcase_add_test(tcase, large_staged_copies_use_the_transfer_queue);
	tcase_add_test(tcase, only_dependent_launches_get_barriers);
	tcase_add_test(tcase, barriers_between_launches_leave_transfers_out);
	tcase_add_loop_test(test_case(suite, "labels", NULL), labels_reach_debug_utils, 0, 2);
}
