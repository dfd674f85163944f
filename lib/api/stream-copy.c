// SPDX-License-Identifier: MIT
/* The public calls that write, read, copy and fill: each checks its arguments and builds one op. */
#include <inttypes.h>

#include "lib/api/checks.h"
#include "lib/sched/buffer.h"
#include "lib/sched/current.h"
#include "lib/sched/stream.h"

static struct weir_op write_op(struct weir_slice dst, const void *src)
{
	return (struct weir_op){ .kind = WEIR_OP_WRITE, .dst = dst, .memory = (void *)src };
}

static struct weir_op read_op(struct weir_slice src, void *dst)
{
	return (struct weir_op){ .kind = WEIR_OP_READ, .src = src, .memory = dst };
}

static struct weir_op copy_op(struct weir_buffer *dst, uint64_t dst_offset, struct weir_buffer *src,
			      uint64_t src_offset, uint64_t size)
{
	return (struct weir_op){
		.kind = WEIR_OP_COPY,
		.dst = { dst, dst_offset, size },
		.src = { src, src_offset, size },
	};
}

/* For a write or a read. */
static int check_transfer(struct weir_stream *stream, const struct weir_op *op)
{
	int r = stream_check_slice(stream, op_slice(op), op_name(op));

	if (r == 0 && op_slice(op)->size && !op->memory)
		return fail(-EINVAL, "%s: the host memory is NULL", op_name(op));
	return r;
}

static int check_bytes_apart(const struct weir_op *op)
{
	if (slices_overlap(&op->dst, &op->src))
		return fail(-EINVAL,
			    "copy: the %" PRIu64 " bytes at %" PRIu64 " and at %" PRIu64
			    " of %s overlap",
			    op->dst.size, op->src.offset, op->dst.offset, name_of(op->dst.buffer));
	return 0;
}

/* Whether @slice asks for the rest of a slot.  It is then made unsized. */
static bool take_rest_of_slot(struct weir_slice *slice)
{
	if (slice->size != WEIR_WHOLE || !slice->buffer || !buffer_is_slot(slice->buffer))
		return false;
	slice->size -= slice->offset;
	return true;
}

/* Makes @op a copy between devices if it is one. */
static int check_copy(struct weir_stream *stream, struct weir_op *op)
{
	const struct weir_slice *ours = &op->dst, *other = &op->src;
	int r = stream_check(stream, "copy");

	if (r < 0)
		return r;
	if (!op->dst.buffer || !op->src.buffer)
		return fail(-EINVAL, "copy: a buffer is NULL");
	if (op->dst.buffer->object.device != stream->object.device) {
		ours = &op->src;
		other = &op->dst;
	}
	r = stream_check_slice(stream, ours, "copy");
	if (r == 0)
		r = object_check(&other->buffer->object, "copy");
	if (r == 0)
		r = slice_check_range(other, "copy");
	if (r < 0)
		return r;
	if (check_bytes_apart(op) < 0)
		return -EINVAL;
	if (other->buffer->object.device != stream->object.device) {
		op->kind = WEIR_OP_PEER_COPY;
		op->peer = other->buffer->object.device;
	}
	return 0;
}

/* Queues @op, unless it moves no bytes or its check failed with @status. */
static int push_checked(struct weir_stream *stream, const struct weir_op *op, int status)
{
	if (status == 0)
		status = op_check_dst(op);
	if (status < 0 || op_slice(op)->size == 0)
		return stream_refuse(stream, status);
	return stream_push(stream, op);
}

int weir_stream_write(struct weir_stream *stream, struct weir_buffer *dst, uint64_t offset,
		      const void *src, size_t size)
{
	const struct weir_op op = write_op((struct weir_slice){ dst, offset, size }, src);

	return push_checked(stream, &op, check_transfer(stream, &op));
}

int weir_stream_read(struct weir_stream *stream, struct weir_buffer *src, uint64_t offset,
		     void *dst, size_t size)
{
	const struct weir_op op = read_op((struct weir_slice){ src, offset, size }, dst);

	return push_checked(stream, &op, check_transfer(stream, &op));
}

int weir_stream_copy(struct weir_stream *stream, struct weir_buffer *dst, uint64_t dst_offset,
		     struct weir_buffer *src, uint64_t src_offset, uint64_t size)
{
	struct weir_op op = copy_op(dst, dst_offset, src, src_offset, size);

	/* One byte stands for the other side, until a replay gives the size. */
	if (take_rest_of_slot(&op.src))
		op.dst.size = min_u64(op.src.size, 1);
	else if (take_rest_of_slot(&op.dst))
		op.src.size = min_u64(op.dst.size, 1);
	return push_checked(stream, &op, check_copy(stream, &op));
}

