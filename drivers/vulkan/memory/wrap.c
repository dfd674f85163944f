// SPDX-License-Identifier: MIT
/* Makes a block of the caller's own memory.  A driver imports whole pages, so it has those. */
#include <inttypes.h>

#include "drivers/vulkan/memory/memory.h"
#include "lib/base/pages.h"

static uint64_t import_alignment(const struct vk_device *vk)
{
	return max_u64(vk->physical.properties.host_memory.minImportedHostPointerAlignment, 1);
}

static char *block_start(const struct vk_device *vk, const struct weir_buffer *buffer)
{
	return buffer->host - (uintptr_t)buffer->host % import_alignment(vk);
}

/* Its barriers would not follow those of the buffer that is there already. */
static bool is_mapped_buffer(struct vk_memory *memory, const struct weir_buffer *buffer)
{
	struct vk_block *block;
	bool found = false;

	pthread_mutex_lock(&memory->lock);
	list_for_each(block, &memory->blocks, link) {
		found |= block->host && ranges_overlap((uintptr_t)block->host, block->size,
						       (uintptr_t)buffer->host, buffer->size);
	}
	pthread_mutex_unlock(&memory->lock);
	return found;
}

int vk_memory_wrap(struct vk_memory *memory, struct weir_buffer *buffer, struct vk_range **out)
{
	const uint64_t alignment = import_alignment(memory->vk);
	char *start = block_start(memory->vk, buffer);
	const uint64_t offset = buffer->host - start;
	const uint64_t size = align_up(offset + buffer->size, alignment);
	const char *name = memory->vk->device->info.name;

	if (is_mapped_buffer(memory, buffer))
		return fail(-EINVAL, "wrap: that memory is already a buffer of %s", name);
	/* Where the driver's pieces are larger than a page. */
	if (!pages_are_mapped(start, size))
		return fail(-EINVAL,
			    "wrap: %s imports aligned pieces of %" PRIu64
			    " bytes, and the memory does not lie in whole ones",
			    name, alignment);
	return vk_memory_alloc_external(memory, buffer, offset, size, out);
}

/* The host goes on using its own addresses, which no call could flush. */
static uint32_t coherent_types(const struct vk_physical *physical)
{
	uint32_t types = 0;

	for (uint32_t i = 0; i < physical->memory.memoryTypeCount; i++) {
		if (physical->memory.memoryTypes[i].propertyFlags &
		    VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
			types |= 1U << i;
	}
	return types;
}

static int import(struct vk_device *vk, struct vk_block *block, const VkMemoryRequirements *needs,
		  void *start)
{
	VkMemoryHostPointerPropertiesEXT properties = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT,
	};
	const VkImportMemoryHostPointerInfoEXT how = {
		.sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
		.handleType = HOST_HANDLE,
		.pHostPointer = start,
	};
	VkMemoryAllocateInfo info = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
		.pNext = &how,
		.allocationSize = block->size,
	};
	uint32_t types;
	int r;

	if (needs->size > block->size)
		return fail(-EOPNOTSUPP, "it needs %" PRIu64 " bytes more after the last page",
			    needs->size - block->size);
	r = vk_call(vk, GetMemoryHostPointerPropertiesEXT, vk->handle, HOST_HANDLE, start,
		    &properties);
	if (r < 0)
		return r;
	types = properties.memoryTypeBits & needs->memoryTypeBits & coherent_types(&vk->physical);
	if (!types)
		return fail(-EOPNOTSUPP, "it has no coherent memory type for it");
	if (!(types >> block->type & 1))
		block->type = __builtin_ctz(types);
	info.memoryTypeIndex = block->type;
	return vk_create(vk, AllocateMemory, &info, &block->memory);
}

int vk_block_alloc_wrapped(struct vk_device *vk, struct vk_block *block,
			   const VkMemoryRequirements *needs, const struct weir_buffer *buffer)
{
	int r = import(vk, block, needs, block_start(vk, buffer));

	block->wrapped = true;
	if (r == 0 || r == -ENODEV)
		return r;
	/* Drivers report an unsuitable mapping in many ways, running out of memory among them. */
	return fail(-EOPNOTSUPP,
		    "wrap: the driver of %s did not take this memory (some take only writable "
		    "memory that is not a file's): %s",
		    vk->device->info.name, error_text());
}
