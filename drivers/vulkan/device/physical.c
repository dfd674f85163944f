// SPDX-License-Identifier: MIT
/* Asks a physical device for its extensions, features, limits and queues. */
#include <stdlib.h>
#include <string.h>

#include "drivers/vulkan/device/physical.h"

#define NEVER_CORE UINT32_MAX

#define FEATURES(member, type)                              \
	.features = { offsetof(struct vk_features, member), \
		      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type }
#define PROPERTIES(member, type)                                \
	.properties = { offsetof(struct vk_properties, member), \
			VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type }

/* A struct within vk_features or vk_properties.  Offset 0, the chain's head, means none. */
struct member {
	uint32_t offset;
	VkStructureType type;
};

static const struct {
	const char *name;
	uint32_t core; /* the version that took it in */
	struct member features, properties;
} extensions[N_EXTENSIONS] = {
	[EXT_TIMELINE] = { "VK_KHR_timeline_semaphore", VK_API_VERSION_1_2,
			   FEATURES(timeline, TIMELINE_SEMAPHORE_FEATURES) },
	[EXT_STORAGE16] = { NULL, VK_API_VERSION_1_1, FEATURES(storage16, 16BIT_STORAGE_FEATURES) },
	[EXT_STORAGE8] = { "VK_KHR_8bit_storage", VK_API_VERSION_1_2,
			   FEATURES(storage8, 8BIT_STORAGE_FEATURES) },
	[EXT_FLOAT16_INT8] = { "VK_KHR_shader_float16_int8", VK_API_VERSION_1_2,
			       FEATURES(float16_int8, SHADER_FLOAT16_INT8_FEATURES) },
	[EXT_VARIABLE_POINTERS] = { NULL, VK_API_VERSION_1_1,
				    FEATURES(variable_pointers, VARIABLE_POINTERS_FEATURES) },
	[EXT_ATOMIC_INT64] = { "VK_KHR_shader_atomic_int64", VK_API_VERSION_1_2,
			       FEATURES(atomic_int64, SHADER_ATOMIC_INT64_FEATURES) },
	[EXT_ATOMIC_FLOAT] = { "VK_EXT_shader_atomic_float", NEVER_CORE,
			       FEATURES(atomic_float, SHADER_ATOMIC_FLOAT_FEATURES_EXT) },
	[EXT_INTEGER_DOT] = { "VK_KHR_shader_integer_dot_product", VK_API_VERSION_1_3,
			      FEATURES(integer_dot, SHADER_INTEGER_DOT_PRODUCT_FEATURES) },
	[EXT_SUBGROUP_SIZE] = { "VK_EXT_subgroup_size_control", VK_API_VERSION_1_3,
				FEATURES(subgroup_size, SUBGROUP_SIZE_CONTROL_FEATURES),
				PROPERTIES(subgroup_size, SUBGROUP_SIZE_CONTROL_PROPERTIES) },
	[EXT_SUBGROUP_TYPES] = { "VK_KHR_shader_subgroup_extended_types", VK_API_VERSION_1_2,
				 FEATURES(subgroup_types,
					  SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES) },
	[EXT_MEMORY_MODEL] = { "VK_KHR_vulkan_memory_model", VK_API_VERSION_1_2,
			       FEATURES(memory_model, VULKAN_MEMORY_MODEL_FEATURES) },
	[EXT_SCALAR_LAYOUT] = { "VK_EXT_scalar_block_layout", VK_API_VERSION_1_2,
				FEATURES(scalar_layout, SCALAR_BLOCK_LAYOUT_FEATURES) },
	[EXT_UNIFORM_LAYOUT] = { "VK_KHR_uniform_buffer_standard_layout", VK_API_VERSION_1_2,
				 FEATURES(uniform_layout,
					  UNIFORM_BUFFER_STANDARD_LAYOUT_FEATURES) },
	[EXT_ZERO_WORKGROUP] = { "VK_KHR_zero_initialize_workgroup_memory", VK_API_VERSION_1_3,
				 FEATURES(zero_workgroup,
					  ZERO_INITIALIZE_WORKGROUP_MEMORY_FEATURES) },
	[EXT_MAINTENANCE4] = { "VK_KHR_maintenance4", VK_API_VERSION_1_3,
			       FEATURES(maintenance4, MAINTENANCE_4_FEATURES),
			       PROPERTIES(maintenance4, MAINTENANCE_4_PROPERTIES) },
	[EXT_FLOAT_CONTROLS] = { "VK_KHR_shader_float_controls", VK_API_VERSION_1_2,
				 PROPERTIES(float_controls, FLOAT_CONTROLS_PROPERTIES) },
	[EXT_SPIRV_1_4] = { .name = "VK_KHR_spirv_1_4", .core = VK_API_VERSION_1_2 },
	[EXT_NON_SEMANTIC] = { .name = "VK_KHR_shader_non_semantic_info",
			       .core = VK_API_VERSION_1_3 },
	[EXT_CALIBRATION] = { .name = "VK_EXT_calibrated_timestamps", .core = NEVER_CORE },
	[EXT_PUSH_DESCRIPTOR] = { "VK_KHR_push_descriptor", NEVER_CORE,
				  PROPERTIES(push_descriptor, PUSH_DESCRIPTOR_PROPERTIES_KHR) },
	[EXT_ROBUSTNESS2] = { "VK_EXT_robustness2", NEVER_CORE,
			      FEATURES(robustness2, ROBUSTNESS_2_FEATURES_EXT) },
	[EXT_DRIVER_PROPERTIES] = { "VK_KHR_driver_properties", VK_API_VERSION_1_2,
				    PROPERTIES(driver, DRIVER_PROPERTIES) },
	[EXT_MEMORY_FD] = { .name = "VK_KHR_external_memory_fd", .core = NEVER_CORE },
	[EXT_DMA_BUF] = { .name = "VK_EXT_external_memory_dma_buf", .core = NEVER_CORE },
	[EXT_FOREIGN_QUEUE] = { .name = "VK_EXT_queue_family_foreign", .core = NEVER_CORE },
	[EXT_SYNCHRONIZATION2] = { "VK_KHR_synchronization2", VK_API_VERSION_1_3,
				   FEATURES(synchronization2, SYNCHRONIZATION_2_FEATURES) },
	[EXT_SEMAPHORE_FD] = { .name = "VK_KHR_external_semaphore_fd", .core = NEVER_CORE },
	[EXT_FENCE_FD] = { .name = "VK_KHR_external_fence_fd", .core = NEVER_CORE },
	[EXT_DRM] = { "VK_EXT_physical_device_drm", NEVER_CORE,
		      PROPERTIES(drm, DRM_PROPERTIES_EXT) },
	[EXT_PCI_BUS] = { "VK_EXT_pci_bus_info", NEVER_CORE,
			  PROPERTIES(pci, PCI_BUS_INFO_PROPERTIES_EXT) },
#ifdef VK_KHR_cooperative_matrix
	[EXT_COOPERATIVE_MATRIX] = { "VK_KHR_cooperative_matrix", NEVER_CORE,
				     FEATURES(matrix, COOPERATIVE_MATRIX_FEATURES_KHR) },
#else
	[EXT_COOPERATIVE_MATRIX] = { .name = "VK_KHR_cooperative_matrix", .core = NEVER_CORE },
#endif
	[EXT_MEMORY_BUDGET] = { .name = "VK_EXT_memory_budget", .core = NEVER_CORE },
	[EXT_HOST_MEMORY] = { "VK_EXT_external_memory_host", NEVER_CORE,
			      PROPERTIES(host_memory, EXTERNAL_MEMORY_HOST_PROPERTIES_EXT) },
	[EXT_EXECUTABLES] = { "VK_KHR_pipeline_executable_properties", NEVER_CORE,
			      FEATURES(executables, PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR) },
};

