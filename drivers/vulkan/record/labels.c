// SPDX-License-Identifier: MIT
/* Labels for VK_EXT_debug_utils.  Buffers share their Vulkan objects, so only regions name them. */
#include "drivers/vulkan/record/batch.h"

void vk_label_begin(struct vk_batch *batch, const struct label *label)
{
	const struct vk_instance *instance = batch->vk->instance;
	const struct label_copy name = label_text(label);
	const VkDebugUtilsLabelEXT info = {
		.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT,
		.pLabelName = name.text,
	};

	if (!instance->CmdBeginLabel || !name.text[0] || !batch->queue->computes)
		return;
	instance->CmdBeginLabel(batch->commands, &info);
	batch->n_labels++;
}

void vk_labels_end(struct vk_batch *batch)
{
	for (; batch->n_labels; batch->n_labels--)
		batch->vk->instance->CmdEndLabel(batch->commands);
}
