// SPDX-License-Identifier: MIT
/* Borrowed memory is read and written at its point in the stream's order, never before or after. */
#include "tests/conformance/conformance.h"

/* Small copies and large ones take different paths. */
static const size_t sizes[] = { 4, SMALL, LARGE };

struct host_copy {
	void *dst;
	const void *src;
	size_t size;
};

static int copy_on_host(void *user, int status)
{
	const struct host_copy *copy = user;

	memcpy(copy->dst, copy->src, copy->size);
	return status;
}

static void queue_host_copy(struct weir_stream *on, void *dst, const void *src, size_t size)
{
	struct host_copy *copy = filled_bytes(0, sizeof(*copy));

	*copy = (struct host_copy){ dst, src, size };
	assert_ok(weir_stream_call(on, copy_on_host, copy));
}

static void for_each_size(void (*check)(size_t size))
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		check(sizes[i]);
}

static void check_behind_a_wait(size_t size)
{
	uint8_t *source = filled_bytes(1, size), *target = filled_bytes(2, size);
	struct weir_buffer *written = new_buffer(size), *read = filled_buffer(3, size);
	struct weir_fence *gate = hold(stream);

	assert_ok(weir_stream_write(stream, written, 0, source, size));
	assert_ok(weir_stream_read(stream, read, 0, target, size));
	assert_held(stream);
	assert_filled(target, 2, size);
	memset(source, 4, size);
	memset(target, 5, size);
	let_go(gate);
	assert_ends(record(stream), 0);

	assert_filled(target, 3, size);
	memset(source, 6, size);
	assert_buffer_filled(written, 4);
}

START_TEST(memory_is_untouched_until_a_wait_ends)
{
	for_each_size(check_behind_a_wait);
}
END_TEST

static void check_between_callbacks(size_t size)
{
	uint8_t *data = random_bytes(size), *noise = random_bytes(size);
	uint8_t *source = filled_bytes(0, size), *target = filled_bytes(0, size);
	uint8_t *before = filled_bytes(1, size), *after = filled_bytes(1, size);
	struct weir_buffer *buffer = new_buffer(size);

	queue_host_copy(stream, source, data, size);
	assert_ok(weir_stream_write(stream, buffer, 0, source, size));
	queue_host_copy(stream, source, noise, size);
	queue_host_copy(stream, before, target, size);
	assert_ok(weir_stream_read(stream, buffer, 0, target, size));
	queue_host_copy(stream, after, target, size);
	assert_ok(weir_stream_sync(stream));
	assert_filled(before, 0, size);
	assert_bytes(after, data, size);
}

START_TEST(callbacks_produce_and_consume_it)
{
	for_each_size(check_between_callbacks);
}
END_TEST

/* Makes @later wait for what @earlier has queued, unless they are one stream. */
static void order(struct weir_stream *earlier, struct weir_stream *later)
{
	if (earlier != later)
		assert_ok(weir_stream_wait(later, record(earlier)));
}

/* One piece of host memory is a read's target, a write's source, and then a target again. */
static void check_relay(struct weir_stream *writer, size_t size)
{
	uint8_t *data = random_bytes(size), *relay = filled_bytes(0, size);
	struct weir_buffer *input = buffer_of(data, size), *middle = filled_buffer(0, size);
	struct weir_buffer *output = filled_buffer(0, size), *other = filled_buffer(9, size);

	transform(stream, middle, input);
	assert_ok(weir_stream_read(stream, middle, 0, relay, size));
	order(stream, writer);
	assert_ok(weir_stream_write(writer, output, 0, relay, size));
	order(writer, stream);
	assert_ok(weir_stream_read(stream, other, 0, relay, size));
	assert_ok(weir_stream_sync(stream));
	assert_buffer(output, transformed(data, size));
	assert_filled(relay, 9, size);
}

START_TEST(a_write_sees_an_earlier_read)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		check_relay(stream, sizes[i]);
		check_relay(new_stream(), sizes[i]);
	}
}
END_TEST

START_TEST(overlapping_reads_land_in_order)
{
	struct weir_buffer *ones = filled_buffer(1, LARGE), *twos = filled_buffer(2, SMALL);
	uint8_t *target = filled_bytes(0, LARGE);

	assert_ok(weir_stream_read(stream, twos, 0, target, SMALL));
	assert_ok(weir_stream_read(stream, ones, 0, target, LARGE));
	assert_ok(weir_stream_read(stream, twos, 0, target + LARGE - 9, 9));
	assert_ok(weir_stream_sync(stream));
	assert_filled(target, 1, LARGE - 9);
	assert_filled(target + LARGE - 9, 2, 9);
}
END_TEST

