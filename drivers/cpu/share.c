// SPDX-License-Identifier: MIT
/* Allocates dma-bufs from the system heap, and maps those and imported ones. */
#include <fcntl.h>
#include <linux/dma-heap.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "drivers/cpu/share.h"
#include "lib/base/error.h"

#define HEAP "/dev/dma_heap/system"

uint64_t cpu_share_features(void)
{
	return WEIR_FEATURE_DMA_BUF_IMPORT |
	       (faccessat(AT_FDCWD, HEAP, R_OK, AT_EACCESS) ? 0 : WEIR_FEATURE_DMA_BUF_EXPORT);
}

static size_t mapped_size(const struct weir_buffer *buffer)
{
	return max_u64(buffer->dma_buf.offset + buffer->size, 1);
}

static int allocate(struct weir_buffer *buffer)
{
	struct dma_heap_allocation_data data = { .len = mapped_size(buffer),
						 .fd_flags = O_RDWR | O_CLOEXEC };
	int heap = open(HEAP, O_RDONLY | O_CLOEXEC), r = 0;

	if (heap < 0 || ioctl(heap, DMA_HEAP_IOCTL_ALLOC, &data) < 0)
		r = fail_errno("create buffer: " HEAP);
	else
		buffer->dma_buf.fd = (int)data.fd;
	if (heap >= 0)
		close(heap);
	return r;
}

int cpu_share_map(struct weir_buffer *buffer)
{
	int r = buffer->flags & BUFFER_IMPORTED ? 0 : allocate(buffer);
	char *start;

	if (r < 0)
		return r;
	/* From its start, since some exporters map nothing else. */
	start = mmap(NULL, mapped_size(buffer), PROT_READ | PROT_WRITE, MAP_SHARED,
		     buffer->dma_buf.fd, 0);
	if (start == MAP_FAILED && errno != ENOMEM)
		return fail(-EOPNOTSUPP,
			    "import: cpu cannot map this dma-buf for reading and writing: %m");
	if (start == MAP_FAILED)
		return fail_errno("cannot map a dma-buf");
	buffer->host = start + buffer->dma_buf.offset;
	return 0;
}

void cpu_share_unmap(struct weir_buffer *buffer)
{
	munmap(buffer->host - buffer->dma_buf.offset, mapped_size(buffer));
}
