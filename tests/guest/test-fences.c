// SPDX-License-Identifier: MIT
/* Real sync_files and implicit fences. */
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tests/guest/sharing.h"

static struct weir_fence *import_gate(const struct gate *gate)
{
	struct weir_fence *fence;
	int fd = gate_sync_file(gate);

	assert_ok(weir_fence_import(fd, &fence));
	close(fd);
	return fence;
}

static bool polls(int fd, short events, int64_t timeout_ns)
{
	return poll(&(struct pollfd){ .fd = fd, .events = events }, 1, timeout_ns / MSEC) == 1;
}

START_TEST(sync_file_holds_one_stream)
{
	struct gate gate = gate_new(WEIR_ACCESS_WRITE);
	struct held_work work;

	hold_work(&work, import_gate(&gate));
	gate_open(&gate);
	assert_work_ends(&work);
	gate_free(&gate);
}
END_TEST

START_TEST(sync_file_error_fails_the_stream)
{
	/* A timed-out job is a failure, and must not look like one that is still pending. */
	const int error = _i ? -ETIMEDOUT : -EFAULT, status = _i ? -EIO : -EFAULT;
	struct gate gate = gate_new(WEIR_ACCESS_WRITE);
	struct held_work work;

	spy.fence_error = error;
	hold_work(&work, import_gate(&gate));
	gate_open(&gate);
	assert_error(weir_fence_wait(work.done, TEST_PATIENCE), status, "imported");
	assert_filled(work.result, 0, sizeof(work.result));
	assert_status(weir_fence_export(work.done, &(int){ 0 }), status);

	weir_fence_unref(work.done);
	weir_buffer_unref(work.buffer);
	gate_free(&gate);
}
END_TEST

START_TEST(imported_sync_file_exports_again)
{
	struct gate gate = gate_new(WEIR_ACCESS_WRITE);
	struct weir_fence *fence = import_gate(&gate);
	int fd;

	assert_ok(weir_fence_export(fence, &fd));
	ck_assert(fcntl(fd, F_GETFD) & FD_CLOEXEC);
	ck_assert_int_eq(sync_file_status(fd), 0);
	gate_open(&gate);
	ck_assert_int_eq(sync_file_status(fd), 1);
	assert_signals(fence);
	close(fd);
	gate_free(&gate);
}
END_TEST

/* Bit 0 of the loop: what the other user does.  Bit 1: the kernel is older than 6.0. */
START_TEST(implicit_fences_follow_readers_and_writers)
{
	enum weir_access other = _i & 1 ? WEIR_ACCESS_WRITE : WEIR_ACCESS_READ;
	struct gate gate = gate_new(other);
	struct weir_buffer *buffer = import_all(&gate.buf);
	struct weir_fence *to_read, *to_write;
	struct held_work work;

	if (_i & 2) {
		spy.unknown_errno = ENOTTY;
		spy.unknown_request = DMA_BUF_IOCTL_EXPORT_SYNC_FILE;
	}
	assert_ok(weir_buffer_implicit_fence(buffer, WEIR_ACCESS_READ, &to_read));
	assert_ok(weir_buffer_implicit_fence(buffer, WEIR_ACCESS_WRITE, &to_write));
	weir_buffer_unref(buffer);

	assert_status(weir_fence_wait(to_read, 0), other == WEIR_ACCESS_WRITE ? -ETIMEDOUT : 0);
	hold_work(&work, to_write);
	gate_open(&gate);
	assert_work_ends(&work);
	assert_signals(to_read);
	gate_free(&gate);
}
END_TEST

