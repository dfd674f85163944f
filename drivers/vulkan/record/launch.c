// SPDX-License-Identifier: MIT
/* Recording a launch.  What the previous launch bound or pushed is not said again. */
#include <string.h>

#include "drivers/vulkan/kernel/kernel.h"
#include "drivers/vulkan/record/batch.h"

#define POOL_SETS 256
#define POOL_DESCRIPTORS 1024

static int create_pool(struct vk_batch *batch)
{
	static const VkDescriptorPoolSize sizes[] = {
		{ VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, POOL_DESCRIPTORS },
		{ VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, POOL_DESCRIPTORS },
	};
	const VkDescriptorPoolCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
		.maxSets = POOL_SETS,
		.poolSizeCount = ARRAY_SIZE(sizes),
		.pPoolSizes = sizes,
	};

	return vk_create(batch->vk, CreateDescriptorPool, &info, &batch->descriptors);
}

static int allocate_set(struct vk_batch *batch, const struct weir_kernel *kernel,
			VkDescriptorSet *set)
{
	const struct vk_kernel *ours = kernel->priv;
	struct vk_device *vk = batch->vk;
	int r = batch->descriptors ? 0 : create_pool(batch);
	const VkDescriptorSetAllocateInfo info = {
		.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
		.descriptorPool = batch->descriptors,
		.descriptorSetCount = 1,
		.pSetLayouts = &ours->set_layout,
	};

	if (r < 0)
		return r;
	batch->n_sets++;
	batch->n_descriptors += kernel->info.n_bindings;
	return vk_call(vk, AllocateDescriptorSets, vk->handle, &info, set);
}

bool vk_has_descriptors(const struct vk_batch *batch, uint32_t n_sets, uint32_t n_descriptors)
{
	return batch->n_sets + n_sets <= POOL_SETS &&
	       batch->n_descriptors + n_descriptors <= POOL_DESCRIPTORS;
}

static int bind_buffers(struct vk_batch *batch, const struct weir_kernel *kernel,
			const struct access *bindings)
{
	const struct vk_kernel *ours = kernel->priv;
	const uint32_t count = kernel->info.n_bindings;
	struct vk_device *vk = batch->vk;
	VkDescriptorBufferInfo buffers[SPIRV_MAX_BINDINGS];
	VkWriteDescriptorSet writes[SPIRV_MAX_BINDINGS];
	VkDescriptorSet set = VK_NULL_HANDLE;
	int r = ours->pushes ? 0 : allocate_set(batch, kernel, &set);

	if (r < 0)
		return r;
	for (uint32_t i = 0; i < count; i++) {
		const struct span *span = &bindings[i].span;

		buffers[i] = (VkDescriptorBufferInfo){ span_buffer(span), span->offset,
						       span->size };
		writes[i] = (VkWriteDescriptorSet){
			.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
			.dstSet = set,
			.dstBinding = kernel->info.bindings[i].index,
			.descriptorCount = 1,
			.descriptorType = vk_descriptor_type(&kernel->info.bindings[i]),
			.pBufferInfo = &buffers[i],
		};
	}
	if (ours->pushes) {
		vk->fn.CmdPushDescriptorSetKHR(batch->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
					       ours->layout, 0, count, writes);
	} else {
		vk->fn.UpdateDescriptorSets(vk->handle, count, writes, 0, NULL);
		vk->fn.CmdBindDescriptorSets(batch->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
					     ours->layout, 0, 1, &set, 0, NULL);
	}
	return 0;
}

/* Vulkan pushes whole words.  An op_list pads the parameters with zeros. */
static void push_params(struct vk_batch *batch, const struct weir_kernel *kernel,
			const void *params)
{
	const struct vk_kernel *ours = kernel->priv;

	batch->vk->fn.CmdPushConstants(batch->commands, ours->layout, VK_SHADER_STAGE_COMPUTE_BIT,
				       0, align_up(kernel->info.params_size, 4), params);
}

