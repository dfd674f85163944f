// SPDX-License-Identifier: MIT
/* Imports and exports of real dma-bufs. */
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/guest/sharing.h"

#define SIZE (128 * KiB)

static const uint32_t invert_spirv[] = {
#include "tests/guest/invert.spv.h"
};

/* The kernel's own list, which a mapping or a descriptor in any process keeps a dma-buf on. */
static unsigned long count_dma_bufs(void)
{
	FILE *list = fopen("/sys/kernel/debug/dma_buf/bufinfo", "re");
	unsigned long count = 0;
	char line[256];

	ck_assert_ptr_nonnull(list);
	while (fgets(line, sizeof(line), list))
		if (strstr(line, "objects,"))
			count = strtoul(line + strlen("Total "), NULL, 10);
	fclose(list);
	return count;
}

/* A daemon lets go in its own time. */
static void assert_dma_bufs_fall_to(unsigned long count)
{
	int64_t deadline = deadline_after(TEST_PATIENCE);

	while (count_dma_bufs() > count && now_ns() < deadline)
		usleep(10000);
	ck_assert_uint_le(count_dma_bufs(), count);
}

/* Ragged on purpose: neither the import nor the fill begins or ends on a word. */
START_TEST(import_shares_memory_at_any_offset)
{
	struct dma_buf buf = dma_buf_new(_i, SIZE);
	const size_t offset = 4097 + _i, size = 70001;
	uint8_t *model = test_random_bytes(_i, SIZE), *seen = malloc(size);
	struct weir_buffer *buffer;
	int fd = dup(buf.fd);

	assert_ok(weir_buffer_import(device, fd, offset, size, &buffer));
	close(fd);
	ck_assert_uint_eq(weir_buffer_size(buffer), size);

	memcpy(buf.bytes, model, SIZE);
	assert_ok(weir_buffer_read(buffer, 0, seen, size));
	assert_bytes(seen, model + offset, size);

	assert_ok(weir_stream_fill(stream, buffer, 0, 0xab, 1001));
	assert_ok(weir_stream_write(stream, buffer, size - 5, "frame", 5));
	assert_ok(weir_stream_copy(stream, buffer, 30000, buffer, 990, 777));
	assert_ok(weir_stream_copy_2d(stream, buffer, 40001, 64, buffer, 995, 11, 11, 9));
	assert_ok(weir_stream_sync(stream));
	memset(model + offset, 0xab, 1001);
	memcpy(model + offset + size - 5, "frame", 5); /* NOLINT: not a string */
	memcpy(model + offset + 30000, model + offset + 990, 777);
	for (size_t row = 0; row < 9; row++)
		memcpy(model + offset + 40001 + row * 64, model + offset + 995 + row * 11, 11);
	assert_bytes(buf.bytes, model, SIZE);

	weir_buffer_unref(buffer);
	dma_buf_free(&buf);
	free(model);
	free(seen);
}
END_TEST

START_TEST(kernel_works_in_place)
{
	struct dma_buf buf = dma_buf_new(FROM_VGEM, SIZE);
	const uint32_t groups[3] = { 4, 1, 1 };
	struct weir_slice slice = { .size = 1024 };
	struct weir_kernel *kernel;
	struct weir_graph *graph;

	/* It is the place within the dma-buf that has to be aligned. */
	assert_ok(weir_kernel_create(device, invert_spirv, sizeof(invert_spirv), NULL, &kernel));
	assert_ok(weir_buffer_import(device, buf.fd, 4095, 2000, &slice.buffer));
	assert_error(weir_stream_launch(stream, kernel, groups, &slice, 1, NULL, 0), -EINVAL,
		     "dma-buf");
	slice.offset = 1;
	assert_ok(weir_stream_capture_begin(stream));
	assert_ok(weir_stream_launch(stream, kernel, groups, &slice, 1, NULL, 0));
	assert_ok(weir_stream_capture_end(stream, &graph));

	for (int round = 0; round < 4; round++) {
		memset(buf.bytes, round, SIZE);
		assert_ok(round < 2 ?
				  weir_stream_launch(stream, kernel, groups, &slice, 1, NULL, 0) :
				  weir_stream_replay(stream, graph));
		assert_signals(record());
		assert_filled(buf.bytes, round, 4096);
		assert_filled(buf.bytes + 4096, ~round, 1024);
		assert_filled(buf.bytes + 5120, round, SIZE - 5120);
	}

	weir_graph_unref(graph);
	weir_buffer_unref(slice.buffer);
	weir_kernel_unref(kernel);
	dma_buf_free(&buf);
}
END_TEST

