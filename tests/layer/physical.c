/* SPDX-License-Identifier: MIT */
/* What the device says about itself. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/layer/layer.h"

#define DEVICE_STRUCT(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name
#define MAX_CHAIN 256
#define DRM_MAJOR 226

const struct profile *physical_unwrap(VkPhysicalDevice *physical)
{
	struct instance *instance = instance_of(*physical);

	if (*physical != (VkPhysicalDevice)instance)
		return instance->broken_gpu ? NULL : instance->profile;
	*physical = instance->real;
	return instance->profile;
}

struct settings settings_now(void)
{
	LOCKED_SCOPE();

	return board.settings;
}

/* Vulkan's way to return an array. */
static VkResult give_array(const void *items, uint32_t n_items, size_t size, uint32_t *count,
			   void *out)
{
	if (!out || *count > n_items)
		*count = n_items;
	if (out)
		memcpy(out, items, *count * size);
	return *count < n_items ? VK_INCOMPLETE : VK_SUCCESS;
}

/* Only the first real device is shown. */
static VkResult enumerate_devices(VkInstance handle, uint32_t *count, VkPhysicalDevice *out)
{
	struct instance *instance = instance_of(handle);
	VkPhysicalDevice devices[2] = { NULL, (VkPhysicalDevice)instance };
	uint32_t n = 1;
	VkResult result;

	if (call_fails("vkEnumeratePhysicalDevices"))
		return VK_ERROR_OUT_OF_HOST_MEMORY;
	result = instance->next.EnumeratePhysicalDevices(handle, &n, devices);
	if (result < 0)
		return result;
	if (n && instance->broken_gpu) {
		instance->real = devices[0];
		n++;
	}
	return give_array(devices, n, sizeof(VkPhysicalDevice), count, out);
}

bool extension_is_simulated(const char *name)
{
	return !strcmp(name, VK_EXT_PHYSICAL_DEVICE_DRM_EXTENSION_NAME) ||
	       !strcmp(name, VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME) ||
	       !strcmp(name, VK_KHR_EXTERNAL_FENCE_FD_EXTENSION_NAME) ||
	       !strcmp(name, VK_EXT_PCI_BUS_INFO_EXTENSION_NAME);
}

static bool exports_fences(const struct profile *profile)
{
	LOCKED_SCOPE();

	return profile && hang_style(profile) == HANG_SHOWS_IN_TIME;
}

static VkResult enumerate_extensions(VkPhysicalDevice physical, const char *layer, uint32_t *count,
				     VkExtensionProperties *out)
{
	const struct profile *profile = physical_unwrap(&physical);
	PFN_vkEnumerateDeviceExtensionProperties next =
		instance_of(physical)->next.EnumerateDeviceExtensionProperties;
	struct settings settings = settings_now();
	uint32_t n_real = 0, n = 0;
	VkExtensionProperties *all;
	VkResult result;

	if (layer || !profile)
		return next(physical, layer, count, out);
	if (call_fails("vkEnumerateDeviceExtensionProperties"))
		return VK_ERROR_OUT_OF_HOST_MEMORY;

	next(physical, NULL, &n_real, NULL);
	all = must_grow(NULL, n_real + 4, sizeof(*all));
	next(physical, NULL, &n_real, all);
	for (uint32_t i = 0; i < n_real; i++)
		if (!profile_hides(profile, all[i].extensionName) &&
		    !extension_is_simulated(all[i].extensionName))
			all[n++] = all[i];
	if (settings.render_minor)
		all[n++] = (VkExtensionProperties){ VK_EXT_PHYSICAL_DEVICE_DRM_EXTENSION_NAME, 1 };
	if (settings.pci_bus)
		all[n++] = (VkExtensionProperties){ VK_EXT_PCI_BUS_INFO_EXTENSION_NAME, 2 };
	if (exports_fences(profile))
		all[n++] = (VkExtensionProperties){ VK_KHR_EXTERNAL_FENCE_FD_EXTENSION_NAME, 1 };
	if (settings.statistics)
		all[n++] = (VkExtensionProperties){
			VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME, 1
		};

	result = give_array(all, n, sizeof(*all), count, out);
	free(all);
	return result;
}

