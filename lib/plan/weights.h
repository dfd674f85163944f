/* SPDX-License-Identifier: MIT */
/* Loads a plan's weights onto its device. */
#ifndef WEIR_PLAN_WEIGHTS_H
#define WEIR_PLAN_WEIGHTS_H

#include "lib/plan/weight-files.h"

/* Gives each of @spec's weights its place on @device, and queues their loads from @files. */
int weights_load(struct spec *spec, const struct weight_files *files, struct weir_device *device,
		 struct weir_stream *stream);

#endif
