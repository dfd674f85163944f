// SPDX-License-Identifier: MIT
/* Ranks the memory types for each use. */
#include "drivers/vulkan/device/memory-types.h"

#define LOCAL VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
#define VISIBLE VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT
#define COHERENT VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
#define CACHED VK_MEMORY_PROPERTY_HOST_CACHED_BIT

#define NO_TYPE UINT32_MAX

struct wish {
	VkMemoryPropertyFlags required;
	VkMemoryPropertyFlags best, better; /* in that order */
	VkMemoryPropertyFlags unwanted;	    /* matters least */
};

/* Each wish counts for more than all the lesser ones together. */
static int score_of(VkMemoryPropertyFlags flags, struct wish wish)
{
	int score = 0;

	if (flags & wish.best)
		score += 4;
	if (flags & wish.better)
		score += 2;
	if (!(flags & wish.unwanted))
		score += 1;
	return score;
}

/* Drivers list their faster types first, so the first of equals wins. */
static uint32_t find_type(const struct vk_physical *physical, uint32_t allowed, struct wish wish)
{
	uint32_t found = NO_TYPE;
	int found_score = -1;

	for (uint32_t i = 0; i < physical->memory.memoryTypeCount; i++) {
		VkMemoryPropertyFlags flags = physical->memory.memoryTypes[i].propertyFlags;
		int score = score_of(flags, wish);

		/* Other bits mean protected, lazy or otherwise special memory. */
		if (!(allowed >> i & 1) || flags & ~(LOCAL | VISIBLE | COHERENT | CACHED) ||
		    (flags & wish.required) != wish.required || score <= found_score)
			continue;
		found = i;
		found_score = score;
	}
	return found;
}

bool vk_choose_types(const struct vk_physical *physical, uint32_t allowed, struct vk_types *types)
{
	/* The host reaches a card's own memory, if at all, slowly and through a small window. */
	bool card = physical->properties.core.properties.deviceType ==
		    VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
	uint32_t local = find_type(physical, allowed,
				   (struct wish){ .best = LOCAL, .unwanted = VISIBLE });
	uint32_t shared =
		find_type(physical, allowed,
			  (struct wish){ .required = LOCAL | VISIBLE | COHERENT, .best = CACHED });

	types->mappable = find_type(physical, allowed,
				    (struct wish){ .required = VISIBLE | COHERENT,
						   .best = CACHED,
						   .unwanted = card ? LOCAL : 0 });
	types->staging = find_type(physical, allowed,
				   (struct wish){ VISIBLE, CACHED, COHERENT, card ? LOCAL : 0 });
	if (local == NO_TYPE || types->mappable == NO_TYPE)
		return false;
	types->unified = !card && shared != NO_TYPE;
	types->general = types->unified ? shared : local;
	return true;
}
