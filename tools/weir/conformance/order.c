// SPDX-License-Identifier: MIT
/* Order between streams: behind a host fence, from stream to stream, and across devices. */
#include <string.h>

#include "tools/weir/conformance/mirror.h"

#define SIZE (256 * KiB)
#define HAND_OVERS 120

/* The held stream must see what happens meanwhile: a fill of its source, and new host memory. */
static int overtake(struct mirror *mirror, struct weir_fence *gate, struct weir_fence **done)
{
	const struct step copy = { STEP_COPY, PLACE_B, PLACE_A, .size = SIZE };
	const struct step write = { STEP_WRITE, PLACE_MAPPABLE, PLACE_HOST, .size = SIZE };
	const struct step fill = { STEP_FILL, PLACE_A, PLACE_A, .size = SIZE / 2, .value = 7 };
	struct weir_stream *held = mirror->streams[0], *other = mirror->streams[1];

	if (weir_stream_wait(held, gate))
		return library_failed();
	if (mirror_queue(mirror, held, &copy) < 0 || mirror_queue(mirror, held, &write) < 0)
		return -EIO;
	if (weir_stream_record(held, done) || weir_stream_flush(held))
		return library_failed();
	if (mirror_run(mirror, other, &fill) < 0 || from_library(weir_stream_sync(other)) < 0)
		return -EIO;
	if (weir_fence_wait(*done, 5 * MSEC) != -ETIMEDOUT)
		return fail(-EIO, "it ran ahead of the fence");

	random_fill(&mirror->random, mirror->host, SIZE);
	memcpy(mirror->expected[PLACE_HOST], mirror->host, SIZE);
	if (weir_fence_signal(gate, 0) || weir_fence_wait(*done, WEIR_FOREVER))
		return library_failed();
	mirror_expect(mirror, &copy);
	mirror_expect(mirror, &write);
	return mirror_compare(mirror);
}

static int hold_a_stream(struct mirror *mirror)
{
	struct weir_fence *gate, *done = NULL;
	int r = from_library(weir_fence_create(&gate));

	if (r == 0)
		r = overtake(mirror, gate, &done);
	weir_fence_unref(done);
	weir_fence_unref(gate);
	return r < 0 ? fail_in(r, "a stream that waits for the host") : 0;
}

/* Each step needs the result of the one before, which another stream ran. */
static int hand_over(struct mirror *mirror)
{
	struct step step = { .to = PLACE_A, .from = PLACE_B };
	int r = 0;

	for (uint32_t i = 0; r == 0 && i < HAND_OVERS; i++) {
		const enum place written = step.to;

		step = (struct step){ STEP_LAUNCH, step.from, written, .size = SIZE, .value = i };
		if (!mirror->kernel) {
			/* Each copy moves the bytes on by one. */
			step.kind = STEP_COPY;
			step.to_offset = 1;
			step.size--;
		}
		r = mirror_run(mirror, mirror->streams[i % N_STREAMS], &step);
	}
	if (r == 0)
		r = mirror_compare(mirror);
	return r < 0 ? fail_in(r, "from stream to stream") : 0;
}

/* Buffer A goes to the other device, whose stream then copies it on to buffer B. */
static int copy_through(struct mirror *mirror, struct weir_device *other)
{
	const struct step effect = { STEP_COPY, PLACE_B, PLACE_A, .size = SIZE };
	struct weir_stream *here = mirror->streams[0], *there = weir_stream_current(other);
	struct weir_fence *arrived = NULL;
	struct weir_buffer *buffer;
	int r = 0;

	if (weir_buffer_create(other, SIZE, 0, &buffer) ||
	    weir_stream_copy(here, buffer, 0, mirror->buffers[PLACE_A], 0, SIZE) ||
	    weir_stream_record(here, &arrived) || weir_stream_wait(there, arrived) ||
	    weir_stream_copy(there, mirror->buffers[PLACE_B], 0, buffer, 0, SIZE) ||
	    weir_stream_sync(there))
		r = library_failed();
	weir_fence_unref(arrived);
	weir_buffer_unref(buffer);
	mirror_expect(mirror, &effect);
	return r < 0 ? r : mirror_compare(mirror);
}

static int cross_devices(struct mirror *mirror)
{
	struct weir_device *other;
	int r = from_library(weir_device_open("cpu", &other));

	if (r == 0)
		r = copy_through(mirror, other);
	weir_device_unref(other);
	return r < 0 ? fail_in(r, "through another device") : 0;
}

static int run_order(struct mirror *mirror)
{
	if (hold_a_stream(mirror) < 0 || hand_over(mirror) < 0 || cross_devices(mirror) < 0)
		return -EIO;
	return trial_pass(
		mirror->trial,
		"a held stream is passed, %d hand-overs among %d streams, another device's fence",
		HAND_OVERS, N_STREAMS);
}

int conform_order(struct trial *trial)
{
	return mirror_check(trial, SIZE, -1, run_order);
}
