/* SPDX-License-Identifier: MIT */
/* Structs that begin with their size, from callers built against any release. */
#ifndef WEIR_SIZED_H
#define WEIR_SIZED_H

#include <stddef.h>

/* Copies the caller's options, or NULL, to @ours: what they lack is zero, what we lack must be. */
int sized_read(void *ours, size_t size, const void *theirs, const char *call);
/* Fills in the caller's struct from @ours, and zeroes what we lack. */
int sized_write(void *theirs, const void *ours, size_t size, const char *call);

#endif
