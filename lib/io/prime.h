/* SPDX-License-Identifier: MIT */
/* A render node's calls for dma-bufs, as in the kernel's drm.h.  A build may lack libdrm's copy. */
#ifndef WEIR_IO_PRIME_H
#define WEIR_IO_PRIME_H

#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "lib/base/error.h"

struct prime_handle {
	uint32_t handle, flags;
	int32_t fd;
};

struct gem_close {
	uint32_t handle, pad;
};

#define GEM_CLOSE _IOW('d', 0x09, struct gem_close)
#define PRIME_HANDLE_TO_FD _IOWR('d', 0x2d, struct prime_handle)
#define PRIME_FD_TO_HANDLE _IOWR('d', 0x2e, struct prime_handle)

static inline int open_render_node(unsigned int minor)
{
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/dev/dri/renderD%u", minor);
	fd = open(path, O_RDWR | O_CLOEXEC);
	return fd < 0 ? fail_errno("cannot open %s", path) : fd;
}

#endif
