/* SPDX-License-Identifier: MIT */
/* An open Vulkan device: its handle, its entry points, its hardware queues, and calls on it. */
#ifndef WEIR_VULKAN_DEVICE_H
#define WEIR_VULKAN_DEVICE_H

#include "drivers/vulkan/device/queue.h"
#include "drivers/vulkan/device/quirks.h"
#include "lib/op/driver.h"

struct vk_device {
	struct weir_device *device;
	const struct vk_instance *instance;
	struct vk_physical physical;
	struct vk_quirks quirks;
	atomic_bool warned_of_no_time;
	VkDevice handle;
	struct vk_functions fn;

	uint32_t families[MAX_QUEUES]; /* that have a queue in use */
	uint32_t n_families;
	struct vk_queue queues[MAX_QUEUES]; /* as physical lists them */

	/* Work may run on after a halt, so from then on nothing is destroyed before the close. */
	atomic_bool halted;
	bool in_use;	 /* the library has the device, and is told if it is lost */
	bool calibrates; /* its timestamps can be placed on the host's clock */
};

/* Opens the physical device at @index of @instance, and describes it in @device's info. */
int vk_device_open(struct vk_device *vk, struct weir_device *device,
		   const struct vk_instance *instance, VkPhysicalDevice handle, uint32_t index,
		   bool robust);
/* Its work must have ended, and its other objects must be gone. */
void vk_device_close(struct vk_device *vk);

static inline const VkPhysicalDeviceLimits *vk_limits(const struct vk_device *vk)
{
	return &vk->physical.properties.core.properties.limits;
}

/* vk_error(), and a lost device fails for everybody. */
int vk_failed(struct vk_device *vk, VkResult result, const char *call);
/* The device cannot be trusted with more work, for the reason in the thread's message. */
int vk_lose(struct vk_device *vk);

/* Calls an entry point: 0, or an explained errno. */
#define vk_call(vk, name, ...)                                                  \
	({                                                                      \
		VkResult result_ = (vk)->fn.name(__VA_ARGS__);                  \
		unlikely(result_ < 0) ? vk_failed(vk, result_, "vk" #name) : 0; \
	})

/* The same for a creation, whose result is undefined after a failure: this makes it null. */
#define vk_create(vk, name, info, out)                                     \
	({                                                                 \
		int r_ = vk_call(vk, name, (vk)->handle, info, NULL, out); \
		if (r_ < 0)                                                \
			*(out) = VK_NULL_HANDLE;                           \
		r_;                                                        \
	})

#endif
