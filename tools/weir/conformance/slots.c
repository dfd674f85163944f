// SPDX-License-Identifier: MIT
/* A graph with slots works on the slices of each replay, new ones and earlier ones alike. */
#include "tools/weir/conformance/mirror.h"

#define N_STEPS 20 /* enough for the graph to keep its commands */
#define N_REPLAYS 9
#define SLICE_SIZE (4 * KiB)
#define SLICE_WORDS (SLICE_SIZE / sizeof(uint32_t))

enum slot {
	SLOT_FROM,
	SLOT_TO,
	N_SLOTS
};

/* A copy, and then launches.  Without kernels they are all copies. */
static enum step_kind kind_of(const struct mirror *mirror, uint32_t step)
{
	return step && mirror_can_run(mirror, STEP_LAUNCH) ? STEP_LAUNCH : STEP_COPY;
}

static int queue_step(struct mirror *mirror, const struct weir_slice *slots, uint32_t step)
{
	const uint32_t groups[3] = { SLICE_WORDS / MIX_GROUP_SIZE, 1, 1 };
	const uint32_t params[] = { SLICE_WORDS, step };

	if (kind_of(mirror, step) == STEP_COPY)
		return weir_stream_copy(mirror->streams[0], slots[SLOT_TO].buffer, 0,
					slots[SLOT_FROM].buffer, 0, SLICE_SIZE);
	return weir_stream_launch(mirror->streams[0], mirror->kernel, groups, slots, N_SLOTS,
				  params, sizeof(params));
}

static int capture(struct mirror *mirror, struct weir_graph **out)
{
	struct weir_slice slots[N_SLOTS] = { { .size = WEIR_WHOLE }, { .size = WEIR_WHOLE } };
	struct weir_stream *stream = mirror->streams[0];
	int r = weir_stream_capture_begin(stream);

	for (size_t i = 0; r == 0 && i < N_SLOTS; i++)
		r = weir_stream_capture_slot(stream, &slots[i].buffer);
	for (uint32_t i = 0; r == 0 && i < N_STEPS; i++)
		r = queue_step(mirror, slots, i);
	if (r == 0)
		r = weir_stream_capture_end(stream, out);
	r = from_library(r);
	for (size_t i = 0; i < N_SLOTS; i++)
		weir_buffer_unref(slots[i].buffer);
	return r;
}

/* From one buffer to the next.  After six rounds the slices are the first ones again. */
static int replay(struct mirror *mirror, struct weir_graph *graph, uint32_t round)
{
	struct step step = {
		.from = round % N_BUFFERS,
		.to = (round + 1) % N_BUFFERS,
		.to_offset = round % 2 * SLICE_SIZE,
		.size = SLICE_SIZE,
	};
	const struct weir_slice slices[N_SLOTS] = {
		[SLOT_FROM] = { mirror->buffers[step.from], 0, SLICE_SIZE },
		[SLOT_TO] = { mirror->buffers[step.to], step.to_offset, SLICE_SIZE },
	};
	const struct weir_replay_opts opts = { sizeof(opts), slices, N_SLOTS, NULL, 0 };

	if (mirror_randomise(mirror) < 0)
		return -EIO;
	if (weir_stream_replay_with(mirror->streams[0], graph, &opts))
		return library_failed();
	for (step.value = 0; step.value < N_STEPS; step.value++) {
		step.kind = kind_of(mirror, step.value);
		mirror_expect(mirror, &step);
	}
	return mirror_compare(mirror);
}

static int run_slots(struct mirror *mirror)
{
	struct weir_graph *graph = NULL;
	int r = capture(mirror, &graph);

	for (uint32_t round = 0; r == 0 && round < N_REPLAYS; round++)
		r = replay(mirror, graph, round);
	weir_graph_unref(graph);
	if (r < 0)
		return r;
	return trial_pass(mirror->trial, "%d replays of one graph, with changing slices",
			  N_REPLAYS);
}

int conform_slots(struct trial *trial)
{
	return mirror_check(trial, 2 * SLICE_SIZE, -1, run_slots);
}
