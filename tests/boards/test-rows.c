// SPDX-License-Identifier: MIT
/* Rows, ragged edges and many small copies and fills: what they give, and what they cost. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "tests/boards/rig.h"

#define N_BUFFERS 3
#define BUFFER_SIZE (24 * KiB + 3)
#define POOL_SIZE KiB

/* Buffers, and beside each what the host makes of the same operations. */
struct pairs {
	struct rig rig;
	struct weir_fence *gate;
	struct weir_buffer *buffers[N_BUFFERS];
	uint8_t *models[N_BUFFERS];
	uint64_t size;
	struct test_random random;
};

static struct pairs pairs_open(const char *board, uint64_t size)
{
	struct pairs pairs = { .rig = rig_open(board), .size = size, .random = { test_seed() } };

	for (int i = 0; i < N_BUFFERS; i++) {
		pairs.buffers[i] = rig_buffer(&pairs.rig, size);
		pairs.models[i] = test_random_bytes(i, size);
		assert_ok(weir_buffer_write(pairs.buffers[i], 0, pairs.models[i], size));
	}
	return pairs;
}

static void assert_pairs_agree(struct pairs *pairs)
{
	uint8_t *seen = test_random_bytes(0, pairs->size);

	for (int i = 0; i < N_BUFFERS; i++) {
		assert_ok(weir_buffer_read(pairs->buffers[i], 0, seen, pairs->size));
		assert_bytes(seen, pairs->models[i], pairs->size);
	}
	free(seen);
}

static void pairs_close(struct pairs *pairs)
{
	assert_pairs_agree(pairs);
	for (int i = 0; i < N_BUFFERS; i++) {
		weir_buffer_unref(pairs->buffers[i]);
		free(pairs->models[i]);
	}
	rig_close(&pairs->rig);
}

/* What is queued between these two reaches the driver at once, however slow the test is. */
static void hold(struct pairs *pairs)
{
	assert_ok(weir_fence_create(&pairs->gate));
	assert_ok(weir_stream_wait(pairs->rig.stream, pairs->gate));
}

/* Returns the jobs that V3DV would make: one for each command, and one to end a submission. */
static uint64_t run_held(struct pairs *pairs)
{
	const struct board_counters before = board_count();
	const uint64_t submissions = total_submissions();

	assert_ok(weir_stream_flush(pairs->rig.stream));
	assert_ok(weir_fence_signal(pairs->gate, 0));
	assert_ok(weir_stream_sync(pairs->rig.stream));
	weir_fence_unref(pairs->gate);
	return board_count().dispatches - before.dispatches + board_count().transfers -
	       before.transfers + total_submissions() - submissions;
}

static void fill(struct pairs *pairs, int dst, uint64_t offset, uint8_t value, uint64_t size)
{
	assert_ok(weir_stream_fill(pairs->rig.stream, pairs->buffers[dst], offset, value, size));
	memset(pairs->models[dst] + offset, value, size);
}

static void write_bytes(struct pairs *pairs, int dst, uint64_t offset, const uint8_t *bytes,
			uint64_t size)
{
	assert_ok(weir_stream_write(pairs->rig.stream, pairs->buffers[dst], offset, bytes, size));
	memcpy(pairs->models[dst] + offset, bytes, size);
}

struct side {
	int buffer;
	uint64_t offset;
	uint32_t pitch;
};

static void copy_rows(struct pairs *pairs, struct side dst, struct side src, uint32_t width,
		      uint32_t height)
{
	assert_ok(weir_stream_copy_2d(pairs->rig.stream, pairs->buffers[dst.buffer], dst.offset,
				      dst.pitch, pairs->buffers[src.buffer], src.offset, src.pitch,
				      width, height));
	for (uint64_t y = 0; y < height; y++)
		memcpy(pairs->models[dst.buffer] + dst.offset + y * dst.pitch,
		       pairs->models[src.buffer] + src.offset + y * src.pitch, width);
}

/* A multiple of @unit, from 0 to @most. */
static uint32_t draw(struct pairs *pairs, uint64_t most, uint32_t unit)
{
	return test_random_below(&pairs->random, most / unit + 1) * unit;
}

static uint64_t extent_of(struct side side, uint32_t width, uint32_t height)
{
	return (uint64_t)(height - 1) * side.pitch + width;
}

/* Often at the very end of its buffer. */
static struct side draw_side(struct pairs *pairs, uint32_t width, uint32_t height, uint32_t unit)
{
	struct side side = { draw(pairs, N_BUFFERS - 1, 1), 0, width + draw(pairs, 12, unit) };
	const uint64_t last = pairs->size - extent_of(side, width, height);

	side.offset = draw(pairs, 15, 1) ? draw(pairs, last, unit) : align_down(last, unit);
	return side;
}

