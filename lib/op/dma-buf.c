// SPDX-License-Identifier: MIT
/* Brackets the CPU's access to a dma-buf, as its other users expect. */
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "lib/op/device.h"
#include "lib/op/dma-buf.h"

#define ABORT_CHECK_MS 50

int dma_buf_ioctl(int fd, unsigned long code, void *argument)
{
	while (ioctl(fd, code, argument) < 0) {
		if (errno != EINTR && errno != EAGAIN)
			return -errno;
	}
	return 0;
}

uint64_t dma_buf_inode(int fd)
{
	struct stat st;

	return fstat(fd, &st) < 0 ? 0 : st.st_ino;
}

static int sync_cpu(const struct weir_buffer *buffer, uint64_t flags)
{
	struct dma_buf_sync sync = { flags };
	int r = dma_buf_ioctl(buffer->dma_buf.fd, DMA_BUF_IOCTL_SYNC, &sync);

	return r < 0 ? fail_system(r, "DMA_BUF_IOCTL_SYNC on %s", name_of(buffer)) : 0;
}

int dma_buf_access_begin(const struct weir_slice *slice, bool write)
{
	const struct weir_buffer *buffer = slice->buffer;
	struct pollfd idle = { .fd = buffer->dma_buf.fd, .events = dma_buf_poll_events(write) };
	int r = 0;

	if (!buffer_is_shared(buffer))
		return 0;
	/* The ioctl waits for implicit fences, and there an abort could not reach it. */
	while (r == 0 && poll(&idle, 1, ABORT_CHECK_MS) <= 0)
		r = device_check_alive(buffer->object.device, "access");
	return r ?: sync_cpu(buffer, DMA_BUF_SYNC_START | dma_buf_sync_flags(write));
}

int dma_buf_access_end(const struct weir_slice *slice, bool write)
{
	if (!buffer_is_shared(slice->buffer))
		return 0;
	return sync_cpu(slice->buffer, DMA_BUF_SYNC_END | dma_buf_sync_flags(write));
}
