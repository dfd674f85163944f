// SPDX-License-Identifier: MIT
/* Cuts writes, copies and fills into regions, and records the reads that go through the arena. */
#include <string.h>

#include "drivers/vulkan/record/batch.h"

/* A longer command could outlast a watchdog by itself.  A multiple of 4. */
#define MAX_PIECE (32 * MiB)
/* The rows of one piece take about this long as commands, besides their bytes. */
#define PIECE_ROWS_NS MSEC
#define BYTES_PER_NS 2
/* In the copy kernel, a row takes as long as so many more bytes. */
#define KERNEL_ROW_BYTES 8

static int64_t cost_of(const struct vk_batch *batch, const struct region *region, bool by_kernel)
{
	const int64_t rows = region->height, bytes = rows * region->width;

	if (by_kernel)
		return (bytes + rows * KERNEL_ROW_BYTES) / BYTES_PER_NS;
	return bytes / BYTES_PER_NS + rows * batch->vk->quirks.row_ns;
}

/* 0, BATCH_FULL or an error. */
static int add_region(struct vk_batch *batch, const struct weir_op *op, const struct region *region)
{
	const bool by_kernel = vk_run_suits(batch, region);
	const bool joins = by_kernel && vk_run_admits(batch, op, region);

	if (!vk_run_has_room(batch, 0) ||
	    !pace_add_transfer(&batch->pace, cost_of(batch, region, by_kernel), !joins))
		return BATCH_FULL;
	if (!joins)
		vk_run_end(batch);
	vk_use_buffers(batch, op);
	if (!by_kernel)
		return vk_region_as_commands(batch, region);
	vk_run_add(batch, op, region);
	return 0;
}

/* The part of @slice from its byte @start on, of @size bytes at most. */
static struct span part_span(const struct weir_slice *slice, uint64_t start, uint64_t size)
{
	const struct weir_slice part = slice_part(slice, start, size);

	return span_of(&part);
}

/* A single row, which still lacks its source. */
static struct region row_to(struct span dst, enum copy_from from)
{
	return (struct region){ .from = from, .dst = dst, .width = dst.size, .height = 1 };
}

int vk_record_write(struct vk_batch *batch, const struct weir_op *op)
{
	struct region region = row_to(span_of(&op->dst), FROM_ARENA);
	int r;

	if (!vk_run_has_room(batch, region.width + sizeof(uint32_t)))
		return BATCH_FULL;
	r = arena_alloc_front(&batch->arena, region.width, sizeof(uint32_t), &region.src);
	if (r < 0)
		return r;
	memcpy(arena_host(&region.src), op->memory, region.width);
	return add_region(batch, op, &region);
}

int vk_record_read(struct vk_batch *batch, const struct weir_op *op)
{
	const uintptr_t start = (uintptr_t)op->memory;
	struct vk_stream *stream = batch->stream;
	struct region region = {
		.from = FROM_SOURCE, .src = span_of(&op->src), .width = op->src.size, .height = 1
	};
	int r;

	if (batch->n_reads == MAX_READS || !arena_has_room(&batch->arena, region.width) ||
	    !pace_add_transfer(&batch->pace, cost_of(batch, &region, false), true))
		return BATCH_FULL;
	r = arena_alloc_back(&batch->arena, region.width, &region.dst);
	if (r < 0)
		return r;
	vk_use_buffers(batch, op);
	batch->reads[batch->n_reads++] = (struct staged_read){ region.dst, op->memory };
	if (!stream->reads_end || start < stream->reads_start)
		stream->reads_start = start;
	stream->reads_end = max_u64(stream->reads_end, start + region.width);
	return vk_region_as_commands(batch, &region);
}

int vk_deliver_reads(struct vk_batch *batch)
{
	int r = 0;

	for (uint32_t i = 0; i < batch->n_reads && r == 0; i++)
		r = arena_read(&batch->arena, &batch->reads[i].span, batch->reads[i].memory);
	return r;
}

/* Each of these gives the piece of @op that follows its first @done bytes. */
typedef struct region piece_fn(const struct vk_batch *batch, const struct weir_op *op,
			       uint64_t done);

static struct region fill_piece(const struct vk_batch *batch UNUSED, const struct weir_op *op,
				uint64_t done)
{
	struct region region = row_to(part_span(&op->dst, done, MAX_PIECE), FROM_VALUE);

	region.value = op->value;
	return region;
}

static struct region copy_piece(const struct vk_batch *batch UNUSED, const struct weir_op *op,
				uint64_t done)
{
	struct region region = row_to(part_span(&op->dst, done, MAX_PIECE), FROM_SOURCE);

	region.src = part_span(&op->src, done, MAX_PIECE);
	return region;
}

static void set_height(struct region *region, uint32_t height)
{
	region->height = height;
	region->dst.size = (uint64_t)(height - 1) * region->dst_pitch + region->width;
	region->src.size = (uint64_t)(height - 1) * region->src_pitch + region->width;
}

/* @done does not count the padding.  A piece is whole rows, or a part of a very long one. */
static struct region rows_piece(const struct vk_batch *batch, const struct weir_op *op,
				uint64_t done)
{
	const uint64_t y = done / op->width, x = done % op->width;
	struct region region = {
		.from = FROM_SOURCE,
		.width = min_u64(op->width - x, MAX_PIECE),
		.dst_pitch = op_pitch(op, &op->dst),
		.src_pitch = op_pitch(op, &op->src),
	};
	uint64_t rows = 1;

	region.dst = part_span(&op->dst, y * region.dst_pitch + x, region.width);
	region.src = part_span(&op->src, y * region.src_pitch + x, region.width);
	if (region.width == op->width) {
		const uint64_t pitch = max_u64(region.dst_pitch, region.src_pitch);

		rows = min_u64(MAX_PIECE / (region.width + KERNEL_ROW_BYTES), RUN_MAX_SPAN / pitch);
		rows = min_u64(max_u64(rows, 1), op->height - y);
	}
	set_height(&region, rows);
	if (!vk_run_suits(batch, &region))
		set_height(&region, min_u64(rows, PIECE_ROWS_NS / batch->vk->quirks.row_ns));
	return region;
}

/* Goes on where the stream's earlier batches have left @op. */
static int add_pieces(struct vk_batch *batch, const struct weir_op *op, uint64_t total,
		      piece_fn *piece_at)
{
	struct vk_stream *stream = batch->stream;

	while (stream->partial < total) {
		const struct region region = piece_at(batch, op, stream->partial);
		int r = add_region(batch, op, &region);

		if (r)
			return r;
		stream->partial += (uint64_t)region.width * region.height;
	}
	stream->partial = 0;
	return 0;
}

int vk_record_fill(struct vk_batch *batch, const struct weir_op *op)
{
	return add_pieces(batch, op, op->dst.size, fill_piece);
}

int vk_record_copy(struct vk_batch *batch, const struct weir_op *op)
{
	return add_pieces(batch, op, op->dst.size, copy_piece);
}

int vk_record_copy_2d(struct vk_batch *batch, const struct weir_op *op)
{
	return add_pieces(batch, op, (uint64_t)op->width * op->height, rows_piece);
}
