// SPDX-License-Identifier: MIT
/* Lost and hung devices on simulated boards. */
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "tests/boards/rig.h"

/* Every way to be blocked on a device, each in a thread. */
enum blocked_in {
	IN_SYNC,
	IN_OTHER_STREAM,
	IN_FENCE,
	IN_READ,
	IN_TIMER,
	IN_POLL,
	N_WAITERS
};

struct crowd {
	struct rig rig;
	struct weir_stream *other;
	struct weir_buffer *buffer;
	struct weir_timer *timer;
	struct weir_fence *fence;
	struct waiter {
		struct crowd *crowd;
		pthread_t thread;
		int status;
	} waiters[N_WAITERS];
};

static int poll_fence(struct weir_fence *fence)
{
	struct pollfd fd = { .events = POLLIN };

	assert_ok(weir_fence_fd(fence, &fd.fd));
	assert_sys(poll(&fd, 1, -1));
	close(fd.fd);
	return weir_fence_wait(fence, 0);
}

static int block(struct crowd *crowd, enum blocked_in call)
{
	uint64_t word;

	switch (call) {
	case IN_SYNC:
		return weir_stream_sync(crowd->rig.stream);
	case IN_OTHER_STREAM:
		return weir_stream_sync(crowd->other);
	case IN_FENCE:
		return weir_fence_wait(crowd->fence, WEIR_FOREVER);
	case IN_READ:
		return weir_buffer_read(crowd->buffer, 0, &word, sizeof(word));
	case IN_TIMER:
		return weir_timer_elapsed(crowd->timer, &word);
	default:
		return poll_fence(crowd->fence);
	}
}

static void *waiter_main(void *arg)
{
	struct waiter *waiter = arg;

	waiter->status = block(waiter->crowd, waiter - waiter->crowd->waiters);
	return NULL;
}

/* Leaves them all waiting for a launch that the device has been given and does not start. */
static void crowd_gather(struct crowd *crowd, const char *profile)
{
	struct rig *rig = &crowd->rig;

	*rig = rig_open(profile);
	crowd->other = rig_stream(rig);
	crowd->buffer = rig_buffer(rig, GROUP_BYTES);
	assert_ok(weir_timer_create(rig->device, WEIR_CLOCK_DEVICE, &crowd->timer));

	board_set("paused", 1);
	assert_ok(weir_stream_timer_start(rig->stream, crowd->timer));
	assert_ok(launch_add(rig->stream, rig->add, crowd->buffer, crowd->buffer, 1));
	assert_ok(weir_stream_timer_stop(rig->stream, crowd->timer));
	assert_ok(weir_stream_record(rig->stream, &crowd->fence));
	assert_ok(weir_stream_wait(crowd->other, crowd->fence));
	assert_ok(weir_stream_wait(weir_stream_current(rig->device), crowd->fence));
	await(total_submissions() > 0);

	for (size_t i = 0; i < N_WAITERS; i++) {
		struct waiter *waiter = &crowd->waiters[i];

		waiter->crowd = crowd;
		assert_ok(pthread_create(&waiter->thread, NULL, waiter_main, waiter));
	}
	assert_status(weir_fence_wait(crowd->fence, 50 * MSEC), -ETIMEDOUT);
}

/* Releases all but the rig. */
static void crowd_disperse(struct crowd *crowd, int status)
{
	for (size_t i = 0; i < N_WAITERS; i++) {
		assert_ok(pthread_join(crowd->waiters[i].thread, NULL));
		ck_assert_msg(crowd->waiters[i].status == status, "waiter %zu got %d, not %d", i,
			      crowd->waiters[i].status, status);
	}
	assert_status(weir_device_status(crowd->rig.device), status);
	weir_fence_unref(crowd->fence);
	weir_timer_unref(crowd->timer);
	weir_buffer_unref(crowd->buffer);
	weir_stream_unref(crowd->other);
}

static const char *const profiles[] = { "pi", "discrete" };

START_TEST(a_loss_wakes_every_waiter)
{
	struct weir_device *again;
	struct crowd crowd;
	char message[256];

	crowd_gather(&crowd, profiles[_i]);
	board_set("lose-at-wait", 1);
	crowd_disperse(&crowd, -ENODEV);

	board_set("paused", 0);
	again = test_device_open();
	assert_ok(weir_device_status(again));
	weir_device_unref(again);
	rig_close(&crowd.rig);
	assert_ok(run_program(message));
}
END_TEST

