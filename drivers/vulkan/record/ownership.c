// SPDX-License-Identifier: MIT
/* Takes a dma-buf over from its other users for one batch, and hands it back. */
#include "drivers/vulkan/record/batch.h"

/* Vulkan allows the foreign family for a buffer of several families only with synchronization2. */
static uint32_t family_of_others(const struct vk_device *vk)
{
	const struct vk_physical *physical = &vk->physical;

	if (physical->has[EXT_FOREIGN_QUEUE] &&
	    (vk->n_families == 1 || physical->features.synchronization2.synchronization2))
		return VK_QUEUE_FAMILY_FOREIGN_EXT;
	return VK_QUEUE_FAMILY_EXTERNAL;
}

static void transfer_ownership(struct vk_batch *batch, const struct weir_buffer *buffer,
			       bool acquire)
{
	const struct vk_device *vk = batch->vk;
	const struct vk_range *range = buffer->priv;
	/* A buffer that all our families share is owned by none of them in particular. */
	const uint32_t ours = vk->n_families > 1 ? VK_QUEUE_FAMILY_IGNORED :
						   batch->queue->choice.family;
	const uint32_t theirs = family_of_others(vk);
	const VkBufferMemoryBarrier barrier = {
		.sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
		.srcAccessMask = acquire ? 0 : VK_ACCESS_MEMORY_WRITE_BIT,
		.dstAccessMask = acquire ? VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT :
					   0,
		.srcQueueFamilyIndex = acquire ? theirs : ours,
		.dstQueueFamilyIndex = acquire ? ours : theirs,
		.buffer = range->block->buffer,
		.offset = range->offset,
		.size = buffer->size,
	};

	vk->fn.CmdPipelineBarrier(batch->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
				  VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 1, &barrier, 0,
				  NULL);
}

/* The frame is full by now: work that waits for one is held on the host, and not yet recorded. */
int vk_clean_cpu_cache(const struct weir_buffer *buffer)
{
	const struct vk_range *range = buffer->priv;

	if (!(buffer->flags & BUFFER_IMPORTED) || !range || !range->block->cleaner)
		return 0;
	return io_cleaner_clean(range->block->cleaner);
}

static bool has_acquired(const struct vk_batch *batch, const struct weir_buffer *buffer)
{
	for (uint32_t i = 0; i < batch->n_acquired; i++) {
		if (batch->acquired[i] == buffer)
			return true;
	}
	return false;
}

void vk_use_buffers(struct vk_batch *batch, const struct weir_op *op)
{
	const uint32_t flags = op_buffer_flags(op);
	struct op_access access;
	uint32_t count = 0;

	if (flags & BUFFER_EXPOSED)
		batch->stream->maps = true;
	if (!(flags & BUFFER_SHARED))
		return;

	op_for_each_access(access, op)
		count++;
	if (batch->n_acquired + count > ARRAY_SIZE(batch->acquired)) {
		vk_run_end(batch);
		vk_release_shared(batch);
	}
	op_for_each_access(access, op) {
		const struct weir_buffer *buffer = access.slice->buffer;

		if (buffer_is_shared(buffer) && !has_acquired(batch, buffer)) {
			int r = vk_clean_cpu_cache(buffer);

			if (r < 0)
				failure_catch(&batch->failure, r);
			transfer_ownership(batch, buffer, true);
			batch->acquired[batch->n_acquired++] = buffer;
		}
	}
}

void vk_release_shared(struct vk_batch *batch)
{
	while (batch->n_acquired)
		transfer_ownership(batch, batch->acquired[--batch->n_acquired], false);
}