static bool is_listed(const char *name, const VkExtensionProperties *list, uint32_t count)
{
	for (uint32_t i = 0; name && i < count; i++) {
		if (!strcmp(list[i].extensionName, name))
			return true;
	}
	return false;
}

static void choose_extensions(struct vk_physical *physical, const VkExtensionProperties *list,
			      uint32_t count)
{
	for (int i = 0; i < N_EXTENSIONS; i++) {
		bool listed = is_listed(extensions[i].name, list, count);

		if (i == EXT_SPIRV_1_4 && !physical->has[EXT_FLOAT_CONTROLS])
			continue;
		physical->has[i] = listed || physical->version >= extensions[i].core;
		/* Even where it is core: some drivers offer only the extension's entry points. */
		if (listed)
			physical->extension_names[physical->n_extension_names++] =
				extensions[i].name;
	}
}

static int find_extensions(struct vk_physical *physical, const struct vk_instance *instance)
{
	VkExtensionProperties *list = NULL;
	uint32_t count;
	VkResult result = instance->EnumerateDeviceExtensionProperties(physical->handle, NULL,
								       &count, NULL);

	if (result == VK_SUCCESS) {
		list = calloc(count + 1, sizeof(*list));
		if (!list)
			return fail_memory();
		result = instance->EnumerateDeviceExtensionProperties(physical->handle, NULL,
								      &count, list);
	}
	if (list && result >= 0)
		choose_extensions(physical, list, count);
	free(list);
	return result < 0 ? vk_error(result, "vkEnumerateDeviceExtensionProperties") : 0;
}