START_TEST(abort_is_the_way_out_of_a_hang)
{
	struct crowd crowd;

	crowd_gather(&crowd, profiles[_i]);
	weir_device_abort(crowd.rig.device);
	crowd_disperse(&crowd, -ECANCELED);
	weir_kernel_unref(crowd.rig.add);
	weir_stream_unref(crowd.rig.stream);
	weir_device_unref(crowd.rig.device);

	/* What the device was still using could not be freed, until it comes round after all. */
	board_set("paused", 0);
	await(board_count().objects == 0);
}
END_TEST

/* Its wait began on the host and was then left to the device.  ASan sees what would go wrong. */
START_TEST(a_released_stream_may_fail_before_the_fence_that_held_it)
{
	struct rig rig = rig_open("pi");
	struct weir_stream *waiter = rig_stream(&rig), *source = rig_stream(&rig);
	struct weir_buffer *buffer = rig_buffer(&rig, GROUP_BYTES);
	struct weir_fence *gate, *fence;

	board_set("paused", 1);
	assert_ok(weir_fence_create(&gate));
	assert_ok(weir_stream_wait(source, gate));
	assert_ok(weir_stream_fill(source, buffer, 0, 1, GROUP_BYTES));
	assert_ok(weir_stream_record(source, &fence));
	assert_ok(weir_stream_wait(waiter, fence));
	assert_ok(weir_stream_flush(waiter));
	assert_status(weir_fence_wait(fence, 20 * MSEC), -ETIMEDOUT);
	assert_ok(weir_fence_signal(gate, 0));
	await(total_submissions() == 2);

	weir_stream_unref(waiter);
	weir_device_abort(rig.device);
	assert_status(weir_fence_wait(fence, 0), -ECANCELED);

	board_set("paused", 0);
	weir_fence_unref(fence);
	weir_fence_unref(gate);
	weir_buffer_unref(buffer);
	weir_stream_unref(source);
	weir_kernel_unref(rig.add);
	weir_stream_unref(rig.stream);
	weir_device_unref(rig.device);
	await(board_count().objects == 0);
}
END_TEST

static bool reports_loss(const char *profile)
{
	return !strcmp(profile, "mali") || !strcmp(profile, "adreno") || !strcmp(profile, "intel");
}

/* After good batches, so that the marker of an earlier one is there to be mistaken. */
START_TEST(a_dropped_batch_is_an_error)
{
	struct rig rig = rig_open(board_profile(_i));
	struct weir_buffer *buffer = rig_buffer(&rig, GROUP_BYTES);

	for (int i = 0; i < 3; i++) {
		assert_ok(launch_add(rig.stream, rig.add, buffer, buffer, 1));
		assert_ok(weir_stream_sync(rig.stream));
	}
	board_set("drop-submit", 1);
	assert_ok(launch_add(rig.stream, rig.add, buffer, buffer, 1));
	assert_error(weir_stream_sync(rig.stream), -ENODEV,
		     reports_loss(board_profile(_i)) ? "vkWaitSemaphores: the device is lost" :
						       "drop");

	weir_buffer_unref(buffer);
	rig_close(&rig);
}
END_TEST

START_TEST(a_marker_is_written_only_where_nothing_else_tells)
{
	const char *profile = board_profile(_i);
	const bool needs_marker = !reports_loss(profile) && strcmp(profile, "pi") != 0;
	struct rig rig = rig_open(profile);
	struct weir_buffer *buffer = rig_buffer(&rig, GROUP_BYTES);

	assert_ok(launch_add(rig.stream, rig.add, buffer, buffer, 1));
	assert_ok(weir_stream_sync(rig.stream));
	ck_assert_uint_eq(board_count().dispatches, 1);
	ck_assert_uint_eq(board_count().transfers, needs_marker);

	weir_buffer_unref(buffer);
	rig_close(&rig);
}
END_TEST

/* The wait for the first batch succeeds, and the counter then says that both have ended. */
START_TEST(a_loss_is_seen_in_a_batch_that_nobody_waited_for)
{
	struct rig rig = rig_open("adreno,paused=1,slow-counter=1,submit-us=30000");
	struct weir_stream *second = rig_stream(&rig);
	struct weir_buffer *buffer = rig_buffer(&rig, GROUP_BYTES);

	assert_ok(weir_stream_fill(rig.stream, buffer, 0, 1, 4));
	await(total_submissions() == 1);
	board_set("drop-submit", 1);
	assert_ok(weir_stream_fill(second, buffer, 4, 1, 4));
	await(total_submissions() == 2);
	board_set("paused", 0);
	assert_error(weir_stream_sync(second), -ENODEV, "lost");

	weir_buffer_unref(buffer);
	weir_stream_unref(second);
	rig_close(&rig);
}
END_TEST

