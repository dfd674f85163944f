/* SPDX-License-Identifier: MIT */
/* Logical devices: the board's queues are asked for, and the real device gives one. */
#include <inttypes.h>
#include <stdlib.h>

#include "tests/layer/layer.h"

static struct list devices = LIST_INIT(devices);

struct device *device_of(const void *handle)
{
	struct device *device;
	LOCKED_SCOPE();

	list_for_each(device, &devices, link)
		if (device->key == dispatch_key(handle))
			return device;
	violation("a handle of no device was used");
}

static void check_request(const struct profile *profile, const VkDeviceCreateInfo *info)
{
	for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
		const char *name = info->ppEnabledExtensionNames[i];

		if (profile_hides(profile, name) && !extension_is_simulated(name))
			violation("vkCreateDevice: %s lacks %s", profile->name, name);
	}
	for (uint32_t i = 0; i < info->queueCreateInfoCount; i++) {
		const VkDeviceQueueCreateInfo *queues = &info->pQueueCreateInfos[i];

		if (queues->queueFamilyIndex >= profile_n_families(profile) ||
		    queues->queueCount > profile->families[queues->queueFamilyIndex].queueCount)
			violation("vkCreateDevice: %s has no such queues", profile->name);
	}
}

static VkResult create_real_device(PFN_vkCreateDevice create, VkPhysicalDevice physical,
				   VkDeviceCreateInfo info, const VkAllocationCallbacks *allocator,
				   VkDevice *out)
{
	const char **extensions = must_grow(NULL, info.enabledExtensionCount, sizeof(char *));
	const VkDeviceQueueCreateInfo queue = {
		.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
		.queueCount = 1,
		.pQueuePriorities = &(float){ 1 },
	};
	VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR *executables = find_struct(
		info.pNext,
		VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR);
	const bool inspects = executables && executables->pipelineExecutableInfo;
	uint32_t n = 0;
	VkResult result;

	for (uint32_t i = 0; i < info.enabledExtensionCount; i++)
		if (!extension_is_simulated(info.ppEnabledExtensionNames[i]))
			extensions[n++] = info.ppEnabledExtensionNames[i];
	info.enabledExtensionCount = n;
	info.ppEnabledExtensionNames = extensions;
	info.queueCreateInfoCount = 1;
	info.pQueueCreateInfos = &queue;

	/* The real driver may refuse a feature that only the layer has. */
	if (inspects)
		executables->pipelineExecutableInfo = false;
	result = create(physical, &info, allocator, out);
	if (inspects)
		executables->pipelineExecutableInfo = true;
	free(extensions);
	return result;
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
			      const VkAllocationCallbacks *allocator, VkDevice *out)
{
	struct instance *instance = instance_of(physical);
	const struct profile *profile = physical_unwrap(&physical);
	VkLayerDeviceCreateInfo *chain = (void *)info;
	VkPhysicalDeviceProperties real;
	const VkLayerDeviceLink *next;
	struct device *device;
	VkResult result;

	if (call_fails("vkCreateDevice"))
		return VK_ERROR_OUT_OF_HOST_MEMORY;
	if (profile && instance->broken_gpu)
		return VK_ERROR_INITIALIZATION_FAILED;
	if (profile)
		check_request(profile, info);

	do
		chain = find_struct(chain->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
	while (chain->function != VK_LAYER_LINK_INFO);
	next = chain->u.pLayerInfo;
	chain->u.pLayerInfo = next->pNext;
	result = create_real_device((PFN_vkCreateDevice)next->pfnNextGetInstanceProcAddr(
					    instance->handle, "vkCreateDevice"),
				    physical, *info, allocator, out);
	if (result)
		return result;

	instance->next.GetPhysicalDeviceProperties(physical, &real);
	device = must_grow(NULL, 1, sizeof(*device));
	*device = (struct device){
		.key = dispatch_key(*out),
		.handle = *out,
		.profile = profile,
		.get_proc = next->pfnNextGetDeviceProcAddr,
		.real_period = real.limits.timestampPeriod,
	};
#define LOAD(name) device->next.name = (PFN_vk##name)device->get_proc(*out, "vk" #name);
	DEVICE_CALLS(LOAD)
	if (profile)
		engine_start(device);

	LOCKED_SCOPE();
	list_append(&devices, &device->link);
	board.counters.objects++;
	return VK_SUCCESS;
}

static void destroy_device(VkDevice handle, const VkAllocationCallbacks *allocator)
{
	struct device *device = device_of(handle);

	if (device->profile)
		engine_stop(device);
	if (device->n_objects)
		violation("vkDestroyDevice: %" PRIu64 " objects have leaked", device->n_objects);
	{
		LOCKED_SCOPE();
		list_remove(&device->link);
		board.counters.objects--;
	}
	device->next.DestroyDevice(handle, allocator);
	records_free(device);
	free(device);
}

const struct hook device_hooks[] = {
	HOOK_AS(CreateDevice, create_device),
	HOOK_AS(DestroyDevice, destroy_device),
	{},
};
