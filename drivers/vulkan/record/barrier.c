// SPDX-License-Identifier: MIT
/* Records the barriers between commands that depend on each other. */
#include "drivers/vulkan/record/batch.h"

static const struct {
	enum use use;
	VkPipelineStageFlags stage;
	VkAccessFlags read, write;
} use_table[N_USES] = {
	{ USE_STORAGE, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT,
	  VK_ACCESS_SHADER_WRITE_BIT },
	{ USE_UNIFORM, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_UNIFORM_READ_BIT, 0 },
	{ USE_TRANSFER, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT,
	  VK_ACCESS_TRANSFER_WRITE_BIT },
	{ USE_INDIRECT, VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT, VK_ACCESS_INDIRECT_COMMAND_READ_BIT,
	  0 },
};

static void scope_add(struct scope *scope, struct scope more)
{
	scope->stages |= more.stages;
	scope->access |= more.access;
}

/* The earlier side of a barrier, for commands with @uses.  Reads leave nothing to flush. */
static struct scope scope_before(uint32_t uses, bool writes)
{
	struct scope scope = { 0 };

	for (size_t i = 0; i < N_USES; i++) {
		if (uses & use_table[i].use)
			scope_add(&scope, (struct scope){ use_table[i].stage, use_table[i].write });
	}
	if (!writes)
		scope.access = 0;
	return scope;
}

static void record_barrier(struct vk_batch *batch, struct scope before, struct scope after)
{
	const VkMemoryBarrier barrier = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
		.srcAccessMask = before.access,
		.dstAccessMask = after.access,
	};

	batch->vk->fn.CmdPipelineBarrier(batch->commands, before.stages, after.stages, 0, 1,
					 &barrier, 0, NULL, 0, NULL);
}

static void owe_recent(struct barriers *barriers)
{
	for (size_t i = 0; i < N_USES; i++)
		scope_add(&barriers->owed[i], barriers->recent);
	barriers->recent = (struct scope){ 0 };
}

static void pay_owed(struct vk_batch *batch, uint32_t uses)
{
	struct scope before = { 0 }, after = { 0 };

	for (size_t i = 0; i < N_USES; i++) {
		struct scope *owed = &batch->barriers.owed[i];

		if (!(uses & use_table[i].use) || !owed->stages)
			continue;
		scope_add(&before, *owed);
		after.stages |= use_table[i].stage;
		after.access |= use_table[i].read | use_table[i].write;
		*owed = (struct scope){ 0 };
	}
	if (before.stages)
		record_barrier(batch, before, after);
}

/* Other streams may yet submit ahead of this batch, so what came before it cannot be known. */
void vk_barriers_begin(struct vk_batch *batch)
{
	struct barriers *barriers = &batch->barriers;
	uint32_t uses = USE_TRANSFER;

	if (batch->queue->computes)
		uses |= USE_STORAGE;
	for (size_t i = 0; i < N_USES; i++)
		barriers->owed[i] = scope_before(uses, true);
	barriers->recent = barriers->all = (struct scope){ 0 };
	barriers->hazards.count = 0;
}

void vk_order(struct vk_batch *batch, uint32_t uses, const struct access *accesses, uint32_t count)
{
	struct barriers *barriers = &batch->barriers;
	struct scope command;
	bool writes = false;

	if (hazards_add(&barriers->hazards, accesses, count))
		owe_recent(barriers);
	pay_owed(batch, uses);

	for (uint32_t i = 0; i < count; i++)
		writes |= accesses[i].writes;
	command = scope_before(uses, writes);
	scope_add(&barriers->recent, command);
	scope_add(&barriers->all, command);
}

void vk_barriers_separate(struct vk_batch *batch)
{
	owe_recent(&batch->barriers);
	batch->barriers.hazards.count = 0;
}

/* It names no later work of the device: for that V3DV would end the batch with an empty job. */
void vk_barriers_end(struct vk_batch *batch)
{
	const struct scope host = { VK_PIPELINE_STAGE_HOST_BIT,
				    VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT };

	if (batch->barriers.all.access)
		record_barrier(batch, batch->barriers.all, host);
}
