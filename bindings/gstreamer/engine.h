/* SPDX-License-Identifier: MIT */
/* All that happens on the device: frames are queued, and end with their results. */
#ifndef GST_WEIR_ENGINE_H
#define GST_WEIR_ENGINE_H

#include "model.h"
#include "upload.h"

/* The streaming thread's.  Others may read the model, which does not change while it is open. */
struct engine {
	struct model model;
	struct uploader uploader;
	struct weir_stream *stream;
	GstVideoInfo info;
	struct weir_kernel *convert; /* for that video, or NULL */
};

struct result {
	void *data;
	struct weir_tensor_info info; /* once the frame has ended */
};

struct frame {
	GstBuffer *buffer;
	int width, height;
	GstVideoRectangle place; /* where it lies in the model's input */
	struct upload upload;
	struct weir_run *run;
	struct weir_fence *done;
	int done_fd; /* polls readable once it has ended */
	GstClockTime queued_at;
	size_t n_results;
	struct result results[]; /* one for each output */
};

/* @engine starts as zeros, and needs engine_close() after a failure too. */
bool engine_open(struct engine *engine, GstElement *element, const struct settings *settings,
		 GError **error);
void engine_close(struct engine *engine);
bool engine_set_caps(struct engine *engine, GstCaps *caps, GError **error);
/* Takes @buffer, and does not wait.  NULL on failure. */
struct frame *engine_queue(struct engine *engine, GstBuffer *buffer, GError **error);
/* Ends all frames, of which only those that have started run on, and forgets the model's state. */
void engine_cancel(struct engine *engine);

/* These two are for a frame that has ended. */
bool frame_finish(struct frame *frame, const struct model *model, GError **error);
void frame_free(struct frame *frame);

#endif
