// SPDX-License-Identifier: MIT
/* The counted work, as a user of weir writes it. */
#include <weir-plan.h>

#include "tests/shims/count.h"

static const uint32_t axpy[] = {
#include "tests/bench/axpy.spv.h"
};

static struct weir_device *device;
static struct weir_stream *stream;
static struct weir_kernel *kernel;
static struct weir_plan *plan;
static struct weir_buffer *x, *y;

static void open_plan(const char *path)
{
	if (weir_plan_open(device, path, NULL, &plan))
		die("%s", weir_plan_last_error());
	x = weir_buffer_ref(weir_plan_input(plan, 0)->buffer);
	y = weir_buffer_ref(weir_plan_output(plan, 0)->buffer);
}

static void open_task(const struct task *task, const struct data *data)
{
	device = open_device(NULL);
	stream = weir_stream_current(device);
	kernel = NULL;
	plan = NULL;
	if (task->work == WORK_PLAN) {
		open_plan(data->plan);
	} else {
		x = create_buffer(device, task->x_size);
		y = create_buffer(device, task->y_size);
	}
	if (task->work == WORK_LAUNCH || task->work == WORK_CHAIN)
		must(weir_kernel_create(device, axpy, sizeof(axpy), NULL, &kernel));
	must(weir_buffer_write(x, 0, data->x, task->x_size));
	must(weir_buffer_write(y, 0, data->y, task->y_size));
}

static void queue_launches(int count)
{
	static const uint32_t groups[3] = { 1, 1, 1 };
	const struct weir_slice slices[] = { { x, 0, WEIR_WHOLE }, { y, 0, WEIR_WHOLE } };
	const float a = 1;

	for (int i = 0; i < count; i++)
		must(weir_stream_launch(stream, kernel, groups, slices, ARRAY_SIZE(slices), &a,
					sizeof(a)));
}

static void queue_work(enum work work)
{
	switch (work) {
	case WORK_LAUNCH:
		queue_launches(1);
		break;
	case WORK_CHAIN:
		queue_launches(N_LAUNCHES);
		break;
	case WORK_ROWS:
		must(weir_stream_copy_2d(stream, y, 0, ROW_SIZE, x, 0, ROW_PITCH, ROW_SIZE,
					 N_ROWS));
		break;
	case WORK_FILLS:
		for (uint64_t i = 0; i < N_FILLS; i++)
			must(weir_stream_fill(stream, y, i * FILL_PITCH, i, FILL_SIZE));
		break;
	case WORK_PLAN:
		must(weir_plan_run(plan, stream));
		break;
	}
}

static void run_task(const struct task *task, const struct data *data)
{
	if (task->trip)
		must(weir_stream_write(stream, x, 0, data->x, task->x_size));
	queue_work(task->work);
	if (task->trip)
		must(weir_stream_read(stream, y, 0, data->y, task->y_size));
	must(weir_stream_sync(stream));
}

static void close_task(const struct task *task, const struct data *data)
{
	must(weir_buffer_read(y, 0, data->y, task->y_size));
	weir_buffer_unref(y);
	weir_buffer_unref(x);
	weir_plan_unref(plan);
	weir_kernel_unref(kernel);
	weir_device_unref(device);
}

const struct way with_weir = { "weir", open_task, run_task, close_task };
