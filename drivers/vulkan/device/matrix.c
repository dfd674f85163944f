// SPDX-License-Identifier: MIT
/* Finds the shapes of a device's cooperative matrices, in a build whose headers know of them. */
#include <stdlib.h>

#include "drivers/vulkan/device/physical.h"

#ifdef VK_KHR_cooperative_matrix

_Static_assert((int)WEIR_COMPONENT_UINT64 == (int)VK_COMPONENT_TYPE_UINT64_KHR, "numbered alike");

/* Other scopes and types come with extensions that weir does not enable. */
static void add_shape(struct vk_physical *physical, const VkCooperativeMatrixPropertiesKHR *shape)
{
	const uint32_t highest = max_u64(max_u64(shape->AType, shape->BType),
					 max_u64(shape->CType, shape->ResultType));

	if (shape->scope != VK_SCOPE_SUBGROUP_KHR || highest > WEIR_COMPONENT_UINT64 ||
	    physical->n_matrix_shapes == MAX_MATRIX_SHAPES)
		return;
	physical->matrix_shapes[physical->n_matrix_shapes++] = (struct weir_matrix_shape){
		.m = shape->MSize,
		.n = shape->NSize,
		.k = shape->KSize,
		.a_type = shape->AType,
		.b_type = shape->BType,
		.c_type = shape->CType,
		.result_type = shape->ResultType,
		.saturates = shape->saturatingAccumulation,
	};
}

static int list_shapes(struct vk_physical *physical, const struct vk_instance *instance)
{
	static const char call[] = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR";
	VkCooperativeMatrixPropertiesKHR *shapes;
	uint32_t count;
	VkResult result = instance->GetMatrixProperties(physical->handle, &count, NULL);

	if (result < 0)
		return vk_error(result, call);
	shapes = calloc(count + 1, sizeof(*shapes));
	if (!shapes)
		return fail_memory();
	for (uint32_t i = 0; i < count; i++)
		shapes[i].sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR;
	result = instance->GetMatrixProperties(physical->handle, &count, shapes);
	for (uint32_t i = 0; result >= 0 && i < count; i++)
		add_shape(physical, &shapes[i]);
	free(shapes);
	return result < 0 ? vk_error(result, call) : 0;
}

static void turn_off(struct vk_physical *physical, const char *why)
{
	physical->features.matrix.cooperativeMatrix = VK_FALSE;
	physical->features.matrix.cooperativeMatrixRobustBufferAccess = VK_FALSE;
	physical->n_matrix_shapes = 0;
	physical->no_matrices = why;
}

int vk_matrices_probe(struct vk_physical *physical, const struct vk_instance *instance)
{
	const struct vk_features *has = &physical->features;

	if (!has->matrix.cooperativeMatrix)
		return 0;
	if (!instance->GetMatrixProperties)
		turn_off(physical, "this machine's Vulkan loader is too old for");
	else if (!has->memory_model.vulkanMemoryModel || !has->subgroup_size.computeFullSubgroups)
		turn_off(physical,
			 "weir enables only with the Vulkan memory model and full subgroups");
	else
		return list_shapes(physical, instance);
	return 0;
}

void vk_matrices_set_robust(struct vk_physical *physical, bool robust)
{
	VkBool32 *checked = &physical->features.matrix.cooperativeMatrixRobustBufferAccess;

	if (robust && physical->n_matrix_shapes && !*checked)
		turn_off(
			physical,
			"weir does not enable with WEIR_DEVICE_ROBUST, in a daemon or under the checker, "
			"since this driver cannot check a matrix's bounds");
	if (!robust)
		*checked = VK_FALSE;
}

#else

int vk_matrices_probe(struct vk_physical *physical, const struct vk_instance *instance UNUSED)
{
	if (physical->has[EXT_COOPERATIVE_MATRIX])
		physical->no_matrices = "this build of weir does not enable: its Vulkan headers "
					"are older than 1.3.255";
	return 0;
}

void vk_matrices_set_robust(struct vk_physical *physical UNUSED, bool robust UNUSED)
{
}

#endif
