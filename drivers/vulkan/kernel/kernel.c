// SPDX-License-Identifier: MIT
/* Compiles a kernel into a pipeline with its layouts, and destroys those when it can. */
#include <inttypes.h>
#include <stdlib.h>

#include "drivers/vulkan/kernel/kernel.h"

/* Released kernels that linger are destroyed so many at a time. */
#define SWEEP_EVERY 16

static void destroy_now(struct vk_device *vk, struct vk_kernel *ours)
{
	vk->fn.DestroyPipeline(vk->handle, ours->pipeline, NULL);
	vk->fn.DestroyPipelineLayout(vk->handle, ours->layout, NULL);
	vk->fn.DestroyDescriptorSetLayout(vk->handle, ours->set_layout, NULL);
	free(ours);
}

static int create_layouts(struct vk_device *vk, const struct spirv_info *info,
			  struct vk_kernel *ours)
{
	VkDescriptorSetLayoutBinding bindings[SPIRV_MAX_BINDINGS];
	const VkDescriptorSetLayoutCreateInfo set = {
		.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
		.flags = ours->pushes ? VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR : 0,
		.bindingCount = info->n_bindings,
		.pBindings = bindings,
	};
	const VkPushConstantRange params = { VK_SHADER_STAGE_COMPUTE_BIT, 0,
					     align_up(info->params_size, 4) };
	const VkPipelineLayoutCreateInfo layout = {
		.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
		.setLayoutCount = 1,
		.pSetLayouts = &ours->set_layout,
		.pushConstantRangeCount = params.size ? 1 : 0,
		.pPushConstantRanges = &params,
	};
	int r;

	for (uint32_t i = 0; i < info->n_bindings; i++) {
		bindings[i] = (VkDescriptorSetLayoutBinding){
			.binding = info->bindings[i].index,
			.descriptorType = vk_descriptor_type(&info->bindings[i]),
			.descriptorCount = 1,
			.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
		};
	}
	r = vk_create(vk, CreateDescriptorSetLayout, &set, &ours->set_layout);
	if (r < 0)
		return r;
	return vk_create(vk, CreatePipelineLayout, &layout, &ours->layout);
}

/* The values stay in the caller's array.  The entries are to be freed. */
static int specialize(const struct weir_kernel_opts *opts, VkSpecializationInfo *info)
{
	VkSpecializationMapEntry *entries = calloc(opts->n_constants + 1, sizeof(*entries));

	if (!entries)
		return fail_memory();
	for (size_t i = 0; i < opts->n_constants; i++) {
		const struct weir_constant *constant = &opts->constants[i];
		size_t low_bytes = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 8 - constant->size : 0;

		entries[i] = (VkSpecializationMapEntry){
			.constantID = constant->id,
			.offset = i * sizeof(*constant) + offsetof(struct weir_constant, bits) +
				  low_bytes,
			.size = constant->size,
		};
	}
	*info = (VkSpecializationInfo){ opts->n_constants, entries,
					opts->n_constants * sizeof(*opts->constants),
					opts->constants };
	return 0;
}

static int check_subgroups(struct vk_device *vk, const struct weir_kernel *kernel,
			   uint32_t subgroup_size)
{
	const uint32_t *size = kernel->info.group_size;
	uint32_t limit = vk->physical.properties.subgroup_size.maxComputeWorkgroupSubgroups;
	uint64_t subgroups = align_up((uint64_t)size[0] * size[1] * size[2], subgroup_size) /
			     subgroup_size;

	if (subgroups <= limit)
		return 0;
	return fail(-E2BIG, "%s needs %" PRIu64 " subgroups of %u in a workgroup, but %s allows %u",
		    name_of(kernel), subgroups, subgroup_size, vk->device->info.name, limit);
}

/* Vulkan asks the same of cooperative matrices. */
static bool needs_full_subgroups(const struct weir_kernel *kernel,
				 const struct weir_kernel_opts *opts)
{
	return opts->flags & WEIR_KERNEL_FULL_SUBGROUPS || kernel->info.n_matrices;
}

/*
 * Gives the size to require, or 0.  Full subgroups get the default one, since a driver
 * might else choose a size that does not divide the workgroup.
 */
static int choose_subgroups(struct vk_device *vk, const struct weir_kernel *kernel,
			    const struct weir_kernel_opts *opts, uint32_t *out)
{
	const struct weir_device_info *info = &vk->device->info;
	uint32_t size = opts->subgroup_size;

	if (needs_full_subgroups(kernel, opts)) {
		if (!size)
			size = info->subgroup_size;
		if (!(info->features & WEIR_FEATURE_FULL_SUBGROUPS))
			return fail(-EOPNOTSUPP, "%s needs full subgroups, which %s lacks",
				    name_of(kernel), info->name);
		if (kernel->info.group_size[0] % size)
			return fail(-EINVAL,
				    "%s needs full subgroups of %u, but its workgroup is %u wide",
				    name_of(kernel), size, kernel->info.group_size[0]);
	}
	*out = info->features & WEIR_FEATURE_SUBGROUP_SIZE ? size : 0;
	return *out ? check_subgroups(vk, kernel, size) : 0;
}

