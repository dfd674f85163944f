/* SPDX-License-Identifier: MIT */
/* Which of a device's memory types serves each use. */
#ifndef WEIR_VULKAN_MEMORY_TYPES_H
#define WEIR_VULKAN_MEMORY_TYPES_H

#include "drivers/vulkan/device/physical.h"

struct vk_types {
	uint32_t general;  /* fastest for the device; coherent if it is unified */
	uint32_t mappable; /* coherent */
	uint32_t staging;  /* cached if any is; the only one that may need flushing */
	bool unified;
};

/* Among the types in the mask @allowed.  False if some use has none. */
bool vk_choose_types(const struct vk_physical *physical, uint32_t allowed, struct vk_types *types);

static inline uint32_t vk_heap_of(const struct vk_physical *physical, uint32_t type)
{
	return physical->memory.memoryTypes[type].heapIndex;
}

static inline uint64_t vk_heap_size(const struct vk_physical *physical, uint32_t type)
{
	return physical->memory.memoryHeaps[vk_heap_of(physical, type)].size;
}

#endif
