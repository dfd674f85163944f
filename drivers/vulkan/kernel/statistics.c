// SPDX-License-Identifier: MIT
/* What the driver's compiler says of a kernel, through VK_KHR_pipeline_executable_properties. */
#include <stdio.h>
#include <stdlib.h>

#include "drivers/vulkan/kernel/kernel.h"

/* A format that Vulkan adds later is left out. */
static void add_statistic(struct statistics *out, uint32_t executable,
			  const VkPipelineExecutableStatisticKHR *theirs)
{
	struct weir_statistic *ours = &out->items[out->count];

	switch (theirs->format) {
	case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR:
		ours->type = WEIR_STATISTIC_UNSIGNED;
		ours->value.u64 = theirs->value.u64;
		break;
	case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR:
		ours->type = WEIR_STATISTIC_SIGNED;
		ours->value.i64 = theirs->value.i64;
		break;
	case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_FLOAT64_KHR:
		ours->type = WEIR_STATISTIC_REAL;
		ours->value.f64 = theirs->value.f64;
		break;
	case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_BOOL32_KHR:
		ours->type = WEIR_STATISTIC_BOOL;
		ours->value.u64 = theirs->value.b32 != 0;
		break;
	default:
		return;
	}
	snprintf(ours->name, sizeof(ours->name), "%.255s", theirs->name);
	snprintf(ours->description, sizeof(ours->description), "%.255s", theirs->description);
	ours->executable = executable;
	out->count++;
}

static int add_executable(struct vk_device *vk, VkPipeline pipeline, uint32_t index,
			  struct statistics *out)
{
	const VkPipelineExecutableInfoKHR info = {
		.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
		.pipeline = pipeline,
		.executableIndex = index,
	};
	VkPipelineExecutableStatisticKHR *list;
	uint32_t count = 0;
	int r = vk_call(vk, GetPipelineExecutableStatisticsKHR, vk->handle, &info, &count, NULL);

	if (r < 0 || !count)
		return r;
	if (count > ARRAY_SIZE(out->items) - out->count)
		return fail(-E2BIG, "the driver gives more than %zu statistics",
			    ARRAY_SIZE(out->items));
	list = calloc(count, sizeof(*list));
	if (!list)
		return fail_memory();
	for (uint32_t i = 0; i < count; i++)
		list[i].sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR;
	r = vk_call(vk, GetPipelineExecutableStatisticsKHR, vk->handle, &info, &count, list);
	for (uint32_t i = 0; r == 0 && i < count; i++)
		add_statistic(out, index, &list[i]);
	free(list);
	return r;
}

static int add_pipeline(struct vk_device *vk, const struct vk_kernel *ours, struct statistics *out)
{
	const VkPipelineInfoKHR info = {
		.sType = VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR,
		.pipeline = ours->pipeline,
	};
	uint32_t count = 0;
	int r = vk_call(vk, GetPipelineExecutablePropertiesKHR, vk->handle, &info, &count, NULL);

	for (uint32_t i = 0; r == 0 && i < count; i++)
		r = add_executable(vk, ours->pipeline, i, out);
	return r;
}

int vk_kernel_inspect(struct vk_kernels *kernels, struct weir_kernel *kernel,
		      const struct vk_source *source, struct statistics *out)
{
	struct vk_device *vk = kernels->vk;
	int r;

	if (!vk->physical.features.executables.pipelineExecutableInfo ||
	    !vk->fn.GetPipelineExecutablePropertiesKHR ||
	    !vk->fn.GetPipelineExecutableStatisticsKHR)
		return fail(
			-EOPNOTSUPP,
			"%s (%s) gives no statistics: its driver lacks VK_KHR_pipeline_executable_properties",
			vk->device->info.name, vk->device->info.model);
	r = vk_kernel_create(kernels, kernel, source);
	if (r < 0)
		return r;
	r = add_pipeline(vk, kernel->priv, out);
	vk_kernel_destroy(kernels, kernel->priv);
	return r;
}
