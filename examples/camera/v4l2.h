/* SPDX-License-Identifier: MIT */
/* As much of V4L2 as the example needs.  A failure ends the program with a message. */
#ifndef CAMERA_V4L2_H
#define CAMERA_V4L2_H

#include <stdbool.h>
#include <stdint.h>

#define CAMERA_MAX_FRAMES 8

struct camera_format {
	uint32_t fourcc, width, height;
	uint32_t stride, size; /* in bytes */
	uint32_t matrix;       /* 601, 709 or 2020; 0 for RGB */
	bool full_range;
};

struct camera {
	int fd; /* polls readable when camera_take() has a frame */
	unsigned int n_frames;
	void *frames[CAMERA_MAX_FRAMES]; /* mapped */
};

/* Starts capturing in exactly that format. */
void camera_start(struct camera *camera, const char *path, const struct camera_format *format);
/* A dma-buf of a frame's memory, or -1 with errno set. */
int camera_export(const struct camera *camera, unsigned int index);
/* The index of a filled frame, which is the caller's until it is given back, or -1. */
int camera_take(const struct camera *camera);
void camera_give_back(const struct camera *camera, unsigned int index);

#endif
