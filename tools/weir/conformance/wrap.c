// SPDX-License-Identifier: MIT
/* The host's own memory as a buffer: the device reads and writes it in place. */
#include "tools/weir/conformance/mirror.h"

/* And its alignment, which is enough for any driver's pieces. */
#define SIZE (64 * KiB)
#define WORDS (SIZE / sizeof(uint32_t))

/* @wrapped is the host's memory from @offset on. */
static int use_wrapped(struct mirror *mirror, struct weir_buffer *wrapped, uint64_t offset)
{
	const uint32_t groups[3] = { WORDS / MIX_GROUP_SIZE, 1, 1 }, params[] = { WORDS, 0 };
	struct weir_buffer *a = mirror->buffers[PLACE_A], *b = mirror->buffers[PLACE_B];
	const struct weir_slice slices[] = { { b, 0, SIZE }, { wrapped, 0, SIZE } };
	struct weir_stream *stream = mirror->streams[0];
	const struct step out = { .kind = STEP_COPY,
				  .to = PLACE_A,
				  .from = PLACE_HOST,
				  .from_offset = offset,
				  .size = SIZE };
	struct step in = { .kind = STEP_COPY,
			   .to = PLACE_HOST,
			   .from = PLACE_B,
			   .to_offset = offset,
			   .size = SIZE };

	if (weir_stream_copy(stream, a, 0, wrapped, 0, SIZE) ||
	    weir_stream_copy(stream, wrapped, 0, b, 0, SIZE))
		return library_failed();
	mirror_expect(mirror, &out);
	mirror_expect(mirror, &in);
	if (mirror_can_run(mirror, STEP_LAUNCH)) {
		if (weir_stream_launch(stream, mirror->kernel, groups, slices, ARRAY_SIZE(slices),
				       params, sizeof(params)))
			return library_failed();
		in.kind = STEP_LAUNCH;
		mirror_expect(mirror, &in);
	}
	return mirror_compare(mirror);
}

static int run_wrap(struct mirror *mirror)
{
	const uint64_t offset = align_up((uintptr_t)mirror->host, SIZE) - (uintptr_t)mirror->host;
	struct weir_fence *released;
	struct weir_buffer *wrapped;
	int r = from_library(weir_buffer_wrap(mirror->trial->target->device, mirror->host + offset,
					      SIZE, 0, &released, &wrapped));

	if (r == -EOPNOTSUPP)
		return trial_skip(mirror->trial, "%s", error_text());
	if (r < 0)
		return r;
	r = use_wrapped(mirror, wrapped, offset);
	weir_buffer_unref(wrapped);
	if (r == 0)
		r = from_library(weir_fence_wait(released, WEIR_FOREVER));
	weir_fence_unref(released);
	if (r == 0)
		return trial_pass(mirror->trial, "the host's memory read and written in place");
	/* The device may still be using it, so it is never freed. */
	mirror->host = NULL;
	return r;
}

int conform_wrap(struct trial *trial)
{
	if (!trial_has(trial, WEIR_FEATURE_WRAP))
		return trial_skip(trial, "this device cannot use the host's memory as a buffer");
	return mirror_check(trial, 2 * SIZE, -1, run_wrap);
}