/* @target: the buffer to write, or -1 for any.  Offsets and sizes are multiples of @unit. */
static void random_operation(struct pairs *pairs, const uint8_t *pool, int target, uint32_t unit)
{
	const uint32_t kind = draw(pairs, 7, 1);
	const uint32_t width = unit + draw(pairs, draw(pairs, 1, 1) ? 8 : 400, unit);
	const uint32_t height = kind == 0 ? 2 + draw(pairs, 30, 1) : 1;
	struct side dst = draw_side(pairs, width, height, unit);
	const struct side src = draw_side(pairs, width, height, 1);

	if (target >= 0)
		dst.buffer = target;
	if (kind >= 5)
		fill(pairs, dst.buffer, dst.offset, draw(pairs, UINT8_MAX, 1), width);
	else if (kind >= 3)
		write_bytes(pairs, dst.buffer, dst.offset, pool + draw(pairs, POOL_SIZE - width, 1),
			    width);
	else if (dst.buffer != src.buffer ||
		 !ranges_overlap(dst.offset, extent_of(dst, width, height), src.offset,
				 extent_of(src, width, height)))
		copy_rows(pairs, dst, src, width, height);
}

/* With byte stores and without, with one queue and several, and with a cache to flush. */
static const char *const random_boards[] = { "pi", "mali", "discrete", "minimal" };

START_TEST(random_operations_give_the_hosts_bytes)
{
	uint8_t *pool = test_random_bytes(7, POOL_SIZE);
	struct pairs pairs;

	/* Or writes would be the host's on most boards. */
	assert_sys(setenv("WEIR_DEBUG", "staged", 1));
	pairs = pairs_open(random_boards[_i], BUFFER_SIZE);
	for (int round = 0; round < 24; round++) {
		const int target = round % 2 ? 0 : -1;
		const uint32_t unit = round % 3 ? 1 : 4;

		hold(&pairs);
		for (uint32_t n = draw(&pairs, 300, 1); n; n--)
			random_operation(&pairs, pool, target, unit);
		run_held(&pairs);
		assert_pairs_agree(&pairs);
	}
	ck_assert_msg(board_count().dispatches > 0, "the copy kernel never ran");
	pairs_close(&pairs);
	free(pool);
}
END_TEST

static const char *const byte_boards[] = { "pi", "mali", "amd" };

START_TEST(a_frames_rows_take_few_jobs)
{
	struct pairs pairs = pairs_open(byte_boards[_i], 1080 * 2 * KiB);

	hold(&pairs);
	copy_rows(&pairs, (struct side){ 0, 0, 1920 }, (struct side){ 1, 0, 2048 }, 1920, 1080);
	ck_assert_uint_le(run_held(&pairs), 3);
	hold(&pairs);
	copy_rows(&pairs, (struct side){ 2, 1, 1923 }, (struct side){ 1, 2, 2047 }, 1919, 1080);
	ck_assert_uint_le(run_held(&pairs), 3);
	pairs_close(&pairs);
}
END_TEST

START_TEST(small_fills_take_few_jobs)
{
	/* Apart, ragged, each over half of the one before, and all in one place. */
	static const uint32_t steps[] = { 64, 37, 15, 0 };
	struct pairs pairs = pairs_open(byte_boards[_i], BUFFER_SIZE);

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		hold(&pairs);
		for (uint64_t n = 0; n < 200; n++)
			fill(&pairs, 0, n * steps[i], n, 30);
		ck_assert_uint_le(run_held(&pairs), 5);
		assert_pairs_agree(&pairs);
	}
	pairs_close(&pairs);
}
END_TEST

START_TEST(small_writes_copies_and_fills_of_several_buffers_share_a_job)
{
	struct pairs pairs;

	assert_sys(setenv("WEIR_DEBUG", "staged", 1));
	pairs = pairs_open("pi", BUFFER_SIZE);
	hold(&pairs);
	for (uint64_t at = 0; at < 1200; at += 20) {
		write_bytes(&pairs, 0, at, (const uint8_t *)"weir", 5);
		fill(&pairs, 1, at + 1, at, 7);
		copy_rows(&pairs, (struct side){ 0, at + 5, 9 }, (struct side){ 2, at, 9 }, 9, 1);
	}
	ck_assert_uint_eq(run_held(&pairs), 2);
	pairs_close(&pairs);
}
END_TEST

/* Rows that are too wide for the kernel, and rows that are too far apart for one binding. */
START_TEST(large_rows_are_cut_into_pieces)
{
	struct rig rig = rig_open("pi");
	const uint32_t width = _i ? 5 : MiB + 1, pitch = _i ? 33 * MiB + 1 : MiB + 6, height = 5;
	struct weir_buffer *packed = rig_buffer(&rig, (uint64_t)width * height);
	struct weir_buffer *spread = rig_buffer(&rig, (uint64_t)pitch * (height - 1) + width);
	uint8_t *data = test_random_bytes(1, (size_t)width * height);
	uint8_t *row = test_random_bytes(2, width);

	assert_ok(weir_stream_write(rig.stream, packed, 0, data, (size_t)width * height));
	assert_ok(
		weir_stream_copy_2d(rig.stream, spread, 0, pitch, packed, 0, width, width, height));
	for (uint64_t y = 0; y < height; y++) {
		assert_ok(weir_stream_read(rig.stream, spread, y * pitch, row, width));
		assert_ok(weir_stream_sync(rig.stream));
		assert_bytes(row, data + y * width, width);
	}

	free(row);
	free(data);
	weir_buffer_unref(spread);
	weir_buffer_unref(packed);
	rig_close(&rig);
}
END_TEST

