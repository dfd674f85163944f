// SPDX-License-Identifier: MIT
/* Prints, as JSON, what the first Vulkan device says of the things that a board's profile sets. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#include "lib/base/util.h"

#define MAX_FAMILIES 16
#define MAX_EXTENSIONS 1024

#define print_limit(limits, name) printf("\"" #name "\": %.10g,\n", (double)(limits)->name)

static void print_properties(VkPhysicalDevice device)
{
	VkPhysicalDeviceDriverProperties driver = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES,
	};
	VkPhysicalDeviceProperties2 all = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
		.pNext = &driver,
	};
	const VkPhysicalDeviceLimits *limits = &all.properties.limits;

	vkGetPhysicalDeviceProperties2(device, &all);
	printf("\"driverID\": %d,\n", driver.driverID);
	printf("\"deviceType\": %d,\n", all.properties.deviceType);
	printf("\"minorVersion\": %u,\n", VK_API_VERSION_MINOR(all.properties.apiVersion));
	print_limit(limits, timestampPeriod);
	print_limit(limits, minStorageBufferOffsetAlignment);
	print_limit(limits, minUniformBufferOffsetAlignment);
	print_limit(limits, nonCoherentAtomSize);
	print_limit(limits, maxStorageBufferRange);
	print_limit(limits, maxUniformBufferRange);
	print_limit(limits, maxPerStageDescriptorStorageBuffers);
	print_limit(limits, maxPerStageDescriptorUniformBuffers);
	print_limit(limits, maxPushConstantsSize);
	print_limit(limits, maxComputeWorkGroupInvocations);
	print_limit(limits, maxComputeSharedMemorySize);
}

static void print_extension(VkPhysicalDevice device, const char *name)
{
	static VkExtensionProperties all[MAX_EXTENSIONS];
	uint32_t count = ARRAY_SIZE(all);
	bool found = false;

	vkEnumerateDeviceExtensionProperties(device, NULL, &count, all);
	for (uint32_t i = 0; i < count; i++)
		found |= !strcmp(all[i].extensionName, name);
	printf("\"%s\": %s,\n", name, found ? "true" : "false");
}

static void print_families(VkPhysicalDevice device)
{
	VkQueueFamilyProperties all[MAX_FAMILIES];
	uint32_t count = ARRAY_SIZE(all);

	vkGetPhysicalDeviceQueueFamilyProperties(device, &count, all);
	printf("\"families\": [");
	for (uint32_t i = 0; i < count; i++)
		printf("%s{\"flags\": %u, \"queues\": %u, \"timestampBits\": %u}", i ? ", " : "",
		       all[i].queueFlags, all[i].queueCount, all[i].timestampValidBits);
	puts("],");
}

static void print_memory(VkPhysicalDevice device)
{
	VkPhysicalDeviceMemoryProperties memory;

	vkGetPhysicalDeviceMemoryProperties(device, &memory);
	printf("\"memoryTypes\": [");
	for (uint32_t i = 0; i < memory.memoryTypeCount; i++)
		printf("%s{\"flags\": %u, \"heap\": %u}", i ? ", " : "",
		       memory.memoryTypes[i].propertyFlags, memory.memoryTypes[i].heapIndex);
	puts("]");
}

int main(void)
{
	const VkApplicationInfo application = {
		.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
		.apiVersion = VK_API_VERSION_1_3,
	};
	const VkInstanceCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
		.pApplicationInfo = &application,
	};
	VkPhysicalDevice device;
	VkInstance instance;
	uint32_t count = 1;

	if (vkCreateInstance(&info, NULL, &instance) ||
	    vkEnumeratePhysicalDevices(instance, &count, &device) < 0 || !count) {
		fputs("describe: there is no Vulkan device\n", stderr);
		return EXIT_FAILURE;
	}
	puts("{");
	print_properties(device);
	print_extension(device, VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME);
	print_extension(device, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
	print_families(device);
	print_memory(device);
	puts("}");
	vkDestroyInstance(instance, NULL);
	return EXIT_SUCCESS;
}