/* Through memcpy(), since the structs' types differ. */
static void chain(void *head, struct member member)
{
	VkBaseOutStructure first, link = { .sType = member.type };

	if (!member.offset)
		return;
	memcpy(&first, head, sizeof(first));
	link.pNext = first.pNext;
	first.pNext = (void *)((char *)head + member.offset);
	memcpy(first.pNext, &link, sizeof(link));
	memcpy(head, &first, sizeof(first));
}

static void query(struct vk_physical *physical, const struct vk_instance *instance)
{
	struct vk_properties *properties = &physical->properties;
	struct vk_features *features = &physical->features;
	const VkPhysicalDeviceFeatures *all = &features->core.features;

	features->core.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
	properties->core.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2;
	chain(properties, (struct member){ offsetof(struct vk_properties, subgroup),
					   VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES });
	chain(properties,
	      (struct member){ offsetof(struct vk_properties, maintenance3),
			       VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES });
	for (int i = 0; i < N_EXTENSIONS; i++) {
		if (physical->has[i]) {
			chain(features, extensions[i].features);
			chain(properties, extensions[i].properties);
		}
	}
	instance->GetPhysicalDeviceFeatures2(physical->handle, &features->core);
	instance->GetPhysicalDeviceProperties2(physical->handle, &properties->core);

	/* The rest is for graphics, and some of it slows every shader down. */
	features->core.features = (VkPhysicalDeviceFeatures){
		.robustBufferAccess = all->robustBufferAccess,
		.shaderFloat64 = all->shaderFloat64,
		.shaderInt16 = all->shaderInt16,
		.shaderInt64 = all->shaderInt64,
	};
	features->robustness2.robustImageAccess2 = VK_FALSE;
	features->robustness2.nullDescriptor = VK_FALSE;
	/* Without device scope, the model would outlaw ordinary GLSL's atomics. */
	if (!features->memory_model.vulkanMemoryModelDeviceScope) {
		features->memory_model.vulkanMemoryModel = VK_FALSE;
		features->memory_model.vulkanMemoryModelAvailabilityVisibilityChains = VK_FALSE;
	}
}

/* Takes queues, up to @limit in all, from the families whose flags within @mask are @flags. */
static void take_queues(struct vk_physical *physical, const VkQueueFamilyProperties *families,
			uint32_t count, VkQueueFlags mask, VkQueueFlags flags, uint32_t limit)
{
	for (uint32_t family = 0; family < count; family++) {
		if ((families[family].queueFlags & mask) != flags)
			continue;
		for (uint32_t i = 0; i < families[family].queueCount && physical->n_queues < limit;
		     i++)
			physical->queues[physical->n_queues++] = (struct vk_queue_choice){
				family, i, families[family].timestampValidBits
			};
	}
}

static void choose_queues(struct vk_physical *physical, const struct vk_instance *instance)
{
	const VkQueueFlags general = VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT;
	const VkQueueFlags engines = ~(VK_QUEUE_SPARSE_BINDING_BIT | VK_QUEUE_PROTECTED_BIT);
	VkQueueFamilyProperties families[16];
	uint32_t count = ARRAY_SIZE(families);

	instance->GetPhysicalDeviceQueueFamilyProperties(physical->handle, &count, families);
	/* Compute-only queues first: they do not take turns with a display. */
	take_queues(physical, families, count, general, VK_QUEUE_COMPUTE_BIT, MAX_COMPUTE_QUEUES);
	take_queues(physical, families, count, general, general, MAX_COMPUTE_QUEUES);
	physical->n_compute_queues = physical->n_queues;
	take_queues(physical, families, count, engines, VK_QUEUE_TRANSFER_BIT,
		    physical->n_queues + 1);
}

