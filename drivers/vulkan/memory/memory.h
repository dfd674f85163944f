/* SPDX-License-Identifier: MIT */
/* Device memory: pools of large blocks, which buffers are ranges of. */
#ifndef WEIR_VULKAN_MEMORY_H
#define WEIR_VULKAN_MEMORY_H

#include "drivers/vulkan/memory/block.h"
#include "drivers/vulkan/memory/ranges.h"

/* The blocks of one memory type. */
struct vk_pool {
	uint32_t type;
	VkMemoryPropertyFlags flags;
	bool mapped;

	/* Under the lock. */
	struct range_bins bins;
	uint64_t divided_size;	/* of those blocks that are divided among buffers */
	struct vk_range *spare; /* a block with nothing in it, kept for the next buffer */
};

struct vk_memory {
	struct vk_device *vk;
	struct vk_pool pools[3];
	uint32_t n_pools;
	struct vk_pool *general, *mappable, *staging; /* some may be the same */
	bool unified;
	uint64_t unit; /* of offsets and sizes: it suits any binding, and is whole atoms */

	/* Batches take this too, so it is never held across a call to the Vulkan driver. */
	pthread_mutex_t lock;
	struct list blocks;
	uint64_t reserved, allocations;
	atomic_uint n_blocks; /* with those that are being created or destroyed */
};

int vk_memory_init(struct vk_memory *memory, struct vk_device *vk);
void vk_memory_fini(struct vk_memory *memory);
/* usage.c: fills in all but buffers and used. */
void vk_memory_query(struct vk_memory *memory, struct weir_memory_info *info);

int vk_memory_alloc(struct vk_memory *memory, struct vk_pool *pool, uint64_t size,
		    struct vk_range **out);
/* For a shared or wrapped @buffer: a block of its own, in which it begins at @offset. */
int vk_memory_alloc_external(struct vk_memory *memory, struct weir_buffer *buffer, uint64_t offset,
			     uint64_t block_size, struct vk_range **out);
/* wrap.c: the same, with the block that the pages of a wrapped @buffer make. */
int vk_memory_wrap(struct vk_memory *memory, struct weir_buffer *buffer, struct vk_range **out);
/* The device must be done with it, unless it has been halted.  NULL is harmless. */
void vk_memory_free(struct vk_memory *memory, struct vk_range *range);

static inline char *vk_range_host(const struct vk_range *range)
{
	return range->block->host ? range->block->host + range->offset : NULL;
}

/* After the host has written, and before it reads.  They affect the whole atoms at the edges. */
int vk_range_flush(struct vk_device *vk, const struct vk_range *range, uint64_t offset,
		   uint64_t size);
int vk_range_invalidate(struct vk_device *vk, const struct vk_range *range, uint64_t offset,
			uint64_t size);

/* buffer.c: sets the buffer's priv to its range, and says how the host best reaches it. */
int vk_buffer_create(struct vk_memory *memory, struct weir_buffer *buffer);

#endif
