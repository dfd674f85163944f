// SPDX-License-Identifier: MIT
/* Waiting for and signalling real DRM syncobjs. */
#include <unistd.h>
#include <xf86drm.h>

#include "tests/guest/sharing.h"

static int drm;
static uint32_t syncobj;

static void set_up(void)
{
	drm = drm_open("virtio_gpu", "renderD");
	assert_sys(drmSyncobjCreate(drm, 0, &syncobj));
}

static void tear_down(void)
{
	close(drm);
}

static void play_old_kernel(void)
{
	spy.unknown_errno = EINVAL;
	spy.unknown_request = SYNCOBJ_EVENTFD;
}

static struct weir_fence *import_point(uint64_t point)
{
	struct weir_fence *fence;

	assert_ok(weir_fence_import_syncobj(drm, syncobj, point, &fence));
	return fence;
}

static uint64_t timeline_value(void)
{
	uint64_t value;

	assert_sys(drmSyncobjQuery(drm, &syncobj, &value, 1));
	return value;
}

START_TEST(point_holds_one_stream)
{
	struct held_work work;

	if (_i)
		play_old_kernel();
	test_log_capture();
	hold_work(&work, import_point(5));
	ck_assert_uint_eq(test_log_count(WEIR_LOG_WARN, "takes a thread"), _i);

	assert_sys(drmSyncobjTimelineSignal(drm, &syncobj, &(uint64_t){ 4 }, 1));
	assert_pending(work.done);
	assert_sys(drmSyncobjTimelineSignal(drm, &syncobj, &(uint64_t){ 6 }, 1));
	assert_work_ends(&work);
	assert_signals(import_point(3));
}
END_TEST

/* As a GPU driver leaves it: the point has a fence, which has yet to signal. */
START_TEST(submitted_point_is_not_yet_reached)
{
	struct gate gate = gate_new(WEIR_ACCESS_WRITE);
	int fd = gate_sync_file(&gate);
	struct weir_fence *fence;
	uint32_t binary;

	if (_i)
		play_old_kernel();
	assert_sys(drmSyncobjCreate(drm, 0, &binary));
	assert_sys(drmSyncobjImportSyncFile(drm, binary, fd));
	assert_sys(drmSyncobjTransfer(drm, syncobj, 1, binary, 0, 0));
	fence = import_point(1);
	assert_sys(drmSyncobjDestroy(drm, syncobj));

	assert_pending(fence);
	gate_open(&gate);
	assert_signals(fence);
	close(fd);
	gate_free(&gate);
}
END_TEST

START_TEST(released_point_leaves_nothing_behind)
{
	int64_t deadline = deadline_after(TEST_PATIENCE);
	size_t fds;

	weir_fence_unref(import_point(1));
	fds = test_count_fds();
	if (_i)
		play_old_kernel();
	for (int i = 0; i < 20; i++)
		weir_fence_unref(import_point(1));
	while (test_count_fds() > fds && now_ns() < deadline)
		usleep(10000);
	ck_assert_uint_le(test_count_fds(), fds);
}
END_TEST

START_TEST(stream_signals_in_order)
{
	struct weir_fence *go;
	int copy = dup(drm);

	assert_ok(weir_fence_create(&go));
	assert_ok(weir_stream_signal_syncobj(stream, drm, syncobj, 1));
	assert_signals(record());
	assert_ok(weir_stream_wait(stream, go));
	assert_ok(weir_stream_signal_syncobj(stream, copy, syncobj, 2));
	close(copy);
	usleep(30000);
	ck_assert_uint_eq(timeline_value(), 1);

	/* A failed stream signals too, or whoever waits for the point would hang. */
	assert_ok(weir_fence_signal(go, _i ? -EIO : 0));
	assert_signals(import_point(2));
	ck_assert_uint_eq(timeline_value(), 2);
	assert_status(weir_stream_sync(stream), _i ? -EIO : 0);
	weir_fence_unref(go);
}
END_TEST

