// SPDX-License-Identifier: MIT
/* Chooses between the host's own access to a buffer and staging. */
#include <stdlib.h>

#include "lib/host/copy.h"
#include "lib/host/file.h"
#include "lib/sched/stage.h"
#include "lib/sched/stream.h"
#include "lib/sched/transfer.h"

#define BOUNCE_SIZE (4 * MiB)

int transfer_write(struct weir_stream *stream, const struct weir_slice *dst, const void *src)
{
	struct memory_end source = memory_source(src);

	if (dst->buffer->host_writes)
		return host_write(dst, src);
	return stage_upload(dst, &source.end, stream_is_urgent(stream));
}

int transfer_read(struct weir_stream *stream, const struct weir_slice *src, void *dst)
{
	struct memory_end sink = memory_sink(dst);

	if (src->buffer->host_reads)
		return host_read(src, dst);
	return stage_download(src, &sink.end, stream_is_urgent(stream));
}

static int copy_by_bounce(struct weir_stream *stream, const struct weir_slice *dst,
			  const struct weir_slice *src)
{
	void *bounce = malloc(min_u64(src->size, BOUNCE_SIZE));
	int r = bounce ? 0 : fail_memory();

	for (uint64_t done = 0; done < src->size && r == 0; done += BOUNCE_SIZE) {
		const struct weir_slice from = slice_part(src, done, BOUNCE_SIZE);
		const struct weir_slice to = slice_part(dst, done, BOUNCE_SIZE);

		r = transfer_read(stream, &from, bounce) ?: transfer_write(stream, &to, bounce);
	}
	free(bounce);
	return r;
}

static int copy_from_host_address(struct weir_stream *stream, const struct weir_slice *dst,
				  const struct weir_slice *src)
{
	int r = host_access_begin(src, false);

	if (r < 0)
		return r;
	return host_access_end(src, false, transfer_write(stream, dst, host_address(src)));
}

static int copy_to_host_address(struct weir_stream *stream, const struct weir_slice *dst,
				const struct weir_slice *src)
{
	int r = host_access_begin(dst, true);

	if (r < 0)
		return r;
	return host_access_end(dst, true, transfer_read(stream, src, host_address(dst)));
}

int transfer_copy(struct weir_stream *stream, const struct weir_slice *dst,
		  const struct weir_slice *src)
{
	int r = device_check_alive(src->buffer->object.device, "copy");

	if (r == 0)
		r = device_check_alive(dst->buffer->object.device, "copy");
	if (r < 0)
		return r;
	if (src->buffer->host_reads)
		return copy_from_host_address(stream, dst, src);
	if (dst->buffer->host_writes)
		return copy_to_host_address(stream, dst, src);
	return copy_by_bounce(stream, dst, src);
}

static int move_file(struct weir_stream *stream, const struct weir_op *op)
{
	const bool uring = !stream->object.device->fallbacks[WEIR_FALLBACK_NO_URING];
	struct file_end file;
	int r = file_end_open(&file, op, stream_is_urgent(stream), &stream->file_done);

	if (r < 0)
		return r;
	if (transfer_is_in_place(op))
		r = file_move_in_place(&file, op);
	else if (traits_of(op)->writes_dst)
		r = stage_upload(&op->dst, &file.end, stream_is_urgent(stream));
	else
		r = stage_download(&op->src, &file.end, stream_is_urgent(stream));
	file_end_close(&file);
	/* The kernel keeps a helper for a thread that has used a ring, and it wakes every 5 s. */
	if (uring)
		worker_replace_when_idle();
	return r;
}

int transfer_file(struct weir_stream *stream, const struct weir_op *op)
{
	const struct weir_slice *slice = op_slice(op);
	const uint64_t done = stream->file_done + slice->size;
	int r = move_file(stream, op);

	stream->file_done = done;
	if (r == 0)
		return 0;
	if (stream->object.device->status)
		return failure_raise(&stream->object.device->failure);
	return fail(r, "%s %s %s: %s", op_name(op), traits_of(op)->writes_dst ? "into" : "from",
		    name_of(slice->buffer), error_text());
}
