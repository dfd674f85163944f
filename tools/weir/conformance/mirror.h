/* SPDX-License-Identifier: MIT */
/* Buffers, host memory and a file for steps to work on, with a copy of what each must hold. */
#ifndef WEIR_TOOL_MIRROR_H
#define WEIR_TOOL_MIRROR_H

#include "tools/weir/conformance/conformance.h"
#include "tools/weir/conformance/step.h"

#define N_STREAMS 3 /* the last is urgent */
#define MIRROR_HISTORY 256
#define MIX_GROUP_SIZE 64 /* of mix.comp, a mirror's kernel */

struct mirror {
	struct trial *trial;
	uint64_t size; /* of each place */
	struct random random;
	struct weir_stream *streams[N_STREAMS];
	struct weir_kernel *kernel; /* NULL on a device without kernels */

	struct weir_buffer *buffers[N_BUFFERS];
	uint8_t *host;
	int fd;
	uint8_t *expected[N_PLACES];
	uint8_t *seen; /* room to read one place back */

	/* For fences between streams, and for messages. */
	struct weir_stream *last_user[N_PLACES];
	struct step history[MIRROR_HISTORY]; /* the latest steps, in a ring */
	size_t n_steps;
};

/*
 * Runs @check on a new mirror whose places hold @size random bytes.  Its file is @fd, which stays
 * open, or for -1 one in memory.
 */
int mirror_check(struct trial *trial, uint64_t size, int fd, int (*check)(struct mirror *mirror));
/* Gives every place new random bytes.  No work may be pending. */
int mirror_randomise(struct mirror *mirror);

bool mirror_can_run(const struct mirror *mirror, enum step_kind kind);
/* A step with these and random other details. */
struct step mirror_step(struct mirror *mirror, enum step_kind kind, uint64_t to_offset,
			uint64_t from_offset, uint64_t size);
struct step mirror_random_step(struct mirror *mirror, bool for_graph);

/* The two halves of a step: queueing it, and expecting its effect. */
int mirror_queue(struct mirror *mirror, struct weir_stream *stream, const struct step *step);
void mirror_expect(struct mirror *mirror, const struct step *step);
/* Both halves, after fences that order it behind other streams' steps on the same places. */
int mirror_run(struct mirror *mirror, struct weir_stream *stream, const struct step *step);

/* These wait for all streams, and fail with the first wrong byte of one place or of any. */
int mirror_compare_place(struct mirror *mirror, enum place place);
int mirror_compare(struct mirror *mirror);

#endif
