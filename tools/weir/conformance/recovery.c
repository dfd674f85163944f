// SPDX-License-Identifier: MIT
/* Refusals, failed work, resets and abort: each gives its error, and writes nothing after it. */
#include <string.h>

#include "tools/weir/conformance/mirror.h"

#define SIZE (64 * KiB)

/* Queued where it must never run, so the mirror is not told to expect it. */
static const struct step forbidden = { STEP_FILL, PLACE_B, PLACE_B, .size = SIZE, .value = 1 };

static int expect_status(int status, int expected, const char *what)
{
	if (status == expected)
		return 0;
	return fail(-EIO, "%s gave '%s', not '%s'", what, status ? weir_last_error() : "success",
		    strerror(-expected));
}

/* Nothing forbidden has run, and @stream works. */
static int expect_recovery(struct mirror *mirror, struct weir_stream *stream)
{
	const struct step step = mirror_step(mirror, STEP_COPY, 0, SIZE / 2, SIZE / 4);
	int r = mirror_compare(mirror);

	if (r == 0)
		r = mirror_run(mirror, stream, &step);
	return r < 0 ? r : mirror_compare(mirror);
}

static int refuse_a_call(struct mirror *mirror)
{
	struct weir_stream *stream = mirror->streams[0];
	const int status = weir_stream_fill(stream, mirror->buffers[PLACE_B], 1, 0, SIZE);

	if (expect_status(status, -ERANGE, "a fill past a buffer's end") < 0)
		return -EIO;
	return expect_recovery(mirror, stream);
}

static int fail_stream(UNUSED void *user, UNUSED int status)
{
	return -ENOSPC;
}

static int fail_in_a_callback(struct mirror *mirror)
{
	struct weir_stream *failing = mirror->streams[0], *waiting = mirror->streams[1];
	struct weir_fence *fence = NULL;
	int r = 0;

	if (weir_stream_call(failing, fail_stream, NULL) || weir_stream_record(failing, &fence) ||
	    weir_stream_wait(waiting, fence))
		r = library_failed();
	weir_fence_unref(fence);
	if (r < 0 || mirror_queue(mirror, failing, &forbidden) < 0 ||
	    mirror_queue(mirror, waiting, &forbidden) < 0 ||
	    expect_status(weir_stream_sync(failing), -ENOSPC, "a stream whose callback fails") <
		    0 ||
	    expect_status(weir_stream_sync(waiting), -ENOSPC, "a stream that waits for it") < 0)
		return -EIO;
	if (weir_stream_reset(failing) || weir_stream_reset(waiting))
		return library_failed();
	return expect_recovery(mirror, waiting);
}

static int load_past_the_end(struct mirror *mirror)
{
	struct weir_stream *stream = mirror->streams[0];
	struct weir_buffer *buffer;
	int r = from_library(weir_buffer_create(mirror->trial->target->device, SIZE, 0, &buffer));

	if (r < 0)
		return r;
	/* The library may notice at the call, or only when the load runs. */
	r = weir_stream_load(stream, buffer, 0, mirror->fd, SIZE / 2, SIZE);
	if (r == 0)
		r = weir_stream_sync(stream);
	r = expect_status(r, -ENODATA, "a load past a file's end");
	weir_buffer_unref(buffer);
	if (r == 0)
		r = from_library(weir_stream_reset(stream));
	return r < 0 ? r : expect_recovery(mirror, stream);
}

/* Holds work behind a fence that never signals.  @cancel must end it, with -ECANCELED. */
static int cancel_held_work(struct mirror *mirror, void (*cancel)(struct mirror *mirror))
{
	struct weir_stream *stream = mirror->streams[0];
	struct weir_fence *gate, *done = NULL;
	int r = weir_fence_create(&gate);

	if (r == 0)
		r = weir_stream_wait(stream, gate);
	if (from_library(r) == 0)
		r = mirror_queue(mirror, stream, &forbidden);
	if (r == 0)
		r = from_library(weir_stream_record(stream, &done));
	if (r == 0) {
		cancel(mirror);
		r = expect_status(weir_fence_wait(done, WEIR_FOREVER), -ECANCELED,
				  "cancelled work");
	}
	weir_fence_unref(done);
	weir_fence_unref(gate);
	return r;
}

static void reset_stream(struct mirror *mirror)
{
	weir_stream_reset(mirror->streams[0]);
}

static int run_failures(struct mirror *mirror)
{
	if (refuse_a_call(mirror) < 0)
		return fail_in(-EIO, "a refused call");
	if (fail_in_a_callback(mirror) < 0)
		return fail_in(-EIO, "a failed callback");
	if (load_past_the_end(mirror) < 0)
		return fail_in(-EIO, "a failed load");
	if (cancel_held_work(mirror, reset_stream) < 0 ||
	    expect_recovery(mirror, mirror->streams[0]) < 0)
		return fail_in(-EIO, "a reset");
	return trial_pass(
		mirror->trial,
		"a refused call, a failed callback, a failed load, and a reset of held work");
}

int conform_recovery(struct trial *trial)
{
	return mirror_check(trial, SIZE, -1, run_failures);
}

static void abort_device(struct mirror *mirror)
{
	weir_device_abort(mirror->trial->target->device);
}

static int run_abort(struct mirror *mirror)
{
	struct weir_device *device = mirror->trial->target->device;

	if (cancel_held_work(mirror, abort_device) < 0 ||
	    expect_status(weir_device_status(device), -ECANCELED, "the device's status") < 0)
		return -EIO;
	return trial_pass(mirror->trial, "it ends work that would never finish");
}

int conform_abort(struct trial *trial)
{
	return mirror_check(trial, SIZE, -1, run_abort);
}
