/* SPDX-License-Identifier: MIT */
/* The forms in which results leave the element: meta, a message, and a description in caps. */
#ifndef GST_WEIR_RESULTS_H
#define GST_WEIR_RESULTS_H

#include "engine.h"

void results_register_meta(void);
/* Moves a finished frame's results to its buffer's meta.  Returns the structure of that meta. */
const GstStructure *results_attach(struct frame *frame, const struct model *model,
				   GstElement *element);
GstMessage *results_message(const GstStructure *results, GstBuffer *buffer,
			    const GstSegment *segment, GstElement *element);
/* The "tensors" of caps that announce the model's tensor meta, or NULL if there are none. */
GstStructure *results_groups(const struct model *model);

#endif
