// SPDX-License-Identifier: MIT
/* A physical device in weir's terms. */
#include <stdio.h>
#include <string.h>

#include "drivers/vulkan/device/memory-types.h"
#include "lib/op/kernel.h"

static enum weir_device_type type_of(VkPhysicalDeviceType type)
{
	switch (type) {
	case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
		return WEIR_DEVICE_TYPE_INTEGRATED;
	case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
		return WEIR_DEVICE_TYPE_DISCRETE;
	case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU:
		return WEIR_DEVICE_TYPE_VIRTUAL;
	case VK_PHYSICAL_DEVICE_TYPE_CPU:
		return WEIR_DEVICE_TYPE_SOFTWARE;
	default:
		return WEIR_DEVICE_TYPE_OTHER;
	}
}

static bool has_clock(const struct vk_physical *physical)
{
	for (uint32_t i = 0; i < physical->n_compute_queues; i++) {
		if (!physical->queues[i].timestamp_bits)
			return false;
	}
	return physical->properties.core.properties.limits.timestampPeriod > 0;
}

static uint64_t features_of(const struct vk_physical *physical)
{
	const struct vk_features *has = &physical->features;
	const VkShaderStageFlags sized =
		physical->properties.subgroup_size.requiredSubgroupSizeStages;
	const struct {
		bool present;
		enum weir_feature feature;
	} features[] = {
		{ physical->n_compute_queues, WEIR_FEATURE_KERNELS },
		{ physical->n_compute_queues, WEIR_FEATURE_INDIRECT_LAUNCH },
		{ has_clock(physical), WEIR_FEATURE_DEVICE_CLOCK },
		{ has->float16_int8.shaderFloat16, WEIR_FEATURE_FLOAT16 },
		{ has->core.features.shaderFloat64, WEIR_FEATURE_FLOAT64 },
		{ has->float16_int8.shaderInt8, WEIR_FEATURE_INT8 },
		{ has->core.features.shaderInt16, WEIR_FEATURE_INT16 },
		{ has->core.features.shaderInt64, WEIR_FEATURE_INT64 },
		{ has->storage8.storageBuffer8BitAccess, WEIR_FEATURE_STORAGE8 },
		{ has->storage16.storageBuffer16BitAccess, WEIR_FEATURE_STORAGE16 },
		{ has->atomic_int64.shaderBufferInt64Atomics, WEIR_FEATURE_INT64_ATOMICS },
		{ has->integer_dot.shaderIntegerDotProduct, WEIR_FEATURE_INTEGER_DOT },
		{ has->subgroup_size.subgroupSizeControl && sized & VK_SHADER_STAGE_COMPUTE_BIT,
		  WEIR_FEATURE_SUBGROUP_SIZE },
		{ physical->dma_bufs & VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT,
		  WEIR_FEATURE_DMA_BUF_IMPORT },
		{ physical->dma_bufs & VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT,
		  WEIR_FEATURE_DMA_BUF_EXPORT },
		{ physical->has[EXT_HOST_MEMORY], WEIR_FEATURE_WRAP },
		{ has->subgroup_size.computeFullSubgroups, WEIR_FEATURE_FULL_SUBGROUPS },
		{ physical->n_matrix_shapes, WEIR_FEATURE_COOPERATIVE_MATRIX },
		{ physical->exports_sync_files, WEIR_FEATURE_SYNC_FILE_EXPORT },
	};
	uint64_t bits = 0;

	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		bits |= features[i].present ? features[i].feature : 0;
	return bits;
}

static uint32_t spirv_version_of(const struct vk_physical *physical)
{
	if (physical->version >= VK_API_VERSION_1_3)
		return 0x10600;
	if (physical->version >= VK_API_VERSION_1_2)
		return 0x10500;
	return physical->has[EXT_SPIRV_1_4] ? 0x10400 : 0x10300;
}