bool profile_knows_struct(const struct profile *profile, VkStructureType type)
{
	switch (type) {
	case DEVICE_STRUCT(VULKAN_1_1_FEATURES):
	case DEVICE_STRUCT(VULKAN_1_1_PROPERTIES):
	case DEVICE_STRUCT(VULKAN_1_2_FEATURES):
	case DEVICE_STRUCT(VULKAN_1_2_PROPERTIES):
	case DEVICE_STRUCT(VULKAN_1_3_FEATURES):
	case DEVICE_STRUCT(VULKAN_1_3_PROPERTIES):
		return !profile->vulkan_1_1;
	case DEVICE_STRUCT(PUSH_DESCRIPTOR_PROPERTIES_KHR):
		return !profile_hides(profile, VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME);
	case DEVICE_STRUCT(EXTERNAL_MEMORY_HOST_PROPERTIES_EXT):
		return !profile_hides(profile, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
	case DEVICE_STRUCT(TIMELINE_SEMAPHORE_FEATURES):
	case DEVICE_STRUCT(TIMELINE_SEMAPHORE_PROPERTIES):
		return !profile_hides(profile, VK_KHR_TIMELINE_SEMAPHORE_EXTENSION_NAME);
	case DEVICE_STRUCT(ID_PROPERTIES):
	case DEVICE_STRUCT(MAINTENANCE_3_PROPERTIES):
	case DEVICE_STRUCT(SUBGROUP_PROPERTIES):
		return true;
	default:
		return !profile->bare;
	}
}

/* A driver leaves alone the structs that it has not heard of, so those are unlinked meanwhile. */
struct chain {
	VkBaseOutStructure *items[MAX_CHAIN + 1];
};

static void chain_hide(struct chain *chain, void *head, const struct profile *profile)
{
	VkBaseOutStructure *last = head;
	size_t n = 0;

	for (VkBaseOutStructure *item = head; item; item = item->pNext) {
		if (n == MAX_CHAIN)
			violation("a chain of structs has no end");
		chain->items[n++] = item;
	}
	chain->items[n] = NULL;

	for (size_t i = 1; i < n; i++)
		if (!profile || profile_knows_struct(profile, chain->items[i]->sType))
			last = last->pNext = chain->items[i];
	last->pNext = NULL;
}

static void chain_restore(struct chain *chain)
{
	for (size_t i = 0; chain->items[i]; i++)
		chain->items[i]->pNext = chain->items[i + 1];
}

static void lower(uint32_t *limit, uint32_t to)
{
	if (to && to < *limit)
		*limit = to;
}

static void apply_limits(const struct profile *profile, VkPhysicalDeviceLimits *limits)
{
	limits->maxMemoryAllocationCount = MAX_ALLOCATIONS;
	limits->minStorageBufferOffsetAlignment = profile->storage_alignment;
	limits->minUniformBufferOffsetAlignment = profile->uniform_alignment;
	limits->nonCoherentAtomSize = profile->atom;
	limits->timestampPeriod = profile->timestamp_period;
	limits->timestampComputeAndGraphics = profile->families[0].timestampValidBits != 0;
	lower(&limits->maxStorageBufferRange, profile->storage_range);
	lower(&limits->maxPerStageDescriptorStorageBuffers, profile->storage_buffers);
	lower(&limits->maxComputeSharedMemorySize, profile->shared_size);
	lower(&limits->maxComputeWorkGroupInvocations, profile->invocations);
	for (int i = 0; i < 3; i++)
		lower(&limits->maxComputeWorkGroupSize[i], profile->invocations);
	if (profile->bare) {
		lower(&limits->maxComputeWorkGroupSize[2], 64);
		lower(&limits->maxPerStageDescriptorUniformBuffers, 12);
		lower(&limits->maxPushConstantsSize, 128);
		lower(&limits->maxUniformBufferRange, 16 * KiB);
	}
}

static void apply_ids(const struct profile *profile, VkPhysicalDeviceProperties2 *chain)
{
	VkPhysicalDeviceDriverProperties *driver = find_struct(chain,
							       DEVICE_STRUCT(DRIVER_PROPERTIES));
	VkPhysicalDeviceDrmPropertiesEXT *drm = find_struct(chain,
							    DEVICE_STRUCT(DRM_PROPERTIES_EXT));
	VkPhysicalDevicePCIBusInfoPropertiesEXT *pci =
		find_struct(chain, DEVICE_STRUCT(PCI_BUS_INFO_PROPERTIES_EXT));
	struct settings settings = settings_now();

	if (driver && profile->driver_id)
		driver->driverID = profile->driver_id;
	if (profile->device_id)
		chain->properties.deviceID = profile->device_id;
	if (settings.pci_id) {
		chain->properties.vendorID = settings.pci_id >> 16;
		chain->properties.deviceID = settings.pci_id & 0xffff;
	}
	if (drm && settings.render_minor) {
		drm->hasRender = true;
		drm->renderMajor = DRM_MAJOR;
		drm->renderMinor = (int64_t)settings.render_minor;
	}
	if (pci && settings.pci_bus) {
		pci->pciDomain = pci->pciDevice = pci->pciFunction = 0;
		pci->pciBus = settings.pci_bus;
	}
}

static void get_properties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *out)
{
	const struct profile *profile = physical_unwrap(&physical);
	VkPhysicalDeviceProperties *properties = &out->properties;
	struct chain chain;

	chain_hide(&chain, out, profile);
	instance_of(physical)->next.GetPhysicalDeviceProperties2(physical, out);
	chain_restore(&chain);
	if (!profile)
		return;

	snprintf(properties->deviceName, sizeof(properties->deviceName), "simulated %s",
		 profile->name);
	properties->deviceType = profile->type;
	lower(&properties->apiVersion,
	      profile->vulkan_1_1 ? VK_API_VERSION_1_1 : VK_API_VERSION_1_3);
	apply_limits(profile, &properties->limits);
	apply_ids(profile, out);
}

