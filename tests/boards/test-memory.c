// SPDX-License-Identifier: MIT
/* Kinds of memory, small heaps and caps on allocations, on simulated boards. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/boards/rig.h"

/* The host and the device take turns on bytes that share an atom. */
START_TEST(copies_work_in_every_kind_of_memory)
{
	const size_t size = 3 * MiB + 5;
	struct rig rig = rig_open(board_profile(_i));
	struct weir_buffer *a = rig_buffer(&rig, size), *b = rig_buffer(&rig, size);
	uint8_t *data = test_random_bytes(1, size), *result = test_random_bytes(2, size);

	assert_ok(weir_stream_write(rig.stream, a, 0, data, size));
	assert_ok(weir_stream_fill(rig.stream, a, 1, 0x11, 30));
	assert_ok(weir_stream_write(rig.stream, a, 31, "xyz", 3));
	assert_ok(weir_stream_copy(rig.stream, b, 0, a, 0, size));
	assert_ok(weir_stream_write(rig.stream, b, size - 2, "!", 1));
	assert_ok(weir_stream_read(rig.stream, b, 0, result, 7));
	assert_ok(weir_stream_read(rig.stream, b, 7, result + 7, size - 7));
	assert_ok(weir_stream_sync(rig.stream));

	memset(data + 1, 0x11, 30);
	for (int i = 0; i < 3; i++)
		data[31 + i] = 'x' + i;
	data[size - 2] = '!';
	assert_bytes(result, data, size);

	free(result);
	free(data);
	weir_buffer_unref(b);
	weir_buffer_unref(a);
	rig_close(&rig);
}
END_TEST

static const char *const incoherent_profiles[] = { "mali", "old-mali", "discrete" };

/* The layer itself refuses a range that splits an atom. */
START_TEST(read_back_goes_through_cached_memory)
{
	const size_t size = MiB + 3;
	struct rig rig = rig_open(incoherent_profiles[_i]);
	struct weir_buffer *buffer = rig_buffer(&rig, size + 1);
	uint8_t *result = test_random_bytes(1, size);

	assert_ok(weir_stream_fill(rig.stream, buffer, 0, 0x5a, size + 1));
	assert_ok(weir_stream_read(rig.stream, buffer, 1, result, size));
	assert_ok(weir_stream_sync(rig.stream));
	assert_filled(result, 0x5a, size);
	ck_assert_uint_ge(board_count().invalidated_bytes, size);

	free(result);
	weir_buffer_unref(buffer);
	rig_close(&rig);
}
END_TEST

START_TEST(a_small_heap_runs_out_and_recovers)
{
	struct weir_buffer *buffers[64], *buffer;
	struct rig rig = rig_open(_i ? "discrete,heap-size=0x2000000" : "pi,heap-size=0x2000000");
	size_t n = 0;

	ck_assert_uint_eq(test_device_info(rig.device).max_buffer_size, 32 * MiB);
	assert_error(weir_buffer_create(rig.device, 48 * MiB, 0, &buffer), -E2BIG,
		     "max_buffer_size");
	ck_assert_ptr_null(buffer);
	while (n < ARRAY_SIZE(buffers) && !weir_buffer_create(rig.device, MiB, 0, &buffers[n]))
		n++;
	ck_assert_uint_eq(n, 32);
	assert_status(weir_buffer_create(rig.device, 16 * MiB, 0, &buffer), -ENOMEM);
	assert_ok(weir_device_status(rig.device));

	/* What the small buffers held has to go back to the driver for the large one. */
	while (n)
		weir_buffer_unref(buffers[--n]);
	buffer = rig_buffer(&rig, 24 * MiB);
	assert_ok(weir_stream_fill(rig.stream, buffer, 0, 1, 24 * MiB));
	assert_ok(weir_stream_sync(rig.stream));
	assert_words(buffer, 0x01010101);

	weir_buffer_unref(buffer);
	rig_close(&rig);
}
END_TEST

START_TEST(work_on_a_full_heap_fails_until_there_is_room)
{
	/* A board whose batches need memory for a marker. */
	struct rig rig = rig_open("old-mali,heap-size=0x2000000");
	struct weir_buffer *buffer = rig_buffer(&rig, 4 * MiB), *rest = rig_buffer(&rig, 28 * MiB);

	assert_ok(launch_add(rig.stream, rig.add, buffer, buffer, 1));
	assert_error(weir_stream_sync(rig.stream), -ENOMEM, "memory");
	assert_ok(weir_device_status(rig.device));

	weir_buffer_unref(rest);
	assert_ok(weir_stream_reset(rig.stream));
	assert_ok(weir_stream_fill(rig.stream, buffer, 0, 0, 4 * MiB));
	assert_ok(launch_add(rig.stream, rig.add, buffer, buffer, 1));
	assert_ok(weir_stream_sync(rig.stream));
	assert_words(buffer, 1);

	weir_buffer_unref(buffer);
	rig_close(&rig);
}
END_TEST

START_TEST(the_last_write_to_a_range_wins)
{
	struct rig rig = rig_open(board_profile(_i));
	struct weir_buffer *zeros = rig_buffer(&rig, GROUP_BYTES);
	struct weir_buffer *target = rig_buffer(&rig, GROUP_BYTES);
	static const uint32_t nothing[GROUP_WORDS];

	assert_ok(weir_buffer_write(zeros, 0, nothing, GROUP_BYTES));
	for (uint32_t round = 1; round <= 5; round++) {
		assert_ok(weir_stream_write(rig.stream, target, 0, nothing, GROUP_BYTES));
		assert_ok(weir_stream_flush(rig.stream));
		assert_ok(weir_stream_fill(rig.stream, target, 0, 0xff, GROUP_BYTES));
		assert_ok(weir_stream_flush(rig.stream));
		assert_ok(weir_stream_copy(rig.stream, target, 0, zeros, 0, GROUP_BYTES));
		assert_ok(weir_stream_flush(rig.stream));
		assert_ok(launch_add(rig.stream, rig.add, target, zeros, round));
		assert_ok(weir_stream_flush(rig.stream));
	}
	assert_ok(weir_stream_sync(rig.stream));
	assert_words(target, 5);

	weir_buffer_unref(target);
	weir_buffer_unref(zeros);
	rig_close(&rig);
}
END_TEST