/* On all, the commands after the kernel run as if nothing had happened. */
static const struct {
	const char *board, *words;
} lone_hangs[] = {
	{ "pi,group-us=501000", "may have been dropped" },
	{ "pi,group-us=501000,fence-early-us=1000000", "may have been dropped" },
	{ "pi,group-us=501000,no-descriptors=1", "may have been dropped" },
	{ "amd,group-us=2001000", "vkQueueSubmit: the device is lost" },
};

START_TEST(a_kernel_that_the_watchdog_takes_is_an_error)
{
	struct rig rig = rig_open(lone_hangs[_i].board);
	struct weir_buffer *buffer = rig_buffer(&rig, GROUP_BYTES);

	assert_ok(launch_add(rig.stream, rig.add, buffer, buffer, 1));
	assert_error(weir_stream_sync(rig.stream), -ENODEV, lone_hangs[_i].words);

	weir_buffer_unref(buffer);
	rig_close(&rig);
}
END_TEST

/* Each batch is submitted 600 ms before it is seen to end, but no kernel hangs. */
START_TEST(a_late_look_or_a_long_queue_is_no_hang)
{
	struct rig rig = rig_open(_i ? "pi,paused=1,group-us=300000" : "pi,paused=1");
	struct weir_buffer *buffer = rig_buffer(&rig, GROUP_BYTES);
	static const uint32_t zeros[GROUP_WORDS];

	assert_ok(weir_buffer_write(buffer, 0, zeros, GROUP_BYTES));
	assert_ok(launch_add(rig.stream, rig.add, buffer, buffer, 1));
	assert_ok(launch_add(rig.stream, rig.add, buffer, buffer, 1));
	await(total_submissions() == 2);
	/* The layer leaves a pause out of its fences' times, so this is like a stopped process. */
	if (!_i)
		nanosleep(&(struct timespec){ .tv_nsec = 600 * MSEC }, NULL);
	board_set("paused", 0);
	assert_ok(weir_stream_sync(rig.stream));
	assert_words(buffer, 2);

	weir_buffer_unref(buffer);
	rig_close(&rig);
}
END_TEST

static const struct {
	const char *board, *words;
	int status;
} timeless[] = {
	{ "pi,paused=1,no-descriptors=1", "may be taken as dropped", -ENODEV },
	{ "pi,paused=1,no-sync-files=1", "may have dropped a kernel unseen", 0 },
};

START_TEST(a_slow_batch_without_a_fences_time_is_warned_of)
{
	struct rig rig = rig_open(timeless[_i].board);
	struct weir_buffer *buffer = rig_buffer(&rig, GROUP_BYTES);

	assert_ok(launch_add(rig.stream, rig.add, buffer, buffer, 1));
	await(total_submissions() == 1);
	nanosleep(&(struct timespec){ .tv_nsec = 600 * MSEC }, NULL);
	board_set("paused", 0);
	assert_status(weir_stream_sync(rig.stream), timeless[_i].status);
	ck_assert_uint_eq(test_log_count(WEIR_LOG_WARN, timeless[_i].words), 1);

	weir_buffer_unref(buffer);
	rig_close(&rig);
}
END_TEST

void add_loss_tests(Suite *suite)
{
	TCase *tcase = test_case(suite, "loss", NULL);

	tcase_add_loop_test(tcase, a_loss_wakes_every_waiter, 0, ARRAY_SIZE(profiles));
	tcase_add_loop_test(tcase, abort_is_the_way_out_of_a_hang, 0, ARRAY_SIZE(profiles));
	tcase_add_test(tcase, a_released_stream_may_fail_before_the_fence_that_held_it);
	tcase_add_loop_test(tcase, a_dropped_batch_is_an_error, 0, count_profiles());
	tcase_add_loop_test(tcase, a_marker_is_written_only_where_nothing_else_tells, 0,
			    count_profiles());
	tcase_add_test(tcase, a_loss_is_seen_in_a_batch_that_nobody_waited_for);
	tcase_add_loop_test(tcase, a_kernel_that_the_watchdog_takes_is_an_error, 0,
			    ARRAY_SIZE(lone_hangs));
	tcase_add_loop_test(tcase, a_late_look_or_a_long_queue_is_no_hang, 0, 2);
	tcase_add_loop_test(tcase, a_slow_batch_without_a_fences_time_is_warned_of, 0,
			    ARRAY_SIZE(timeless));
}