static void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties *out)
{
	VkPhysicalDeviceProperties2 all = { .sType = DEVICE_STRUCT(PROPERTIES_2) };

	get_properties2(physical, &all);
	*out = all.properties;
}

static void get_features2(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2 *out)
{
	const struct profile *profile = physical_unwrap(&physical);
	VkPhysicalDeviceVulkan12Features *v12 = find_struct(out,
							    DEVICE_STRUCT(VULKAN_1_2_FEATURES));
	VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR *executables =
		find_struct(out, DEVICE_STRUCT(PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR));
	struct chain chain;

	chain_hide(&chain, out, profile);
	instance_of(physical)->next.GetPhysicalDeviceFeatures2(physical, out);
	chain_restore(&chain);
	if (profile && profile->bare)
		out->features = (VkPhysicalDeviceFeatures){ .robustBufferAccess = true };
	if (profile && v12 && settings_now().no_timelines)
		v12->timelineSemaphore = false;
	if (profile && executables)
		executables->pipelineExecutableInfo = settings_now().statistics != 0;
}

static void get_features(VkPhysicalDevice physical, VkPhysicalDeviceFeatures *out)
{
	VkPhysicalDeviceFeatures2 all = { .sType = DEVICE_STRUCT(FEATURES_2) };

	get_features2(physical, &all);
	*out = all.features;
}

static void get_memory(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties *out)
{
	const struct profile *profile = physical_unwrap(&physical);

	if (!profile) {
		instance_of(physical)->next.GetPhysicalDeviceMemoryProperties(physical, out);
		return;
	}

	LOCKED_SCOPE();
	*out = (VkPhysicalDeviceMemoryProperties){ .memoryTypeCount = profile_n_types(profile) };
	memcpy(out->memoryTypes, profile->types, sizeof(profile->types));
	for (uint32_t i = 0; i < MAX_HEAPS && profile->heaps[i].size; i++) {
		out->memoryHeaps[i].size = profile_heap_size(profile, i);
		out->memoryHeaps[i].flags = profile->heaps[i].flags;
		out->memoryHeapCount++;
	}
}

static void get_memory2(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties2 *out)
{
	get_memory(physical, &out->memoryProperties);
}

static void get_families(VkPhysicalDevice physical, uint32_t *count, VkQueueFamilyProperties *out)
{
	const struct profile *profile = physical_unwrap(&physical);
	struct instance *instance = instance_of(physical);

	if (profile)
		give_array(profile->families, profile_n_families(profile), sizeof(*out), count,
			   out);
	else
		instance->next.GetPhysicalDeviceQueueFamilyProperties(physical, count, out);
}

static void get_families2(VkPhysicalDevice physical, uint32_t *count, VkQueueFamilyProperties2 *out)
{
	VkQueueFamilyProperties families[MAX_FAMILIES];

	lower(count, MAX_FAMILIES);
	get_families(physical, count, out ? families : NULL);
	for (uint32_t i = 0; out && i < *count; i++)
		out[i].queueFamilyProperties = families[i];
}

static void get_external_buffer(VkPhysicalDevice physical,
				const VkPhysicalDeviceExternalBufferInfo *info,
				VkExternalBufferProperties *out)
{
	physical_unwrap(&physical);
	instance_of(physical)->next.GetPhysicalDeviceExternalBufferProperties(physical, info, out);
}

static void get_external_fence(VkPhysicalDevice physical,
			       const VkPhysicalDeviceExternalFenceInfo *info,
			       VkExternalFenceProperties *out)
{
	const bool offered = exports_fences(physical_unwrap(&physical)) &&
			     info->handleType == VK_EXTERNAL_FENCE_HANDLE_TYPE_SYNC_FD_BIT;

	out->compatibleHandleTypes = out->exportFromImportedHandleTypes = info->handleType;
	out->externalFenceFeatures = offered ? VK_EXTERNAL_FENCE_FEATURE_EXPORTABLE_BIT : 0;
}

const struct hook physical_hooks[] = {
	HOOK_AS(GetPhysicalDeviceExternalFenceProperties, get_external_fence),
	HOOK_AS(EnumeratePhysicalDevices, enumerate_devices),
	HOOK_AS(EnumerateDeviceExtensionProperties, enumerate_extensions),
	HOOK_AS(GetPhysicalDeviceProperties, get_properties),
	HOOK_AS(GetPhysicalDeviceProperties2, get_properties2),
	HOOK_AS(GetPhysicalDeviceFeatures, get_features),
	HOOK_AS(GetPhysicalDeviceFeatures2, get_features2),
	HOOK_AS(GetPhysicalDeviceMemoryProperties, get_memory),
	HOOK_AS(GetPhysicalDeviceMemoryProperties2, get_memory2),
	HOOK_AS(GetPhysicalDeviceQueueFamilyProperties, get_families),
	HOOK_AS(GetPhysicalDeviceQueueFamilyProperties2, get_families2),
	HOOK_AS(GetPhysicalDeviceExternalBufferProperties, get_external_buffer),
	{},
};
