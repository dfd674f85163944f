// SPDX-License-Identifier: MIT
/*
 * The counted work in hand-written Vulkan: mapped buffers, one command buffer and one fence.
 * The rows and the fills are a kernel each, since V3DV makes a job of every region and fill.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/plan/plan.h"
#include "tests/bench/raw.h"
#include "tests/shims/count.h"

#define MAX_ITEMS 256
#define GROUP_SIZE 64

#define must_plan(call)                                               \
	do {                                                          \
		if (call)                                             \
			die("%s: %s", #call, weir_plan_last_error()); \
	} while (0)

static const uint32_t axpy[] = {
#include "tests/bench/axpy.spv.h"
};

static const uint32_t rows[] = {
#include "tests/shims/rows.spv.h"
};

static const uint32_t fills[] = {
#include "tests/shims/fills.spv.h"
};

static struct raw raw;
static struct raw_buffer buffers[MAX_ITEMS], x, y;
static struct raw_kernel kernels[MAX_ITEMS];
static struct raw_launch launches[MAX_ITEMS];
static size_t n_buffers, n_kernels, n_launches;
static struct weir_plan *plan;

static struct raw_buffer add_buffer(size_t size)
{
	struct raw_buffer *buffer = &buffers[n_buffers++];

	*buffer = raw_buffer_create(&raw, size, true);
	memset(buffer->map, 0, size);
	return *buffer;
}

/* @count launches of a kernel from x to y. */
static void add_launches(const uint32_t *code, size_t size, struct raw_launch launch,
			 uint32_t params_size, size_t count)
{
	const VkDescriptorBufferInfo both[] = { { x.buffer, 0, VK_WHOLE_SIZE },
						{ y.buffer, 0, VK_WHOLE_SIZE } };

	kernels[n_kernels] = raw_kernel_create(&raw, code, size, ARRAY_SIZE(both), params_size);
	launch.kernel = &kernels[n_kernels++];
	launch.set = raw_bind(&raw, launch.kernel, both);
	while (count--)
		launches[n_launches++] = launch;
}

static void add_axpy(size_t count)
{
	static const float a = 1;

	add_launches(axpy, sizeof(axpy), (struct raw_launch){ .groups = { 1, 1, 1 }, .params = &a },
		     sizeof(a), count);
}

static void add_rows(void)
{
	static const uint32_t words[] = { ROW_SIZE / 4, ROW_PITCH / 4 };
	const struct raw_launch launch = {
		.groups = { align_up(words[0], GROUP_SIZE) / GROUP_SIZE, N_ROWS, 1 },
		.params = words,
	};

	add_launches(rows, sizeof(rows), launch, sizeof(words), 1);
}

/* x is their table. */
static void add_fills(void)
{
	static const uint32_t words = FILL_SIZE / 4;
	struct {
		uint32_t first_word, value;
	} *table = x.map;

	for (uint32_t i = 0; i < N_FILLS; i++) {
		table[i].first_word = i * FILL_PITCH / 4;
		table[i].value = i * 0x01010101;
	}
	add_launches(fills, sizeof(fills),
		     (struct raw_launch){ .groups = { N_FILLS, 1, 1 }, .params = &words },
		     sizeof(words), 1);
}

static struct source open_beside_plan(const char *name)
{
	struct source source;
	char *path;

	must_plan(path_beside(plan->path, name, &path));
	must_plan(source_open(&source, path));
	free(path);
	return source;
}

static void add_plan_buffers(struct spec *spec)
{
	struct source weights = open_beside_plan(spec->weights);
	struct safetensors contents;

	must_plan(safetensors_read(&weights, &contents));
	for (size_t i = 0; i < spec->n_buffers; i++)
		if (spec->buffers[i].role == ROLE_WEIGHTS)
			must_plan(spec_resolve_tensor(&spec->buffers[i], &contents));
	must_plan(spec_resolve_slices(spec));
	for (size_t i = 0; i < spec->n_buffers; i++) {
		const struct spec_buffer *each = &spec->buffers[i];
		struct raw_buffer buffer = add_buffer(each->tensor.bytes);

		if (each->role == ROLE_WEIGHTS)
			must_plan(source_read(&weights, each->file_offset, buffer.map,
					      each->tensor.bytes));
		else if (each->role == ROLE_INPUT)
			x = buffer;
		else if (each->role == ROLE_OUTPUT)
			y = buffer;
	}
	safetensors_fini(&contents);
	source_close(&weights);
}

