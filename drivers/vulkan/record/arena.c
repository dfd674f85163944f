// SPDX-License-Identifier: MIT
/* Hands out the two ends of an arena. */
#include <string.h>

#include "drivers/vulkan/record/arena.h"

/* A unit is left for each end's alignment, and one keeps a flush of the front off the back. */
#define SPARE_UNITS 3

bool arena_has_room(const struct arena *arena, uint64_t size)
{
	return arena->front + size + SPARE_UNITS * arena->memory->unit + arena->back <= ARENA_SIZE;
}

static int prepare(struct arena *arena)
{
	if (arena->range)
		return 0;
	return vk_memory_alloc(arena->memory, arena->memory->staging, ARENA_SIZE, &arena->range);
}

int arena_alloc_front(struct arena *arena, uint32_t size, uint32_t alignment, struct span *out)
{
	const uint32_t start = align_up(arena->front, alignment);
	int r = prepare(arena);

	if (r < 0)
		return r;
	arena->front = start + size;
	*out = span_in(arena->range, start, size);
	return 0;
}

/* In whole atoms, so that invalidating one part leaves the others alone. */
int arena_alloc_back(struct arena *arena, uint32_t size, struct span *out)
{
	const uint64_t atom = vk_limits(arena->memory->vk)->nonCoherentAtomSize;
	int r = prepare(arena);

	if (r < 0)
		return r;
	arena->back += align_up(size, max_u64(atom, 16));
	*out = span_in(arena->range, ARENA_SIZE - arena->back, size);
	return 0;
}

int arena_flush(struct arena *arena)
{
	if (!arena->front)
		return 0;
	return vk_range_flush(arena->memory->vk, arena->range, 0, arena->front);
}

int arena_read(struct arena *arena, const struct span *span, void *dst)
{
	int r = vk_range_invalidate(arena->memory->vk, arena->range,
				    span->offset - arena->range->offset, span->size);

	if (r == 0)
		memcpy(dst, arena_host(span), span->size);
	return r;
}

void arena_clear(struct arena *arena)
{
	vk_memory_free(arena->memory, arena->range);
	*arena = (struct arena){ .memory = arena->memory };
}
