// SPDX-License-Identifier: MIT
/* One kind of slow work at a time, which must hold up neither other streams nor a timed wait. */
#include "tests/pressure/pressure.h"

#define MAX_CROWD 24

static void start_loads(struct weir_stream **streams, int count)
{
	struct weir_buffer *big = new_buffer(HUGE_SIZE);

	for (int i = 0; i < count; i++) {
		streams[i] = new_stream();
		assert_ok(weir_stream_load(streams[i], big, 0, slow_file(), 0, HUGE_SIZE));
	}
}

static void assert_passes(struct weir_stream *small, struct weir_stream **streams, int count)
{
	assert_small_work_ends(small);
	for (int i = 0; i < count; i++)
		ck_assert_uint_eq(query(streams[i]).pending, 1);
	stall_end(STALL_FILE);
	weir_device_abort(device);
}

/* Any stream passes a few.  An urgent one passes more than a device has stages for. */
START_TEST(small_work_passes_loads_that_are_stuck)
{
	struct weir_stream *small = new_stream_on(device, _i ? WEIR_STREAM_URGENT : 0);
	struct weir_stream *streams[MAX_CROWD];
	const int count = _i ? MAX_CROWD : 4;

	stall_begin(STALL_FILE);
	start_loads(streams, count);
	stall_await(STALL_FILE, count * 2 / 3);
	sleep_ns(200 * MSEC);
	assert_passes(small, streams, count);
}
END_TEST

static void reopen_staged(void)
{
	if (!has(WEIR_FEATURE_REMOTE) && !test_debug_has("staged"))
		assert_sys(setenv("WEIR_DEBUG", "no-uring,staged", 1));
	release_objects();
	open_device();
}

START_TEST(more_loads_than_stages_take_turns)
{
	struct weir_stream *streams[MAX_CROWD];

	reopen_staged();
	assert_small_work_ends(stream);
	start_loads(streams, MAX_CROWD);
	for (int i = 0; i < MAX_CROWD; i++)
		assert_eventually(query(streams[i]).file_done > 0);
	assert_passes(stream, streams, MAX_CROWD);
}
END_TEST

START_TEST(an_abort_ends_a_write_that_waits_for_a_stage)
{
	struct weir_stream *streams[MAX_CROWD];
	uint8_t *data = filled_bytes(1, LARGE);
	struct weir_fence *written;

	skip_unless(!has(WEIR_FEATURE_REMOTE), "a write to a daemon needs no stage");
	reopen_staged();
	stall_begin(STALL_FILE);
	start_loads(streams, MAX_CROWD);
	stall_await(STALL_FILE, MAX_CROWD * 2 / 3);
	sleep_ns(200 * MSEC);
	assert_ok(weir_stream_write(stream, new_buffer(LARGE), 0, data, LARGE));
	written = record(stream);
	assert_status(weir_fence_wait(written, 200 * MSEC), -ETIMEDOUT);

	weir_device_abort(device);
	assert_ends(written, -ECANCELED);
	stall_end(STALL_FILE);
}
END_TEST

START_TEST(transfers_that_take_turns_keep_their_bytes)
{
	enum {
		COUNT = 40
	};
	const size_t size = LARGE / 2;
	uint8_t *data = random_bytes(COUNT + size), *back = filled_bytes(0, COUNT * size);
	struct weir_stream *gatekeeper = new_stream(), *streams[COUNT];
	struct weir_fence *gate = hold(gatekeeper), *begun = record(gatekeeper);
	int fd = test_temp_file(data, COUNT + size);

	for (int i = 0; i < COUNT; i++) {
		struct weir_buffer *buffer = new_buffer(size);

		streams[i] = new_stream_on(device, i % 8 ? 0 : WEIR_STREAM_URGENT);
		assert_ok(weir_stream_wait(streams[i], begun));
		if (i % 2)
			assert_ok(weir_stream_load(streams[i], buffer, 0, fd, i, size));
		else
			assert_ok(weir_stream_write(streams[i], buffer, 0, data + i, size));
		assert_ok(weir_stream_read(streams[i], buffer, 0, back + i * size, size));
	}
	let_go(gate);
	for (int i = 0; i < COUNT; i++) {
		assert_ok(weir_stream_sync(streams[i]));
		assert_bytes(back + i * size, data + i, size);
	}
	close(fd);
}
END_TEST