/* For captures, and for the validation layer's messages. */
static void name_pipeline(struct vk_device *vk, VkPipeline pipeline, const struct label *label)
{
	const struct label_copy name = label_text(label);
	const VkDebugUtilsObjectNameInfoEXT info = {
		.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
		.objectType = VK_OBJECT_TYPE_PIPELINE,
		.objectHandle = (uint64_t)pipeline,
		.pObjectName = name.text,
	};

	if (vk->instance->SetObjectName)
		vk->instance->SetObjectName(vk->handle, &info);
}

static int create_pipeline(struct vk_kernels *kernels, const struct weir_kernel *kernel,
			   const struct vk_source *source, VkShaderModule module,
			   struct vk_kernel *ours)
{
	struct vk_device *vk = kernels->vk;
	const struct weir_kernel_opts *opts = source->opts;
	VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup = {
		.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
	};
	VkSpecializationInfo constants;
	VkComputePipelineCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
		.flags = source->inspected ? VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR : 0,
		.stage = {
			.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
			.stage = VK_SHADER_STAGE_COMPUTE_BIT,
			.module = module,
			.pName = kernel->info.entry,
			.pSpecializationInfo = opts->n_constants ? &constants : NULL,
		},
		.layout = ours->layout,
	};
	VkPipelineCache cache = VK_NULL_HANDLE;
	VkPipeline pipeline;
	int r = choose_subgroups(vk, kernel, opts, &subgroup.requiredSubgroupSize);

	if (r == 0)
		r = specialize(opts, &constants);
	if (r != 0)
		return r;
	if (subgroup.requiredSubgroupSize)
		info.stage.pNext = &subgroup;
	if (needs_full_subgroups(kernel, opts))
		info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
	/* A cache need not keep statistics. */
	if (!source->inspected && !source->uncached)
		cache = vk_cache_handle(&kernels->cache);
	r = vk_call(vk, CreateComputePipelines, vk->handle, cache, 1, &info, NULL, &pipeline);
	free((void *)constants.pMapEntries);
	if (r < 0)
		return fail(r, "%s: %s", name_of(kernel), error_text());
	ours->pipeline = pipeline;
	name_pipeline(vk, pipeline, &kernel->object.label);
	if (cache)
		kernels->cache.changed = true;
	return 0;
}

int vk_kernel_create(struct vk_kernels *kernels, struct weir_kernel *kernel,
		     const struct vk_source *source)
{
	const VkShaderModuleCreateInfo code = {
		.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
		.codeSize = source->n_words * sizeof(*source->words),
		.pCode = source->words,
	};
	struct vk_device *vk = kernels->vk;
	VkShaderModule module = VK_NULL_HANDLE;
	struct vk_kernel *ours;
	int r = vk_check_capabilities(&vk->physical, kernel);

	if (r < 0)
		return r;
	ours = calloc(1, sizeof(*ours));
	if (!ours)
		return fail_memory();
	ours->pushes = vk->fn.CmdPushDescriptorSetKHR && kernel->info.n_bindings &&
		       kernel->info.n_bindings <=
			       vk->physical.properties.push_descriptor.maxPushDescriptors;
	r = create_layouts(vk, &kernel->info, ours);
	if (r == 0)
		r = vk_create(vk, CreateShaderModule, &code, &module);
	if (r == 0)
		r = create_pipeline(kernels, kernel, source, module, ours);
	vk->fn.DestroyShaderModule(vk->handle, module, NULL);
	if (r < 0) {
		destroy_now(vk, ours);
		return r;
	}
	kernel->priv = ours;
	return 0;
}

static void linger(struct vk_kernels *kernels, struct vk_kernel *ours)
{
	struct vk_kernel *first = kernels->released;

	do
		ours->next_released = first;
	while (!atomic_compare_exchange_weak(&kernels->released, &first, ours));
}

/* With @spare_halted, those of a halted device linger on, since it may still be running them. */
static void destroy_released(struct vk_kernels *kernels, bool spare_halted)
{
	struct vk_kernel *ours = atomic_exchange(&kernels->released, NULL);

	while (ours) {
		struct vk_kernel *next = ours->next_released;

		if (spare_halted && kernels->vk->halted)
			linger(kernels, ours);
		else
			destroy_now(kernels->vk, ours);
		ours = next;
	}
}

void vk_kernels_sweep(struct vk_kernels *kernels)
{
	if (atomic_exchange(&kernels->wants_sweep, false))
		destroy_released(kernels, true);
}

/* Lavapipe destroys a pipeline only between batches, so a worker waits for that, not the caller. */
void vk_kernel_destroy(struct vk_kernels *kernels, struct vk_kernel *ours)
{
	struct vk_device *vk = kernels->vk;

	if (!vk->halted && vk->device->info.type != WEIR_DEVICE_TYPE_SOFTWARE) {
		destroy_now(vk, ours);
		return;
	}
	linger(kernels, ours);
	if (++kernels->n_released % SWEEP_EVERY == 0 && !vk->halted) {
		kernels->wants_sweep = true;
		vk->device->events->upkeep_wanted(vk->device);
	}
}

void vk_kernels_init(struct vk_kernels *kernels, struct vk_device *vk)
{
	*kernels = (struct vk_kernels){ .vk = vk };
	vk_cache_init(&kernels->cache, vk);
}

void vk_kernels_fini(struct vk_kernels *kernels)
{
	destroy_released(kernels, false);
	vk_cache_fini(&kernels->cache);
}
