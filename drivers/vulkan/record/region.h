/* SPDX-License-Identifier: MIT */
/*
 * Every write, copy and fill is recorded as regions: rows of bytes with a source.
 * A region becomes transfer commands, or joins a run of independent regions that
 * one dispatch of the copy kernel can carry out.
 */
#ifndef WEIR_VULKAN_REGION_H
#define WEIR_VULKAN_REGION_H

#include "drivers/vulkan/kernel/copy.h"
#include "drivers/vulkan/record/span.h"

#define RUN_MAX_REGIONS 256
/* Well within the 128 MiB that Vulkan allows any binding. */
#define RUN_MAX_SPAN (96 * MiB)

struct vk_batch;

struct region {
	enum copy_from from;
	uint8_t value;	      /* FROM_VALUE, which has one row and an empty src */
	struct span dst, src; /* from the first row to the last */
	uint32_t width, height;
	uint32_t dst_pitch, src_pitch;
};

/* Regions that are accepted and not yet recorded.  None writes what another reads or writes. */
struct run {
	uint32_t count;
	const struct weir_buffer *dst_buffer, *src_buffer; /* of the last that had each */
	struct span dst, src; /* over all their targets, and all of FROM_SOURCE or empty */
	struct region regions[RUN_MAX_REGIONS];
};

/* run.c */
/* Whether the copy kernel can carry out @region, and is the cheaper way for enough like it. */
bool vk_run_suits(const struct vk_batch *batch, const struct region *region);
/* Whether @region of @op, which suits a run, can join the one that the batch has begun. */
bool vk_run_admits(const struct vk_batch *batch, const struct weir_op *op,
		   const struct region *region);
/* Whether the batch could still record one more region, after @size more bytes in its arena. */
bool vk_run_has_room(const struct vk_batch *batch, uint64_t size);
/* The run is empty, or admits it. */
void vk_run_add(struct vk_batch *batch, const struct weir_op *op, const struct region *region);
/* Records the run.  Every other command comes after this.  A failure fails the whole batch. */
void vk_run_end(struct vk_batch *batch);

/* region.c: the two ways to record. */
int vk_region_as_commands(struct vk_batch *batch, const struct region *region);
int vk_run_as_dispatch(struct vk_batch *batch, const struct run *run);

#endif
