// SPDX-License-Identifier: MIT
/* Stands in for ioctl(), so that a test can watch or change what the kernel answers. */
#include <errno.h>
#include <linux/dma-buf.h>
#include <linux/sync_file.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/guest/spy.h"

struct spy spy;

/* Those that drm_syncobj.c refuses without DRIVER_SYNCOBJ_TIMELINE. */
static bool needs_timelines(unsigned long request)
{
	return request == DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT ||
	       request == DRM_IOCTL_SYNCOBJ_TIMELINE_SIGNAL || request == DRM_IOCTL_SYNCOBJ_QUERY ||
	       request == DRM_IOCTL_SYNCOBJ_TRANSFER || request == SYNCOBJ_EVENTFD;
}

static void look_at_answer(unsigned long request, void *arg)
{
	struct sync_file_info *info = arg;
	struct dma_buf_sync *sync = arg;
	struct drm_get_cap *cap = arg;

	if (request == DMA_BUF_IOCTL_SYNC)
		spy.syncs[sync->flags]++;
	if (request == SYNC_IOC_FILE_INFO && info->status == 1 && spy.fence_error)
		info->status = spy.fence_error;
	if (request == DRM_IOCTL_GET_CAP && cap->capability == DRM_CAP_SYNCOBJ_TIMELINE &&
	    spy.no_timelines)
		cap->value = 0;
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list args;
	void *arg;
	int r;

	va_start(args, request);
	arg = va_arg(args, void *);
	va_end(args);

	if (request == spy.unknown_request) {
		errno = spy.unknown_errno;
		return -1;
	}
	if (spy.no_timelines && needs_timelines(request)) {
		errno = EOPNOTSUPP;
		return -1;
	}

	r = syscall(SYS_ioctl, fd, request, arg);
	if (r == 0)
		look_at_answer(request, arg);
	return r;
}
