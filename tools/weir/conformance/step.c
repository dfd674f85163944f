// SPDX-License-Identifier: MIT
/* The host's model of each kind of operation.  Nothing here calls libweir. */
#include <string.h>

#include "tools/weir/conformance/step.h"

#define MAX_ROWS 40
#define MAX_ROW_GAP 7

static const struct {
	const char *name;
	bool fits_graph;
} kinds[N_STEP_KINDS] = {
	[STEP_WRITE] = { "write", true },    [STEP_READ] = { "read", true },
	[STEP_COPY] = { "copy", true },	     [STEP_COPY_2D] = { "2D copy", true },
	[STEP_FILL] = { "fill", true },	     [STEP_LAUNCH] = { "launch", true },
	[STEP_LOAD] = { "load", false },     [STEP_STORE] = { "store", false },
	[STEP_CALL] = { "callback", false },
};

const char *step_name(enum step_kind kind)
{
	return kinds[kind].name;
}

bool step_fits_graph(enum step_kind kind)
{
	return kinds[kind].fits_graph;
}

static enum place draw_buffer(struct random *random)
{
	return (enum place)random_up_to(random, N_BUFFERS - 1);
}

static void draw_source(struct step *step, bool may_be_same, struct random *random)
{
	if (ranges_overlap(step->to_offset, step->size, step->from_offset, step->size))
		may_be_same = false;
	do
		step->from = draw_buffer(random);
	while (step->from == step->to && !may_be_same);
}

static void draw_rows(struct step *step, struct random *random)
{
	uint32_t row, gap;

	step->height = 1 + random_up_to(random, min_u64(step->size, MAX_ROWS) - 1);
	row = step->size / step->height;
	gap = random_up_to(random, min_u64(row - 1, MAX_ROW_GAP));
	step->width = row - gap;
	step->to_pitch = step->width + random_up_to(random, gap);
	step->from_pitch = step->width + random_up_to(random, gap);
}

void step_complete(struct step *step, uint32_t alignment, struct random *random)
{
	step->to = step->from = draw_buffer(random);
	step->value = (uint32_t)random_next(random) | 1;
	switch (step->kind) {
	case STEP_WRITE:
		step->from = PLACE_HOST;
		break;
	case STEP_READ:
		step->to = PLACE_HOST;
		break;
	case STEP_COPY:
		draw_source(step, true, random);
		break;
	case STEP_COPY_2D:
		draw_source(step, true, random);
		draw_rows(step, random);
		break;
	case STEP_FILL:
		break;
	case STEP_LAUNCH:
		alignment = max_u64(alignment, sizeof(uint32_t));
		step->to_offset = align_down(step->to_offset, alignment);
		step->from_offset = align_down(step->from_offset, alignment);
		step->size = max_u64(align_down(step->size, sizeof(uint32_t)), sizeof(uint32_t));
		draw_source(step, false, random);
		break;
	case STEP_LOAD:
		step->from = PLACE_FILE;
		break;
	case STEP_STORE:
		step->to = PLACE_FILE;
		break;
	case STEP_CALL:
		step->to = step->from = PLACE_HOST;
		break;
	}
}

static void mix(uint32_t *to, const uint32_t *from, size_t count, uint32_t salt)
{
	for (size_t i = 0; i < count; i++)
		to[i] = to[i] * 31 + (from[i] ^ salt);
}

void step_apply(const struct step *step, uint8_t *const places[N_PLACES])
{
	const uint8_t *from = places[step->from] + step->from_offset;
	uint8_t *to = places[step->to] + step->to_offset;

	switch (step->kind) {
	case STEP_WRITE:
	case STEP_READ:
	case STEP_COPY:
	case STEP_LOAD:
	case STEP_STORE:
		memcpy(to, from, step->size);
		break;
	case STEP_COPY_2D:
		for (size_t y = 0; y < step->height; y++)
			memcpy(to + y * step->to_pitch, from + y * step->from_pitch, step->width);
		break;
	case STEP_FILL:
		memset(to, (uint8_t)step->value, step->size);
		break;
	case STEP_LAUNCH:
		mix((void *)to, (const void *)from, step->size / sizeof(uint32_t), step->value);
		break;
	case STEP_CALL:
		for (size_t i = 0; i < step->size; i++)
			to[i] += step->value;
		break;
	}
}
