/* SPDX-License-Identifier: MIT */
/*
 * Moves bytes between a buffer and the host's memory, a file or another device: in
 * place where the host can reach the buffer, else through staging.  These run
 * without the lock, on behalf of @stream.
 */
#ifndef WEIR_SCHED_TRANSFER_H
#define WEIR_SCHED_TRANSFER_H

#include "lib/op/op.h"

/* For a write, a read, a load or a store. */
static inline bool transfer_is_in_place(const struct weir_op *op)
{
	return traits_of(op)->writes_dst ? op->dst.buffer->host_writes : op->src.buffer->host_reads;
}

int transfer_write(struct weir_stream *stream, const struct weir_slice *dst, const void *src);
int transfer_read(struct weir_stream *stream, const struct weir_slice *src, void *dst);
int transfer_copy(struct weir_stream *stream, const struct weir_slice *dst,
		  const struct weir_slice *src);
/* A load or a store. */
int transfer_file(struct weir_stream *stream, const struct weir_op *op);

#endif
