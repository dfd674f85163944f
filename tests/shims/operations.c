// SPDX-License-Identifier: MIT
/* Every kind of operation on one device's own buffers. */
#include <stdio.h>
#include <unistd.h>
#include <weir-plan.h>

#include "tests/shims/drive.h"
#include "tests/shims/tap/tap.h"

#define PATIENCE (60 * SEC)

/* Around a word, an atom, a page, what rides in a batch, a stage's piece and its ring. */
static const uint64_t sizes[] = { 1, 3, 4, 255, 4097, 64 * KiB, 64 * KiB + 1, 600001, 7 * MiB + 1 };
static const uint64_t offsets[] = { 0, 1, 254 };

static const uint32_t scale[] = {
#include "tests/shims/scale.spv.h"
};

static const char *writes_and_reads(struct rig *rig)
{
	struct weir_buffer *const buffers[] = { rig->y, rig->mapped };

	for (size_t b = 0; b < ARRAY_SIZE(buffers); b++) {
		for (size_t s = 0; s < ARRAY_SIZE(sizes); s++) {
			const uint64_t offset = offsets[(s + b) % ARRAY_SIZE(offsets)];

			must(weir_stream_write(rig->stream, buffers[b], offset, rig->host + 1,
					       sizes[s]));
			launch(rig, rig->stream, rig->x, buffers[b], 0);
			must(weir_stream_read(rig->stream, buffers[b], offset, rig->host + 3,
					      sizes[s]));
		}
	}
	return NULL;
}

static const char *copies(struct rig *rig)
{
	for (size_t s = 0; s < ARRAY_SIZE(sizes); s++) {
		for (size_t o = 0; o < ARRAY_SIZE(offsets); o++) {
			must(weir_stream_copy(rig->stream, rig->y, offsets[o], rig->x, 0,
					      sizes[s]));
			must(weir_stream_copy(rig->stream, rig->mapped, offsets[o], rig->y,
					      offsets[o], sizes[s]));
		}
	}
	must(weir_stream_copy(rig->stream, rig->x, 1001, rig->x, 2, 999));
	return NULL;
}

