// SPDX-License-Identifier: MIT
/* drive [PLAN]: runs every exercise on $WEIR_DEVICE, and stops at the first that fails. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/shims/drive.h"
#include "tests/shims/tap/tap.h"

static const uint32_t axpy[] = {
#include "tests/bench/axpy.spv.h"
};

void launch(const struct rig *rig, struct weir_stream *stream, struct weir_buffer *x,
	    struct weir_buffer *y, uint64_t slice)
{
	static const uint32_t groups[3] = { 1, 1, 1 };
	const struct weir_slice slices[] = { { x, slice * SLICE_SIZE, SLICE_SIZE },
					     { y, slice * SLICE_SIZE, SLICE_SIZE } };
	const float a = (float)slice;

	must(weir_stream_launch(stream, rig->axpy, groups, slices, ARRAY_SIZE(slices), &a,
				sizeof(a)));
}

void follow(struct weir_stream *waiter, struct weir_stream *source)
{
	struct weir_fence *fence;

	must(weir_stream_record(source, &fence));
	must(weir_stream_wait(waiter, fence));
	weir_fence_unref(fence);
}

static void rig_open(struct rig *rig)
{
	const struct weir_kernel_opts opts = { .size = sizeof(opts), .label = "axpy" };

	rig->device = open_device(NULL);
	rig->info.size = sizeof(rig->info);
	must(weir_device_query(rig->device, &rig->info));
	rig->stream = weir_stream_current(rig->device);
	must(weir_stream_create(rig->device, 0, &rig->other));
	must(weir_stream_set_label(rig->other, "other"));
	must(weir_kernel_create(rig->device, axpy, sizeof(axpy), &opts, &rig->axpy));
	rig->x = create_buffer(rig->device, BUFFER_SIZE);
	rig->y = create_buffer(rig->device, BUFFER_SIZE);
	must(weir_buffer_create(rig->device, BUFFER_SIZE, WEIR_BUFFER_MAPPABLE, &rig->mapped));
	rig->host = huge_alloc(BUFFER_SIZE);
}

static void rig_close(struct rig *rig)
{
	huge_free(rig->host, BUFFER_SIZE);
	weir_buffer_unref(rig->mapped);
	weir_buffer_unref(rig->y);
	weir_buffer_unref(rig->x);
	weir_kernel_unref(rig->axpy);
	weir_stream_unref(rig->other);
	weir_device_unref(rig->device);
}

static void run_exercises(struct rig *rig, const struct exercise *exercises)
{
	for (const struct exercise *exercise = exercises; exercise->name; exercise++) {
		const char *skipped;

		/* A failure's message follows this. */
		printf("%s: ", exercise->name);
		fflush(stdout);
		tap_take_counts();
		skipped = exercise->run(rig);
		must(weir_stream_sync(rig->stream));
		must(weir_stream_sync(rig->other));
		if (skipped)
			printf("skipped: %s\n", skipped);
		else if (tap_take_counts().jobs)
			puts("done");
		else
			die("no job reached the shim");
	}
}

int main(int argc, char **argv)
{
	struct rig rig = { .plan = argc > 1 ? argv[1] : NULL };

	rig_open(&rig);
	run_exercises(&rig, operation_exercises);
	run_exercises(&rig, sharing_exercises);
	rig_close(&rig);
	return EXIT_SUCCESS;
}
