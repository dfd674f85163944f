// SPDX-License-Identifier: MIT
/* Copies of padded rows, against a model on the host. */
#include "tests/conformance/conformance.h"

struct rows {
	uint64_t dst_offset, dst_pitch, src_offset, src_pitch;
	uint32_t width, height;
};

static int copy_rows(struct weir_buffer *dst, struct weir_buffer *src, struct rows rows)
{
	return weir_stream_copy_2d(stream, dst, rows.dst_offset, rows.dst_pitch, src,
				   rows.src_offset, rows.src_pitch, rows.width, rows.height);
}

static void model_rows(uint8_t *dst, const uint8_t *src, struct rows rows)
{
	for (size_t y = 0; y < rows.height; y++)
		memcpy(dst + rows.dst_offset + y * rows.dst_pitch,
		       src + rows.src_offset + y * rows.src_pitch, rows.width);
}

START_TEST(rows_move_and_padding_stays)
{
	static const struct rows shapes[] = {
		{ 0, 1280, 0, 1344, 1280, 360 }, /* strips padding */
		{ 3, 101, 7, 33, 33, 50 },	 /* adds it, off every alignment */
		{ 5, 9, 1, 9, 9, 100 },		 /* has none */
		{ 1, 4000, 2, 5000, 777, 1 },
		{ 0, 2, 1, 3, 1, 20000 },
		{ LARGE - 2 * MiB - 1, MiB + 1, 0, 2 * MiB, MiB, 2 }, /* ends with the buffer */
	};
	uint8_t *data = random_bytes(LARGE), *expected = filled_bytes(0xee, LARGE);
	struct weir_buffer *src = buffer_of(data, LARGE), *dst = filled_buffer(0xee, LARGE);

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		assert_ok(copy_rows(dst, src, shapes[i]));
		assert_ok(weir_stream_sync(stream));
		model_rows(expected, data, shapes[i]);
		assert_buffer(dst, expected);
	}
}
END_TEST

START_TEST(copy_2d_keeps_the_order_of_its_stream)
{
	const struct rows pack = { 0, 24, 8, 64, 24, 64 };
	struct weir_buffer *src = new_buffer(SMALL), *dst = filled_buffer(0, SMALL);
	struct weir_buffer *input = new_buffer(SMALL), *output = new_buffer(SMALL);
	uint8_t *packed = filled_bytes(0, SMALL);
	struct weir_graph *graph;

	assert_ok(weir_stream_capture_begin(stream));
	assert_ok(copy_rows(dst, src, pack));
	graph = end_capture(stream);

	for (int replay = 0; replay < 2; replay++) {
		uint8_t *data = random_bytes(SMALL);

		assert_ok(weir_stream_write(stream, input, 0, data, SMALL));
		transform(stream, src, input);
		assert_ok(replay ? weir_stream_replay(stream, graph) : copy_rows(dst, src, pack));
		assert_ok(weir_stream_fill(stream, src, 0, 0, SMALL));
		transform(stream, output, dst);
		assert_ok(weir_stream_sync(stream));
		model_rows(packed, transformed(data, SMALL), pack);
		assert_buffer(output, transformed(packed, SMALL));
	}
}
END_TEST

static bool share_a_byte(struct rows rows)
{
	bool read[SMALL] = { false };

	for (uint32_t i = 0; i < rows.width * rows.height; i++)
		read[rows.src_offset + i / rows.width * rows.src_pitch + i % rows.width] = true;
	for (uint32_t i = 0; i < rows.width * rows.height; i++)
		if (read[rows.dst_offset + i / rows.width * rows.dst_pitch + i % rows.width])
			return true;
	return false;
}

START_TEST(rows_of_one_buffer_may_interleave_but_not_overlap)
{
	struct test_random random = { test_seed() };
	uint8_t *model = random_bytes(SMALL);
	struct weir_buffer *buffer = buffer_of(model, SMALL);
	int refused = 0;

	for (int i = 0; i < 200; i++) {
		struct rows rows = { .width = 1 + test_random_below(&random, 8) };
		bool overlap;

		rows.height = 1 + test_random_below(&random, 8);
		rows.dst_offset = test_random_below(&random, 64);
		rows.src_offset = test_random_below(&random, 64);
		rows.dst_pitch = rows.width + test_random_below(&random, 40);
		rows.src_pitch = rows.width + test_random_below(&random, 40);
		overlap = share_a_byte(rows);
		assert_status(copy_rows(buffer, buffer, rows), overlap ? -EINVAL : 0);
		if (overlap)
			refused++;
		else
			model_rows(model, model, rows);
	}
	ck_assert(refused > 10 && refused < 190);
	assert_ok(weir_stream_sync(stream));
	assert_buffer(buffer, model);
}
END_TEST

START_TEST(copy_2d_refuses_what_does_not_fit)
{
	const uint32_t most = UINT32_MAX;
	struct weir_buffer *a = filled_buffer(1, SMALL), *b = filled_buffer(2, SMALL);
	struct weir_buffer *foreign = new_buffer_on(new_device("cpu"), SMALL, 0);

	assert_error(copy_rows(a, b, (struct rows){ 0, 7, 0, 8, 8, 2 }), -EINVAL, "pitch");
	assert_error(copy_rows(a, b, (struct rows){ 0, 8, 0, 0, 8, 2 }), -EINVAL, "pitch");
	assert_status(copy_rows(a, b, (struct rows){ 57, 64, 0, 8, 8, 64 }), -ERANGE);
	assert_status(copy_rows(a, b, (struct rows){ 0, 8, 57, 64, 8, 64 }), -ERANGE);
	assert_status(copy_rows(a, b, (struct rows){ UINT64_MAX, 8, 0, 8, 8, 2 }), -ERANGE);
	assert_status(copy_rows(a, b, (struct rows){ 0, most, 0, most, most, most }), -ERANGE);
	assert_status(copy_rows(a, NULL, (struct rows){ 0, 8, 0, 8, 8, 2 }), -EINVAL);
	assert_status(copy_rows(a, foreign, (struct rows){ 0, 8, 0, 8, 8, 2 }), -EXDEV);
	assert_status(weir_stream_copy_2d(NULL, a, 0, 8, b, 0, 8, 8, 2), -EINVAL);

	assert_ok(copy_rows(a, b, (struct rows){ 0, 8, 0, 8, 0, most }));
	assert_ok(copy_rows(a, b, (struct rows){ SMALL, 8, 0, 8, 8, 0 }));
	assert_ok(weir_stream_sync(stream));
	assert_buffer_filled(a, 1);
}
END_TEST

void add_copy_2d_tests(Suite *suite)
{
	TCase *tcase = device_case(suite, "copy-2d", NULL);

	tcase_add_test(tcase, rows_move_and_padding_stays);
	tcase_add_test(tcase, copy_2d_keeps_the_order_of_its_stream);
	tcase_add_test(tcase, rows_of_one_buffer_may_interleave_but_not_overlap);
	tcase_add_test(tcase, copy_2d_refuses_what_does_not_fit);
}