START_TEST(a_warm_buffer_makes_no_allocation)
{
	struct rig rig = rig_open("pi");
	uint64_t allocations;

	weir_buffer_unref(rig_buffer(&rig, 64 * KiB));
	allocations = board_count().allocations;
	for (int i = 0; i < 1000; i++)
		weir_buffer_unref(rig_buffer(&rig, 64 * KiB));
	ck_assert_uint_eq(board_count().allocations, allocations);
	rig_close(&rig);
}
END_TEST

START_TEST(ten_thousand_buffers_fit_the_allocation_cap)
{
	static struct weir_buffer *buffers[10000];
	struct rig rig = rig_open("pi");

	for (uint32_t i = 0; i < ARRAY_SIZE(buffers); i++)
		buffers[i] = rig_buffer(&rig, 4 + i % 7 * KiB);
	for (uint32_t i = 0; i < ARRAY_SIZE(buffers); i += 97)
		assert_ok(weir_buffer_write(buffers[i], 0, &i, sizeof(i)));
	for (uint32_t i = 0, value; i < ARRAY_SIZE(buffers); i += 97) {
		assert_ok(weir_buffer_read(buffers[i], 0, &value, sizeof(value)));
		ck_assert_uint_eq(value, i);
	}
	ck_assert_uint_lt(board_count().allocations, 100);

	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		weir_buffer_unref(buffers[i]);
	rig_close(&rig);
}
END_TEST

enum slow_call {
	CREATE_BUFFER,
	RELEASE_BUFFER,
	CREATE_KERNEL,
	RELEASE_KERNEL,
	N_SLOW_CALLS
};

struct slow_caller {
	struct weir_device *device;
	enum slow_call call;
	struct weir_buffer *buffers[2];
	struct weir_kernel *kernels[2];
};

static void *make_slow_call(void *arg)
{
	struct slow_caller *caller = arg;

	if (caller->call == CREATE_BUFFER)
		assert_ok(weir_buffer_create(caller->device, 24 * MiB, 0, &caller->buffers[1]));
	if (caller->call == CREATE_KERNEL)
		assert_ok(create_add(caller->device, NULL, &caller->kernels[1]));
	if (caller->call == RELEASE_BUFFER) {
		weir_buffer_unref(caller->buffers[0]);
		caller->buffers[0] = NULL;
	}
	if (caller->call == RELEASE_KERNEL) {
		weir_kernel_unref(caller->kernels[0]);
		caller->kernels[0] = NULL;
	}
	return NULL;
}

/* The work needs a new batch and memory for it, while another thread is stuck in the driver. */
START_TEST(a_slow_call_in_the_driver_holds_up_no_stream)
{
	struct rig rig = rig_open("amd");
	struct slow_caller caller = { rig.device, _i, .buffers = { rig_buffer(&rig, 24 * MiB) } };
	struct weir_buffer *buffer = rig_buffer(&rig, GROUP_BYTES);
	struct weir_fence *done;
	pthread_t thread;

	assert_ok(create_add(rig.device, NULL, &caller.kernels[0]));
	board_set("stalled", 1);
	assert_ok(pthread_create(&thread, NULL, make_slow_call, &caller));
	await(board_count().stalls == 1);

	assert_ok(weir_stream_fill(rig.stream, buffer, 0, 0, 3));
	assert_ok(weir_stream_fill(rig.stream, buffer, 3, 0, GROUP_BYTES - 3));
	assert_ok(launch_add(rig.stream, rig.add, buffer, buffer, 5));
	assert_ok(weir_stream_record(rig.stream, &done));
	assert_ok(weir_fence_wait(done, TEST_PATIENCE));
	assert_words(buffer, 5);

	board_set("stalled", 0);
	assert_ok(pthread_join(thread, NULL));
	for (int i = 0; i < 2; i++) {
		weir_buffer_unref(caller.buffers[i]);
		weir_kernel_unref(caller.kernels[i]);
	}
	weir_fence_unref(done);
	weir_buffer_unref(buffer);
	rig_close(&rig);
}
END_TEST

void add_memory_tests(Suite *suite)
{
	TCase *tcase = test_case(suite, "copies", NULL);

	tcase_add_loop_test(tcase, copies_work_in_every_kind_of_memory, 0, count_profiles());
	tcase = test_case(suite, "memory", NULL);
	tcase_add_loop_test(tcase, read_back_goes_through_cached_memory, 0,
			    ARRAY_SIZE(incoherent_profiles));
	tcase_add_loop_test(tcase, a_small_heap_runs_out_and_recovers, 0, 2);
	tcase_add_test(tcase, work_on_a_full_heap_fails_until_there_is_room);
	tcase_add_loop_test(tcase, the_last_write_to_a_range_wins, 0, count_profiles());
	tcase_add_test(tcase, a_warm_buffer_makes_no_allocation);
	tcase_add_test(tcase, ten_thousand_buffers_fit_the_allocation_cap);
	tcase_add_loop_test(tcase, a_slow_call_in_the_driver_holds_up_no_stream, 0, N_SLOW_CALLS);
}
