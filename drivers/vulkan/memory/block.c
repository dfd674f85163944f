// SPDX-License-Identifier: MIT
/* Takes blocks from the Vulkan driver and gives them back.  Either may take long. */
#include <stdlib.h>

#include "drivers/vulkan/memory/block.h"
#include "lib/base/pages.h"

#define SAMPLE_SIZE 256

/* @owner is as for vk_block_create(). */
static int create_buffer(struct vk_device *vk, uint64_t size, const struct weir_buffer *owner,
			 VkBuffer *out, VkMemoryRequirements *needs)
{
	const VkExternalMemoryBufferCreateInfo external = {
		.sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
		.handleTypes = owner && owner->flags & BUFFER_WRAPPED ? HOST_HANDLE :
									DMA_BUF_HANDLE,
	};
	const VkBufferCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
		.pNext = owner ? &external : NULL,
		.size = size,
		.usage = BUFFER_USAGE,
		.sharingMode = vk->n_families > 1 ? VK_SHARING_MODE_CONCURRENT :
						    VK_SHARING_MODE_EXCLUSIVE,
		.queueFamilyIndexCount = vk->n_families,
		.pQueueFamilyIndices = vk->families,
	};
	int r = vk_create(vk, CreateBuffer, &info, out);

	if (r < 0)
		return r;
	vk->fn.GetBufferMemoryRequirements(vk->handle, *out, needs);
	return 0;
}

/* All buffers with the same usage can take the same types, so any one tells. */
int vk_block_types(struct vk_device *vk, uint32_t *out)
{
	VkMemoryRequirements needs;
	VkBuffer sample;
	int r = create_buffer(vk, SAMPLE_SIZE, NULL, &sample, &needs);

	if (r < 0)
		return r;
	vk->fn.DestroyBuffer(vk->handle, sample, NULL);
	*out = needs.memoryTypeBits;
	return 0;
}

static int alloc_and_bind(struct vk_device *vk, struct vk_block *block, struct weir_buffer *owner)
{
	VkMemoryAllocateInfo info = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
		.memoryTypeIndex = block->type,
	};
	VkMemoryRequirements needs;
	int r = create_buffer(vk, block->size, owner, &block->buffer, &needs);

	if (r < 0)
		return r;
	info.allocationSize = needs.size;
	if (owner && owner->flags & BUFFER_WRAPPED)
		r = vk_block_alloc_wrapped(vk, block, &needs, owner);
	else if (owner)
		r = vk_block_alloc_dma_buf(vk, block, &needs, owner);
	else
		r = vk_create(vk, AllocateMemory, &info, &block->memory);
	if (r < 0)
		return r;
	return vk_call(vk, BindBufferMemory, vk->handle, block->buffer, block->memory, 0);
}

static int map(struct vk_device *vk, struct vk_block *block)
{
	void *host;
	int r = vk_call(vk, MapMemory, vk->handle, block->memory, 0, VK_WHOLE_SIZE, 0, &host);

	if (r < 0)
		return r;
	block->host = host;
	pages_advise(host, block->size);
	return 0;
}

int vk_block_create(struct vk_device *vk, uint32_t type, uint64_t size, bool mapped,
		    struct weir_buffer *owner, struct vk_block **out)
{
	struct vk_block *block = malloc(sizeof(*block));
	int r;

	if (!block)
		return fail_memory();
	*block = (struct vk_block){ .type = type, .size = size };
	r = alloc_and_bind(vk, block, owner);
	if (r == 0 && mapped)
		r = map(vk, block);
	if (r < 0) {
		vk_block_destroy(vk, block);
		return r;
	}
	*out = block;
	return 0;
}

void vk_block_destroy(struct vk_device *vk, struct vk_block *block)
{
	if (block->host)
		pages_unadvise(block->host, block->size);
	vk->fn.DestroyBuffer(vk->handle, block->buffer, NULL);
	vk->fn.FreeMemory(vk->handle, block->memory, NULL);
	io_cleaner_close(block->cleaner);
	free(block);
}
