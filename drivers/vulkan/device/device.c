// SPDX-License-Identifier: MIT
/* Opens and closes the Vulkan device, and reports its loss. */
#include <string.h>

#include "drivers/vulkan/device/device.h"

int vk_lose(struct vk_device *vk)
{
	error_set("%s: %s", vk->device->info.name, error_text());
	vk->device->events->device_lost(vk->device, -ENODEV, error_text());
	return -ENODEV;
}

int vk_failed(struct vk_device *vk, VkResult result, const char *call)
{
	int r = vk_error(result, call);

	return r == -ENODEV && vk->in_use ? vk_lose(vk) : r;
}

static void plan_queues(struct vk_device *vk, VkDeviceQueueCreateInfo *infos)
{
	static const float priorities[MAX_QUEUES] = { 0.5f, 0.5f, 0.5f, 0.5f, 0.5f,
						      0.5f, 0.5f, 0.5f, 0.5f };

	for (uint32_t i = 0; i < vk->physical.n_queues; i++) {
		const struct vk_queue_choice *queue = &vk->physical.queues[i];

		if (queue->index == 0)
			vk->families[vk->n_families++] = queue->family;
		infos[vk->n_families - 1] = (VkDeviceQueueCreateInfo){
			.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
			.queueFamilyIndex = queue->family,
			.queueCount = queue->index + 1,
			.pQueuePriorities = priorities,
		};
	}
}

static int create_device(struct vk_device *vk, bool robust)
{
	struct vk_physical *physical = &vk->physical;
	VkPhysicalDeviceFeatures *features = &physical->features.core.features;
	VkDeviceQueueCreateInfo queues[MAX_QUEUES];
	VkDeviceCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
		.pNext = &physical->features.core,
		.pQueueCreateInfos = queues,
		.enabledExtensionCount = physical->n_extension_names,
		.ppEnabledExtensionNames = physical->extension_names,
	};
	VkDevice handle;
	VkResult result;
	int r;

	if (robust && !features->robustBufferAccess)
		return fail(-EOPNOTSUPP, "missing feature: robust buffer access");
	features->robustBufferAccess = robust;
	/* The first version confines a kernel only to the VkBuffer, which other buffers share. */
	if (!robust)
		physical->features.robustness2.robustBufferAccess2 = VK_FALSE;
	plan_queues(vk, queues);
	info.queueCreateInfoCount = vk->n_families;
	result = vk->instance->CreateDevice(physical->handle, &info, NULL, &handle);
	if (result)
		return vk_error(result, "vkCreateDevice");

	r = vk_load_functions(vk->instance, handle, &vk->fn);
	if (r == 0)
		vk->handle = handle;
	else if (vk->fn.DestroyDevice)
		vk->fn.DestroyDevice(handle, NULL);
	return r;
}

static bool can_calibrate(struct vk_device *vk)
{
	VkTimeDomainEXT domains[8];
	uint32_t count = ARRAY_SIZE(domains), found = 0;

	if (!vk->physical.has[EXT_CALIBRATION] || !vk->instance->GetTimeDomains ||
	    !vk->fn.GetCalibratedTimestampsEXT ||
	    vk->instance->GetTimeDomains(vk->physical.handle, &count, domains) < 0)
		return false;
	for (uint32_t i = 0; i < count; i++)
		found += domains[i] == VK_TIME_DOMAIN_DEVICE_EXT ||
			 domains[i] == VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT;
	return found == 2;
}

int vk_device_open(struct vk_device *vk, struct weir_device *device,
		   const struct vk_instance *instance, VkPhysicalDevice handle, uint32_t index,
		   bool robust)
{
	int r;

	*vk = (struct vk_device){ .device = device, .instance = instance };
	r = vk_physical_probe(&vk->physical, instance, handle);
	vk_matrices_set_robust(&vk->physical, robust);
	vk_physical_describe(&vk->physical, index, &device->info);
	memcpy(device->matrix_shapes, vk->physical.matrix_shapes, sizeof(device->matrix_shapes));
	if (r == 0)
		r = create_device(vk, robust);
	if (r < 0)
		return r;
	vk->quirks = vk_quirks_of(&vk->physical);
	for (uint32_t i = 0; i < vk->physical.n_queues && r == 0; i++)
		r = vk_queue_init(&vk->queues[i], vk, i);
	if (r < 0) {
		vk_device_close(vk);
		return r;
	}
	vk->calibrates = device->debug & DEBUG_TRACE && can_calibrate(vk);
	return 0;
}

void vk_device_close(struct vk_device *vk)
{
	for (uint32_t i = 0; i < vk->physical.n_queues && vk->queues[i].vk; i++)
		vk_queue_fini(&vk->queues[i]);
	vk->fn.DestroyDevice(vk->handle, NULL);
}
