// SPDX-License-Identifier: MIT
/* Gathers regions into a run for as long as their order cannot matter. */
#include "drivers/vulkan/record/batch.h"

#define WORD 4

/* Whether the kernel can be given all of @span: whole words, in a binding of an allowed size. */
static bool can_bind(const struct span *span)
{
	return !span->size ||
	       (span->size <= RUN_MAX_SPAN && align_up(span_end(span), WORD) <= span->block->size);
}

static bool is_whole_words(const struct region *region)
{
	return region->dst.offset % WORD == 0 && region->width % WORD == 0 &&
	       region->dst_pitch % WORD == 0;
}

bool vk_run_suits(const struct vk_batch *batch, const struct region *region)
{
	const struct vk_copier *copier = batch->recorder->copier;

	return copier->ready && batch->queue->computes &&
	       region->width <= batch->vk->quirks.kernel_width &&
	       (copier->stores_bytes || is_whole_words(region)) && can_bind(&region->dst) &&
	       can_bind(&region->src);
}

/* A large region would hold up a dispatch whose workgroups are shared out by the average. */
static bool is_small(const struct vk_batch *batch, const struct region *region)
{
	return (uint64_t)region->width * region->height <= batch->vk->quirks.kernel_width;
}

static bool can_extend(struct span all, const struct span *more)
{
	if (!all.size)
		return true;
	if (all.block != more->block)
		return false;
	span_extend(&all, more);
	return can_bind(&all);
}

/* Of two single rows, the earlier can give up the bytes that the later writes too. */
static bool must_follow(const struct region *later, const struct region *earlier)
{
	if (spans_overlap(&later->src, &earlier->dst) || spans_overlap(&later->dst, &earlier->src))
		return true;
	return (later->height > 1 || earlier->height > 1) &&
	       spans_overlap(&later->dst, &earlier->dst);
}

/*
 * A binding over several buffers takes in those between them.  The kernel leaves
 * these alone, but a validation layer would see a race with another queue's work.
 */
static bool may_span_buffers(const struct vk_batch *batch)
{
	return batch->vk->physical.n_queues == 1;
}

static bool has_other_buffers(const struct run *run, const struct weir_op *op,
			      const struct region *region)
{
	return op->dst.buffer != run->dst_buffer ||
	       (region->from == FROM_SOURCE && run->src.size && op->src.buffer != run->src_buffer);
}

bool vk_run_admits(const struct vk_batch *batch, const struct weir_op *op,
		   const struct region *region)
{
	const struct run *run = &batch->run;

	/* It may cut an earlier one in two. */
	if (!run->count || run->count + 2 > RUN_MAX_REGIONS)
		return false;
	if (!is_small(batch, region) || !is_small(batch, &run->regions[0]))
		return false;
	if (!may_span_buffers(batch) && has_other_buffers(run, op, region))
		return false;
	if (!can_extend(run->dst, &region->dst) ||
	    (region->from == FROM_SOURCE && !can_extend(run->src, &region->src)))
		return false;
	for (uint32_t i = 0; i < run->count; i++) {
		if (must_follow(region, &run->regions[i]))
			return false;
	}
	return true;
}

bool vk_run_has_room(const struct vk_batch *batch, uint64_t size)
{
	/* The run so far, and this region: in it, with an earlier one's half, or in the next. */
	const uint64_t entries = batch->run.count + 2;
	const uint32_t dispatches = 2;

	return arena_has_room(&batch->arena, size + entries * sizeof(struct copy_entry)) &&
	       vk_has_descriptors(batch, dispatches, dispatches * N_COPY_BINDINGS);
}

/* The part of a single row whose target goes from byte @start to byte @end of its block. */
static struct region part_of(const struct region *region, uint64_t start, uint64_t end)
{
	struct region part = *region;

	part.width = end - start;
	part.dst.offset = start;
	part.dst.size = part.width;
	if (region->from != FROM_VALUE) {
		part.src.offset += start - region->dst.offset;
		part.src.size = part.width;
	}
	return part;
}

/* Takes the bytes of @dst away from the regions that write them. */
static void overwrite(struct run *run, const struct span *dst)
{
	uint32_t i = 0;

	while (i < run->count) {
		struct region old;

		if (!spans_overlap(&run->regions[i].dst, dst)) {
			i++;
			continue;
		}
		old = run->regions[i];
		run->regions[i] = run->regions[--run->count];
		if (old.dst.offset < dst->offset)
			run->regions[run->count++] = part_of(&old, old.dst.offset, dst->offset);
		if (span_end(dst) < span_end(&old.dst))
			run->regions[run->count++] = part_of(&old, span_end(dst),
							     span_end(&old.dst));
	}
}

static void extend(struct span *all, const struct span *more)
{
	if (all->size)
		span_extend(all, more);
	else
		*all = *more;
}

void vk_run_add(struct vk_batch *batch, const struct weir_op *op, const struct region *region)
{
	struct run *run = &batch->run;

	if (spans_overlap(&run->dst, &region->dst))
		overwrite(run, &region->dst);
	run->regions[run->count++] = *region;
	extend(&run->dst, &region->dst);
	run->dst_buffer = op->dst.buffer;
	if (region->from == FROM_SOURCE) {
		extend(&run->src, &region->src);
		run->src_buffer = op->src.buffer;
	}
}

static int record_run(struct vk_batch *batch, const struct run *run)
{
	uint64_t rows = 0;
	int r = 0;

	for (uint32_t i = 0; i < run->count; i++)
		rows += run->regions[i].height;
	if (rows >= batch->vk->quirks.kernel_rows)
		return vk_run_as_dispatch(batch, run);
	for (uint32_t i = 0; i < run->count && r == 0; i++)
		r = vk_region_as_commands(batch, &run->regions[i]);
	return r;
}

void vk_run_end(struct vk_batch *batch)
{
	struct run *run = &batch->run;
	int r;

	if (!run->count)
		return;
	r = record_run(batch, run);
	if (r < 0)
		failure_catch(&batch->failure, r);
	run->count = 0;
	run->dst = run->src = (struct span){ 0 };
}
