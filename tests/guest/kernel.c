// SPDX-License-Identifier: MIT
/* Gets dma-bufs and fences from the guest kernel's own drivers. */
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <linux/dma-heap.h>
#include <linux/sync_file.h>
#include <linux/udmabuf.h>
#include <linux/videodev2.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xf86drm.h>

#include "tests/guest/kernel.h"

/* libdrm has no header for vgem. */
struct vgem_attach {
	uint32_t handle, write, fence, pad;
};

struct vgem_signal {
	uint32_t fence, flags;
};

#define VGEM_FENCE_ATTACH DRM_IOWR(DRM_COMMAND_BASE + 1, struct vgem_attach)
#define VGEM_FENCE_SIGNAL DRM_IOW(DRM_COMMAND_BASE + 2, struct vgem_signal)

static int must_open(const char *path)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);

	ck_assert_msg(fd >= 0, "%s: %s; this test belongs in \"make check-guest\"", path,
		      strerror(errno));
	return fd;
}

const char *drm_path(const char *driver, const char *kind)
{
	static char path[32];
	bool found = false;

	for (int minor = strcmp(kind, "card") ? 128 : 0; !found; minor++) {
		drmVersion *version;
		int fd;

		snprintf(path, sizeof(path), "/dev/dri/%s%d", kind, minor);
		fd = must_open(path);
		version = drmGetVersion(fd);
		ck_assert_ptr_nonnull(version);
		found = !strcmp(version->name, driver);
		drmFreeVersion(version);
		close(fd);
	}
	return path;
}

int drm_open(const char *driver, const char *kind)
{
	return must_open(drm_path(driver, kind));
}

/* Render nodes refuse dumb buffers, so @card is a card node. */
static int dumb_buffer(int card, size_t size, uint32_t *handle)
{
	struct drm_mode_create_dumb dumb = { .width = 1024, .bpp = 32, .height = size / 4096 };
	int fd;

	assert_sys(ioctl(card, DRM_IOCTL_MODE_CREATE_DUMB, &dumb));
	assert_sys(drmPrimeHandleToFD(card, dumb.handle, DRM_CLOEXEC | DRM_RDWR, &fd));
	*handle = dumb.handle;
	return fd;
}

static int from_drm(const char *driver, size_t size)
{
	int card = drm_open(driver, "card"), fd = dumb_buffer(card, size, &(uint32_t){ 0 });

	close(card);
	return fd;
}

static int from_udmabuf(size_t size)
{
	int device = must_open("/dev/udmabuf"), fd;
	int memory = memfd_create("frame", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct udmabuf_create create = { memory, UDMABUF_FLAGS_CLOEXEC, 0, size };

	assert_sys(ftruncate(memory, size));
	assert_sys(fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK));
	assert_sys(fd = ioctl(device, UDMABUF_CREATE, &create));
	close(memory);
	close(device);
	return fd;
}

static int from_heap(size_t size)
{
	struct dma_heap_allocation_data data = { .len = size, .fd_flags = O_RDWR | O_CLOEXEC };
	int heap = must_open("/dev/dma_heap/system");

	assert_sys(ioctl(heap, DMA_HEAP_IOCTL_ALLOC, &data));
	close(heap);
	return data.fd;
}

struct dma_buf dma_buf_map(int fd)
{
	struct dma_buf buf = { fd, lseek(fd, 0, SEEK_END), NULL };

	buf.bytes = mmap(NULL, buf.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ck_assert_msg(buf.bytes != MAP_FAILED, "mmap: %s", strerror(errno));
	return buf;
}

struct dma_buf dma_buf_new(enum exporter exporter, size_t size)
{
	if (exporter == FROM_UDMABUF)
		return dma_buf_map(from_udmabuf(size));
	if (exporter == FROM_HEAP)
		return dma_buf_map(from_heap(size));
	return dma_buf_map(from_drm(exporter == FROM_VGEM ? "vgem" : "virtio_gpu", size));
}

struct dma_buf dma_buf_of_camera(void)
{
	struct v4l2_requestbuffers frames = { .type = V4L2_BUF_TYPE_VIDEO_CAPTURE,
					      .memory = V4L2_MEMORY_MMAP,
					      .count = 1 };
	struct v4l2_exportbuffer export = { .type = frames.type, .flags = O_RDWR | O_CLOEXEC };
	int camera = must_open(CAMERA);

	assert_sys(ioctl(camera, VIDIOC_REQBUFS, &frames));
	assert_sys(ioctl(camera, VIDIOC_EXPBUF, &export));
	close(camera);
	return dma_buf_map(export.fd);
}

void dma_buf_free(struct dma_buf *buf)
{
	munmap(buf->bytes, buf->size);
	close(buf->fd);
}

struct gate gate_new(enum weir_access access)
{
	struct vgem_attach attach = { .write = access == WEIR_ACCESS_WRITE };
	struct gate gate = { .vgem = drm_open("vgem", "card") };

	gate.buf = dma_buf_map(dumb_buffer(gate.vgem, 64 * KiB, &attach.handle));
	assert_sys(ioctl(gate.vgem, VGEM_FENCE_ATTACH, &attach));
	gate.fence = attach.fence;
	return gate;
}

int gate_sync_file(const struct gate *gate)
{
	struct dma_buf_export_sync_file export = { .flags = DMA_BUF_SYNC_RW };

	assert_sys(ioctl(gate->buf.fd, DMA_BUF_IOCTL_EXPORT_SYNC_FILE, &export));
	return export.fd;
}

void gate_open(struct gate *gate)
{
	assert_sys(ioctl(gate->vgem, VGEM_FENCE_SIGNAL, &(struct vgem_signal){ gate->fence, 0 }));
}

void gate_free(struct gate *gate)
{
	dma_buf_free(&gate->buf);
	close(gate->vgem);
}

int sync_file_status(int fd)
{
	struct sync_file_info info = {};

	assert_sys(ioctl(fd, SYNC_IOC_FILE_INFO, &info));
	return info.status;
}

static void set_control(int camera, const char *name, int value)
{
	struct v4l2_queryctrl query = {};

	do {
		query.id |= V4L2_CTRL_FLAG_NEXT_CTRL;
		assert_sys(ioctl(camera, VIDIOC_QUERYCTRL, &query));
	} while (strcmp((const char *)query.name, name));
	assert_sys(ioctl(camera, VIDIOC_S_CTRL, &(struct v4l2_control){ query.id, value }));
}

void camera_move_pattern(int width, int height)
{
	struct v4l2_format format = { .type = V4L2_BUF_TYPE_VIDEO_CAPTURE,
				      .fmt.pix = { .width = width, .height = height } };
	struct v4l2_streamparm rate = { .type = format.type,
					.parm.capture.timeperframe = { 1, 60 } };
	int camera = open(CAMERA, O_RDWR | O_CLOEXEC);

	assert_sys(camera);
	assert_sys(ioctl(camera, VIDIOC_S_FMT, &format));
	assert_sys(ioctl(camera, VIDIOC_S_PARM, &rate));
	set_control(camera, "Horizontal Movement", 6);
	close(camera);
}
