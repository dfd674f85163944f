/* SPDX-License-Identifier: MIT */
/* Every ioctl() of the process passes through here on its way to the kernel. */
#ifndef WEIR_GUEST_SPY_H
#define WEIR_GUEST_SPY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <xf86drm.h>

/* Debian 12's libdrm is older than this request. */
#define SYNCOBJ_EVENTFD DRM_IOWR(0xCF, uint64_t[3])

struct spy {
	/* DMA_BUF_IOCTL_SYNC calls, by their flags. */
	atomic_uint syncs[8];
	/* A request fails with this errno, as on a kernel that is too old for it. */
	atomic_uint unknown_request, unknown_errno;
	/* DRM devices answer as v3d, panfrost and msm do, which have only binary syncobjs. */
	atomic_bool no_timelines;
	/* What a signalled sync_file reports: no driver of the guest can fail a fence. */
	atomic_int fence_error;
};

extern struct spy spy;

#endif
