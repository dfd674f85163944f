/* SPDX-License-Identifier: MIT */
/*
 * Barriers between the commands of a batch.  Each names only the stages and accesses
 * of the commands on its two sides, since a driver flushes or stalls for all that it
 * is told.  One that orders earlier work before a launch therefore leaves it unordered
 * before a copy, and another barrier is owed if a copy follows.
 */
#ifndef WEIR_VULKAN_BARRIER_H
#define WEIR_VULKAN_BARRIER_H

#include "drivers/vulkan/record/hazards.h"

struct vk_batch;

/* The ways in which a command uses memory.  barrier.c has a table of them. */
enum use {
	USE_STORAGE = 1 << 0,
	USE_UNIFORM = 1 << 1,
	USE_TRANSFER = 1 << 2,
	USE_INDIRECT = 1 << 3,
};
#define N_USES 4

/* One side of a barrier. */
struct scope {
	VkPipelineStageFlags stages;
	VkAccessFlags access;
};

/* The scopes hold the stages of commands, and the accesses of those that write. */
struct barriers {
	struct hazards hazards;
	struct scope recent;	   /* the commands that hazards has */
	struct scope owed[N_USES]; /* older ones, that are not yet ordered before each use */
	struct scope all;
};

/* At a batch's start: its commands follow all that earlier batches on the queue did. */
void vk_barriers_begin(struct vk_batch *batch);
/* Before a command with @uses, a mask: records a barrier if its @accesses need one. */
void vk_order(struct vk_batch *batch, uint32_t uses, const struct access *accesses, uint32_t count);
/* Whatever is recorded next follows all that is recorded so far. */
void vk_barriers_separate(struct vk_batch *batch);
/* At a batch's end: the host follows what it wrote. */
void vk_barriers_end(struct vk_batch *batch);

#endif
