/* SPDX-License-Identifier: MIT */
/* The host's end of a transfer that goes piece by piece: the caller's memory, or a file. */
#ifndef WEIR_HOST_END_H
#define WEIR_HOST_END_H

#include "lib/base/util.h"

struct host_end {
	/* Starts to fill or empty @piece, which holds the transfer's bytes from @position on. */
	void (*start)(struct host_end *end, void *piece, uint64_t position, size_t size);
	/* NULL if start() does it all.  Else it waits for the oldest piece that was started. */
	int (*finish)(struct host_end *end);
	/* With finish(): after a failure, it returns once nothing touches the pieces. */
	void (*cancel)(struct host_end *end);
};

#endif
