/* SPDX-License-Identifier: MIT */
/* A photograph as a model's input. */
#ifndef CLASSIFY_PHOTO_H
#define CLASSIFY_PHOTO_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Turns the JPEG or PNG file at @path into what ImageNet models take: its central square, scaled
 * to @side x @side, as three normalised planes in @planes.  A JPEG is turned upright as its EXIF
 * data says.  Prints why if it cannot.
 */
bool photo_load(const char *path, size_t side, float *planes);

#endif
