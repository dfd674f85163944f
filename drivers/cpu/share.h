/* SPDX-License-Identifier: MIT */
/* The cpu device's shared buffers: mapped dma-bufs, its own from the system heap. */
#ifndef WEIR_CPU_SHARE_H
#define WEIR_CPU_SHARE_H

#include "lib/op/buffer.h"

/* Of enum weir_feature. */
uint64_t cpu_share_features(void);
int cpu_share_map(struct weir_buffer *buffer);
void cpu_share_unmap(struct weir_buffer *buffer);

#endif
