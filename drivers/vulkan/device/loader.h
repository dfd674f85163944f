/* SPDX-License-Identifier: MIT */
/* The Vulkan loader, opened on first use, and the entry points that the driver needs. */
#ifndef WEIR_VULKAN_LOADER_H
#define WEIR_VULKAN_LOADER_H

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan.h>

#include "lib/base/error.h"

#define INSTANCE_FUNCTIONS(X)                           \
	X(DestroyInstance)                              \
	X(CreateDevice)                                 \
	X(EnumerateDeviceExtensionProperties)           \
	X(EnumeratePhysicalDevices)                     \
	X(GetDeviceProcAddr)                            \
	X(GetPhysicalDeviceExternalBufferProperties)    \
	X(GetPhysicalDeviceExternalFenceProperties)     \
	X(GetPhysicalDeviceExternalSemaphoreProperties) \
	X(GetPhysicalDeviceFeatures2)                   \
	X(GetPhysicalDeviceMemoryProperties)            \
	X(GetPhysicalDeviceMemoryProperties2)           \
	X(GetPhysicalDeviceProperties)                  \
	X(GetPhysicalDeviceProperties2)                 \
	X(GetPhysicalDeviceQueueFamilyProperties)

#define DEVICE_FUNCTIONS(X)             \
	X(DestroyDevice)                \
	X(AllocateCommandBuffers)       \
	X(AllocateDescriptorSets)       \
	X(AllocateMemory)               \
	X(BeginCommandBuffer)           \
	X(BindBufferMemory)             \
	X(CmdBindDescriptorSets)        \
	X(CmdBindPipeline)              \
	X(CmdCopyBuffer)                \
	X(CmdCopyQueryPoolResults)      \
	X(CmdDispatch)                  \
	X(CmdDispatchIndirect)          \
	X(CmdFillBuffer)                \
	X(CmdPipelineBarrier)           \
	X(CmdPushConstants)             \
	X(CmdResetQueryPool)            \
	X(CmdWriteTimestamp)            \
	X(CreateBuffer)                 \
	X(CreateCommandPool)            \
	X(CreateComputePipelines)       \
	X(CreateDescriptorPool)         \
	X(CreateDescriptorSetLayout)    \
	X(CreateFence)                  \
	X(CreatePipelineCache)          \
	X(CreatePipelineLayout)         \
	X(CreateQueryPool)              \
	X(CreateSemaphore)              \
	X(CreateShaderModule)           \
	X(DestroyBuffer)                \
	X(DestroyCommandPool)           \
	X(DestroyDescriptorPool)        \
	X(DestroyDescriptorSetLayout)   \
	X(DestroyFence)                 \
	X(DestroyPipeline)              \
	X(DestroyPipelineCache)         \
	X(DestroyPipelineLayout)        \
	X(DestroyQueryPool)             \
	X(DestroySemaphore)             \
	X(DestroyShaderModule)          \
	X(DeviceWaitIdle)               \
	X(EndCommandBuffer)             \
	X(FlushMappedMemoryRanges)      \
	X(FreeMemory)                   \
	X(GetBufferMemoryRequirements)  \
	X(GetDeviceQueue)               \
	X(GetPipelineCacheData)         \
	X(InvalidateMappedMemoryRanges) \
	X(MapMemory)                    \
	X(QueueSubmit)                  \
	X(ResetCommandPool)             \
	X(ResetDescriptorPool)          \
	X(ResetFences)                  \
	X(UpdateDescriptorSets)         \
	X(WaitForFences)

/* NULL without their extensions. */
#define EXTENSION_FUNCTIONS(X)                \
	X(CmdPushDescriptorSetKHR)            \
	X(GetCalibratedTimestampsEXT)         \
	X(GetFenceFdKHR)                      \
	X(GetMemoryFdKHR)                     \
	X(GetMemoryFdPropertiesKHR)           \
	X(GetMemoryHostPointerPropertiesEXT)  \
	X(GetPipelineExecutablePropertiesKHR) \
	X(GetPipelineExecutableStatisticsKHR) \
	X(GetSemaphoreFdKHR)

#define DECLARE_FUNCTION(name) PFN_vk##name name;

struct vk_instance {
	VkInstance handle;
	uint32_t version;
	INSTANCE_FUNCTIONS(DECLARE_FUNCTION)
	/* All NULL without VK_EXT_debug_utils. */
	PFN_vkSetDebugUtilsObjectNameEXT SetObjectName;
	PFN_vkCmdBeginDebugUtilsLabelEXT CmdBeginLabel;
	PFN_vkCmdEndDebugUtilsLabelEXT CmdEndLabel;
	/* May be NULL, and serves only devices with VK_EXT_calibrated_timestamps. */
	PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT GetTimeDomains;
#ifdef VK_KHR_cooperative_matrix
	/* The same, for VK_KHR_cooperative_matrix. */
	PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR GetMatrixProperties;
#endif
};

struct vk_functions {
	DEVICE_FUNCTIONS(DECLARE_FUNCTION)
	/* From Vulkan 1.2 or the extension, whichever the device has. */
	PFN_vkGetSemaphoreCounterValue GetSemaphoreCounterValue;
	PFN_vkWaitSemaphores WaitSemaphores;
	EXTENSION_FUNCTIONS(DECLARE_FUNCTION)
};

int vk_instance_init(struct vk_instance *instance);
void vk_instance_fini(struct vk_instance *instance);
/* An array of at least one, to be freed; having none is an error that says why. */
int vk_instance_devices(const struct vk_instance *instance, VkPhysicalDevice **out,
			uint32_t *count);
/* DestroyDevice is set even on failure, if the driver has it. */
int vk_load_functions(const struct vk_instance *instance, VkDevice device, struct vk_functions *fn);

/* Explains that @call gave @result, and returns the errno for it. */
int vk_error(VkResult result, const char *call);

#endif
