// SPDX-License-Identifier: MIT
/* Runs the tests of sharing in the guest, and holds their shared steps. */
#include <stdlib.h>
#include <string.h>

#include "tests/guest/sharing.h"

struct weir_device *device;
struct weir_stream *stream;

static void set_up(void)
{
	const struct weir_device_opts opts = {
		.size = sizeof(opts),
		.connect_timeout_ns = 2 * TEST_PATIENCE,
		.silence_timeout_ns = TEST_PATIENCE,
	};

	if (!device)
		assert_ok(weir_device_open_with(NULL, &opts, &device));
	assert_ok(weir_stream_create(device, 0, &stream));
	memset(&spy, 0, sizeof(spy));
}

static void tear_down(void)
{
	weir_stream_unref(stream);
}

TCase *sharing_case(Suite *suite, const char *name)
{
	TCase *tcase = test_case(suite, name, name);

	tcase_add_checked_fixture(tcase, set_up, tear_down);
	return tcase;
}

struct weir_buffer *import_all(const struct dma_buf *buf)
{
	struct weir_buffer *buffer;

	assert_ok(weir_buffer_import(device, buf->fd, 0, buf->size, &buffer));
	return buffer;
}

struct weir_fence *record(void)
{
	struct weir_fence *fence;

	assert_ok(weir_stream_record(stream, &fence));
	return fence;
}

void assert_pending(struct weir_fence *fence)
{
	assert_status(weir_fence_wait(fence, 30 * MSEC), -ETIMEDOUT);
}

void assert_signals(struct weir_fence *fence)
{
	assert_ok(weir_fence_wait(fence, TEST_PATIENCE));
	weir_fence_unref(fence);
}

void hold_work(struct held_work *work, struct weir_fence *fence)
{
	const size_t size = sizeof(work->result);
	struct weir_stream *other;
	uint8_t seen[sizeof(work->result)];

	memset(work->result, 0, size);
	assert_ok(weir_buffer_create(device, 2 * size, 0, &work->buffer));
	assert_ok(weir_stream_wait(stream, fence));
	weir_fence_unref(fence);
	assert_ok(weir_stream_fill(stream, work->buffer, 0, 0x11, size));
	assert_ok(weir_stream_read(stream, work->buffer, 0, work->result, size));
	work->done = record();
	assert_ok(weir_stream_flush(stream));

	assert_ok(weir_stream_create(device, 0, &other));
	assert_ok(weir_stream_fill(other, work->buffer, size, 0x22, size));
	assert_ok(weir_stream_read(other, work->buffer, size, seen, size));
	assert_ok(weir_stream_sync(other));
	assert_filled(seen, 0x22, size);
	weir_stream_unref(other);

	assert_pending(work->done);
	assert_filled(work->result, 0, size);
}

void assert_work_ends(struct held_work *work)
{
	assert_signals(work->done);
	assert_filled(work->result, 0x11, sizeof(work->result));
	weir_buffer_unref(work->buffer);
}

int main(void)
{
	Suite *suite = suite_create("sharing");
	int status;

	setenv("CK_FORK", "no", 1);
	add_buffer_tests(suite);
	add_fence_tests(suite);
	add_syncobj_tests(suite);
	add_camera_tests(suite);
	add_plan_tests(suite);
	status = test_main(suite);
	weir_device_unref(device);
	return status;
}
