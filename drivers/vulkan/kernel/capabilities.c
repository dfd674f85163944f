// SPDX-License-Identifier: MIT
/* Checks what a module needs against what is enabled: a driver may crash on the rest. */
#include <spirv/unified1/spirv.h>
#include <string.h>

#include "drivers/vulkan/kernel/kernel.h"

#define CAPABILITY(capability, condition) \
	case SpvCapability##capability:   \
		*name = #capability;      \
		return (condition)

static bool has_subgroup(const struct vk_physical *physical, VkSubgroupFeatureFlags operations)
{
	const VkPhysicalDeviceSubgroupProperties *subgroup = &physical->properties.subgroup;

	return subgroup->supportedStages & VK_SHADER_STAGE_COMPUTE_BIT &&
	       subgroup->supportedOperations & operations;
}

#define FLOAT_CONTROL(name)                                           \
	(physical->properties.float_controls.shader##name##Float16 || \
	 physical->properties.float_controls.shader##name##Float32 || \
	 physical->properties.float_controls.shader##name##Float64)

/* Sets *@name if the capability is one that weir enables where it can. */
static bool has_capability(const struct vk_physical *physical, uint32_t capability,
			   const char **name)
{
	const struct vk_features *has = &physical->features;

	switch (capability) {
		CAPABILITY(Matrix, true);
		CAPABILITY(Shader, true);
		CAPABILITY(DeviceGroup, true);
		CAPABILITY(Float16, has->float16_int8.shaderFloat16);
		CAPABILITY(Float64, has->core.features.shaderFloat64);
		CAPABILITY(Int8, has->float16_int8.shaderInt8);
		CAPABILITY(Int16, has->core.features.shaderInt16);
		CAPABILITY(Int64, has->core.features.shaderInt64);
		CAPABILITY(Int64Atomics, has->atomic_int64.shaderBufferInt64Atomics);
		CAPABILITY(AtomicFloat32AddEXT, has->atomic_float.shaderBufferFloat32AtomicAdd);
		CAPABILITY(AtomicFloat64AddEXT, has->atomic_float.shaderBufferFloat64AtomicAdd);
		CAPABILITY(StorageBuffer16BitAccess, has->storage16.storageBuffer16BitAccess);
		CAPABILITY(UniformAndStorageBuffer16BitAccess,
			   has->storage16.uniformAndStorageBuffer16BitAccess);
		CAPABILITY(StoragePushConstant16, has->storage16.storagePushConstant16);
		CAPABILITY(StorageBuffer8BitAccess, has->storage8.storageBuffer8BitAccess);
		CAPABILITY(UniformAndStorageBuffer8BitAccess,
			   has->storage8.uniformAndStorageBuffer8BitAccess);
		CAPABILITY(StoragePushConstant8, has->storage8.storagePushConstant8);
		CAPABILITY(VariablePointersStorageBuffer,
			   has->variable_pointers.variablePointersStorageBuffer);
		CAPABILITY(VariablePointers, has->variable_pointers.variablePointers);
		CAPABILITY(VulkanMemoryModel, has->memory_model.vulkanMemoryModel);
		CAPABILITY(VulkanMemoryModelDeviceScope,
			   has->memory_model.vulkanMemoryModelDeviceScope);
		CAPABILITY(DotProduct, has->integer_dot.shaderIntegerDotProduct);
		CAPABILITY(DotProductInputAll, has->integer_dot.shaderIntegerDotProduct);
		CAPABILITY(DotProductInput4x8Bit, has->integer_dot.shaderIntegerDotProduct);
		CAPABILITY(DotProductInput4x8BitPacked, has->integer_dot.shaderIntegerDotProduct);
		CAPABILITY(GroupNonUniform, has_subgroup(physical, VK_SUBGROUP_FEATURE_BASIC_BIT));
		CAPABILITY(GroupNonUniformVote,
			   has_subgroup(physical, VK_SUBGROUP_FEATURE_VOTE_BIT));
		CAPABILITY(GroupNonUniformArithmetic,
			   has_subgroup(physical, VK_SUBGROUP_FEATURE_ARITHMETIC_BIT));
		CAPABILITY(GroupNonUniformBallot,
			   has_subgroup(physical, VK_SUBGROUP_FEATURE_BALLOT_BIT));
		CAPABILITY(GroupNonUniformShuffle,
			   has_subgroup(physical, VK_SUBGROUP_FEATURE_SHUFFLE_BIT));
		CAPABILITY(GroupNonUniformShuffleRelative,
			   has_subgroup(physical, VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT));
		CAPABILITY(GroupNonUniformClustered,
			   has_subgroup(physical, VK_SUBGROUP_FEATURE_CLUSTERED_BIT));
		CAPABILITY(GroupNonUniformQuad,
			   has_subgroup(physical, VK_SUBGROUP_FEATURE_QUAD_BIT));
		CAPABILITY(DenormPreserve, FLOAT_CONTROL(DenormPreserve));
		CAPABILITY(DenormFlushToZero, FLOAT_CONTROL(DenormFlushToZero));
		CAPABILITY(SignedZeroInfNanPreserve, FLOAT_CONTROL(SignedZeroInfNanPreserve));
		CAPABILITY(RoundingModeRTE, FLOAT_CONTROL(RoundingModeRTE));
		CAPABILITY(RoundingModeRTZ, FLOAT_CONTROL(RoundingModeRTZ));
	case CAPABILITY_COOPERATIVE_MATRIX:
		*name = "CooperativeMatrixKHR";
		return physical->n_matrix_shapes;
	default:
		return false;
	}
}

/* For those that weir never enables.  These are met often enough to deserve their names. */
static const char *name_of_other(uint32_t capability)
{
	static const struct {
		uint32_t number;
		const char *name;
	} names[] = {
		{ SpvCapabilityAddresses, "Addresses" },
		{ SpvCapabilityLinkage, "Linkage" },
		{ SpvCapabilityGeometry, "Geometry" },
		{ SpvCapabilityTessellation, "Tessellation" },
		{ SpvCapabilityPhysicalStorageBufferAddresses, "PhysicalStorageBufferAddresses" },
		{ SpvCapabilityCooperativeMatrixNV, "CooperativeMatrixNV" },
		{ SpvCapabilityRayQueryKHR, "RayQueryKHR" },
		{ SpvCapabilityShaderClockKHR, "ShaderClockKHR" },
		{ SpvCapabilitySubgroupBallotKHR, "SubgroupBallotKHR" },
		{ SpvCapabilitySubgroupVoteKHR, "SubgroupVoteKHR" },
		/* Older headers lack these. */
		{ 4212, "Float8EXT" },
		{ 5116, "BFloat16TypeKHR" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (names[i].number == capability)
			return names[i].name;
	}
	return "unknown to weir";
}

static int check_capability(const struct vk_physical *physical, const struct weir_kernel *kernel,
			    uint32_t capability)
{
	const char *name = NULL, *own_limit = NULL;

	if (has_capability(physical, capability, &name))
		return 0;
	if (!name) {
		name = name_of_other(capability);
		own_limit = "weir does not enable on any device";
	} else if (capability == CAPABILITY_COOPERATIVE_MATRIX) {
		own_limit = physical->no_matrices;
	} else if (capability == SpvCapabilityVulkanMemoryModel &&
		   physical->has[EXT_MEMORY_MODEL]) {
		own_limit = "weir enables only where the driver has it with device scope";
	}
	if (own_limit)
		return fail(-EOPNOTSUPP, "%s needs the SPIR-V capability %s (%u), which %s",
			    name_of(kernel), name, capability, own_limit);
	return fail(-EOPNOTSUPP, "%s needs the SPIR-V capability %s (%u), which %s lacks",
		    name_of(kernel), name, capability, kernel->object.device->info.name);
}

static int check_extension(const struct vk_physical *physical, const struct weir_kernel *kernel,
			   const char *name)
{
	static const struct {
		const char *name;
		enum vk_extension needs; /* N_EXTENSIONS: nothing beyond Vulkan 1.1 */
	} known[] = {
		{ "SPV_KHR_storage_buffer_storage_class", N_EXTENSIONS },
		{ "SPV_KHR_device_group", N_EXTENSIONS },
		{ "SPV_KHR_variable_pointers", EXT_VARIABLE_POINTERS },
		{ "SPV_KHR_16bit_storage", EXT_STORAGE16 },
		{ "SPV_KHR_8bit_storage", EXT_STORAGE8 },
		{ "SPV_KHR_float_controls", EXT_FLOAT_CONTROLS },
		{ "SPV_KHR_integer_dot_product", EXT_INTEGER_DOT },
		{ "SPV_KHR_non_semantic_info", EXT_NON_SEMANTIC },
		{ "SPV_KHR_vulkan_memory_model", EXT_MEMORY_MODEL },
		{ "SPV_EXT_shader_atomic_float_add", EXT_ATOMIC_FLOAT },
		{ "SPV_KHR_cooperative_matrix", EXT_COOPERATIVE_MATRIX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (strcmp(known[i].name, name) != 0)
			continue;
		if (known[i].needs == N_EXTENSIONS || physical->has[known[i].needs])
			return 0;
		return fail(-EOPNOTSUPP, "%s needs the SPIR-V extension %s, which %s lacks",
			    name_of(kernel), name, kernel->object.device->info.name);
	}
	return fail(-EOPNOTSUPP,
		    "%s needs the SPIR-V extension %s, which weir does not enable on any device",
		    name_of(kernel), name);
}

int vk_check_capabilities(const struct vk_physical *physical, const struct weir_kernel *kernel)
{
	const struct spirv_info *info = &kernel->info;
	int r = 0;

	for (uint32_t i = 0; i < info->n_capabilities && r == 0; i++)
		r = check_capability(physical, kernel, info->capabilities[i]);
	for (uint32_t i = 0; i < info->n_extensions && r == 0; i++)
		r = check_extension(physical, kernel, info->extensions[i]);
	if (r < 0)
		return r;
	if (info->group_size_by_id && !physical->features.maintenance4.maintenance4)
		return fail(-EOPNOTSUPP, "%s uses LocalSizeId, and %s lacks maintenance4",
			    name_of(kernel), kernel->object.device->info.name);
	return vk_check_matrices(physical, kernel);
}