/* The memory is a mapped buffer: kernels write it before a write, and read it after a read. */
static void check_mapped(struct weir_stream *copier, size_t size)
{
	uint8_t *memory, *data = random_bytes(size), *next = random_bytes(size);
	struct weir_buffer *mapped = mapped_buffer(size, &memory);
	struct weir_buffer *input = buffer_of(data, size), *next_input = buffer_of(next, size);
	struct weir_buffer *written = new_buffer(size), *before = new_buffer(size);
	struct weir_buffer *after = new_buffer(size);

	memset(memory, 0, size);
	transform(stream, mapped, input);
	order(stream, copier);
	assert_ok(weir_stream_write(copier, written, 0, memory, size));
	order(copier, stream);
	assert_ok(weir_stream_fill(stream, mapped, 0, 7, size));
	assert_ok(weir_stream_copy(stream, before, 0, mapped, 0, size));
	order(stream, copier);
	assert_ok(weir_stream_read(copier, next_input, 0, memory, size));
	order(copier, stream);
	transform(stream, after, mapped);
	assert_ok(weir_stream_sync(stream));

	assert_buffer(written, transformed(data, size));
	assert_buffer_filled(before, 7);
	assert_buffer(after, transformed(next, size));
}

START_TEST(it_may_be_a_mapped_buffer_that_kernels_use)
{
	uint8_t *memory;

	skip_unless(mapped_buffer(SMALL, &memory), "the device maps no buffers");
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		check_mapped(stream, sizes[i]);
		check_mapped(new_stream(), sizes[i]);
	}
}
END_TEST

START_TEST(a_fence_returns_it_while_later_work_waits)
{
	uint8_t *source = test_random_bytes(1, LARGE), *target = filled_bytes(0, LARGE);
	struct weir_buffer *buffer = new_buffer(LARGE);
	struct weir_fence *fence, *gate;

	assert_ok(weir_stream_write(stream, buffer, 0, source, LARGE));
	assert_ok(weir_stream_read(stream, buffer, 0, target, LARGE));
	fence = record(stream);
	gate = hold(stream);
	assert_ok(weir_stream_fill(stream, buffer, 0, 1, LARGE));
	assert_ends(fence, 0);
	assert_bytes(target, source, LARGE);
	free(source);
	memset(target, 2, LARGE);

	let_go(gate);
	assert_ok(weir_stream_sync(stream));
	assert_filled(target, 2, LARGE);
}
END_TEST

/* The failure is known early, but must not be reported while earlier work still uses memory. */
START_TEST(a_failure_returns_it_too)
{
	uint8_t *data = random_bytes(LARGE), *target = filled_bytes(0, LARGE);
	uint8_t *skipped = filled_bytes(0, LARGE);
	struct weir_buffer *buffer = buffer_of(data, LARGE);
	struct weir_fence *gate = hold(stream), *failed = new_fence();

	assert_ok(weir_fence_signal(failed, -ENOSPC));
	assert_ok(weir_stream_read(stream, buffer, 0, target, LARGE));
	assert_ok(weir_stream_wait(stream, failed));
	assert_ok(weir_stream_read(stream, buffer, 0, skipped, LARGE));
	assert_held(stream);
	let_go(gate);
	assert_ends(record(stream), -ENOSPC);
	assert_bytes(target, data, LARGE);

	assert_ok(weir_stream_reset(stream));
	assert_works(stream);
	assert_filled(skipped, 0, LARGE);
}
END_TEST

void add_borrow_tests(Suite *suite)
{
	TCase *tcase = device_case(suite, "borrow", NULL);

	tcase_add_test(tcase, memory_is_untouched_until_a_wait_ends);
	tcase_add_test(tcase, callbacks_produce_and_consume_it);
	tcase_add_test(tcase, a_write_sees_an_earlier_read);
	tcase_add_test(tcase, overlapping_reads_land_in_order);
	tcase_add_test(tcase, it_may_be_a_mapped_buffer_that_kernels_use);
	tcase_add_test(tcase, a_fence_returns_it_while_later_work_waits);
	tcase_add_test(tcase, a_failure_returns_it_too);
}
