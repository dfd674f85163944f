/* SPDX-License-Identifier: MIT */
/* The .modelinfo file that GStreamer's inference elements look for beside a model. */
#ifndef GST_WEIR_MODELINFO_H
#define GST_WEIR_MODELINFO_H

#include "model.h"

/* Gives @model the ids and the ranges that such a file has for the plan at @path, if there is one.
 */
bool modelinfo_apply(struct model *model, const char *path, GError **error);
/* Finite numbers with commas between them.  Returns how many, or -1 if @text is anything else. */
int parse_numbers(const char *text, double *numbers, int most);

#endif
