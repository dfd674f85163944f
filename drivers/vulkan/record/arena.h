/* SPDX-License-Identifier: MIT */
/*
 * An arena is a batch's own staging memory, which it has only while it needs it.
 * What the device reads there lies at the front, and what it writes at the back.
 */
#ifndef WEIR_VULKAN_ARENA_H
#define WEIR_VULKAN_ARENA_H

#include "drivers/vulkan/record/span.h"

#define ARENA_SIZE (128 * KiB)

struct arena {
	struct vk_memory *memory;
	struct vk_range *range;
	uint32_t front, back; /* the bytes in use at each end */
};

/* Whether @size more bytes fit, at either end and with any alignment. */
bool arena_has_room(const struct arena *arena, uint64_t size);
/* These two need that room.  Bytes for the host to fill in, and bytes for the device. */
int arena_alloc_front(struct arena *arena, uint32_t size, uint32_t alignment, struct span *out);
int arena_alloc_back(struct arena *arena, uint32_t size, struct span *out);
/* Before the submission: lets the device see the front. */
int arena_flush(struct arena *arena);
/* After the batch's end: copies out what the device wrote to @span. */
int arena_read(struct arena *arena, const struct span *span, void *dst);
/* Gives its memory back, and leaves it empty. */
void arena_clear(struct arena *arena);

static inline void *arena_host(const struct span *span)
{
	return span->block->host + span->offset;
}

#endif
