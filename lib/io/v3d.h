/* SPDX-License-Identifier: MIT */
/* Memory straight from a Raspberry Pi's GPU driver in the kernel. */
#ifndef WEIR_IO_V3D_H
#define WEIR_IO_V3D_H

#include <stdint.h>

/* Returns a dma-buf of at least @size bytes, which can be mapped for writing. */
int io_v3d_allocate(unsigned int render_minor, uint64_t size);

#endif
