/* SPDX-License-Identifier: MIT */
/* Gets a camera frame that the CPU has filled out of the CPU's cache, for a GPU to read. */
#ifndef WEIR_IO_CLEANER_H
#define WEIR_IO_CLEANER_H

#include "lib/base/util.h"

struct io_cleaner;

/* Whether the CPU fills @dma_buf, and its exporter leaves the bytes in the cache. */
bool io_dma_buf_needs_cleaner(int dma_buf);
/* For the GPU whose render node has this minor number.  @dma_buf is borrowed. */
int io_cleaner_open(int dma_buf, unsigned int render_minor, struct io_cleaner **out);
void io_cleaner_close(struct io_cleaner *cleaner);
/* Afterwards the GPU sees all that the CPU has written.  Any thread may call it. */
int io_cleaner_clean(const struct io_cleaner *cleaner);

#endif