static void describe_driver(const struct vk_physical *physical, struct weir_device_info *info)
{
	const VkPhysicalDeviceProperties *core = &physical->properties.core.properties;
	const VkPhysicalDeviceDriverProperties *driver = &physical->properties.driver;
	char version[16];

	snprintf(version, sizeof(version), "%#x", core->driverVersion);
	snprintf(info->driver, sizeof(info->driver), "%.80s %.140s, Vulkan %u.%u",
		 driver->driverName[0] ? driver->driverName : "driver",
		 driver->driverInfo[0] ? driver->driverInfo : version,
		 VK_API_VERSION_MAJOR(core->apiVersion), VK_API_VERSION_MINOR(core->apiVersion));
}

static void describe_subgroups(const struct vk_properties *properties,
			       struct weir_device_info *info)
{
	bool sized = info->features & WEIR_FEATURE_SUBGROUP_SIZE;

	info->subgroup_size = properties->subgroup.subgroupSize;
	info->min_subgroup_size = sized ? properties->subgroup_size.minSubgroupSize :
					  info->subgroup_size;
	info->max_subgroup_size = sized ? properties->subgroup_size.maxSubgroupSize :
					  info->subgroup_size;
	if (properties->subgroup.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT)
		info->subgroup_operations = properties->subgroup.supportedOperations;
}

static void describe_memory(const struct vk_physical *physical, struct weir_device_info *info)
{
	const struct vk_properties *properties = &physical->properties;
	struct vk_types types;
	uint64_t heap;

	info->max_buffer_size = min_u64(properties->maintenance3.maxMemoryAllocationSize,
					SIZE_MAX / 2);
	if (physical->has[EXT_MAINTENANCE4])
		info->max_buffer_size = min_u64(info->max_buffer_size,
						properties->maintenance4.maxBufferSize);
	if (!vk_choose_types(physical, UINT32_MAX, &types))
		return;
	info->memory_size = vk_heap_size(physical, types.general);
	heap = info->memory_size;
	if (types.unified) {
		info->features |= WEIR_FEATURE_UNIFIED_MEMORY;
		/* A buffer that an APU's own heap cannot hold goes into its other one. */
		heap = max_u64(heap, vk_heap_size(physical, types.mappable));
	}
	info->max_buffer_size = min_u64(info->max_buffer_size, heap);
}

void vk_physical_describe(const struct vk_physical *physical, uint32_t index,
			  struct weir_device_info *info)
{
	const VkPhysicalDeviceProperties *core = &physical->properties.core.properties;
	const VkPhysicalDeviceLimits *limits = &core->limits;

	*info = (struct weir_device_info){
		.size = sizeof(*info),
		.type = type_of(core->deviceType),
		.n_queues = physical->n_compute_queues,
		.features = features_of(physical),
		.max_storage_size = limits->maxStorageBufferRange,
		.max_uniform_size = limits->maxUniformBufferRange,
		.storage_alignment = limits->minStorageBufferOffsetAlignment,
		.uniform_alignment = limits->minUniformBufferOffsetAlignment,
		.max_storage_bindings = min_u64(limits->maxPerStageDescriptorStorageBuffers,
						SPIRV_MAX_BINDINGS),
		.max_uniform_bindings = min_u64(limits->maxPerStageDescriptorUniformBuffers,
						SPIRV_MAX_BINDINGS),
		.max_params_size = min_u64(limits->maxPushConstantsSize, KERNEL_MAX_PARAMS),
		.max_shared_size = limits->maxComputeSharedMemorySize,
		.max_group_invocations = limits->maxComputeWorkGroupInvocations,
		.spirv_version = spirv_version_of(physical),
		.vendor_id = core->vendorID,
		.device_id = core->deviceID,
		.driver_id = physical->properties.driver.driverID,
		.n_matrix_shapes = physical->n_matrix_shapes,
	};
	snprintf(info->name, sizeof(info->name), "vulkan:%u", index);
	snprintf(info->model, sizeof(info->model), "%s", core->deviceName);
	memcpy(info->max_groups, limits->maxComputeWorkGroupCount, sizeof(info->max_groups));
	memcpy(info->max_group_size, limits->maxComputeWorkGroupSize, sizeof(info->max_group_size));
	describe_driver(physical, info);
	describe_subgroups(&physical->properties, info);
	describe_memory(physical, info);
}
