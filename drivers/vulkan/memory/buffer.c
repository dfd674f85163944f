// SPDX-License-Identifier: MIT
/* Chooses the memory for a buffer, and whether the host copies in place or through staging. */
#include "drivers/vulkan/device/memory-types.h"
#include "drivers/vulkan/memory/memory.h"

static int alloc_range(struct vk_memory *memory, struct weir_buffer *buffer, struct vk_range **out)
{
	const struct vk_physical *physical = &memory->vk->physical;
	int r;

	if (buffer_is_shared(buffer))
		return vk_memory_alloc_external(memory, buffer, buffer->dma_buf.offset,
						buffer->dma_buf.offset + buffer->size, out);
	if (buffer->flags & BUFFER_WRAPPED)
		return vk_memory_wrap(memory, buffer, out);
	if (buffer->flags & BUFFER_STAGING)
		return vk_memory_alloc(memory, memory->staging, buffer->size, out);
	if (buffer->flags & WEIR_BUFFER_MAPPABLE)
		return vk_memory_alloc(memory, memory->mappable, buffer->size, out);
	r = vk_memory_alloc(memory, memory->general, buffer->size, out);
	/* An APU's own heap is a small part of the same RAM as its other one. */
	if (r == -ENOMEM && memory->unified &&
	    vk_heap_of(physical, memory->general->type) !=
		    vk_heap_of(physical, memory->mappable->type))
		r = vk_memory_alloc(memory, memory->mappable, buffer->size, out);
	return r;
}

static bool is_cached(const struct vk_pool *pool)
{
	return pool->flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
}

int vk_buffer_create(struct vk_memory *memory, struct weir_buffer *buffer)
{
	struct vk_range *range;
	int r = alloc_range(memory, buffer, &range);

	if (r < 0)
		return r;
	buffer->priv = range;
	if (!range->block->wrapped)
		buffer->host = vk_range_host(range);
	/* Only the device can take a shared buffer over from its other users. */
	buffer->host_writes = buffer->host && !buffer_is_shared(buffer) &&
			      !(memory->vk->device->debug & DEBUG_STAGED);
	/* Reading uncached memory is so slow that a copy by the device to cached memory wins. */
	buffer->host_reads = buffer->host_writes &&
			     (range->block->wrapped || is_cached(range->block->pool) ||
			      !is_cached(memory->staging));
	return 0;
}