START_TEST(imports_of_one_dma_buf_are_the_same_memory)
{
	struct dma_buf buf = dma_buf_new(FROM_UDMABUF, SIZE);
	struct weir_buffer *whole = import_all(&buf), *part;

	assert_ok(weir_buffer_import(device, buf.fd, 1000, WEIR_WHOLE, &part));
	ck_assert_uint_eq(weir_buffer_size(part), SIZE - 1000);
	assert_error(weir_stream_copy(stream, whole, 1099, part, 0, 100), -EINVAL, "overlap");
	assert_error(weir_stream_copy_2d(stream, whole, 1209, 10, part, 0, 100, 10, 3), -EINVAL,
		     "overlap");

	for (int value = 1; value <= 3; value++) {
		assert_ok(weir_stream_fill(stream, whole, 1000, value, 100));
		assert_ok(weir_stream_copy(stream, whole, 0, part, 0, 100));
	}
	weir_buffer_unref(whole);
	assert_ok(weir_stream_sync(stream));
	assert_filled(buf.bytes, 3, 100);

	assert_ok(weir_buffer_write(part, 0, "!", 1));
	ck_assert_int_eq(buf.bytes[1000], '!');
	weir_buffer_unref(part);
	dma_buf_free(&buf);
}
END_TEST

START_TEST(borrowed_memory_may_be_the_dma_buf)
{
	struct dma_buf buf = dma_buf_new(FROM_HEAP, SIZE);
	struct weir_buffer *shared = import_all(&buf), *plain;
	struct weir_fence *go;

	assert_ok(weir_buffer_create(device, 64, 0, &plain));
	assert_ok(weir_fence_create(&go));
	assert_ok(weir_stream_wait(stream, go));
	assert_ok(weir_stream_fill(stream, shared, 0, 7, 64));
	assert_ok(weir_stream_write(stream, plain, 0, buf.bytes, 64));
	assert_ok(weir_stream_read(stream, plain, 0, buf.bytes + 64, 64));
	assert_ok(weir_stream_copy(stream, shared, 128, shared, 64, 64));
	assert_ok(weir_fence_signal(go, 0));
	assert_signals(go);
	assert_ok(weir_stream_sync(stream));
	assert_filled(buf.bytes, 7, 192);

	weir_buffer_unref(plain);
	weir_buffer_unref(shared);
	dma_buf_free(&buf);
}
END_TEST

START_TEST(import_checks_its_range)
{
	struct dma_buf buf = dma_buf_new(FROM_HEAP, SIZE);
	int memory = memfd_create("plain", MFD_CLOEXEC);
	struct weir_buffer *buffer;

	assert_error(weir_buffer_import(device, buf.fd, 1, SIZE, &buffer), -ERANGE, "131072");
	assert_status(weir_buffer_import(device, buf.fd, UINT64_MAX, 2, &buffer), -ERANGE);
	assert_status(weir_buffer_import(device, buf.fd, SIZE + 1, WEIR_WHOLE, &buffer), -ERANGE);
	assert_sys(ftruncate(memory, SIZE));
	assert_error(weir_buffer_import(device, memory, 0, SIZE, &buffer), -EINVAL,
		     "not a dma-buf");
	ck_assert_ptr_null(buffer);

	assert_ok(weir_buffer_import(device, buf.fd, SIZE, 0, &buffer));
	ck_assert_uint_eq(weir_buffer_size(buffer), 0);
	assert_status(weir_buffer_export(buffer, &(int){ 0 }), -EINVAL);
	weir_buffer_unref(buffer);
	close(memory);
	dma_buf_free(&buf);
}
END_TEST

