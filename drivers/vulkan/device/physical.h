/* SPDX-License-Identifier: MIT */
/* What a physical device offers, and the part of it that weir turns on. */
#ifndef WEIR_VULKAN_PHYSICAL_H
#define WEIR_VULKAN_PHYSICAL_H

#include <weir.h>

#include "drivers/vulkan/device/loader.h"
#include "lib/io/node.h"
#include "lib/op/device.h"

#define BUFFER_USAGE                                                               \
	(VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | \
	 VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |     \
	 VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT)
#define DMA_BUF_HANDLE VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT
#define HOST_HANDLE VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT
#define SYNC_FILE_HANDLE VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_SYNC_FD_BIT
#define FENCE_HANDLE VK_EXTERNAL_FENCE_HANDLE_TYPE_SYNC_FD_BIT

#define MAX_COMPUTE_QUEUES 8
#define MAX_QUEUES (MAX_COMPUTE_QUEUES + 1)

/* Each is present as an extension or by the device's version. */
enum vk_extension {
	EXT_TIMELINE,
	EXT_STORAGE16,
	EXT_STORAGE8,
	EXT_FLOAT16_INT8,
	EXT_VARIABLE_POINTERS,
	EXT_ATOMIC_INT64,
	EXT_ATOMIC_FLOAT,
	EXT_INTEGER_DOT,
	EXT_SUBGROUP_SIZE,
	EXT_SUBGROUP_TYPES,
	EXT_MEMORY_MODEL,
	EXT_SCALAR_LAYOUT,
	EXT_UNIFORM_LAYOUT,
	EXT_ZERO_WORKGROUP,
	EXT_MAINTENANCE4,
	EXT_FLOAT_CONTROLS,
	EXT_SPIRV_1_4,
	EXT_NON_SEMANTIC,
	EXT_PUSH_DESCRIPTOR,
	EXT_DRIVER_PROPERTIES,
	EXT_CALIBRATION,
	EXT_MEMORY_FD,
	EXT_DMA_BUF,
	EXT_FOREIGN_QUEUE,
	EXT_SYNCHRONIZATION2,
	EXT_SEMAPHORE_FD,
	EXT_FENCE_FD,
	EXT_DRM,
	EXT_PCI_BUS,
	EXT_ROBUSTNESS2,
	EXT_EXECUTABLES,
	EXT_MEMORY_BUDGET,
	EXT_HOST_MEMORY,
	EXT_COOPERATIVE_MATRIX,
	N_EXTENSIONS,
};

/* Those of an absent extension are all false. */
struct vk_features {
	VkPhysicalDeviceFeatures2 core;
	VkPhysicalDeviceTimelineSemaphoreFeatures timeline;
	VkPhysicalDevice16BitStorageFeatures storage16;
	VkPhysicalDevice8BitStorageFeatures storage8;
	VkPhysicalDeviceShaderFloat16Int8Features float16_int8;
	VkPhysicalDeviceVariablePointersFeatures variable_pointers;
	VkPhysicalDeviceShaderAtomicInt64Features atomic_int64;
	VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomic_float;
	VkPhysicalDeviceShaderIntegerDotProductFeatures integer_dot;
	VkPhysicalDeviceSubgroupSizeControlFeatures subgroup_size;
	VkPhysicalDeviceShaderSubgroupExtendedTypesFeatures subgroup_types;
	VkPhysicalDeviceVulkanMemoryModelFeatures memory_model;
	VkPhysicalDeviceScalarBlockLayoutFeatures scalar_layout;
	VkPhysicalDeviceUniformBufferStandardLayoutFeatures uniform_layout;
	VkPhysicalDeviceZeroInitializeWorkgroupMemoryFeatures zero_workgroup;
	VkPhysicalDeviceMaintenance4Features maintenance4;
	VkPhysicalDeviceSynchronization2Features synchronization2;
	VkPhysicalDeviceRobustness2FeaturesEXT robustness2;
	VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR executables;
#ifdef VK_KHR_cooperative_matrix
	VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix;
#endif
};

struct vk_properties {
	VkPhysicalDeviceProperties2 core;
	VkPhysicalDeviceSubgroupProperties subgroup;
	VkPhysicalDeviceMaintenance3Properties maintenance3;
	VkPhysicalDeviceMaintenance4Properties maintenance4;
	VkPhysicalDeviceSubgroupSizeControlProperties subgroup_size;
	VkPhysicalDeviceFloatControlsProperties float_controls;
	VkPhysicalDevicePushDescriptorPropertiesKHR push_descriptor;
	VkPhysicalDeviceDriverProperties driver;
	VkPhysicalDeviceDrmPropertiesEXT drm;
	VkPhysicalDevicePCIBusInfoPropertiesEXT pci;
	VkPhysicalDeviceExternalMemoryHostPropertiesEXT host_memory;
};

struct vk_queue_choice {
	uint32_t family, index;
	uint32_t timestamp_bits;
};

/* Holds chains of pointers into itself, so it cannot be copied. */
struct vk_physical {
	VkPhysicalDevice handle;
	uint32_t version; /* that may be used: the lower of its own and the instance's */
	bool has[N_EXTENSIONS];
	const char *extension_names[N_EXTENSIONS]; /* to enable */
	uint32_t n_extension_names;
	struct vk_features features; /* chained for vkCreateDevice() */
	struct vk_properties properties;
	VkPhysicalDeviceMemoryProperties memory;
	VkExternalMemoryFeatureFlags dma_bufs;
	bool exports_sync_files; /* of a semaphore */
	bool exports_fences;	 /* as sync_files */

	struct weir_matrix_shape matrix_shapes[MAX_MATRIX_SHAPES];
	uint32_t n_matrix_shapes;
	const char *no_matrices; /* why there are none, if that is weir's doing; else NULL */

	/* The compute queues, then the transfer queue if there is one. */
	struct vk_queue_choice queues[MAX_QUEUES];
	uint32_t n_compute_queues, n_queues;
};

/* Fails if weir cannot use the device; vk_physical_describe() works even then. */
int vk_physical_probe(struct vk_physical *physical, const struct vk_instance *instance,
		      VkPhysicalDevice handle);
void vk_physical_describe(const struct vk_physical *physical, uint32_t index,
			  struct weir_device_info *info);

/* matrix.c: lists the shapes of cooperative matrices, or turns them off. */
int vk_matrices_probe(struct vk_physical *physical, const struct vk_instance *instance);
/* After that: keeps them on a @robust device only if their accesses are checked too. */
void vk_matrices_set_robust(struct vk_physical *physical, bool robust);

/* Whether it is the GPU behind a render node. */
bool vk_owns_node(const struct vk_physical *physical, const struct node_id *node);

#endif
