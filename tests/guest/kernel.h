/* SPDX-License-Identifier: MIT */
/* The guest kernel's own objects, for tests to hand to weir. */
#ifndef WEIR_GUEST_KERNEL_H
#define WEIR_GUEST_KERNEL_H

#include "tests/support.h"

#define CAMERA "/dev/video0"

enum exporter {
	FROM_VGEM,
	FROM_VIRTIO_GPU,
	FROM_UDMABUF,
	FROM_HEAP,
	N_EXPORTERS
};

/* The path of the @kind of node, "card" or "renderD", that @driver has. */
const char *drm_path(const char *driver, const char *kind);
int drm_open(const char *driver, const char *kind);

struct dma_buf {
	int fd;
	size_t size;
	uint8_t *bytes; /* a mapping that weir knows nothing of */
};

/* @size is a multiple of 64 KiB. */
struct dma_buf dma_buf_new(enum exporter exporter, size_t size);
/* A frame of the camera, which is not running. */
struct dma_buf dma_buf_of_camera(void);
/* Has the camera give 60 frames of that size in a second, no two alike. */
void camera_move_pattern(int width, int height);
/* Takes @fd. */
struct dma_buf dma_buf_map(int fd);
void dma_buf_free(struct dma_buf *buf);

/* An unsignalled kernel fence, implicit in a dma-buf.  After 10 s vgem signals it anyway. */
struct gate {
	struct dma_buf buf;
	int vgem;
	uint32_t fence;
};

struct gate gate_new(enum weir_access access);
int gate_sync_file(const struct gate *gate);
void gate_open(struct gate *gate);
void gate_free(struct gate *gate);

/* As SYNC_IOC_FILE_INFO has it: 0 is pending, 1 signalled. */
int sync_file_status(int fd);

#endif
