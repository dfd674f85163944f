// SPDX-License-Identifier: MIT
/* Launches axpy.comp, a kernel with two buffers and two parameters. */
#include <err.h>
#include <stdio.h>
#include <weir.h>

#define COUNT 5
#define GROUP_SIZE 64 /* the kernel's local_size_x */

static const uint32_t spirv[] = {
#include "axpy.spv.h"
};

/* Laid out as the kernel's Params. */
struct params {
	float a;
	uint32_t count;
};

static void check(int result)
{
	if (result < 0)
		errx(1, "%s", weir_last_error());
}

int main(void)
{
	const uint32_t groups[3] = { (COUNT + GROUP_SIZE - 1) / GROUP_SIZE, 1, 1 };
	const struct params params = { .a = 10, .count = COUNT };
	float x[COUNT] = { 1, 2, 3, 4, 5 }, y[COUNT] = { 5, 4, 3, 2, 1 };
	struct weir_slice slices[2] = { { .size = WEIR_WHOLE }, { .size = WEIR_WHOLE } };
	struct weir_device *device;
	struct weir_kernel *kernel;
	struct weir_stream *stream;

	check(weir_device_open(NULL, &device));
	check(weir_kernel_create(device, spirv, sizeof(spirv), NULL, &kernel));
	check(weir_buffer_create(device, sizeof(x), 0, &slices[0].buffer));
	check(weir_buffer_create(device, sizeof(y), 0, &slices[1].buffer));

	stream = weir_stream_current(device);
	check(weir_stream_write(stream, slices[0].buffer, 0, x, sizeof(x)));
	check(weir_stream_write(stream, slices[1].buffer, 0, y, sizeof(y)));
	check(weir_stream_launch(stream, kernel, groups, slices, 2, &params, sizeof(params)));
	check(weir_stream_read(stream, slices[1].buffer, 0, y, sizeof(y)));
	check(weir_stream_sync(stream));
	printf("%g %g %g %g %g\n", y[0], y[1], y[2], y[3], y[4]);

	weir_buffer_unref(slices[0].buffer);
	weir_buffer_unref(slices[1].buffer);
	weir_kernel_unref(kernel);
	weir_device_unref(device);
	return 0;
}
