/* SPDX-License-Identifier: MIT */
/* Moves a detector's boxes from the model's input to the frame. */
#ifndef GST_WEIR_BOXES_H
#define GST_WEIR_BOXES_H

#include "engine.h"

/* Refuses a frame whose results a stock decoder would put in the wrong place. */
bool boxes_check(const struct model *model, const struct frame *frame, GError **error);
void boxes_move_to_frame(const struct model *model, struct frame *frame);

#endif
