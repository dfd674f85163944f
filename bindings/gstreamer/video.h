/* SPDX-License-Identifier: MIT */
/* The kinds of video that the element takes, and where a frame's samples lie in its buffer. */
#ifndef GST_WEIR_VIDEO_H
#define GST_WEIR_VIDEO_H

#include <gst/video/video.h>

#include "error.h"

/* Y, U or V, or else R, G or B.  Offsets are in bytes from the start of the GstBuffer. */
struct component {
	int64_t offset;	    /* of its first sample */
	int stride;	    /* negative if the rows go upwards */
	int64_t start, end; /* of all that it touches */
};

struct layout {
	int width, height;
	int skipped[2]; /* the pixels of the first chroma sample that a crop leaves out */
	struct component components[3];
};

GstCaps *video_template_caps(void);
/* Refuses video that would be converted wrongly. */
bool video_parse_caps(GstCaps *caps, GstVideoInfo *info, GError **error);
/* Follows the buffer's video meta and crop meta, and checks that the samples are within it. */
bool video_find_layout(const GstVideoInfo *info, GstBuffer *buffer, struct layout *layout,
		       GError **error);

#endif
