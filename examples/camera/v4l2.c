// SPDX-License-Identifier: MIT
/* Sets up a V4L2 camera, and takes its frames and gives them back. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "v4l2.h"

#define CAPTURE V4L2_BUF_TYPE_VIDEO_CAPTURE
#define FRAME(i) ((struct v4l2_buffer){ .type = CAPTURE, .memory = V4L2_MEMORY_MMAP, .index = (i) })

static uint32_t matrix_of(uint32_t encoding)
{
	if (encoding == V4L2_YCBCR_ENC_601 || encoding == V4L2_YCBCR_ENC_XV601)
		return 601;
	if (encoding == V4L2_YCBCR_ENC_709 || encoding == V4L2_YCBCR_ENC_XV709)
		return 709;
	if (encoding != V4L2_YCBCR_ENC_BT2020)
		errx(1, "the camera's Y'CbCr encoding, %u, is not one that a plan can convert",
		     encoding);
	return 2020;
}

/* With the wrong ones the model would still run, on colours that are a little off. */
static void check_colours(const struct v4l2_pix_format *pix, const char *path,
			  const struct camera_format *wanted)
{
	const uint32_t encoding = pix->ycbcr_enc ?: V4L2_MAP_YCBCR_ENC_DEFAULT(pix->colorspace);
	const uint32_t range = pix->quantization ?:
						   V4L2_MAP_QUANTIZATION_DEFAULT(!wanted->matrix,
										 pix->colorspace, encoding);
	const bool full_range = range == V4L2_QUANTIZATION_FULL_RANGE;

	if (wanted->matrix && wanted->matrix != matrix_of(encoding))
		errx(1, "%s has other colours: import the model with --frame-matrix bt%u", path,
		     matrix_of(encoding));
	if (wanted->full_range != full_range)
		errx(1, "%s has other levels: import the model with --frame-range %s", path,
		     full_range ? "full" : "limited");
}

static void set_format(const struct camera *camera, const char *path,
		       const struct camera_format *wanted)
{
	struct v4l2_format format = { .type = CAPTURE };
	struct v4l2_pix_format *pix = &format.fmt.pix;

	*pix = (struct v4l2_pix_format){ .pixelformat = wanted->fourcc,
					 .width = wanted->width,
					 .height = wanted->height,
					 .bytesperline = wanted->stride,
					 .field = V4L2_FIELD_NONE };
	if (ioctl(camera->fd, VIDIOC_S_FMT, &format) < 0)
		err(1, "%s: cannot set the format of a single-planar capture device", path);
	/* A driver answers with the nearest that it has. */
	if (pix->pixelformat != wanted->fourcc || pix->width != wanted->width ||
	    pix->height != wanted->height || pix->bytesperline != wanted->stride ||
	    pix->sizeimage < wanted->size)
		errx(1, "%s offers %.4s at %ux%u with a stride of %u: import the model for that",
		     path, (const char *)&pix->pixelformat, pix->width, pix->height,
		     pix->bytesperline);
	check_colours(pix, path, wanted);
}

static void map_frames(struct camera *camera, const char *path)
{
	struct v4l2_requestbuffers ask = { .type = CAPTURE,
					   .memory = V4L2_MEMORY_MMAP,
					   .count = 4 };

	if (ioctl(camera->fd, VIDIOC_REQBUFS, &ask) < 0)
		err(1, "%s: cannot allocate frames", path);
	camera->n_frames = ask.count < CAMERA_MAX_FRAMES ? ask.count : CAMERA_MAX_FRAMES;
	for (unsigned int i = 0; i < camera->n_frames; i++) {
		struct v4l2_buffer frame = FRAME(i);

		if (ioctl(camera->fd, VIDIOC_QUERYBUF, &frame) < 0)
			err(1, "%s: cannot find frame %u", path, i);
		camera->frames[i] = mmap(NULL, frame.length, PROT_READ, MAP_SHARED, camera->fd,
					 frame.m.offset);
		if (camera->frames[i] == MAP_FAILED)
			err(1, "%s: cannot map frame %u", path, i);
		camera_give_back(camera, i);
	}
}

void camera_start(struct camera *camera, const char *path, const struct camera_format *format)
{
	camera->fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (camera->fd < 0)
		err(1, "%s", path);
	set_format(camera, path, format);
	map_frames(camera, path);
	if (ioctl(camera->fd, VIDIOC_STREAMON, &(int){ CAPTURE }) < 0)
		err(1, "%s: cannot start", path);
}

int camera_export(const struct camera *camera, unsigned int index)
{
	/* O_RDWR, since a driver that runs on the CPU maps what it imports both ways. */
	struct v4l2_exportbuffer ask = { .type = CAPTURE,
					 .index = index,
					 .flags = O_RDWR | O_CLOEXEC };

	return ioctl(camera->fd, VIDIOC_EXPBUF, &ask) < 0 ? -1 : ask.fd;
}

int camera_take(const struct camera *camera)
{
	struct v4l2_buffer frame = FRAME(0);

	while (ioctl(camera->fd, VIDIOC_DQBUF, &frame) == 0) {
		if (!(frame.flags & V4L2_BUF_FLAG_ERROR))
			return frame.index;
		warnx("dropping a damaged frame");
		camera_give_back(camera, frame.index);
	}
	if (errno != EAGAIN)
		err(1, "cannot take a frame");
	return -1;
}

void camera_give_back(const struct camera *camera, unsigned int index)
{
	if (ioctl(camera->fd, VIDIOC_QBUF, &FRAME(index)) < 0)
		err(1, "cannot give a frame back");
}