START_TEST(saving_the_pipeline_cache_holds_up_nothing)
{
	skip_unless(!has(WEIR_FEATURE_REMOTE), "the daemon keeps the cache");
	assert_sys(setenv("XDG_CACHE_HOME", test_dir(), 1));
	release_objects();
	open_device();

	stall_begin(STALL_RENAME);
	assert_small_work_ends(stream);
	stall_await(STALL_RENAME, 1);
	new_kernel(affine_spirv, affine_spirv_size, NULL);
	assert_small_work_ends(stream);
	assert_small_work_ends(new_stream());
	weir_device_abort(device);
	stall_end(STALL_RENAME);
}
END_TEST

/* The work's fence must wait for the release, and the waiting thread must not do it. */
static void assert_release_is_apart(enum stall stall, struct weir_stream *on,
				    struct weir_fence *gate)
{
	struct weir_fence *done = record(on);

	stall_begin(stall);
	let_go(gate);
	assert_status(weir_fence_wait(done, 50 * MSEC), -ETIMEDOUT);
	stall_await(stall, 1);
	assert_small_work_ends(new_stream());
	assert_pending(done);
	stall_end(stall);
	assert_ends(done, 0);
}

START_TEST(freeing_a_buffer_holds_up_nothing)
{
	struct weir_device *cpu = new_device("cpu");
	struct weir_stream *on = new_stream_on(cpu, 0);
	struct weir_fence *gate = hold(on);
	struct weir_buffer *buffer;

	assert_ok(weir_buffer_create(cpu, HUGE_SIZE, 0, &buffer));
	assert_ok(weir_stream_fill(on, buffer, 0, 1, SMALL));
	weir_buffer_unref(buffer);
	assert_release_is_apart(STALL_UNMAP, on, gate);
}
END_TEST

/* It is skipped, so that only its release is left for whoever runs the stream. */
START_TEST(closing_a_file_holds_up_nothing)
{
	struct weir_fence *gate = hold(stream), *done;

	assert_ok(weir_stream_load(stream, new_buffer(SMALL), 0, slow_file(), 0, SMALL));
	done = record(stream);
	stall_begin(STALL_CLOSE);
	assert_ok(weir_fence_signal(gate, -EIO));
	assert_status(weir_fence_wait(done, 50 * MSEC), -ETIMEDOUT);
	stall_await(STALL_CLOSE, 1);
	assert_small_work_ends(new_stream());
	assert_pending(done);
	stall_end(STALL_CLOSE);
	assert_ends(done, -EIO);
}
END_TEST

/* An abort does not wait for loads that are stuck, but their threads must end once they can. */
static void await_threads(void)
{
	release_all();
	assert_eventually(test_count_weir_threads() == 0);
}

void add_stall_tests(Suite *suite)
{
	TCase *tcase = device_case(suite, "stalls", NULL);

	tcase_add_checked_fixture(tcase, NULL, await_threads);
	tcase_add_loop_test(tcase, small_work_passes_loads_that_are_stuck, 0, 2);
	tcase_add_test(tcase, more_loads_than_stages_take_turns);
	tcase_add_test(tcase, an_abort_ends_a_write_that_waits_for_a_stage);
	tcase_add_test(tcase, transfers_that_take_turns_keep_their_bytes);
	tcase_add_test(tcase, saving_the_pipeline_cache_holds_up_nothing);
	tcase_add_test(tcase, freeing_a_buffer_holds_up_nothing);
	tcase_add_test(tcase, closing_a_file_holds_up_nothing);
}
