// SPDX-License-Identifier: MIT
/* The public calls that load a buffer from a file, and store one to it. */
#include <inttypes.h>

#include "lib/io/file.h"
#include "lib/sched/capture.h"

static int open_file(struct weir_stream *stream, struct weir_op *op, int fd)
{
	const uint64_t size = op_slice(op)->size;
	int r;

	if (op->file_offset > INT64_MAX - size)
		return fail(-EINVAL, "%s: %" PRIu64 " bytes at %" PRIu64 " are beyond any file",
			    op_name(op), size, op->file_offset);
	sched_lock();
	r = capture_refuse(stream, op_name(op));
	sched_unlock();
	return r ?: io_file_open(fd, op->kind == WEIR_OP_STORE, &op->file);
}

static int push_file(struct weir_stream *stream, struct weir_op *op, int fd)
{
	int r = stream_check_slice(stream, op_slice(op), op_name(op));

	if (r == 0)
		r = op_check_dst(op);
	if (r < 0 || op_slice(op)->size == 0)
		return stream_refuse(stream, r);
	r = open_file(stream, op, fd);
	if (r < 0)
		return stream_refuse(stream, r);
	r = stream_push(stream, op);
	io_file_put(op->file);
	return r;
}

int weir_stream_load_with(struct weir_stream *stream, struct weir_buffer *dst, uint64_t offset,
			  int fd, uint64_t file_offset, uint64_t size, uint32_t flags)
{
	struct weir_op op = {
		.kind = WEIR_OP_LOAD,
		.dst = { dst, offset, size },
		.file_offset = file_offset,
		.keeps = flags & WEIR_LOAD_KEEP,
	};

	if (flags & ~WEIR_LOAD_KEEP)
		return stream_refuse(stream, fail(-EINVAL, "load: unknown flags %#x", flags));
	return push_file(stream, &op, fd);
}

int weir_stream_load(struct weir_stream *stream, struct weir_buffer *dst, uint64_t offset, int fd,
		     uint64_t file_offset, uint64_t size)
{
	return weir_stream_load_with(stream, dst, offset, fd, file_offset, size, 0);
}

int weir_stream_store(struct weir_stream *stream, struct weir_buffer *src, uint64_t offset, int fd,
		      uint64_t file_offset, uint64_t size)
{
	struct weir_op op = {
		.kind = WEIR_OP_STORE,
		.src = { src, offset, size },
		.file_offset = file_offset,
	};

	return push_file(stream, &op, fd);
}
