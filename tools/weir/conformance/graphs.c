// SPDX-License-Identifier: MIT
/* Graphs: capturing runs nothing, and each replay does it all again, wherever it is queued. */
#include "tools/weir/conformance/mirror.h"

#define N_STEPS 40

struct recording {
	struct step steps[N_STEPS];
	struct weir_graph *once, *twice; /* the second holds two replays of the first */
};

static int capture(struct mirror *mirror, struct recording *recording)
{
	struct weir_stream *stream = mirror->streams[0];
	int r = from_library(weir_stream_capture_begin(stream));

	for (size_t i = 0; r == 0 && i < N_STEPS; i++) {
		recording->steps[i] = mirror_random_step(mirror, true);
		r = mirror_queue(mirror, stream, &recording->steps[i]);
	}
	if (r < 0)
		return r;
	if (weir_stream_capture_end(stream, &recording->once) ||
	    weir_stream_capture_begin(stream) || weir_stream_replay(stream, recording->once) ||
	    weir_stream_replay(stream, recording->once) ||
	    weir_stream_capture_end(stream, &recording->twice))
		return library_failed();
	return mirror_compare(mirror);
}

/* With new bytes everywhere, since a replay must take the host's memory as it is then. */
static int replay(struct mirror *mirror, const struct recording *recording,
		  struct weir_stream *stream, struct weir_graph *graph, int times)
{
	const int runs = graph == recording->twice ? 2 * times : times;
	int r = mirror_randomise(mirror);

	for (int i = 0; r == 0 && i < times; i++)
		r = from_library(weir_stream_replay(stream, graph));
	if (r < 0)
		return r;
	for (int run = 0; run < runs; run++) {
		for (size_t i = 0; i < N_STEPS; i++)
			mirror_expect(mirror, &recording->steps[i]);
	}
	return mirror_compare(mirror);
}

static int capture_and_replay(struct mirror *mirror, struct recording *recording)
{
	if (capture(mirror, recording) < 0)
		return fail_in(-EIO, "capturing");
	if (replay(mirror, recording, mirror->streams[0], recording->once, 1) < 0)
		return fail_in(-EIO, "one replay");
	if (replay(mirror, recording, mirror->streams[1], recording->once, 3) < 0)
		return fail_in(-EIO, "three replays on another stream");
	if (replay(mirror, recording, mirror->streams[2], recording->twice, 1) < 0)
		return fail_in(-EIO, "a graph of replays");
	return trial_pass(mirror->trial,
			  "%d operations replayed once, in a row, on other streams and in a graph",
			  N_STEPS);
}

static int run_graphs(struct mirror *mirror)
{
	struct recording recording = {};
	const int r = capture_and_replay(mirror, &recording);

	weir_graph_unref(recording.twice);
	weir_graph_unref(recording.once);
	return r;
}

int conform_graphs(struct trial *trial)
{
	return mirror_check(trial, 192 * KiB, -1, run_graphs);
}
