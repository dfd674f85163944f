// SPDX-License-Identifier: MIT
/* The C side of bench.py: the same runs, in the cheapest way that the library has. */
#include <err.h>
#include <weir-plan.h>

void bench_open(const char *path);
void bench_run(int count, const float *x, const float *b, float *y);

static const struct weir_tensor *x_tensor, *b_tensor, *y_tensor;
static struct weir_stream *stream;
static struct weir_plan *plan;

void bench_open(const char *path)
{
	struct weir_device *device;

	if (weir_device_open(NULL, &device) < 0)
		errx(1, "%s", weir_last_error());
	if (weir_plan_open(device, path, NULL, &plan) < 0 ||
	    weir_plan_find(plan, "x", &x_tensor) < 0 || weir_plan_find(plan, "b", &b_tensor) < 0 ||
	    weir_plan_find(plan, "y", &y_tensor) < 0)
		errx(1, "%s", weir_plan_last_error());
	stream = weir_stream_current(device);
	weir_device_unref(device);
}

void bench_run(int count, const float *x, const float *b, float *y)
{
	while (count--) {
		if (weir_stream_write(stream, x_tensor->buffer, 0, x, x_tensor->bytes) < 0 ||
		    weir_stream_write(stream, b_tensor->buffer, 0, b, b_tensor->bytes) < 0 ||
		    weir_plan_run(plan, stream) < 0 ||
		    weir_stream_read(stream, y_tensor->buffer, 0, y, y_tensor->bytes) < 0 ||
		    weir_stream_sync(stream) < 0)
			errx(1, "%s", weir_last_error());
	}
}
