// SPDX-License-Identifier: MIT
/* DRM syncobj points: waited for as an imported fence, and signalled by a callback. */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <xf86drm.h>

#include "lib/base/log.h"
#include "lib/base/thread.h"
#include "lib/io/held-fd.h"
#include "lib/sched/fence.h"
#include "lib/sched/stream.h"

/* Linux 6.6, libdrm 2.4.116 */
#ifndef DRM_IOCTL_SYNCOBJ_EVENTFD
struct drm_syncobj_eventfd {
	__u32 handle, flags;
	__u64 point;
	__s32 fd;
	__u32 pad;
};
#define DRM_IOCTL_SYNCOBJ_EVENTFD DRM_IOWR(0xCF, struct drm_syncobj_eventfd)
#endif

/* How soon a waiting thread notices that its fence has been released. */
#define ABANDON_CHECK (250 * MSEC)

/* A point of a syncobj, by our own descriptor and handle, which outlive the caller's. */
struct point {
	int drm_fd;
	bool timelines; /* the device has them: v3d, panfrost and msm do not */
	uint32_t handle;
	uint64_t value; /* 0 for a binary syncobj */
	int pipe;	/* of a waiting thread: the fence holds the other end */
};

static int check_device(const char *call, struct point *point)
{
	uint64_t syncobjs = 0, timelines = 0;

	/* A kernel that does not know a capability gives EINVAL. */
	if (drmGetCap(point->drm_fd, DRM_CAP_SYNCOBJ, &syncobjs) < 0 && errno != EINVAL)
		return fail(-EINVAL, "%s: the descriptor is not a DRM device", call);
	if (!syncobjs)
		return fail(-EOPNOTSUPP, "%s: this DRM device has no syncobjs", call);
	drmGetCap(point->drm_fd, DRM_CAP_SYNCOBJ_TIMELINE, &timelines);
	point->timelines = timelines;
	if (point->value && !timelines)
		return fail(-EOPNOTSUPP,
			    "%s: this DRM device has binary syncobjs and no timelines, so the "
			    "point must be 0, not %" PRIu64,
			    call, point->value);
	return 0;
}

static int copy_handle(const char *call, int drm_fd, uint32_t handle, uint32_t *out)
{
	int fd, r = 0;

	if (drmSyncobjHandleToFD(drm_fd, handle, &fd) < 0) {
		if (errno == EINVAL || errno == ENOENT)
			return fail(-EINVAL, "%s: the DRM device has no syncobj %u", call, handle);
		return fail_errno("%s: cannot hold syncobj %u", call, handle);
	}
	if (drmSyncobjFDToHandle(drm_fd, fd, out) < 0)
		r = fail_errno("%s: cannot hold syncobj %u", call, handle);
	close(fd);
	return r;
}

static int point_create(const char *call, int drm_fd, uint32_t handle, uint64_t value,
			struct point **out)
{
	struct point *point = malloc(sizeof(*point));
	int r;

	if (!point)
		return fail_memory();
	*point = (struct point){ .drm_fd = io_held_fd_open(drm_fd), .value = value };
	if (point->drm_fd < 0) {
		r = fail(point->drm_fd, "%s: %s", call, error_text());
		goto err_free;
	}
	r = check_device(call, point);
	if (r == 0)
		r = copy_handle(call, point->drm_fd, handle, &point->handle);
	if (r < 0)
		goto err_close;
	*out = point;
	return 0;

err_close:
	io_held_fd_close(point->drm_fd);
err_free:
	free(point);
	return r;
}

static void point_destroy(struct point *point)
{
	drmSyncobjDestroy(point->drm_fd, point->handle);
	io_held_fd_close(point->drm_fd);
	free(point);
}

static int point_wait(struct point *point, int64_t deadline)
{
	const unsigned int flags = DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT;

	if (!point->value)
		return drmSyncobjWait(point->drm_fd, &point->handle, 1, deadline, flags, NULL);
	return drmSyncobjTimelineWait(point->drm_fd, &point->handle, &point->value, 1, deadline,
				      flags, NULL);
}

/* After an error the pipe closes with nothing in it, which fails the fence. */
static void *wait_in_thread(void *arg)
{
	struct point *point = arg;
	struct pollfd abandoned = { .fd = point->pipe };
	int r;

	do
		r = point_wait(point, deadline_after(ABANDON_CHECK));
	while (r == -ETIME && poll(&abandoned, 1, 0) <= 0);
	if (r == 0 && write(point->pipe, "", 1) < 0)
		log_debug("a syncobj point was reached after its fence had been released");
	close(point->pipe);
	point_destroy(point);
	return NULL;
}

