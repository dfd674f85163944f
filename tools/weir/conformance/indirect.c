// SPDX-License-Identifier: MIT
/* Indirect launches run the groups that a buffer names: none for a 0, and none over the limit. */
#include "tools/weir/conformance/mirror.h"

#define MOST_GROUPS 8
#define N_REPLAYS 2

/* With a copy before each, they are enough for a graph to keep its commands. */
static const uint32_t counts[][3] = {
	{ 3, 1, 1 }, { 0, 1, 1 }, { MOST_GROUPS, 1, 1 }, { 2, 0, 1 }, { 1, 1, 1 },
	{ 2, 1, 0 }, { 0, 0, 0 }, { 5, 1, 1 },		 { 0, 1, 1 },
};

struct indirect {
	struct mirror *mirror;
	struct weir_buffer *table, *next; /* all of the counts, and the next launch's */
	struct weir_graph *graph;
};

static int launch(const struct indirect *indirect, uint32_t salt)
{
	const struct mirror *mirror = indirect->mirror;
	const uint32_t params[] = { MOST_GROUPS * MIX_GROUP_SIZE, salt };
	const struct weir_slice slices[] = { { mirror->buffers[PLACE_A], 0, WEIR_WHOLE },
					     { mirror->buffers[PLACE_B], 0, WEIR_WHOLE } };

	return weir_stream_launch_indirect(mirror->streams[0], mirror->kernel, indirect->next, 0,
					   slices, ARRAY_SIZE(slices), params, sizeof(params));
}

static int launch_all(const struct indirect *indirect)
{
	for (uint32_t i = 0; i < ARRAY_SIZE(counts); i++) {
		if (weir_stream_copy(indirect->mirror->streams[0], indirect->next, 0,
				     indirect->table, i * sizeof(*counts), sizeof(*counts)) ||
		    launch(indirect, i))
			return library_failed();
	}
	return 0;
}

static int compare_all(struct mirror *mirror)
{
	for (uint32_t i = 0; i < ARRAY_SIZE(counts); i++) {
		const uint64_t groups = (uint64_t)counts[i][0] * counts[i][1] * counts[i][2];

		mirror_expect(mirror, &(struct step){
					      .kind = STEP_LAUNCH,
					      .to = PLACE_B,
					      .from = PLACE_A,
					      .size = groups * MIX_GROUP_SIZE * sizeof(uint32_t),
					      .value = i,
				      });
	}
	return mirror_compare(mirror);
}

static int replay_all(struct indirect *indirect)
{
	struct weir_stream *stream = indirect->mirror->streams[0];
	int r = 0;

	if (weir_stream_capture_begin(stream) || launch_all(indirect) ||
	    weir_stream_capture_end(stream, &indirect->graph))
		return library_failed();
	for (int i = 0; r == 0 && i < N_REPLAYS; i++) {
		r = from_library(weir_stream_replay(stream, indirect->graph));
		if (r == 0)
			r = compare_all(indirect->mirror);
	}
	return r;
}

static int launch_too_many(const struct indirect *indirect)
{
	struct mirror *mirror = indirect->mirror;
	const uint32_t limit = mirror->trial->target->info.max_groups[1];
	const uint32_t too_many[3] = { 1, limit + 1, 1 };
	int r;

	if (limit == UINT32_MAX)
		return 0;
	if (weir_buffer_write(indirect->next, 0, too_many, sizeof(too_many)) || launch(indirect, 0))
		return library_failed();
	r = weir_stream_sync(mirror->streams[0]);
	if (r == 0)
		return fail(-EIO, "it was not refused");
	if (r != -E2BIG || weir_stream_reset(mirror->streams[0]))
		return library_failed();
	return mirror_compare(mirror);
}

static int try_all(struct indirect *indirect)
{
	struct mirror *mirror = indirect->mirror;
	struct weir_device *device = mirror->trial->target->device;

	if (weir_buffer_create(device, sizeof(counts), 0, &indirect->table) ||
	    weir_buffer_create(device, sizeof(*counts), 0, &indirect->next) ||
	    weir_buffer_write(indirect->table, 0, counts, sizeof(counts)))
		return library_failed();
	if (launch_all(indirect) < 0 || compare_all(mirror) < 0)
		return fail_in(-EIO, "on a stream");
	if (replay_all(indirect) < 0)
		return fail_in(-EIO, "in a graph");
	if (launch_too_many(indirect) < 0)
		return fail_in(-EIO, "a count over the limit");
	return trial_pass(mirror->trial,
			  "counts from a buffer, zeros among them, on a stream and in a graph");
}

static int run_indirect(struct mirror *mirror)
{
	struct indirect indirect = { .mirror = mirror };
	const int r = try_all(&indirect);

	weir_graph_unref(indirect.graph);
	weir_buffer_unref(indirect.next);
	weir_buffer_unref(indirect.table);
	return r;
}

int conform_indirect(struct trial *trial)
{
	if (!trial_has(trial, WEIR_FEATURE_INDIRECT_LAUNCH))
		return trial_skip(trial, "this device, or its daemon, has no indirect launches");
	return mirror_check(trial, 4 * KiB, -1, run_indirect);
}