START_TEST(export_outlives_the_buffer)
{
	const size_t size = 5001;
	uint8_t *data = test_random_bytes(7, size), seen[5001];
	uint32_t flags = WEIR_BUFFER_SHAREABLE | (_i ? WEIR_BUFFER_MAPPABLE : 0);
	unsigned long before = count_dma_bufs();
	struct weir_buffer *buffer, *again;
	struct dma_buf buf;
	void *mapped;
	int fd;

	assert_ok(weir_buffer_create(device, size, flags, &buffer));
	assert_ok(weir_buffer_export(buffer, &fd));
	ck_assert(fcntl(fd, F_GETFD) & FD_CLOEXEC);
	buf = dma_buf_map(fd);
	ck_assert_uint_ge(buf.size, size);

	assert_ok(weir_buffer_write(buffer, 0, data, size));
	assert_bytes(buf.bytes, data, size);
	if (_i) {
		assert_ok(weir_buffer_map(buffer, &mapped));
		assert_bytes(mapped, data, size);
	}
	buf.bytes[size - 1] = data[size - 1] = 0x5a;
	assert_ok(weir_buffer_read(buffer, 0, seen, size));
	assert_bytes(seen, data, size);

	again = import_all(&buf);
	assert_error(weir_stream_copy(stream, again, 1, buffer, 0, 2), -EINVAL, "overlap");
	weir_buffer_unref(buffer);
	memset(seen, 0, size);
	assert_ok(weir_buffer_read(again, 0, seen, size));
	assert_bytes(seen, data, size);
	weir_buffer_unref(again);
	assert_bytes(buf.bytes, data, size);

	dma_buf_free(&buf);
	assert_dma_bufs_fall_to(before);
	free(data);
}
END_TEST

/* Through a daemon whose device, like a board's, cannot wrap memory. */
START_TEST(a_mappable_buffer_is_mapped_as_a_dma_buf)
{
	const unsigned long before = count_dma_bufs();
	uint8_t *data = test_random_bytes(3, SIZE), *bytes;
	struct weir_buffer *buffer;
	void *mapped;

	assert_ok(weir_buffer_create(device, 2 * SIZE, WEIR_BUFFER_MAPPABLE, &buffer));
	ck_assert_uint_eq(count_dma_bufs(), before + 1);
	assert_ok(weir_buffer_map(buffer, &mapped));
	bytes = mapped;
	assert_filled(bytes, 0, 2 * SIZE);
	memcpy(bytes, data, SIZE);
	assert_ok(weir_buffer_copy(buffer, SIZE, buffer, 0, SIZE));
	assert_bytes(bytes + SIZE, data, SIZE);
	weir_buffer_unref(buffer);
	assert_dma_bufs_fall_to(before);
	free(data);
}
END_TEST

START_TEST(cpu_access_is_bracketed)
{
	struct dma_buf buf = dma_buf_new(FROM_HEAP, SIZE);
	struct weir_buffer *buffer = import_all(&buf);
	uint8_t byte;

	assert_ok(weir_buffer_read(buffer, 0, &byte, 1));
	ck_assert_uint_eq(spy.syncs[DMA_BUF_SYNC_START | DMA_BUF_SYNC_READ], 1);
	ck_assert_uint_eq(spy.syncs[DMA_BUF_SYNC_END | DMA_BUF_SYNC_READ], 1);
	assert_ok(weir_buffer_write(buffer, 0, &byte, 1));
	ck_assert_uint_eq(spy.syncs[DMA_BUF_SYNC_START | DMA_BUF_SYNC_RW], 1);
	ck_assert_uint_eq(spy.syncs[DMA_BUF_SYNC_END | DMA_BUF_SYNC_RW], 1);

	weir_buffer_unref(buffer);
	dma_buf_free(&buf);
}
END_TEST

START_TEST(file_loads_past_the_page_cache)
{
	const size_t size = 3 * MiB;
	struct dma_buf buf = dma_buf_new(_i, size);
	struct weir_buffer *buffer = import_all(&buf);
	uint8_t *data = test_random_bytes(_i, size), *stored;
	const char *path = test_write_file("weights", data, size);
	int fd = open(path, O_RDWR | O_CLOEXEC),
	    direct = open(path, O_RDONLY | O_DIRECT | O_CLOEXEC);

	test_evict(fd);
	ck_assert_msg(pread(direct, buf.bytes, size, 0) < 0 && errno == EFAULT,
		      "this kernel reads directly into a dma-buf, so the test shows nothing");

	assert_ok(weir_stream_load(stream, buffer, 0, fd, 0, size));
	assert_ok(weir_stream_sync(stream));
	assert_bytes(buf.bytes, data, size);
	ck_assert_uint_eq(test_cached_bytes(fd), 0);
	ck_assert_pstr_eq(weir_device_fallback(device, WEIR_FALLBACK_BUFFERED), NULL);

	assert_ok(weir_stream_store(stream, buffer, 1, fd, 0, size - 1));
	assert_ok(weir_stream_sync(stream));
	stored = test_read_file(path, NULL);
	assert_bytes(stored, data + 1, size - 1);

	weir_buffer_unref(buffer);
	dma_buf_free(&buf);
	close(direct);
	close(fd);
	free(stored);
	free(data);
}
END_TEST

