// SPDX-License-Identifier: MIT
/* Buffers that are the caller's own memory. */
#include <fcntl.h>
#include <sys/mman.h>

#include "tests/conformance/conformance.h"

#define skip_unless_wraps() skip_unless(has(WEIR_FEATURE_WRAP), "the device wraps no memory")

static uint8_t *random_pages(size_t size)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ck_assert_ptr_ne(pages, MAP_FAILED);
	return memcpy(pages, random_bytes(size), size);
}

static int file_of(const void *data, size_t size)
{
	const int fd = open(test_dir(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	assert_sys(fd);
	ck_assert_int_eq(write(fd, data, size), size);
	return fd;
}

static struct weir_buffer *wrap(void *memory, size_t size)
{
	struct weir_buffer *buffer;

	assert_ok(weir_buffer_wrap(device, memory, size, 0, NULL, &buffer));
	return buffer;
}

START_TEST(work_happens_in_the_callers_memory)
{
	uint8_t *in = random_pages(LARGE), *out = random_pages(LARGE);
	struct weir_buffer *src, *dst;
	void *mapped;

	skip_unless_wraps();
	src = wrap(in, LARGE);
	dst = wrap(out, LARGE);
	assert_ok(weir_buffer_map(src, &mapped));
	ck_assert_ptr_eq(mapped, in);
	for (int frame = 0; frame < 2; frame++) {
		memcpy(in, random_bytes(LARGE), LARGE);
		transform(stream, dst, src);
		assert_ok(weir_stream_sync(stream));
		assert_bytes(out, transformed(in, LARGE), LARGE);
	}
	weir_buffer_unref(src);
	weir_buffer_unref(dst);
}
END_TEST

START_TEST(any_address_and_size_will_do)
{
	static const size_t starts[] = { 1, 4, 255, 4095, 4097 }, sizes[] = { 1, 6, 4096, 9001 };
	const size_t total = 4 * SMALL;
	uint8_t *memory = random_pages(total), *expected = filled_bytes(0, total);

	skip_unless_wraps();
	memcpy(expected, memory, total);
	for (size_t i = 0; i < ARRAY_SIZE(starts) * ARRAY_SIZE(sizes); i++) {
		const size_t start = starts[i % ARRAY_SIZE(starts)],
			     size = sizes[i % ARRAY_SIZE(sizes)];
		struct weir_buffer *buffer = wrap(memory + start, size), *copy = new_buffer(size);

		assert_ok(weir_stream_copy(stream, copy, 0, buffer, 0, size));
		assert_ok(weir_stream_fill(stream, buffer, 0, i, size));
		weir_buffer_unref(buffer);
		assert_ok(weir_stream_sync(stream));
		assert_buffer(copy, expected + start);
		memset(expected + start, (int)i, size);
		assert_bytes(memory, expected, total);
	}
}
END_TEST

START_TEST(a_slice_is_aligned_by_its_address)
{
	const struct affine_params params = { 16, 3, 1 };
	const size_t aligned = 256;
	uint8_t *memory = random_pages(SMALL), expected[64];
	struct weir_buffer *buffer;
	struct weir_slice slice;

	skip_unless_wraps();
	skip_unless(info.storage_alignment > 1, "the device binds no slices");
	buffer = wrap(memory + 1, SMALL - 1);
	assert_error(affine_launch(stream, affine_kernel(), whole(buffer), whole(buffer), params),
		     -EINVAL, "is at address 0x");
	slice = (struct weir_slice){ buffer, aligned - 1, sizeof(expected) };
	affine_on_host(expected, memory + aligned, params);
	assert_ok(affine_launch(stream, affine_kernel(), slice, slice, params));
	assert_ok(weir_stream_sync(stream));
	assert_bytes(memory + aligned, expected, sizeof(expected));
	weir_buffer_unref(buffer);
}
END_TEST

START_TEST(two_buffers_and_borrowed_memory_may_overlap)
{
	const size_t far = 64 * KiB;
	uint8_t *memory = random_pages(far + SMALL), *data = random_bytes(SMALL);
	struct weir_buffer *all, *tail, *other, *result;

	skip_unless_wraps();
	all = wrap(memory, far + SMALL);
	tail = wrap(memory + far, SMALL);
	other = buffer_of(data, SMALL);
	result = new_buffer(SMALL);
	assert_error(weir_stream_copy(stream, tail, 0, all, far - 4, 8), -EINVAL, "overlap");

	/* Each step takes the bytes that the one before left, by another way. */
	assert_ok(weir_stream_read(stream, other, 0, memory + far, SMALL));
	transform(stream, result, tail);
	assert_ok(weir_stream_copy(stream, all, far, result, 0, SMALL));
	transform(stream, other, tail);
	transform(stream, tail, other);
	assert_ok(weir_stream_write(stream, result, 0, memory + far, SMALL));
	assert_ok(weir_stream_sync(stream));
	for (int i = 0; i < 3; i++)
		data = transformed(data, SMALL);
	assert_buffer(result, data);
	weir_buffer_unref(all);
	weir_buffer_unref(tail);
}
END_TEST

static int fill_by_replay(struct weir_buffer *buffer)
{
	const struct weir_slice slice = whole(buffer);
	const struct weir_replay_opts opts = { .size = sizeof(opts),
					       .slices = &slice,
					       .n_slices = 1 };
	struct weir_buffer *slot;

	assert_ok(weir_stream_capture_begin(stream));
	assert_ok(weir_stream_capture_slot(stream, &slot));
	assert_ok(weir_stream_fill(stream, slot, 0, 0, 4));
	weir_buffer_unref(slot);
	return weir_stream_replay_with(stream, end_capture(stream), &opts);
}

START_TEST(a_read_only_file_is_read_and_never_written)
{
	uint8_t *data = random_bytes(SMALL);
	const int fd = file_of(data, SMALL);
	void *memory = mmap(NULL, SMALL, PROT_READ, MAP_SHARED, fd, 0);
	struct weir_buffer *buffer, *other = new_buffer(SMALL);
	int r;

	skip_unless_wraps();
	r = weir_buffer_wrap(device, memory, SMALL, WEIR_WRAP_READ_ONLY, NULL, &buffer);
	skip_unless(r != -EOPNOTSUPP || info.type == WEIR_DEVICE_TYPE_HOST ||
			    info.type == WEIR_DEVICE_TYPE_SOFTWARE,
		    "the driver takes no files");
	assert_ok(r);
	assert_error(weir_stream_write(stream, buffer, 0, data, 4), -EINVAL, "read-only");
	assert_error(weir_stream_fill(stream, buffer, 0, 0, 4), -EINVAL, "read-only");
	assert_error(weir_stream_copy(stream, buffer, 0, other, 0, 4), -EINVAL, "read-only");
	assert_error(weir_stream_copy_2d(stream, buffer, 0, 8, other, 0, 8, 4, 2), -EINVAL,
		     "read-only");
	assert_error(weir_stream_load(stream, buffer, 0, fd, 0, 4), -EINVAL, "read-only");
	assert_error(weir_buffer_write(buffer, 0, data, 4), -EINVAL, "read-only");
	assert_error(weir_buffer_copy(buffer, 0, other, 0, 4), -EINVAL, "read-only");
	assert_error(fill_by_replay(buffer), -EINVAL, "read-only");
	if (has(WEIR_FEATURE_KERNELS))
		assert_error(affine_launch(stream, affine_kernel(), whole(buffer), whole(other),
					   (struct affine_params){ 1, 0, 0 }),
			     -EINVAL, "read-only");
	transform(stream, other, buffer);
	assert_ok(weir_stream_sync(stream));
	assert_buffer(other, transformed(data, SMALL));
	assert_buffer(buffer, data);
	weir_buffer_unref(buffer);
	close(fd);
}
END_TEST

START_TEST(a_file_loads_into_it)
{
	uint8_t *data = random_bytes(LARGE), *memory = random_pages(LARGE);
	const int fd = file_of(data, LARGE);
	struct weir_buffer *buffer;

	skip_unless_wraps();
	test_log_capture();
	assert_sys(fsync(fd));
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	buffer = wrap(memory, LARGE);
	assert_ok(weir_stream_load(stream, buffer, 0, fd, 0, LARGE));
	assert_ok(weir_stream_sync(stream));
	assert_bytes(memory, data, LARGE);
	weir_buffer_unref(buffer);
	close(fd);
}
END_TEST

START_TEST(the_memory_is_given_back_after_its_last_use)
{
	uint8_t *memory = random_pages(SMALL);
	struct weir_fence *released, *gate;
	struct weir_buffer *buffer;
	struct weir_graph *graph;

	skip_unless_wraps();
	assert_ok(weir_buffer_wrap(device, memory, SMALL, 0, &released, &buffer));
	assert_status(weir_fence_signal(released, 0), -EINVAL);
	assert_ok(weir_stream_capture_begin(stream));
	assert_ok(weir_stream_fill(stream, buffer, 0, 9, SMALL));
	assert_ok(weir_stream_capture_end(stream, &graph));
	weir_buffer_unref(buffer);
	assert_pending(released);

	gate = hold(stream);
	assert_ok(weir_stream_replay(stream, graph));
	weir_graph_unref(graph);
	assert_pending(released);
	let_go(gate);
	assert_ok(weir_stream_flush(stream));
	assert_ends(released, 0);
	assert_filled(memory, 9, SMALL);
	assert_sys(munmap(memory, SMALL));
	weir_fence_unref(released);
	assert_works(stream);
}
END_TEST

START_TEST(an_aborted_device_keeps_the_memory_until_it_has_stopped)
{
	struct weir_fence *released;
	struct weir_buffer *buffer;

	skip_unless_wraps();
	assert_ok(weir_buffer_wrap(device, random_pages(LARGE), LARGE, 0, &released, &buffer));
	transform(stream, buffer, filled_buffer(1, LARGE));
	assert_ok(weir_stream_flush(stream));
	weir_device_abort(device);
	weir_buffer_unref(buffer);
	if (has(WEIR_FEATURE_KERNELS))
		assert_pending(released);
	release_objects();
	assert_ends(released, 0);
	weir_fence_unref(released);
}
END_TEST

START_TEST(bad_wraps_are_refused)
{
	const size_t page = sysconf(_SC_PAGESIZE);
	uint8_t *memory = random_pages(3 * page), *mapped;
	struct weir_fence *released = STALE;
	struct weir_buffer *buffer = STALE;

	assert_status(weir_buffer_wrap(NULL, memory, 4, 0, &released, &buffer), -EINVAL);
	ck_assert(!released && !buffer);
	assert_status(weir_buffer_wrap(device, memory, 4, 0, NULL, NULL), -EINVAL);
	assert_status(weir_buffer_wrap(device, NULL, 4, 0, NULL, &buffer), -EINVAL);
	assert_status(weir_buffer_wrap(device, memory, 0, 0, NULL, &buffer), -EINVAL);
	assert_status(weir_buffer_wrap(device, memory, 4, 2, NULL, &buffer), -EINVAL);
	if (!has(WEIR_FEATURE_WRAP)) {
		assert_error(weir_buffer_wrap(device, memory, 4, 0, NULL, &buffer), -EOPNOTSUPP,
			     has(WEIR_FEATURE_REMOTE) ? "remote" : "host pointers");
		return;
	}
	assert_status(weir_buffer_wrap(device, memory, SIZE_MAX, 0, NULL, &buffer), -E2BIG);
	if (has(WEIR_FEATURE_KERNELS) && mapped_buffer(SMALL, &mapped))
		assert_error(weir_buffer_wrap(device, mapped, 4, 0, NULL, &buffer), -EINVAL,
			     "already");
	assert_sys(munmap(memory + page, page));
	assert_status(weir_buffer_wrap(device, memory, 3 * page, 0, NULL, &buffer), -EFAULT);
}
END_TEST

void add_wrap_tests(Suite *suite)
{
	TCase *tcase = device_case(suite, "wrap", NULL);

	tcase_add_test(tcase, work_happens_in_the_callers_memory);
	tcase_add_test(tcase, any_address_and_size_will_do);
	tcase_add_test(tcase, a_slice_is_aligned_by_its_address);
	tcase_add_test(tcase, two_buffers_and_borrowed_memory_may_overlap);
	tcase_add_test(tcase, a_read_only_file_is_read_and_never_written);
	tcase_add_test(tcase, a_file_loads_into_it);
	tcase_add_test(tcase, the_memory_is_given_back_after_its_last_use);
	tcase_add_test(tcase, an_aborted_device_keeps_the_memory_until_it_has_stopped);
	tcase_add_test(tcase, bad_wraps_are_refused);
}