static void probe_sharing(struct vk_physical *physical, const struct vk_instance *instance)
{
	const VkPhysicalDeviceExternalBufferInfo buffer = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
		.usage = BUFFER_USAGE,
		.handleType = DMA_BUF_HANDLE,
	};
	const VkPhysicalDeviceExternalSemaphoreInfo semaphore = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_SEMAPHORE_INFO,
		.handleType = SYNC_FILE_HANDLE,
	};
	VkExternalBufferProperties buffers = {
		.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES
	};
	VkExternalSemaphoreProperties semaphores = {
		.sType = VK_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_PROPERTIES
	};

	if (physical->has[EXT_MEMORY_FD] && physical->has[EXT_DMA_BUF])
		instance->GetPhysicalDeviceExternalBufferProperties(physical->handle, &buffer,
								    &buffers);
	if (physical->has[EXT_SEMAPHORE_FD])
		instance->GetPhysicalDeviceExternalSemaphoreProperties(physical->handle, &semaphore,
								       &semaphores);
	physical->dma_bufs = buffers.externalMemoryProperties.externalMemoryFeatures;
	physical->exports_sync_files = semaphores.externalSemaphoreFeatures &
				       VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT;
}

static bool can_export_fences(const struct vk_physical *physical,
			      const struct vk_instance *instance)
{
	const VkPhysicalDeviceExternalFenceInfo info = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_FENCE_INFO,
		.handleType = FENCE_HANDLE,
	};
	VkExternalFenceProperties fences = { .sType = VK_STRUCTURE_TYPE_EXTERNAL_FENCE_PROPERTIES };

	if (physical->has[EXT_FENCE_FD])
		instance->GetPhysicalDeviceExternalFenceProperties(physical->handle, &info,
								   &fences);
	return fences.externalFenceFeatures & VK_EXTERNAL_FENCE_FEATURE_EXPORTABLE_BIT;
}

int vk_physical_probe(struct vk_physical *physical, const struct vk_instance *instance,
		      VkPhysicalDevice handle)
{
	VkPhysicalDeviceProperties *core = &physical->properties.core.properties;
	int r;

	*physical = (struct vk_physical){ .handle = handle };
	instance->GetPhysicalDeviceProperties(handle, core);
	instance->GetPhysicalDeviceMemoryProperties(handle, &physical->memory);
	physical->version = min_u64(core->apiVersion, instance->version);
	if (physical->version < VK_API_VERSION_1_1)
		return fail(-EOPNOTSUPP,
			    "missing feature: its driver has Vulkan 1.0, and weir needs 1.1");
	r = find_extensions(physical, instance);
	if (r < 0)
		return r;
	query(physical, instance);
	probe_sharing(physical, instance);
	physical->exports_fences = can_export_fences(physical, instance);
	choose_queues(physical, instance);
	if (!physical->features.timeline.timelineSemaphore)
		return fail(-EOPNOTSUPP,
			    "missing feature: timeline semaphores (VK_KHR_timeline_semaphore)");
	if (!physical->n_compute_queues)
		return fail(-EOPNOTSUPP, "missing feature: a compute queue");
	return vk_matrices_probe(physical, instance);
}

/* By the most exact thing that the driver tells: two cards of one kind have the same ids. */
bool vk_owns_node(const struct vk_physical *physical, const struct node_id *node)
{
	const VkPhysicalDeviceProperties *core = &physical->properties.core.properties;
	const VkPhysicalDeviceDrmPropertiesEXT *drm = &physical->properties.drm;
	const VkPhysicalDevicePCIBusInfoPropertiesEXT *pci = &physical->properties.pci;

	if (drm->hasRender)
		return drm->renderMajor == node->major && drm->renderMinor == node->minor;
	if (!node->on_pci)
		return false;
	if (physical->has[EXT_PCI_BUS])
		return pci->pciDomain == node->domain && pci->pciBus == node->bus &&
		       pci->pciDevice == node->slot && pci->pciFunction == node->function;
	return core->vendorID == node->vendor && core->deviceID == node->product;
}
