/* SPDX-License-Identifier: MIT */
/*
 * A kernel that steps a random number generator: work of any length, with a result that the host
 * can check.  These print nothing, and fail as libweir does.
 */
#ifndef WEIR_TOOL_XORSHIFT_H
#define WEIR_TOOL_XORSHIFT_H

#include <weir.h>

struct xorshift {
	struct weir_kernel *kernel;
	struct weir_buffer *state; /* one word, which every launch reads and writes */
};

/* @xorshift needs xorshift_fini() even after a failure. */
int xorshift_init(struct xorshift *xorshift, struct weir_device *device);
void xorshift_fini(struct xorshift *xorshift);
int xorshift_launch(const struct xorshift *xorshift, struct weir_stream *stream, uint32_t rounds);
/* What a launch makes of @state. */
uint32_t xorshift_on_host(uint32_t state, uint32_t rounds);

#endif
