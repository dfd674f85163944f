/* SPDX-License-Identifier: MIT */
/* Hands out parts of blocks in constant time: free ranges are binned by size, and merge. */
#ifndef WEIR_VULKAN_RANGES_H
#define WEIR_VULKAN_RANGES_H

#include "lib/base/list.h"

#define RANGE_BINS 256

struct vk_block;

struct vk_range {
	struct vk_block *block;
	uint64_t offset, size;
	struct vk_range *before, *after; /* in its block */
	struct list bin_link;		 /* while it is free */
};

struct range_bins {
	struct list bins[RANGE_BINS];
	uint64_t used[RANGE_BINS / 64]; /* a bit for each bin that has a range */
};

void range_bins_init(struct range_bins *bins);
/* A range for all of @block, in use.  NULL without memory. */
struct vk_range *range_create(struct vk_block *block, uint64_t size);
/* @range is in no bin, and has no neighbours. */
void range_destroy(struct vk_range *range);
/* A free range, now in use, with room for @size (below 4 GiB) at @alignment; or NULL. */
struct vk_range *range_find(struct range_bins *bins, uint64_t size, uint64_t alignment);
/* Frees all of @range but @size bytes at @alignment.  Without memory for that, it stays larger. */
void range_trim(struct range_bins *bins, struct vk_range *range, uint64_t size, uint64_t alignment);
/* Returns the free range that @range has become part of. */
struct vk_range *range_free(struct range_bins *bins, struct vk_range *range);
/* Makes a free range used. */
void range_take(struct range_bins *bins, struct vk_range *range);

static inline bool range_is_whole(const struct vk_range *range)
{
	return !range->before && !range->after;
}

#endif