static void warn_of_threads(bool timelines)
{
	static atomic_flag old_kernel = ATOMIC_FLAG_INIT, no_timelines = ATOMIC_FLAG_INIT;

	if (timelines && !atomic_flag_test_and_set(&old_kernel))
		log_warn("kernels before 6.6 cannot poll a syncobj, so each pending point takes a "
			 "thread");
	if (!timelines && !atomic_flag_test_and_set(&no_timelines))
		log_warn("a DRM device without timelines cannot poll a syncobj that has no work "
			 "yet, so each wait for one takes a thread");
}

/* These three return a descriptor that polls readable at @point, which they destroy. */

static int watch_with_thread(struct point *point)
{
	int ends[2], r;

	warn_of_threads(point->timelines);
	if (pipe2(ends, O_CLOEXEC) < 0) {
		r = fail_errno("import_syncobj: cannot make a pipe");
		goto err_destroy;
	}
	point->pipe = ends[1];
	r = thread_start(NULL, "weir-syncobj", wait_in_thread, point);
	if (r == 0)
		return ends[0];

	close(ends[0]);
	close(ends[1]);
err_destroy:
	point_destroy(point);
	return r;
}

/* The kernel offers this only on devices that have timelines, even for a binary syncobj. */
static int watch_with_eventfd(struct point *point)
{
	bool reached = point_wait(point, 0) == 0;
	struct drm_syncobj_eventfd request = {
		.handle = point->handle,
		.point = point->value,
		.fd = eventfd(reached, EFD_CLOEXEC),
	};
	int r = request.fd;

	if (request.fd < 0) {
		r = fail_errno("import_syncobj: cannot make an eventfd");
	} else if (!reached && drmIoctl(point->drm_fd, DRM_IOCTL_SYNCOBJ_EVENTFD, &request) < 0) {
		r = -errno;
		close(request.fd);
		if (r == -EINVAL) /* the kernel is too old */
			return watch_with_thread(point);
		r = fail_system(r, "import_syncobj: DRM_IOCTL_SYNCOBJ_EVENTFD");
	}
	point_destroy(point);
	return r;
}

static int watch_with_sync_file(struct point *point)
{
	int r;

	if (drmSyncobjExportSyncFile(point->drm_fd, point->handle, &r) < 0) {
		if (errno == EINVAL) /* no work has been submitted */
			return watch_with_thread(point);
		r = fail_errno("import_syncobj: cannot make a sync_file");
	}
	point_destroy(point);
	return r;
}

int weir_fence_import_syncobj(int drm_fd, uint32_t handle, uint64_t point, struct weir_fence **out)
{
	struct point *held;
	int fd, r;

	r = clear_out(out, NULL, "import_syncobj");
	if (r == 0)
		r = point_create("import_syncobj", drm_fd, handle, point, &held);
	if (r < 0)
		return r;
	fd = held->timelines ? watch_with_eventfd(held) : watch_with_sync_file(held);
	if (fd < 0)
		return fd;
	r = fence_import(fd, POLLIN, out);
	close(fd);
	return r;
}

/* After a failure too: a point has no way to say so, and its waiters must not hang. */
static int signal_point(void *user, int status UNUSED)
{
	struct point *point = user;
	int r;

	if (point->value)
		r = drmSyncobjTimelineSignal(point->drm_fd, &point->handle, &point->value, 1);
	else
		r = drmSyncobjSignal(point->drm_fd, &point->handle, 1);
	/* The stream's own message will say only that a callback failed. */
	if (r < 0) {
		r = fail_errno("signal_syncobj: cannot signal the point");
		log_warn("%s", error_text());
	}
	point_destroy(point);
	return r;
}

int weir_stream_signal_syncobj(struct weir_stream *stream, int drm_fd, uint32_t handle,
			       uint64_t point)
{
	struct point *held;
	int r = stream_check(stream, "signal_syncobj");

	if (r < 0)
		return r;
	r = point_create("signal_syncobj", drm_fd, handle, point, &held);
	if (r < 0)
		return stream_refuse(stream, r);
	r = stream_push(stream,
			&(struct weir_op){ .kind = WEIR_OP_CALL, .call = { signal_point, held } });
	if (r < 0)
		point_destroy(held);
	return r;
}