int weir_stream_fill(struct weir_stream *stream, struct weir_buffer *dst, uint64_t offset,
		     uint8_t value, uint64_t size)
{
	struct weir_op op = {
		.kind = WEIR_OP_FILL,
		.dst = { dst, offset, size },
		.value = value,
	};

	take_rest_of_slot(&op.dst);
	return push_checked(stream, &op, stream_check_slice(stream, &op.dst, "fill"));
}

/* From the first row's start to the last one's end.  Factors of 32 bits cannot overflow. */
static uint64_t extent(uint32_t pitch, uint32_t width, uint32_t height)
{
	return width && height ? (uint64_t)pitch * (height - 1) + width : 0;
}

static int check_pitch(uint32_t pitch, uint32_t width)
{
	if (pitch < width)
		return fail(-EINVAL, "2D copy: rows of %u bytes do not fit a pitch of %u", width,
			    pitch);
	return 0;
}

static int check_rows_apart(const struct weir_op *op)
{
	const struct weir_slice *dst = &op->dst, *src = &op->src;
	struct rows both;

	if (!slices_overlap(dst, src))
		return 0;
	both = rows_meet(op_rows(op, dst, slice_start(dst)), op_rows(op, src, slice_start(src)));
	if (both.width)
		return fail(-EINVAL,
			    "2D copy: source and destination overlap at byte %" PRIu64 " of %s",
			    both.start - buffer_start(dst->buffer), name_of(dst->buffer));
	return 0;
}

int copy_check_overlap(const struct weir_op *op)
{
	return op->kind == WEIR_OP_COPY_2D ? check_rows_apart(op) : check_bytes_apart(op);
}

int weir_stream_copy_2d(struct weir_stream *stream, struct weir_buffer *dst, uint64_t dst_offset,
			uint32_t dst_pitch, struct weir_buffer *src, uint64_t src_offset,
			uint32_t src_pitch, uint32_t width, uint32_t height)
{
	const bool contiguous = height == 1 || (dst_pitch == width && src_pitch == width);
	const struct weir_op op = {
		.kind = contiguous ? WEIR_OP_COPY : WEIR_OP_COPY_2D,
		.dst = { dst, dst_offset, extent(dst_pitch, width, height) },
		.src = { src, src_offset, extent(src_pitch, width, height) },
		.width = width,
		.height = height,
	};
	int r = stream_check_slice(stream, &op.dst, "2D copy");

	if (r == 0)
		r = stream_check_slice(stream, &op.src, "2D copy");
	if (r == 0)
		r = check_pitch(dst_pitch, width);
	if (r == 0)
		r = check_pitch(src_pitch, width);
	if (r == 0 && op.dst.size)
		r = check_rows_apart(&op);
	return push_checked(stream, &op, r);
}

/* The same work on the current stream, waited for. */

static int current_of(struct weir_buffer *buffer, const char *call, struct weir_stream **out)
{
	int r;

	if (!buffer)
		return fail(-EINVAL, "%s: the buffer is NULL", call);
	r = object_check(&buffer->object, call);
	if (r == 0)
		*out = current_stream(buffer->object.device);
	return r;
}

static int run_transfer(struct weir_op op)
{
	struct weir_stream *stream = NULL;
	int r = current_of(op_slice(&op)->buffer, op_name(&op), &stream);

	if (r == 0)
		r = check_transfer(stream, &op) ?: op_check_dst(&op);
	if (r < 0 || op_slice(&op)->size == 0)
		return stream_refuse(stream, r);
	return stream_push_and_wait(stream, &op, op_name(&op));
}

int weir_buffer_write(struct weir_buffer *dst, uint64_t offset, const void *src, size_t size)
{
	return run_transfer(write_op((struct weir_slice){ dst, offset, size }, src));
}

int weir_buffer_read(struct weir_buffer *src, uint64_t offset, void *dst, size_t size)
{
	return run_transfer(read_op((struct weir_slice){ src, offset, size }, dst));
}

int weir_buffer_copy(struct weir_buffer *dst, uint64_t dst_offset, struct weir_buffer *src,
		     uint64_t src_offset, uint64_t size)
{
	struct weir_op op = copy_op(dst, dst_offset, src, src_offset, size);
	struct weir_stream *stream = NULL;
	int r = current_of(dst, "copy", &stream) ?: check_copy(stream, &op);

	if (r == 0)
		r = op_check_dst(&op);
	if (r < 0 || size == 0)
		return stream_refuse(stream, r);
	if (op.kind == WEIR_OP_PEER_COPY)
		r = stream_push_and_wait(current_stream(op.peer), NULL, "copy");
	return r ?: stream_push_and_wait(stream, &op, "copy");
}
