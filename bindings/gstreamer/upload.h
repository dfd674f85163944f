/* SPDX-License-Identifier: MIT */
/* Puts a frame where the device can read it: imports its dma-bufs, or else copies it once. */
#ifndef GST_WEIR_UPLOAD_H
#define GST_WEIR_UPLOAD_H

#include "video.h"

#define MAX_IN_FLIGHT 2

struct uploader {
	GstElement *element; /* which warns when a dma-buf has to be copied */
	struct weir_device *device;
	struct weir_stream *stream; /* its own, so that a copy overlaps the previous frame's run */
	struct weir_buffer *copies[MAX_IN_FLIGHT];
	unsigned int turn;
	GQueue imports; /* the latest first */
	bool cannot_import;
};

/* A frame on the device. */
struct upload {
	struct weir_slice slices[3]; /* of each component */
	int32_t offsets[3];	     /* of its first sample in that slice */
	GArray *maps;		     /* the GstMapInfo of all memory that the copy borrows */
};

bool uploader_open(struct uploader *uploader, GstElement *element, struct weir_device *device,
		   GError **error);
/* Lets go of the dma-bufs, whose owner may be about to free them. */
void uploader_forget(struct uploader *uploader);
void uploader_close(struct uploader *uploader);

/*
 * Makes @stream wait until the frame is there.  No more than MAX_IN_FLIGHT may be in use at a time.
 * @upload needs upload_release() after a failure too, once both streams have ended their work on
 * it.
 */
bool upload_queue(struct uploader *uploader, GstBuffer *buffer, const struct layout *layout,
		  struct weir_stream *stream, struct upload *upload, GError **error);
void upload_release(struct upload *upload);

#endif
