/* SPDX-License-Identifier: MIT */
/* A fence as a sync_file. */
#ifndef WEIR_SHARE_FENCE_EXPORT_H
#define WEIR_SHARE_FENCE_EXPORT_H

#include <weir.h>

/* As weir_fence_export(). */
int fence_export(struct weir_fence *fence, int *out);

#endif
