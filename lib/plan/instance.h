/* SPDX-License-Identifier: MIT */
/* The instance object, as the files that create it and run it share it. */
#ifndef WEIR_PLAN_INSTANCE_H
#define WEIR_PLAN_INSTANCE_H

#include <pthread.h>

#include "lib/plan/plan.h"
#include "lib/plan/shape.h"

/* All that a run depends on.  An instance has the next run's, and a run keeps a copy. */
struct frame {
	const struct weir_instance *instance;
	struct expr_value *values; /* one for each term */
	struct weir_slice *bound;  /* one for each port; without a buffer it is not bound */
};

/* The work of one stage.  What depends on the frame is left open for each replay. */
struct stage_graph {
	struct weir_graph *graph;
	size_t *open_steps;
	size_t n_open_steps;
};

/* Where a replay's values are put together.  It has room for any stage. */
struct replay_space {
	struct weir_slice *slices;
	struct weir_launch_args *launches;
	uint32_t (*groups)[3];
	uint8_t *params;
};

struct weir_instance {
	atomic_uint references;
	struct weir_plan *plan;
	bool is_own; /* then it lives as long as its plan, and its references are the plan's */
	uint32_t flags;
	struct weir_buffer **buffers; /* one for each of the plan's; NULL for weights */
	struct weir_buffer *stand_in; /* for empty bindings, which Vulkan lacks; may be NULL */
	struct stage_graph *stages;   /* one for each of the plan's */
	struct weir_stream *stream;   /* for what follows a result; NULL if there are none */

	pthread_mutex_t lock; /* over the rest; never held while waiting */
	struct frame next;
	bool evaluated; /* no dimension has changed since */
	struct replay_space space;
};

/*
 * Queues the zeroing of its buffers on @stream.  It needs stages_capture() before it can run.
 * If *@out is set, it is to be released even after a failure.
 */
int instance_create(struct weir_plan *plan, uint32_t flags, bool is_own, struct weir_stream *stream,
		    struct weir_instance **out);
void instance_destroy(struct weir_instance *instance);
/* Takes the lock, and brings the next frame's values up to date. */
void instance_lock(struct weir_instance *instance);
void instance_unlock(struct weir_instance *instance);

/* frame.c */

/* For a run of @variant, as far as the results allow: dimensions, requirements and ports. */
int frame_check(const struct frame *frame, const struct spec_variant *variant);
int frame_query(const struct frame *frame, enum weir_role role, const char *name,
		struct weir_tensor_info *info);
/* Where a slice of @step lies on the device. */
int frame_slice(const struct frame *frame, const struct spec_step *step, size_t index,
		struct weir_slice *out);
/* A launch's group counts, and if none is 0 its parameters. */
int frame_launch(const struct frame *frame, const struct spec_step *step, uint32_t groups[3],
		 uint8_t *params);

/* stage.c */

/* Captures every stage on @stream, once the plan has its kernels. */
int stages_capture(struct weir_instance *instance, struct weir_stream *stream);
void stages_free(struct weir_instance *instance);
/* Queues the work of a stage, without its reads.  The instance is locked. */
int stage_queue(struct weir_instance *instance, const struct frame *frame,
		const struct spec_variant *variant, size_t stage, struct weir_stream *stream);
/* Queues one step by itself.  A read does nothing. */
int step_queue(const struct frame *frame, const struct spec_variant *variant, size_t index,
	       struct weir_stream *stream);

#endif