static void import_use_and_release(int round)
{
	struct dma_buf buf = dma_buf_new(FROM_HEAP, 64 * KiB);
	struct weir_buffer *buffer = import_all(&buf);

	if (round % 50 == 0) {
		assert_ok(weir_stream_fill(stream, buffer, 0, 1, 64));
		assert_ok(weir_stream_sync(stream));
	}
	weir_buffer_unref(buffer);
	dma_buf_free(&buf);
}

START_TEST(thousand_imports_leave_nothing_behind)
{
	unsigned long dma_bufs = count_dma_bufs();
	size_t fds;

	import_use_and_release(0);
	assert_dma_bufs_fall_to(dma_bufs);
	fds = test_count_fds();
	for (int round = 0; round < 1000; round++)
		import_use_and_release(round);
	assert_dma_bufs_fall_to(dma_bufs);
	ck_assert_uint_le(test_count_fds(), fds);
}
END_TEST

/* The program has released each buffer, but the queued fill keeps its descriptor. */
static int fill_new_buffer(const struct dma_buf *buf)
{
	struct weir_buffer *buffer;
	int r;

	if (buf)
		r = weir_buffer_import(device, buf->fd, 0, buf->size, &buffer);
	else
		r = weir_buffer_create(device, 4096, WEIR_BUFFER_SHAREABLE, &buffer);
	if (r < 0)
		return r;
	assert_ok(weir_stream_fill(stream, buffer, 0, 7, 4096));
	weir_buffer_unref(buffer);
	return 0;
}

START_TEST(queued_buffers_leave_the_program_descriptors)
{
	struct dma_buf buf = dma_buf_new(FROM_HEAP, 64 * KiB);
	const struct rlimit saved = test_limit_fds();
	const struct dma_buf *imported = _i ? &buf : NULL;
	struct weir_fence *go;
	int r;

	assert_ok(weir_fence_create(&go));
	assert_ok(weir_stream_wait(stream, go));
	for (int n = 0; (r = fill_new_buffer(imported)) == 0; n++)
		ck_assert_int_lt(n, TEST_FD_LIMIT);
	assert_short_of_fds(r);
	assert_ok(weir_fence_signal(go, 0));
	weir_fence_unref(go);
	assert_ok(weir_stream_sync(stream));

	assert_ok(fill_new_buffer(imported));
	assert_ok(weir_stream_sync(stream));
	assert_sys(setrlimit(RLIMIT_NOFILE, &saved));
	dma_buf_free(&buf);
}
END_TEST

void add_buffer_tests(Suite *suite)
{
	TCase *tcase = sharing_case(suite, "buffers");

	tcase_add_loop_test(tcase, import_shares_memory_at_any_offset, 0, N_EXPORTERS);
	tcase_add_test(tcase, imports_of_one_dma_buf_are_the_same_memory);
	tcase_add_test(tcase, import_checks_its_range);
	tcase_add_loop_test(tcase, export_outlives_the_buffer, 0, 2);

	tcase = sharing_case(suite, "bulk");
	tcase_add_loop_test(tcase, file_loads_past_the_page_cache, 0, N_EXPORTERS);
	tcase_add_loop_test(tcase, queued_buffers_leave_the_program_descriptors, 0, 2);
	tcase_add_test(tcase, thousand_imports_leave_nothing_behind);

	tcase_add_test(sharing_case(suite, "borrowed"), borrowed_memory_may_be_the_dma_buf);
	tcase_add_test(sharing_case(suite, "kernels"), kernel_works_in_place);
	if (getenv("DAEMON_CANNOT_WRAP"))
		tcase_add_test(sharing_case(suite, "mapped"),
			       a_mappable_buffer_is_mapped_as_a_dma_buf);
	tcase_add_test(sharing_case(suite, "cpu"), cpu_access_is_bracketed);
}
