/* SPDX-License-Identifier: MIT */
/* A block: one allocation of device memory, with one VkBuffer over all of it. */
#ifndef WEIR_VULKAN_BLOCK_H
#define WEIR_VULKAN_BLOCK_H

#include "drivers/vulkan/device/device.h"
#include "lib/io/cleaner.h"

struct vk_pool;

struct vk_block {
	VkDeviceMemory memory;
	VkBuffer buffer;
	uint32_t type;
	uint64_t size;
	char *host;		    /* NULL unless it is mapped */
	struct io_cleaner *cleaner; /* for an imported frame that the CPU fills, else NULL */
	bool wrapped; /* it is the caller's memory, which the buffer reaches by itself */

	/* For memory.c. */
	struct list link;
	struct vk_pool *pool;
	bool divided; /* among buffers; else it is one buffer's, and goes with it */
};

/* A mask of the memory types that a block can have. */
int vk_block_types(struct vk_device *vk, uint32_t *out);

/* @owner is NULL, or the shared or wrapped buffer whose memory the block is. */
int vk_block_create(struct vk_device *vk, uint32_t type, uint64_t size, bool mapped,
		    struct weir_buffer *owner, struct vk_block **out);
void vk_block_destroy(struct vk_device *vk, struct vk_block *block);

/* dma-buf.c: @block's memory is the dma-buf that @buffer imports, or a new one that it gets. */
int vk_block_alloc_dma_buf(struct vk_device *vk, struct vk_block *block,
			   const VkMemoryRequirements *needs, struct weir_buffer *buffer);

/* wrap.c: @block's memory is the pages that @buffer wraps. */
int vk_block_alloc_wrapped(struct vk_device *vk, struct vk_block *block,
			   const VkMemoryRequirements *needs, const struct weir_buffer *buffer);

#endif