#define N_WORDS 4096

struct neighbour {
	volatile uint8_t *bytes;
	atomic_bool stop;
};

/* Counts in the last byte of each word, and finds out if a count is ever put back. */
static void *count_beside(void *arg)
{
	struct neighbour *neighbour = arg;

	for (uint8_t count = 0; !neighbour->stop; count++) {
		for (size_t i = 3; i < sizeof(uint32_t) * N_WORDS; i += sizeof(uint32_t)) {
			if (neighbour->bytes[i] != count)
				ck_abort_msg("the device wrote byte %zu", i);
			neighbour->bytes[i] = count + 1;
		}
	}
	return NULL;
}

START_TEST(the_host_may_write_the_bytes_between_rows)
{
	const size_t size = sizeof(uint32_t) * N_WORDS;
	struct rig rig = rig_open(_i ? "minimal" : "pi");
	struct weir_buffer *src = rig_buffer(&rig, size), *dst;
	struct neighbour neighbour = { 0 };
	pthread_t thread;
	void *map;

	assert_ok(weir_buffer_create(rig.device, size, WEIR_BUFFER_MAPPABLE, &dst));
	assert_ok(weir_buffer_map(dst, &map));
	neighbour.bytes = memset(map, 0, size);
	assert_ok(pthread_create(&thread, NULL, count_beside, &neighbour));
	for (int i = 0; i < 30; i++)
		assert_ok(weir_stream_copy_2d(rig.stream, dst, 0, 4, src, 0, 3, 3, N_WORDS));
	assert_ok(weir_stream_sync(rig.stream));
	neighbour.stop = true;
	assert_ok(pthread_join(thread, NULL));

	weir_buffer_unref(dst);
	weir_buffer_unref(src);
	rig_close(&rig);
}
END_TEST

START_TEST(the_copy_kernel_is_compiled_with_the_first_buffer)
{
	struct rig rig = rig_open("pi");
	struct weir_buffer *buffer;

	ck_assert_uint_eq(board_count().pipelines, 1);
	buffer = rig_buffer(&rig, GROUP_BYTES);
	ck_assert_uint_eq(board_count().pipelines, 2);
	weir_buffer_unref(rig_buffer(&rig, GROUP_BYTES));
	assert_ok(weir_stream_fill(rig.stream, buffer, 0, 1, GROUP_BYTES));
	assert_ok(weir_stream_sync(rig.stream));
	ck_assert_uint_eq(board_count().dispatches, 1);
	ck_assert_uint_eq(board_count().pipelines, 2);

	weir_buffer_unref(buffer);
	rig_close(&rig);
}
END_TEST

/* Its commands, and the arena that would keep a part of the heap from one large buffer. */
START_TEST(a_retired_batch_gives_its_memory_back)
{
	struct rig rig = rig_open("pi,heap-size=0x2000000");
	struct weir_buffer *buffer = rig_buffer(&rig, GROUP_BYTES);

	assert_ok(weir_stream_fill(rig.stream, buffer, 1, 1, 6));
	assert_ok(weir_stream_sync(rig.stream));
	ck_assert_uint_eq(board_count().pool_resets, board_count().recordings);
	weir_buffer_unref(buffer);
	weir_buffer_unref(rig_buffer(&rig, 32 * MiB));
	rig_close(&rig);
}
END_TEST

void add_row_tests(Suite *suite)
{
	TCase *tcase = test_case(suite, "rows", NULL);

	tcase_add_loop_test(tcase, random_operations_give_the_hosts_bytes, 0,
			    ARRAY_SIZE(random_boards));
	tcase_add_loop_test(tcase, a_frames_rows_take_few_jobs, 0, ARRAY_SIZE(byte_boards));
	tcase_add_loop_test(tcase, small_fills_take_few_jobs, 0, ARRAY_SIZE(byte_boards));
	tcase_add_test(tcase, small_writes_copies_and_fills_of_several_buffers_share_a_job);
	tcase_add_loop_test(tcase, large_rows_are_cut_into_pieces, 0, 2);
	tcase_add_test(tcase, the_copy_kernel_is_compiled_with_the_first_buffer);
	tcase_add_test(tcase, a_retired_batch_gives_its_memory_back);
	tcase_add_loop_test(test_case(suite, "neighbours", NULL),
			    the_host_may_write_the_bytes_between_rows, 0, 2);
}