START_TEST(attached_fence_holds_other_users)
{
	enum weir_access access = _i ? WEIR_ACCESS_WRITE : WEIR_ACCESS_READ;
	struct dma_buf buf = dma_buf_new(FROM_VIRTIO_GPU, 64 * KiB);
	struct weir_buffer *buffer = import_all(&buf);
	struct gate gate = gate_new(WEIR_ACCESS_WRITE);
	struct weir_fence *fence = import_gate(&gate);

	assert_ok(weir_buffer_attach_fence(buffer, access, fence));
	ck_assert(!polls(buf.fd, POLLOUT, 0));
	ck_assert(polls(buf.fd, POLLIN, 0) == (access == WEIR_ACCESS_READ));

	spy.unknown_errno = ENOTTY;
	spy.unknown_request = DMA_BUF_IOCTL_IMPORT_SYNC_FILE;
	assert_error(weir_buffer_attach_fence(buffer, access, fence), -EOPNOTSUPP, "6.0");

	gate_open(&gate);
	ck_assert(polls(buf.fd, POLLOUT, TEST_PATIENCE));
	assert_signals(fence);
	weir_buffer_unref(buffer);
	gate_free(&gate);
	dma_buf_free(&buf);
}
END_TEST

START_TEST(use_does_not_wait_for_implicit_fences)
{
	struct gate gate = gate_new(WEIR_ACCESS_WRITE);
	struct weir_buffer *buffer = import_all(&gate.buf);
	char byte;

	assert_ok(weir_buffer_write(buffer, 9, "x", 1));
	assert_ok(weir_buffer_read(buffer, 9, &byte, 1));
	ck_assert_int_eq(byte, 'x');
	ck_assert(!polls(gate.buf.fd, POLLIN, 0));
	weir_buffer_unref(buffer);
	gate_free(&gate);
}
END_TEST

START_TEST(export_waits_for_submission)
{
	struct dma_buf buf = dma_buf_new(FROM_HEAP, 4 * MiB);
	struct weir_buffer *buffer = import_all(&buf);
	struct weir_fence *go, *done;
	int fd, sync_files = 0;

	ck_assert(test_device_has(device, WEIR_FEATURE_SYNC_FILE_EXPORT));
	assert_ok(weir_fence_create(&go));
	assert_ok(weir_stream_wait(stream, go));
	done = record();
	assert_error(weir_fence_export(done, &fd), -EAGAIN, "held");
	ck_assert_int_eq(fd, -1);
	assert_status(weir_buffer_attach_fence(buffer, WEIR_ACCESS_WRITE, done), -EAGAIN);
	assert_ok(weir_fence_signal(go, 0));
	assert_signals(go);
	assert_signals(done);

	/* Nothing holds these, so none is -EAGAIN, though the work may be done before the call. */
	for (int value = 1; value <= 100 && sync_files < 3; value++) {
		assert_ok(weir_stream_fill(stream, buffer, 0, value, buf.size));
		done = record();
		assert_ok(weir_fence_export(done, &fd));
		if (fd >= 0) {
			ck_assert(fcntl(fd, F_GETFD) & FD_CLOEXEC);
			ck_assert(polls(fd, POLLIN, TEST_PATIENCE));
			ck_assert_int_eq(sync_file_status(fd), 1);
			close(fd);
			sync_files++;
		}
		ck_assert_int_eq(buf.bytes[buf.size - 1], value);
		assert_ok(weir_buffer_attach_fence(buffer, WEIR_ACCESS_WRITE, done));
		assert_signals(done);
	}
	ck_assert_int_eq(sync_files, 3);

	weir_buffer_unref(buffer);
	dma_buf_free(&buf);
}
END_TEST

void add_fence_tests(Suite *suite)
{
	TCase *tcase = sharing_case(suite, "fences");

	tcase_add_test(tcase, sync_file_holds_one_stream);
	tcase_add_loop_test(tcase, sync_file_error_fails_the_stream, 0, 2);
	tcase_add_test(tcase, imported_sync_file_exports_again);
	tcase_add_loop_test(tcase, implicit_fences_follow_readers_and_writers, 0, 4);
	tcase_add_loop_test(tcase, attached_fence_holds_other_users, 0, 2);

	tcase_add_test(sharing_case(suite, "vulkan"), use_does_not_wait_for_implicit_fences);
	tcase_add_test(sharing_case(suite, "export"), export_waits_for_submission);
}