START_TEST(point_zero_is_a_binary_syncobj)
{
	struct weir_fence *fence;

	spy.no_timelines = _i;
	test_log_capture();
	fence = import_point(0);
	ck_assert_uint_eq(test_log_count(WEIR_LOG_WARN, "takes a thread"), _i);
	assert_pending(fence);
	assert_ok(weir_stream_signal_syncobj(stream, drm, syncobj, 0));
	assert_signals(fence);
	assert_ok(drmSyncobjWait(drm, &syncobj, 1, 0, 0, NULL));
	assert_signals(import_point(0));
	assert_ok(weir_stream_sync(stream));
}
END_TEST

/* Its owner may use it again at once, and the fence is still that of the earlier work. */
START_TEST(submitted_binary_syncobj_holds_one_stream)
{
	struct gate gate = gate_new(WEIR_ACCESS_WRITE);
	int fd = gate_sync_file(&gate);
	struct weir_fence *fence;
	struct held_work work;

	spy.no_timelines = _i;
	assert_sys(drmSyncobjImportSyncFile(drm, syncobj, fd));
	fence = import_point(0);
	assert_sys(drmSyncobjReset(drm, &syncobj, 1));
	hold_work(&work, fence);
	gate_open(&gate);
	assert_work_ends(&work);
	close(fd);
	gate_free(&gate);
}
END_TEST

START_TEST(other_points_need_timelines)
{
	struct weir_fence *fence;

	spy.no_timelines = true;
	assert_error(weir_fence_import_syncobj(drm, syncobj, 3, &fence), -EOPNOTSUPP,
		     "must be 0, not 3");
	assert_error(weir_stream_signal_syncobj(stream, drm, syncobj, 3), -EOPNOTSUPP,
		     "must be 0, not 3");
	assert_ok(weir_stream_sync(stream));
}
END_TEST

START_TEST(queued_signals_leave_the_program_descriptors)
{
	const struct rlimit saved = test_limit_fds();
	struct weir_fence *go;
	uint64_t point = 1;
	int r;

	assert_ok(weir_fence_create(&go));
	assert_ok(weir_stream_wait(stream, go));
	while ((r = weir_stream_signal_syncobj(stream, drm, syncobj, point)) == 0)
		ck_assert_uint_lt(point++, TEST_FD_LIMIT);
	assert_short_of_fds(r);
	assert_ok(weir_fence_signal(go, 0));
	weir_fence_unref(go);
	assert_ok(weir_stream_sync(stream));

	assert_ok(weir_stream_signal_syncobj(stream, drm, syncobj, point));
	assert_ok(weir_stream_sync(stream));
	ck_assert_uint_eq(timeline_value(), point);
	assert_sys(setrlimit(RLIMIT_NOFILE, &saved));
}
END_TEST

START_TEST(wrong_handles_are_refused)
{
	int vgem = drm_open("vgem", "renderD");
	struct weir_fence *fence;

	assert_error(weir_fence_import_syncobj(drm, 99, 1, &fence), -EINVAL, "no syncobj 99");
	assert_error(weir_fence_import_syncobj(vgem, 1, 1, &fence), -EOPNOTSUPP, "no syncobjs");
	assert_error(weir_stream_signal_syncobj(stream, drm, 99, 1), -EINVAL, "no syncobj 99");
	assert_ok(weir_stream_sync(stream));
	close(vgem);
}
END_TEST

void add_syncobj_tests(Suite *suite)
{
	TCase *tcase = sharing_case(suite, "syncobj");

	tcase_add_checked_fixture(tcase, set_up, tear_down);
	tcase_add_loop_test(tcase, point_holds_one_stream, 0, 2);
	tcase_add_loop_test(tcase, submitted_point_is_not_yet_reached, 0, 2);
	tcase_add_loop_test(tcase, released_point_leaves_nothing_behind, 0, 2);
	tcase_add_loop_test(tcase, stream_signals_in_order, 0, 2);
	tcase_add_loop_test(tcase, point_zero_is_a_binary_syncobj, 0, 2);
	tcase_add_loop_test(tcase, submitted_binary_syncobj_holds_one_stream, 0, 2);
	tcase_add_test(tcase, other_points_need_timelines);
	tcase_add_test(tcase, queued_signals_leave_the_program_descriptors);
	tcase_add_test(tcase, wrong_handles_are_refused);
}
