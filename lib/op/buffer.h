/* SPDX-License-Identifier: MIT */
/* A buffer, and arithmetic on its slices. */
#ifndef WEIR_OP_BUFFER_H
#define WEIR_OP_BUFFER_H

#include "lib/base/util.h"
#include "lib/op/object.h"

/* The library's own: host memory, cached if possible, that the device copies from and to. */
#define BUFFER_STAGING (1u << 31)
#define BUFFER_IMPORTED (1u << 30)
/* The caller's own memory.  It is mappable too, and has its host address from the start. */
#define BUFFER_WRAPPED (1u << 29)
#define BUFFER_READ_ONLY (1u << 28)
/* It has no memory, and stands for a slice that a replay supplies.  Its size is WEIR_WHOLE. */
#define BUFFER_SLOT (1u << 24)
/* Only while it is created: the driver gets it later, among many. */
#define BUFFER_DEFERRED (1u << 23)
#define BUFFER_SHARED (BUFFER_IMPORTED | WEIR_BUFFER_SHAREABLE)
/* Host memory that the caller lends may be a mapping of such a buffer. */
#define BUFFER_EXPOSED (BUFFER_SHARED | WEIR_BUFFER_MAPPABLE)

/* The dma-buf that a buffer lies in. */
struct dma_buf {
	int fd;		 /* -1 for a buffer that is not shared, whose other members are 0 */
	uint64_t inode;	 /* the same for all its descriptors */
	uint64_t size;	 /* of all of it, if it is imported */
	uint64_t offset; /* of the buffer */
};

struct weir_buffer {
	struct object object;
	uint64_t size;
	uint32_t flags;
	struct checked_buffer *checked; /* the checker's */
	bool uncounted;		/* it is left out of the device's n_buffers and buffer_bytes */
	struct dma_buf dma_buf; /* if it is shareable, the driver sets the descriptor */
	struct driver_fence *released; /* if it is wrapped: ends when the memory is given back */

	/* The driver's to set. */
	void *priv;
	char *host;	  /* where the host can reach the bytes, or NULL */
	bool host_reads;  /* reading there is the best way to read */
	bool host_writes; /* writing there is the best way to write */
};

static inline bool buffer_is_shared(const struct weir_buffer *buffer)
{
	return buffer->flags & BUFFER_SHARED;
}

static inline bool buffer_is_slot(const struct weir_buffer *buffer)
{
	return buffer->flags & BUFFER_SLOT;
}

/* Whether @slice reaches the end of a slot, and so has no size before a replay. */
static inline bool slice_is_unsized(const struct weir_slice *slice)
{
	return slice->offset + slice->size == WEIR_WHOLE;
}

/* Where it begins in its dma-buf or, if it is wrapped, in the host's memory.  Else 0. */
static inline uint64_t buffer_start(const struct weir_buffer *buffer)
{
	return buffer->flags & BUFFER_WRAPPED ? (uintptr_t)buffer->host : buffer->dma_buf.offset;
}

static inline uint64_t slice_start(const struct weir_slice *slice)
{
	return buffer_start(slice->buffer) + slice->offset;
}

/* At most @size bytes of @slice, from its byte @position on. */
static inline struct weir_slice slice_part(const struct weir_slice *slice, uint64_t position,
					   uint64_t size)
{
	return (struct weir_slice){ slice->buffer, slice->offset + position,
				    min_u64(size, slice->size - position) };
}

/* Two buffers are the same memory if they lie in one dma-buf, or both wrap it. */
static inline bool slices_overlap(const struct weir_slice *a, const struct weir_slice *b)
{
	uint64_t inode = a->buffer->dma_buf.inode;

	return (a->buffer == b->buffer || a->buffer->flags & b->buffer->flags & BUFFER_WRAPPED ||
		(inode && inode == b->buffer->dma_buf.inode)) &&
	       ranges_overlap(slice_start(a), a->size, slice_start(b), b->size);
}

#endif