static const char *rectangles(struct rig *rig)
{
	static const struct {
		uint32_t offset, width, pitch, height;
	} shapes[] = {
		{ 0, 1920, 2048, 1080 }, { 0, 640, 640, 480 },	{ 0, 1, 1, 1 },
		{ 1, 1, 3, 20 },	 { 3, 1001, 1003, 17 }, { 4, 100000, 100004, 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		must(weir_stream_copy_2d(rig->stream, rig->y, 0, shapes[i].width, rig->x,
					 shapes[i].offset, shapes[i].pitch, shapes[i].width,
					 shapes[i].height));
	/* The rows of one buffer interleave. */
	must(weir_stream_copy_2d(rig->stream, rig->y, 51, 102, rig->y, 0, 102, 51, 30));
	return NULL;
}

static const char *fills(struct rig *rig)
{
	for (size_t s = 0; s < ARRAY_SIZE(sizes); s++)
		for (size_t o = 0; o < ARRAY_SIZE(offsets); o++)
			must(weir_stream_fill(rig->stream, rig->y, offsets[o], s, sizes[s]));
	for (uint64_t i = 0; i < 100; i++)
		must(weir_stream_fill(rig->stream, rig->x, i * 101, i, i + 1));
	launch(rig, rig->stream, rig->x, rig->y, 0);
	return NULL;
}

static void launch_scale(const struct rig *rig, struct weir_device *device, size_t subgroup_size)
{
	const struct weir_kernel_opts opts = {
		.size = sizeof(opts),
		.constants = &(struct weir_constant){ .id = 0, .size = 4, .bits = 0x3f800000 },
		.n_constants = 1,
		.subgroup_size = subgroup_size,
	};
	struct weir_buffer *buffer = create_buffer(device, 4 * KiB);
	const struct weir_slice slices[] = {
		{ buffer, rig->info.uniform_alignment, sizeof(float) },
		{ 0 },
		{ buffer, KiB + rig->info.storage_alignment, KiB },
	};
	struct weir_kernel *kernel;

	must(weir_kernel_create(device, scale, sizeof(scale), &opts, &kernel));
	must(weir_stream_fill(weir_stream_current(device), buffer, 0, 0, 4 * KiB));
	must(weir_stream_launch(weir_stream_current(device), kernel, (uint32_t[]){ 2, 2, 2 },
				slices, ARRAY_SIZE(slices), NULL, 0));
	weir_kernel_unref(kernel);
	weir_buffer_unref(buffer);
}

/* Dependent ones, then independent ones that outnumber a pool of descriptors. */
static const char *launches(struct rig *rig)
{
	for (int i = 0; i < 20; i++) {
		launch(rig, rig->stream, rig->x, rig->y, 0);
		launch(rig, rig->stream, rig->y, rig->x, 0);
	}
	for (uint64_t i = 0; i < 300; i++)
		launch(rig, rig->stream, rig->x, rig->y, i);
	launch_scale(rig, rig->device, 0);
	return NULL;
}

static const char *subgroup_size(struct rig *rig)
{
	if (!(rig->info.features & WEIR_FEATURE_SUBGROUP_SIZE))
		return "the driver lets no kernel choose its subgroup size";
	launch_scale(rig, rig->device, rig->info.min_subgroup_size);
	return NULL;
}

static int do_nothing(void *user UNUSED, int status)
{
	return status;
}

static const char *files_and_callbacks(struct rig *rig)
{
	FILE *file = tmpfile();

	if (!file)
		die("cannot make a temporary file");
	for (size_t s = 0; s < ARRAY_SIZE(sizes); s++) {
		launch(rig, rig->stream, rig->x, rig->y, 0);
		must(weir_stream_store(rig->stream, rig->y, 1, fileno(file), 5, sizes[s]));
		must(weir_stream_load(rig->stream, rig->x, 3, fileno(file), 5, sizes[s]));
		must(weir_stream_call(rig->stream, do_nothing, NULL));
	}
	fclose(file);
	return NULL;
}

/* One of each that a graph can hold, each depending on the one before. */
static void queue_mixture(const struct rig *rig, struct weir_stream *stream)
{
	must(weir_stream_write(stream, rig->x, 1, rig->host, 1001));
	must(weir_stream_fill(stream, rig->x, 3, 7, 77));
	launch(rig, stream, rig->x, rig->y, 0);
	must(weir_stream_copy(stream, rig->x, 2, rig->y, 1, 333));
	must(weir_stream_copy_2d(stream, rig->y, 0, 40, rig->x, 0, 44, 36, 20));
	launch(rig, stream, rig->y, rig->x, 1);
	must(weir_stream_fill(stream, rig->x, 0, 0, 4 * KiB));
	must(weir_stream_read(stream, rig->x, 5, rig->host + 4 * KiB, 999));
}

static const char *graphs(struct rig *rig)
{
	struct weir_graph *inner, *outer;

	must(weir_stream_capture_begin(rig->other));
	queue_mixture(rig, rig->other);
	must(weir_stream_capture_end(rig->other, &inner));
	must(weir_stream_capture_begin(rig->other));
	must(weir_stream_replay(rig->other, inner));
	launch(rig, rig->other, rig->x, rig->y, 0);
	must(weir_stream_replay(rig->other, inner));
	must(weir_stream_capture_end(rig->other, &outer));

	must(weir_stream_replay(rig->other, inner));
	must(weir_stream_replay(rig->other, outer));
	follow(rig->stream, rig->other);
	must(weir_stream_replay(rig->stream, outer));
	weir_graph_unref(outer);
	weir_graph_unref(inner);
	return NULL;
}

/* Across batches, and with more stamps than one batch holds. */
static const char *time_with(struct rig *rig, enum weir_clock clock)
{
	struct weir_timer *whole, *part;
	uint64_t ns;

	must(weir_timer_create(rig->device, clock, &whole));
	must(weir_timer_create(rig->device, clock, &part));
	must(weir_stream_timer_start(rig->stream, whole));
	queue_mixture(rig, rig->stream);
	must(weir_stream_sync(rig->stream));
	for (int i = 0; i < 40; i++) {
		must(weir_stream_timer_start(rig->stream, part));
		launch(rig, rig->stream, rig->x, rig->y, 0);
		must(weir_stream_timer_stop(rig->stream, part));
	}
	must(weir_stream_timer_stop(rig->stream, whole));
	must(weir_timer_elapsed(whole, &ns));
	must(weir_timer_elapsed(part, &ns));
	weir_timer_unref(part);
	weir_timer_unref(whole);
	return NULL;
}

static const char *device_timers(struct rig *rig)
{
	if (!(rig->info.features & WEIR_FEATURE_DEVICE_CLOCK))
		return "the driver has no timestamps over this shim";
	return time_with(rig, WEIR_CLOCK_DEVICE);
}

static const char *host_timers(struct rig *rig)
{
	return time_with(rig, WEIR_CLOCK_HOST);
}

static void await_batches(uint64_t count)
{
	const int64_t deadline = deadline_after(PATIENCE);

	for (uint64_t seen = 0; seen < count; seen += tap_take_counts().batches) {
		if (now_ns() > deadline)
			die("work was held on the host");
		usleep(1000);
	}
}

/* The GPU is paused until both have been submitted, so the wait has to be the device's. */
static void wait_on_device(struct rig *rig, struct weir_stream *waiter, struct weir_stream *source)
{
	tap_take_counts();
	tap_set_paused(true);
	launch(rig, source, rig->x, rig->y, 0);
	follow(waiter, source);
	launch(rig, waiter, rig->y, rig->x, 0);
	must(weir_stream_flush(waiter));
	await_batches(2);
	tap_set_paused(false);
	must(weir_stream_sync(waiter));
	must(weir_stream_sync(source));
}

static const char *waits(struct rig *rig)
{
	struct weir_stream *urgent;

	wait_on_device(rig, rig->other, rig->stream);
	wait_on_device(rig, rig->stream, rig->other);

	must(weir_stream_create(rig->device, WEIR_STREAM_URGENT, &urgent));
	for (int i = 0; i < 3; i++) {
		queue_mixture(rig, rig->stream);
		follow(urgent, rig->stream);
		queue_mixture(rig, urgent);
		follow(rig->other, urgent);
		queue_mixture(rig, rig->other);
		follow(rig->stream, rig->other);
	}
	weir_stream_unref(urgent);
	return NULL;
}

/* After one that long, weir asks the driver whether a watchdog has struck. */
static const char *slow_batch(struct rig *rig)
{
	tap_set_paused(true);
	launch(rig, rig->stream, rig->x, rig->y, 0);
	must(weir_stream_flush(rig->stream));
	await_batches(1);
	usleep(1100 * 1000);
	tap_set_paused(false);
	must(weir_stream_sync(rig->stream));
	launch(rig, rig->stream, rig->x, rig->y, 0);
	return NULL;
}

static const char *second_device(struct rig *rig)
{
	const struct weir_device_opts opts = { .size = sizeof(opts), .flags = WEIR_DEVICE_ROBUST };
	struct weir_device *robust;
	struct weir_buffer *buffer;

	must(weir_device_open_with(NULL, &opts, &robust));
	launch_scale(rig, robust, 0);
	buffer = create_buffer(robust, MiB);
	must(weir_buffer_copy(buffer, 1, rig->x, 2, 600001));
	must(weir_buffer_copy(rig->y, 3, buffer, 0, 255));
	weir_buffer_unref(buffer);
	weir_device_unref(robust);
	return NULL;
}

static const char *plan(struct rig *rig)
{
	const struct weir_tensor *input, *output;
	struct weir_plan *model;

	if (!rig->plan)
		return "no plan was given";
	if (weir_plan_open(rig->device, rig->plan, NULL, &model))
		die("%s", weir_plan_last_error());
	input = weir_plan_input(model, 0);
	output = weir_plan_output(model, 0);
	for (int i = 0; i < 3; i++) {
		must(weir_stream_write(rig->stream, input->buffer, 0, rig->host, input->bytes));
		must(weir_plan_run(model, rig->stream));
		must(weir_stream_read(rig->stream, output->buffer, 0, rig->host, output->bytes));
	}
	weir_plan_unref(model);
	return NULL;
}

const struct exercise operation_exercises[] = {
	{ "writes and reads", writes_and_reads },
	{ "copies", copies },
	{ "rectangles", rectangles },
	{ "fills", fills },
	{ "launches", launches },
	{ "a subgroup size", subgroup_size },
	{ "files and callbacks", files_and_callbacks },
	{ "graphs", graphs },
	{ "device timers", device_timers },
	{ "host timers", host_timers },
	{ "waits", waits },
	{ "a slow batch", slow_batch },
	{ "a second, robust device", second_device },
	{ "the plan", plan },
	{ 0 },
};
