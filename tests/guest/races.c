// SPDX-License-Identifier: MIT
/* WEIR_DEBUG=check sees that buffers in one dma-buf are the same memory. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/guest/kernel.h"

#define SIZE (64 * KiB)

enum pair {
	TWO_IMPORTS,
	TWO_DEVICES,
	EXPORT_AND_IMPORT,
	IMPORTS_IN_TURN,
	N_PAIRS
};

struct side {
	struct weir_device *device;
	struct weir_stream *stream;
	struct weir_buffer *buffer;
};

static struct side writer, reader;
static int fd;

/* The writer has all of the dma-buf, and the reader what follows its first 4096 bytes. */
static void set_up(enum pair pair)
{
	assert_sys(setenv("WEIR_DEBUG", "check", 1));
	test_log_capture();
	assert_ok(weir_device_open("cpu", &writer.device));
	if (pair == TWO_DEVICES)
		assert_ok(weir_device_open("cpu", &reader.device));
	else
		reader.device = weir_device_ref(writer.device);
	assert_ok(weir_stream_create(writer.device, 0, &writer.stream));
	assert_ok(weir_stream_create(reader.device, 0, &reader.stream));

	if (pair == EXPORT_AND_IMPORT) {
		assert_ok(weir_buffer_create(writer.device, SIZE, WEIR_BUFFER_SHAREABLE,
					     &writer.buffer));
		assert_ok(weir_buffer_export(writer.buffer, &fd));
	} else {
		fd = dma_buf_new(FROM_HEAP, SIZE).fd;
		assert_ok(weir_buffer_import(writer.device, fd, 0, SIZE, &writer.buffer));
	}
}

static void release(struct side *side)
{
	weir_buffer_unref(side->buffer);
	weir_stream_unref(side->stream);
	weir_device_unref(side->device);
}

/* In a way that does not count as order. */
static void let_finish(struct weir_stream *stream)
{
	struct weir_stream_info info = { .size = sizeof(info) };

	assert_ok(weir_stream_flush(stream));
	do {
		usleep(1000);
		assert_ok(weir_stream_query(stream, &info));
	} while (info.pending);
}

/* Gives the checker's report, or NULL. */
static const char *write_and_read(enum pair pair, uint64_t written, bool waits)
{
	static uint8_t seen[64];
	struct weir_fence *fence;

	set_up(pair);
	assert_ok(weir_stream_fill(writer.stream, writer.buffer, 0, 1, written));
	assert_ok(weir_stream_record(writer.stream, &fence));
	let_finish(writer.stream);
	if (pair == IMPORTS_IN_TURN) {
		weir_buffer_unref(writer.buffer);
		writer.buffer = NULL;
	}
	assert_ok(weir_buffer_import(reader.device, fd, 4096, WEIR_WHOLE, &reader.buffer));
	if (waits)
		assert_ok(weir_stream_wait(reader.stream, fence));
	assert_ok(weir_stream_read(reader.stream, reader.buffer, 0, seen, sizeof(seen)));
	assert_ok(weir_stream_sync(reader.stream));

	weir_fence_unref(fence);
	release(&reader);
	release(&writer);
	close(fd);
	return test_log_find("weir: check");
}

START_TEST(a_race_through_one_dma_buf_is_reported)
{
	const char *report = write_and_read(_i, 4096 + 16, false);

	ck_assert_ptr_nonnull(report);
	assert_contains(report, "race: a fill on stream");
	assert_contains(report, "writes bytes 0..15 of buffer");
	assert_contains(report, "reads them (two buffers in one dma-buf)");
}
END_TEST

START_TEST(a_wait_mends_it)
{
	ck_assert_pstr_eq(write_and_read(_i, SIZE, true), NULL);
}
END_TEST

START_TEST(separate_planes_do_not_race)
{
	ck_assert_pstr_eq(write_and_read(_i, 4096, false), NULL);
}
END_TEST

int main(void)
{
	Suite *suite = suite_create("races");
	TCase *tcase = tcase_create("races");

	tcase_set_timeout(tcase, 60);
	tcase_add_loop_test(tcase, a_race_through_one_dma_buf_is_reported, 0, N_PAIRS);
	tcase_add_loop_test(tcase, a_wait_mends_it, 0, N_PAIRS);
	tcase_add_loop_test(tcase, separate_planes_do_not_race, 0, N_PAIRS);
	suite_add_tcase(suite, tcase);
	return test_main(suite);
}
