/* SPDX-License-Identifier: MIT */
/* Launches the kernel that makes a model's input of a frame. */
#ifndef GST_WEIR_CONVERT_H
#define GST_WEIR_CONVERT_H

#include "model.h"
#include "upload.h"

bool convert_create_kernel(const struct model *model, const GstVideoInfo *info,
			   struct weir_kernel **kernel, GError **error);
/* Finds where the frame lies in the input.  A cropped one reaches past the input's edges. */
bool convert_place(const struct input *input, const GstVideoInfo *info, const struct layout *layout,
		   GstVideoRectangle *place, GError **error);
bool convert_queue(struct weir_stream *stream, struct weir_kernel *kernel,
		   const struct input *input, const GstVideoInfo *info, const struct layout *layout,
		   const struct upload *upload, const GstVideoRectangle *place, GError **error);

#endif
