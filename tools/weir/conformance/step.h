/* SPDX-License-Identifier: MIT */
/* One operation of a check: how to draw one at random, and what it must do to the bytes. */
#ifndef WEIR_TOOL_STEP_H
#define WEIR_TOOL_STEP_H

#include "tools/weir/common/util.h"
#include "tools/weir/conformance/random.h"

/* Where bytes can be.  All places are of one size. */
enum place {
	PLACE_A, /* these three are buffers */
	PLACE_B,
	PLACE_MAPPABLE,
	PLACE_HOST,
	PLACE_FILE,
};

#define N_BUFFERS 3
#define N_PLACES 5

enum step_kind {
	STEP_WRITE,
	STEP_READ,
	STEP_COPY,
	STEP_COPY_2D,
	STEP_FILL,
	STEP_LAUNCH, /* of mix.comp */
	STEP_LOAD,
	STEP_STORE,
	STEP_CALL, /* a callback that adds the value to each byte of host memory */
};

#define N_STEP_KINDS 9

struct step {
	enum step_kind kind;
	enum place to, from; /* the same, for a step that has no source */
	uint64_t to_offset, from_offset;
	uint64_t size; /* at both offsets, it stays within this many bytes */
	uint32_t value;
	uint32_t width, height, to_pitch, from_pitch; /* of a 2D copy */
};

const char *step_name(enum step_kind kind);
bool step_fits_graph(enum step_kind kind);

/*
 * Draws the places and the other details of a step whose kind, offsets and size, at least 1, are
 * set.  A launch's offsets are rounded down to @alignment, and its size to at least one word.
 */
void step_complete(struct step *step, uint32_t alignment, struct random *random);
/* Does to @places what the device must do to its own. */
void step_apply(const struct step *step, uint8_t *const places[N_PLACES]);

#endif
