/* SPDX-License-Identifier: MIT */
/*
 * The CPU's work on buffers, through their host addresses.  The device must be done
 * with the slices.  A long call gives up once the device has failed.
 */
#ifndef WEIR_HOST_COPY_H
#define WEIR_HOST_COPY_H

#include "lib/host/end.h"
#include "lib/op/op.h"

static inline char *host_address(const struct weir_slice *slice)
{
	return slice->buffer->host + slice->offset;
}

/* Around each access through the host address.  The end returns @status if that is a failure. */
int host_access_begin(const struct weir_slice *slice, bool write);
int host_access_end(const struct weir_slice *slice, bool write, int status);

int host_write(const struct weir_slice *dst, const void *src);
int host_read(const struct weir_slice *src, void *dst);
int host_fill(const struct weir_slice *dst, uint8_t value);
int host_copy_2d(const struct weir_op *op);

struct memory_end {
	struct host_end end;
	char *memory;
};

/* An end that fills pieces from @memory, and one that empties them into it. */
struct memory_end memory_source(const void *memory);
struct memory_end memory_sink(void *memory);

#endif
