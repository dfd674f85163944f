/* SPDX-License-Identifier: MIT */
/* Reads the element's results, and says by GStreamer's own converter what they should be. */
#ifndef GST_WEIR_TESTS_ORACLE_H
#define GST_WEIR_TESTS_ORACLE_H

#include <gst/video/video.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * Writes @folder/plan.json, whose output "copy" is its input "image", such as "f32" and "1,3,8,8".
 * Returns the path, to be freed.
 */
char *write_copying_plan(const char *folder, const char *dtype, const char *shape);

const GstStructure *results_of(GstBuffer *buffer);
const GstStructure *tensor_of(const GstStructure *results, unsigned int index);
/* The elements of a tensor of any type that an input can have, to be freed. */
float *values_of(const GstStructure *tensor, size_t *count);
int int_of(const GstStructure *structure, const char *field);

/* The frame as tightly packed RGB of that size, to be freed. */
uint8_t *convert_with_gstreamer(const GstVideoInfo *info, GstBuffer *buffer, int width, int height);

#endif
