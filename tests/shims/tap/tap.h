/* SPDX-License-Identifier: MIT */
/*
 * The tap is preloaded between a Mesa driver and its no-op shim.  It counts what the kernel would
 * be asked to do, and answers the requests that the shims refuse or answer wrongly.
 * $WEIR_SHIM names the shim.  Without it the tap passes everything on, and counts no job.
 */
#ifndef WEIR_TAP_H
#define WEIR_TAP_H

#include "lib/base/util.h"

struct tap_counts {
	uint64_t batches; /* that weir has submitted */
	uint64_t ioctls;
	uint64_t jobs;
	uint64_t held; /* bytes of the GEM objects that the process has now */
	uint64_t peak; /* the most that it has had */
};

/* The counts since the previous call. */
struct tap_counts tap_take_counts(void);
void tap_count_batch(void);
/* Whether to name each request on stderr. */
void tap_set_verbose(bool verbose);

/* While the GPU is paused, waits for it do not end.  Otherwise they end at once. */
void tap_set_paused(bool paused);
/* From now on CLOCK_MONOTONIC all but stands still, and no timeout on it expires. */
void tap_stop_clock(void);
/* A file that this process takes for another driver's dma-buf. */
int tap_dma_buf_create(uint64_t size);

#endif
