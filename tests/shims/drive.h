/* SPDX-License-Identifier: MIT */
/* Exercises for a driver that computes nothing: every call must succeed, and be valid Vulkan. */
#ifndef WEIR_SHIMS_DRIVE_H
#define WEIR_SHIMS_DRIVE_H

#include "tests/bench/bench.h"

/* More than a stage's ring. */
#define BUFFER_SIZE (8 * MiB)
/* A slice for a launch, whose multiples suit any device's alignment. */
#define SLICE_SIZE 256

struct rig {
	struct weir_device *device;
	struct weir_device_info info;
	struct weir_stream *stream, *other;
	struct weir_kernel *axpy;
	struct weir_buffer *x, *y, *mapped; /* of BUFFER_SIZE */
	char *host;			    /* so is this */
	const char *plan;
};

struct exercise {
	const char *name;
	/* Both streams are synced after it.  It returns NULL, or why it cannot be done. */
	const char *(*run)(struct rig *rig);
};

/* Each ends with one that has no name. */
extern const struct exercise operation_exercises[], sharing_exercises[];

/* Queues a launch that reads slice number @slice of @x, and writes that of @y. */
void launch(const struct rig *rig, struct weir_stream *stream, struct weir_buffer *x,
	    struct weir_buffer *y, uint64_t slice);
/* Makes later work on @waiter follow what @source has now. */
void follow(struct weir_stream *waiter, struct weir_stream *source);

#endif
