/* SPDX-License-Identifier: MIT */
/* A span is bytes of a block, which is how commands name those of a buffer or of a batch's own. */
#ifndef WEIR_VULKAN_SPAN_H
#define WEIR_VULKAN_SPAN_H

#include "drivers/vulkan/memory/memory.h"

struct span {
	const struct vk_block *block;
	uint64_t inode; /* of the block's dma-buf, which other blocks may be too; or 0 */
	uint64_t offset, size;
};

static inline struct span span_in(const struct vk_range *range, uint64_t offset, uint64_t size)
{
	return (struct span){ range->block, 0, range->offset + offset, size };
}

static inline struct span span_of(const struct weir_slice *slice)
{
	struct span span = span_in(slice->buffer->priv, slice->offset, slice->size);

	span.inode = slice->buffer->dma_buf.inode;
	return span;
}

static inline VkBuffer span_buffer(const struct span *span)
{
	return span->block->buffer;
}

static inline uint64_t span_end(const struct span *span)
{
	return span->offset + span->size;
}

/* Two wrapped blocks may be the same pages, even at different addresses. */
static inline bool spans_overlap(const struct span *a, const struct span *b)
{
	if (a->block != b->block && a->size && b->size && a->block->wrapped && b->block->wrapped)
		return true;
	return ranges_overlap(a->offset, a->size, b->offset, b->size) &&
	       (a->block == b->block || (a->inode && a->inode == b->inode));
}

/* Makes @span reach over @other, which is in the same block, and over all between them. */
static inline void span_extend(struct span *span, const struct span *other)
{
	const uint64_t end = max_u64(span_end(span), span_end(other));

	span->offset = min_u64(span->offset, other->offset);
	span->size = end - span->offset;
}

#endif