/* Its first step tells its layout. */
static const struct raw_kernel *kernel_of(const struct spec_step *step)
{
	struct raw_kernel *kernel = &kernels[step->kernel - plan->spec.kernels];
	struct source module;
	char *code;

	if (kernel->pipeline)
		return kernel;
	module = open_beside_plan(step->kernel->spirv);
	must_plan(source_load(&module, "a kernel", 0, module.size, module.size, &code));
	*kernel = raw_kernel_create(&raw, (const void *)code, module.size, step->n_slices,
				    step->params_size);
	free(code);
	source_close(&module);
	return kernel;
}

static void add_step(const struct spec_step *step)
{
	struct raw_launch *launch = &launches[n_launches++];
	VkDescriptorBufferInfo bound[RAW_MAX_BUFFERS];

	if (step->kind != STEP_LAUNCH || step->kernel->n_constants || step->kernel->subgroup_size)
		die("the step '%s' is not a plain launch", spec_step_name(step));
	*launch = (struct raw_launch){ .kernel = kernel_of(step), .params = step->params };
	for (size_t i = 0; i < ARRAY_SIZE(step->groups); i++)
		launch->groups[i] = step->groups[i].fixed;
	for (size_t i = 0; i < step->n_slices; i++) {
		const struct spec_slice *slice = &step->slices[i];

		bound[i] = (VkDescriptorBufferInfo){
			buffers[slice->buffer - plan->spec.buffers].buffer, slice->offset.fixed,
			slice->bytes.fixed
		};
	}
	launch->set = raw_bind(&raw, launch->kernel, bound);
}

static void add_plan(const char *path)
{
	const struct spec_variant *variant;

	must_plan(weir_plan_read(path, &plan));
	if (plan->spec.version != 1)
		die("%s is not of version 1", path);
	variant = plan->spec.variants;
	if (max_u64(plan->spec.n_buffers, max_u64(plan->spec.n_kernels, variant->public.n_steps)) >
	    MAX_ITEMS)
		die("%s is too large", path);
	add_plan_buffers(&plan->spec);
	n_kernels = plan->spec.n_kernels;
	for (size_t i = 0; i < variant->public.n_steps; i++)
		add_step(&variant->steps[i]);
}

static void open_task(const struct task *task, const struct data *data)
{
	raw_open(&raw);
	if (task->work != WORK_PLAN) {
		x = add_buffer(task->x_size);
		y = add_buffer(task->y_size);
		memcpy(x.map, data->x, task->x_size);
	}
	switch (task->work) {
	case WORK_LAUNCH:
		add_axpy(1);
		break;
	case WORK_CHAIN:
		add_axpy(N_LAUNCHES);
		break;
	case WORK_ROWS:
		add_rows();
		break;
	case WORK_FILLS:
		add_fills();
		break;
	case WORK_PLAN:
		add_plan(data->plan);
		memcpy(x.map, data->x, task->x_size);
		break;
	}
}

static void run_task(const struct task *task, const struct data *data)
{
	if (task->trip)
		memcpy(x.map, data->x, task->x_size);
	raw_begin(&raw);
	for (size_t i = 0; i < n_launches; i++)
		raw_launch(&raw, &launches[i], i == n_launches - 1);
	raw_end(&raw);
	raw_run(&raw);
	raw_reset(&raw);
	if (task->trip)
		memcpy(data->y, y.map, task->y_size);
}

static void close_task(const struct task *task, const struct data *data)
{
	memcpy(data->y, y.map, task->y_size);
	n_launches = 0;
	while (n_kernels)
		raw_kernel_destroy(&raw, &kernels[--n_kernels]);
	memset(kernels, 0, sizeof(kernels));
	while (n_buffers)
		raw_buffer_destroy(&raw, &buffers[--n_buffers]);
	weir_plan_unref(plan);
	plan = NULL;
	raw_close(&raw);
}

const struct way by_hand = { "hand", open_task, run_task, close_task };
