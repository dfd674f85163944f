// SPDX-License-Identifier: MIT
/* app MISTAKE: a small pipeline as a newcomer writes it, with one of a newcomer's mistakes. */
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <weir.h>

#define PIXELS (224 * 224)
#define FRAME_SIZE (PIXELS * sizeof(uint32_t))

static const uint32_t affine[] = {
#include "tests/conformance/kernels/affine.spv.h"
};

static const char *mistake;
static struct weir_stream *upload, *compute;
static struct weir_buffer *frames[2], *tensor;
static struct weir_kernel *kernel;
static uint32_t result[PIXELS];

static bool makes(const char *name)
{
	return strstr(mistake, name);
}

static void check(int status)
{
	if (status < 0)
		errx(1, "%s", weir_last_error());
}

static void set_up(struct weir_device *device)
{
	const struct weir_kernel_opts opts = { .size = sizeof(opts), .label = "normalize" };

	check(weir_stream_create(device, 0, &upload));
	check(weir_stream_set_label(upload, "upload"));
	check(weir_stream_create(device, 0, &compute));
	check(weir_stream_set_label(compute, "compute"));
	check(weir_kernel_create(device, affine, sizeof(affine), &opts, &kernel));
	for (int i = 0; i < 2; i++) {
		check(weir_buffer_create(device, FRAME_SIZE, 0, &frames[i]));
		check(weir_buffer_set_label(frames[i], "frame"));
	}
	check(weir_buffer_create(device, makes("small-tensor") ? 64 * 64 * 4 : FRAME_SIZE, 0,
				 &tensor));
	check(weir_buffer_set_label(tensor, "tensor"));
}

static void launch(struct weir_buffer *frame)
{
	const uint32_t groups[3] = { PIXELS / 64, 1, 1 }, params[4] = { PIXELS, 3, 1 };
	const struct weir_slice in = { frame, 0, WEIR_WHOLE }, out = { tensor, 0, WEIR_WHOLE };
	const struct weir_slice right[] = { in, out }, swapped[] = { out, in };

	check(weir_stream_launch(compute, kernel, groups, makes("swapped") ? swapped : right, 2,
				 params, makes("extra-params") ? 16 : 12));
}

static void process(uint32_t number)
{
	struct weir_buffer *frame = frames[number % 2];
	/* Far below where new mappings go, so that none of a driver's takes its place. */
	uint32_t *pixels = mmap((void *)0x20000000, FRAME_SIZE, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct weir_fence *uploaded;

	if (pixels == MAP_FAILED)
		err(1, "mmap");
	for (size_t i = 0; i < PIXELS; i++)
		pixels[i] = number;
	check(weir_stream_write(upload, frame, 0, pixels,
				makes("short-upload") ? PIXELS : FRAME_SIZE));
	check(weir_stream_record(upload, &uploaded));
	if (!makes("no-wait"))
		check(weir_stream_wait(compute, uploaded));
	if (!makes("leak"))
		weir_fence_unref(uploaded);
	launch(frame);
	check(weir_stream_read(compute, tensor, 0, result, weir_buffer_size(tensor)));
	check(weir_stream_sync(compute));
	munmap(pixels, FRAME_SIZE);
	printf("frame %u: %u\n", number, result[0]);
}

int main(int argc, char **argv)
{
	struct weir_device *device;

	mistake = argc > 1 ? argv[1] : "";
	check(weir_device_open(NULL, &device));
	set_up(device);
	/* Volatile, or the compiler may unroll it into several places. */
	for (volatile uint32_t number = 0; number < (makes("once") ? 1 : 4); number++)
		process(number);

	weir_buffer_unref(tensor);
	weir_buffer_unref(frames[0]);
	weir_buffer_unref(frames[1]);
	weir_kernel_unref(kernel);
	weir_stream_unref(compute);
	weir_stream_unref(upload);
	weir_device_unref(device);
	return 0;
}
