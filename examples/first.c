// SPDX-License-Identifier: MIT
/*
 * Squares some numbers on the default device.  To build it by itself, in a copy of this folder:
 *
 *   glslangValidator --target-env vulkan1.1 -x -o square.spv.h square.comp
 *   cc -o first first.c $(pkg-config --cflags --libs weir)
 */
#include <err.h>
#include <stdio.h>
#include <weir.h>

#define COUNT 1024

static const uint32_t square[] = {
#include "square.spv.h"
};

int main(void)
{
	const uint32_t groups[3] = { COUNT / 64, 1, 1 };
	struct weir_slice slice = { .size = WEIR_WHOLE };
	struct weir_device *device;
	struct weir_kernel *kernel;
	uint32_t numbers[COUNT];

	for (uint32_t i = 0; i < COUNT; i++)
		numbers[i] = i;

	if (weir_device_open(NULL, &device) ||
	    weir_kernel_create(device, square, sizeof(square), NULL, &kernel) ||
	    weir_buffer_create(device, sizeof(numbers), 0, &slice.buffer))
		errx(1, "%s", weir_last_error());

	/* The launch is only queued.  The read follows it on the current stream, and waits. */
	if (weir_buffer_write(slice.buffer, 0, numbers, sizeof(numbers)) ||
	    weir_stream_launch(weir_stream_current(device), kernel, groups, &slice, 1, NULL, 0) ||
	    weir_buffer_read(slice.buffer, 0, numbers, sizeof(numbers)))
		errx(1, "%s", weir_last_error());

	for (uint32_t i = 0; i < COUNT; i++) {
		if (numbers[i] != i * i)
			errx(1, "the square of %u came out as %u", i, numbers[i]);
	}
	printf("%s squared %d numbers\n", weir_device_name(device), COUNT);

	weir_buffer_unref(slice.buffer);
	weir_kernel_unref(kernel);
	weir_device_unref(device);
	return 0;
}
