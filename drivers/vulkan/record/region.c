// SPDX-License-Identifier: MIT
/* Records a region as transfer commands, or a run of them as a dispatch of the copy kernel. */
#include <string.h>

#include "drivers/vulkan/record/batch.h"

#define ROWS_PER_COMMAND 64
#define WORD 4
/* Each invocation of the kernel moves about so many words. */
#define WORDS_PER_INVOCATION 4

static uint32_t word_of(uint8_t value)
{
	return value * 0x01010101u;
}

static void copy_rows(struct vk_batch *batch, const struct region *region)
{
	VkBufferCopy rows[ROWS_PER_COMMAND];
	uint32_t count = 0;

	for (uint64_t y = 0; y < region->height; y++) {
		rows[count++] = (VkBufferCopy){
			.srcOffset = region->src.offset + y * region->src_pitch,
			.dstOffset = region->dst.offset + y * region->dst_pitch,
			.size = region->width,
		};
		if (count < ROWS_PER_COMMAND && y + 1 < region->height)
			continue;
		batch->vk->fn.CmdCopyBuffer(batch->commands, span_buffer(&region->src),
					    span_buffer(&region->dst), count, rows);
		count = 0;
	}
}

/* vkCmdFillBuffer() writes whole words, so the bytes before and after those are copied. */
static int fill(struct vk_batch *batch, const struct region *region)
{
	const struct span *dst = &region->dst;
	const uint64_t body_start = min_u64(align_up(dst->offset, WORD), span_end(dst));
	const uint64_t body_end = max_u64(align_down(span_end(dst), WORD), body_start);
	struct access accesses[2] = { { *dst, true } };
	struct span *pattern = &accesses[1].span;
	VkBufferCopy edges[2];
	uint32_t n_edges = 0;

	if (dst->offset < body_start)
		edges[n_edges++] = (VkBufferCopy){ 0, dst->offset, body_start - dst->offset };
	if (body_end < span_end(dst))
		edges[n_edges++] = (VkBufferCopy){ 0, body_end, span_end(dst) - body_end };
	if (n_edges) {
		int r = arena_alloc_front(&batch->arena, WORD, WORD, pattern);

		if (r < 0)
			return r;
		memset(arena_host(pattern), region->value, WORD);
		edges[0].srcOffset = edges[1].srcOffset = pattern->offset;
	}

	vk_order(batch, USE_TRANSFER, accesses, n_edges ? 2 : 1);
	if (n_edges)
		batch->vk->fn.CmdCopyBuffer(batch->commands, span_buffer(pattern), span_buffer(dst),
					    n_edges, edges);
	if (body_start < body_end)
		batch->vk->fn.CmdFillBuffer(batch->commands, span_buffer(dst), body_start,
					    body_end - body_start, word_of(region->value));
	return 0;
}

int vk_region_as_commands(struct vk_batch *batch, const struct region *region)
{
	const struct access accesses[] = { { region->dst, true }, { region->src, false } };

	batch->n_rows += region->height;
	if (region->from == FROM_VALUE)
		return fill(batch, region);
	vk_order(batch, USE_TRANSFER, accesses, ARRAY_SIZE(accesses));
	copy_rows(batch, region);
	return 0;
}

/* The least that can be bound with all of @span in it, in whole words. */
static struct span binding_for(const struct vk_batch *batch, struct span span)
{
	const uint64_t alignment = vk_limits(batch->vk)->minStorageBufferOffsetAlignment;
	const uint64_t end = align_up(span_end(&span), WORD);

	span.offset = align_down(span.offset, max_u64(alignment, WORD));
	span.size = end - span.offset;
	return span;
}

static struct copy_entry entry_for(const struct region *region, const struct access *bindings)
{
	struct copy_entry entry = {
		.from = region->from,
		.value = word_of(region->value),
		.dst = region->dst.offset - bindings[COPY_TARGET].span.offset,
		.dst_pitch = region->dst_pitch,
		.src_pitch = region->src_pitch,
		.width = region->width,
		.height = region->height,
	};

	if (region->from == FROM_SOURCE)
		entry.src = region->src.offset - bindings[COPY_SOURCE].span.offset;
	if (region->from == FROM_ARENA)
		entry.src = region->src.offset - bindings[COPY_ARENA].span.offset;
	return entry;
}

/* For each region: as many as the average one needs.  Those of a larger one loop for longer. */
static uint32_t count_groups(const struct vk_batch *batch, const struct run *run)
{
	const uint64_t group_bytes = (uint64_t)COPY_GROUP_SIZE * WORDS_PER_INVOCATION * WORD;
	uint64_t bytes = 0;

	/* Even a row of one byte takes two turns of the kernel's loop. */
	for (uint32_t i = 0; i < run->count; i++)
		bytes += (uint64_t)(run->regions[i].width + 2 * WORD) * run->regions[i].height;
	return min_u64(bytes / max_u64(run->count, 1) / group_bytes + 1,
		       vk_limits(batch->vk)->maxComputeWorkGroupCount[0]);
}

int vk_run_as_dispatch(struct vk_batch *batch, const struct run *run)
{
	const struct weir_kernel *kernel = &batch->recorder->copier->kernel;
	struct arena *arena = &batch->arena;
	struct access bindings[N_COPY_BINDINGS];
	struct copy_entry *entries;
	struct span table, front;
	uint32_t first_entry;
	int r = arena_alloc_front(arena, run->count * sizeof(*entries), sizeof(*entries), &table);

	if (r < 0)
		return r;
	front = span_in(arena->range, 0, arena->front);
	bindings[COPY_TARGET] = (struct access){ binding_for(batch, run->dst), true };
	bindings[COPY_ARENA] = (struct access){ front, false };
	/* Something must be bound even where nothing is read. */
	bindings[COPY_SOURCE] = bindings[COPY_ARENA];
	if (run->src.size)
		bindings[COPY_SOURCE].span = binding_for(batch, run->src);

	entries = arena_host(&table);
	for (uint32_t i = 0; i < run->count; i++)
		entries[i] = entry_for(&run->regions[i], bindings);
	first_entry = (table.offset - front.offset) / sizeof(*entries);

	r = vk_bind_kernel(batch, kernel, bindings, &first_entry);
	if (r < 0)
		return r;
	vk_order(batch, USE_STORAGE, bindings, N_COPY_BINDINGS);
	batch->vk->fn.CmdDispatch(batch->commands, count_groups(batch, run), run->count, 1);
	return 0;
}