int vk_bind_kernel(struct vk_batch *batch, const struct weir_kernel *kernel,
		   const struct access *bindings, const void *params)
{
	const struct vk_kernel *ours = kernel->priv;

	batch->last_launch = NULL;
	batch->vk->fn.CmdBindPipeline(batch->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
				      ours->pipeline);
	if (kernel->info.params_size)
		push_params(batch, kernel, params);
	return kernel->info.n_bindings ? bind_buffers(batch, kernel, bindings) : 0;
}

static bool same_slices(const struct weir_slice *a, const struct weir_slice *b, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		if (a[i].buffer != b[i].buffer || a[i].offset != b[i].offset ||
		    a[i].size != b[i].size)
			return false;
	}
	return true;
}

static int bind_changes(struct vk_batch *batch, const struct weir_op *op,
			const struct access *bindings)
{
	const struct weir_kernel *kernel = op->launch.kernel;
	const struct spirv_info *info = &kernel->info;
	const struct weir_op *last = batch->last_launch;

	if (!last || last->launch.kernel != kernel)
		return vk_bind_kernel(batch, kernel, bindings, op->launch.params);
	if (info->params_size &&
	    memcmp(last->launch.params, op->launch.params, info->params_size) != 0)
		push_params(batch, kernel, op->launch.params);
	if (same_slices(last->launch.slices, op->launch.slices, info->n_bindings))
		return 0;
	return bind_buffers(batch, kernel, bindings);
}

static bool add_to_pace(struct pace *pace, const struct weir_op *op, const uint32_t *groups)
{
	if (!groups)
		return pace_add_indirect(pace, op->launch.kernel->priv);
	return pace_add_launch(pace, op->launch.kernel->priv, groups);
}

/* A batch that is cut short makes way for a probe. */
bool vk_is_paced_in(struct vk_batch *batch, const struct weir_op *op, const uint32_t *groups)
{
	struct vk_stream *stream = batch->stream;
	atomic_bool *wanted = &batch->recorder->pacer.wants_probe;

	if (stream->probe == PROBE_NEXT) {
		stream->probe = PROBE_IN_FLIGHT;
		batch->pace.probe = true;
		return false;
	}
	if (batch->pace.n_commands >= batch->vk->quirks.max_launches)
		return false;
	if (add_to_pace(&batch->pace, op, groups))
		return true;
	if (batch->pace.cut && atomic_exchange(wanted, false))
		stream->probe = PROBE_NEXT;
	return false;
}

int vk_prepare_launch(struct vk_batch *batch, const struct weir_op *op, const struct span *counts)
{
	const struct spirv_info *info = &op->launch.kernel->info;
	struct access accesses[SPIRV_MAX_BINDINGS + 1];
	uint32_t uses = USE_STORAGE, count = info->n_bindings;
	int r;

	for (uint32_t i = 0; i < count; i++) {
		const struct spirv_binding *binding = &info->bindings[i];

		accesses[i] = (struct access){ span_of(&op->launch.slices[i]), binding->writes };
		if (binding->uniform)
			uses |= USE_UNIFORM;
	}
	if (counts) {
		accesses[count++] = (struct access){ *counts, false };
		uses |= USE_INDIRECT;
	}
	r = bind_changes(batch, op, accesses);
	if (r < 0)
		return r;
	batch->last_launch = op;
	vk_order(batch, uses, accesses, count);
	return 0;
}

int vk_record_launch(struct vk_batch *batch, const struct weir_op *op, const uint32_t groups[3])
{
	int r;

	if (!vk_has_descriptors(batch, 1, op->launch.kernel->info.n_bindings) ||
	    !vk_is_paced_in(batch, op, groups))
		return BATCH_FULL;
	vk_use_buffers(batch, op);
	r = vk_prepare_launch(batch, op, NULL);
	if (r == 0)
		batch->vk->fn.CmdDispatch(batch->commands, groups[0], groups[1], groups[2]);
	return r;
}
