// SPDX-License-Identifier: MIT
/* Makes a buffer object as Mesa does, but exports it with O_RDWR, which Mesa leaves out. */
#include <unistd.h>

#include "lib/io/prime.h"
#include "lib/io/v3d.h"

/* From the kernel's v3d_drm.h. */
struct create_bo {
	uint32_t size, flags, handle, offset;
};

#define CREATE_BO _IOWR('d', 0x42, struct create_bo)

int io_v3d_allocate(unsigned int render_minor, uint64_t size)
{
	struct create_bo bo = { .size = (uint32_t)align_up(size, 4 * KiB) };
	struct prime_handle export = { .flags = O_RDWR | O_CLOEXEC };
	int node, r;

	if (bo.size < size)
		return fail(-E2BIG, "v3d makes no buffer of 4 GiB");
	node = open_render_node(render_minor);
	if (node < 0)
		return node;
	r = ioctl(node, CREATE_BO, &bo);
	export.handle = bo.handle;
	if (r == 0)
		r = ioctl(node, PRIME_HANDLE_TO_FD, &export);
	r = r == 0 ? export.fd : fail_errno("v3d did not make a dma-buf");
	/* That drops the handle.  The dma-buf holds the memory. */
	close(node);
	return r;
}
