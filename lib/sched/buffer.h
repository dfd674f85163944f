/* SPDX-License-Identifier: MIT */
/* Creates buffers, for the caller and for staging, and checks their slices. */
#ifndef WEIR_SCHED_BUFFER_H
#define WEIR_SCHED_BUFFER_H

#include "lib/op/buffer.h"

/* Gives one of the library's references, not a handle. */
int buffer_create(struct weir_device *device, uint64_t size, uint32_t flags,
		  struct weir_buffer **out);
/* The same within @dma_buf, whose descriptor it takes even if it fails. */
int buffer_create_in(struct weir_device *device, const struct dma_buf *dma_buf, uint64_t size,
		     uint32_t flags, struct weir_buffer **out);
/* The same for the caller's own @memory. */
int buffer_wrap(struct weir_device *device, void *memory, size_t size, bool read_only,
		struct weir_buffer **out);
/* The driver has closed: gives back the wrapped memory that halted work might still have used. */
void buffers_give_back(struct weir_device *device);
int buffer_check_size(const struct weir_device *device, uint64_t size, const char *call);

int slice_refuse_range(const struct weir_slice *slice, const char *call);

static inline int slice_check_range(const struct weir_slice *slice, const char *call)
{
	uint64_t size = slice->buffer->size;

	if (unlikely(slice->offset > size || slice->size > size - slice->offset))
		return slice_refuse_range(slice, call);
	return 0;
}

/* For a buffer that the caller never sees. */
void buffer_stop_counting(struct weir_buffer *buffer);

#endif
