// SPDX-License-Identifier: MIT
/* Reports how much device memory is taken, and how much is left. */
#include "drivers/vulkan/device/memory-types.h"
#include "drivers/vulkan/memory/memory.h"
#include "lib/base/pages.h"

static uint64_t left_in_budget(const struct vk_device *vk, uint32_t heap)
{
	VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT,
	};
	VkPhysicalDeviceMemoryProperties2 properties = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
		.pNext = &budget,
	};

	vk->instance->GetPhysicalDeviceMemoryProperties2(vk->physical.handle, &properties);
	return remainder_of(min_u64(budget.heapBudget[heap], vk->device->info.memory_size),
			    budget.heapUsage[heap]);
}

/* Other programs' use of a card cannot be seen, but their use of the host's memory can. */
static uint64_t estimate_left(struct vk_memory *memory, uint32_t heap)
{
	const struct weir_device_info *info = &memory->vk->device->info;
	uint64_t left = info->memory_size;
	struct vk_block *block;

	pthread_mutex_lock(&memory->lock);
	list_for_each(block, &memory->blocks, link) {
		if (!block->wrapped && vk_heap_of(&memory->vk->physical, block->type) == heap)
			left = remainder_of(left, block->size);
	}
	pthread_mutex_unlock(&memory->lock);
	return memory->unified ? min_u64(left, pages_available()) : left;
}

void vk_memory_query(struct vk_memory *memory, struct weir_memory_info *info)
{
	const struct vk_device *vk = memory->vk;
	const uint32_t heap = vk_heap_of(&vk->physical, memory->general->type);

	pthread_mutex_lock(&memory->lock);
	info->reserved = memory->reserved;
	info->allocations = memory->allocations;
	pthread_mutex_unlock(&memory->lock);
	if (vk->physical.has[EXT_MEMORY_BUDGET]) {
		info->available = left_in_budget(vk, heap);
	} else {
		info->available = estimate_left(memory, heap);
		info->flags = WEIR_MEMORY_ESTIMATED;
	}
}
