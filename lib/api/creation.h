/* SPDX-License-Identifier: MIT */
/*
 * What the calls that create one object share with the one that creates many.  Each gives a
 * handle.  With @deferred the driver is left out: it gets the object later, by create_many().
 */
#ifndef WEIR_API_CREATION_H
#define WEIR_API_CREATION_H

#include "lib/op/driver.h"

int api_create_buffer(struct weir_device *device, uint64_t size, uint32_t flags,
		      struct creation *deferred, struct weir_buffer **out);
int api_create_kernel(struct weir_device *device, const void *spirv, size_t size,
		      const struct weir_kernel_opts *opts, struct creation *deferred,
		      struct weir_kernel **out);
int api_end_capture(struct weir_stream *stream, struct creation *deferred, struct weir_graph **out);

#endif
