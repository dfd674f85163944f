// SPDX-License-Identifier: MIT
/* Buffers that others use too: import, export and implicit fences. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/dma-buf.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "lib/io/held-fd.h"
#include "lib/op/dma-buf.h"
#include "lib/sched/buffer.h"
#include "lib/sched/device.h"
#include "lib/sched/fence.h"
#include "lib/sched/object.h"
#include "lib/share/fence-export.h"

/* Linux 6.0 */
#ifndef DMA_BUF_IOCTL_EXPORT_SYNC_FILE
struct dma_buf_export_sync_file {
	__u32 flags;
	__s32 fd;
};
struct dma_buf_import_sync_file {
	__u32 flags;
	__s32 fd;
};
#define DMA_BUF_IOCTL_EXPORT_SYNC_FILE _IOWR(DMA_BUF_BASE, 2, struct dma_buf_export_sync_file)
#define DMA_BUF_IOCTL_IMPORT_SYNC_FILE _IOW(DMA_BUF_BASE, 3, struct dma_buf_import_sync_file)
#endif

static int identify(struct dma_buf *dma_buf)
{
	struct statfs fs;
	struct stat st;

	if (fstatfs(dma_buf->fd, &fs) < 0 || fstat(dma_buf->fd, &st) < 0)
		return fail_errno("import: descriptor %d", dma_buf->fd);
	/* Not left to the Vulkan driver: some take any file that they can map. */
	if (fs.f_type != DMA_BUF_MAGIC)
		return fail(-EINVAL, "import: the descriptor is not a dma-buf");
	dma_buf->inode = st.st_ino;
	dma_buf->size = st.st_size;
	return 0;
}

/* Replaces a @size of WEIR_WHOLE with the number of bytes. */
static int check_import(struct weir_device *device, struct dma_buf *dma_buf, uint64_t *size)
{
	const struct weir_device_info *info = &device->info;
	int r;

	if (!(info->features & WEIR_FEATURE_DMA_BUF_IMPORT))
		return fail(
			-EOPNOTSUPP,
			"import: %s (%s) cannot import dma-bufs; map the dma-buf and write from there",
			info->name, info->driver);
	r = identify(dma_buf);
	if (r < 0)
		return r;
	if (*size == WEIR_WHOLE)
		*size = dma_buf->size - min_u64(dma_buf->offset, dma_buf->size);
	if (dma_buf->offset > dma_buf->size || *size > dma_buf->size - dma_buf->offset)
		return fail(-ERANGE,
			    "import: %" PRIu64 " bytes at %" PRIu64 " overrun the dma-buf (%" PRIu64
			    " bytes)",
			    *size, dma_buf->offset, dma_buf->size);
	/* The device imports the dma-buf from its start, whichever part is asked for. */
	return buffer_check_size(device, dma_buf->offset + *size, "import");
}

int weir_buffer_import(struct weir_device *device, int fd, uint64_t offset, uint64_t size,
		       struct weir_buffer **out)
{
	struct dma_buf dma_buf = { .fd = fd, .offset = offset };
	int r = clear_out(out, NULL, "import");

	if (r == 0)
		r = device_check_alive(device, "import");
	if (r == 0)
		r = check_import(device, &dma_buf, &size);
	if (r < 0)
		return r;
	dma_buf.fd = io_held_fd_open(fd);
	if (dma_buf.fd < 0)
		return fail(dma_buf.fd, "import: %s", error_text());
	r = buffer_create_in(device, &dma_buf, size, BUFFER_IMPORTED, out);
	if (r == 0)
		object_publish(&(*out)->object);
	return r;
}

int weir_buffer_export(struct weir_buffer *buffer, int *out)
{
	int r = clear_out(out, -1, "export") ?: object_check(object_of(buffer), "export");

	if (r < 0)
		return r;
	if (!(buffer->flags & WEIR_BUFFER_SHAREABLE))
		return fail(-EINVAL, "export: %s was not created with WEIR_BUFFER_SHAREABLE",
			    name_of(buffer));
	*out = fcntl(buffer->dma_buf.fd, F_DUPFD_CLOEXEC, 0);
	return *out < 0 ? fail_errno("export of %s", name_of(buffer)) : 0;
}

static int check_access(struct weir_buffer *buffer, enum weir_access access, const char *call)
{
	int r = object_check(object_of(buffer), call);

	if (r < 0)
		return r;
	if (access != WEIR_ACCESS_READ && access != WEIR_ACCESS_WRITE)
		return fail(-EINVAL, "%s: unknown access %d", call, access);
	if (!buffer_is_shared(buffer))
		return fail(-EINVAL, "%s: %s is neither imported nor shareable", call,
			    name_of(buffer));
	return 0;
}

int weir_buffer_implicit_fence(struct weir_buffer *buffer, enum weir_access access,
			       struct weir_fence **out)
{
	bool write = access == WEIR_ACCESS_WRITE;
	struct dma_buf_export_sync_file export = { .flags = dma_buf_sync_flags(write) };
	int r = clear_out(out, NULL, "implicit fence");

	if (r == 0)
		r = check_access(buffer, access, "implicit fence");
	if (r < 0)
		return r;
	r = dma_buf_ioctl(buffer->dma_buf.fd, DMA_BUF_IOCTL_EXPORT_SYNC_FILE, &export);
	if (r == -ENOTTY)
		return fence_import(buffer->dma_buf.fd, dma_buf_poll_events(write), out);
	if (r < 0)
		return fail_system(r, "implicit fence of %s", name_of(buffer));
	r = fence_import(export.fd, POLLIN, out);
	close(export.fd);
	return r;
}

int weir_buffer_attach_fence(struct weir_buffer *buffer, enum weir_access access,
			     struct weir_fence *fence)
{
	bool write = access == WEIR_ACCESS_WRITE;
	struct dma_buf_import_sync_file import = { .flags = dma_buf_sync_flags(write) };
	int r = check_access(buffer, access, "attach fence");

	if (r == 0)
		r = fence_export(fence, &import.fd);
	if (r < 0 || import.fd < 0)
		return r;
	r = dma_buf_ioctl(buffer->dma_buf.fd, DMA_BUF_IOCTL_IMPORT_SYNC_FILE, &import);
	close(import.fd);
	if (r == -ENOTTY)
		return fail(-EOPNOTSUPP, "attach fence: that takes Linux 6.0 or later");
	return r < 0 ? fail_system(r, "attach fence to %s", name_of(buffer)) : 0;
}
