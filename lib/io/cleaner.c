// SPDX-License-Identifier: MIT
/*
 * Cleans the CPU's cache of a frame from videobuf2-vmalloc, which USB cameras use.
 *
 * That exporter ignores DMA_BUF_IOCTL_SYNC.  Only mapping a new attachment cleans
 * the cache, as a DRM device does when it imports a dma-buf.  It imports each one
 * just once for an open file, so a cleaner has a file of its own, in which it
 * imports the frame and drops it again.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/io/cleaner.h"
#include "lib/io/prime.h"

struct io_cleaner {
	int node, dma_buf;
};

bool io_dma_buf_needs_cleaner(int dma_buf)
{
	char path[40], info[512] = "";
	bool needs;
	int fd;

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", dma_buf);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	needs = read(fd, info, sizeof(info) - 1) > 0 &&
		strstr(info, "\nexp_name:\tvideobuf2_vmalloc\n");
	close(fd);
	return needs;
}

int io_cleaner_clean(const struct io_cleaner *cleaner)
{
	struct prime_handle import = { .fd = cleaner->dma_buf };

	while (ioctl(cleaner->node, PRIME_FD_TO_HANDLE, &import) < 0) {
		if (errno != EINTR && errno != EAGAIN)
			return fail_errno("cannot clean the CPU's cache of a camera's frame");
	}
	/* Threads that clean at once share a handle, so this may find it closed. */
	ioctl(cleaner->node, GEM_CLOSE, &(struct gem_close){ .handle = import.handle });
	return 0;
}

int io_cleaner_open(int dma_buf, unsigned int render_minor, struct io_cleaner **out)
{
	struct io_cleaner *cleaner = malloc(sizeof(*cleaner));
	int r;

	if (!cleaner)
		return fail_memory();
	cleaner->dma_buf = dma_buf;
	cleaner->node = open_render_node(render_minor);
	r = cleaner->node < 0 ? cleaner->node : io_cleaner_clean(cleaner);
	if (r < 0) {
		io_cleaner_close(cleaner);
		return r;
	}
	*out = cleaner;
	return 0;
}

void io_cleaner_close(struct io_cleaner *cleaner)
{
	if (!cleaner)
		return;
	if (cleaner->node >= 0)
		close(cleaner->node);
	free(cleaner);
}
