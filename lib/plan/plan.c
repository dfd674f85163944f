// SPDX-License-Identifier: MIT
/* A plan's life, and running it on the instance of its own. */
#include "lib/plan/instance.h"

/* Names come from files, and messages go to terminals. */
const char *weir_plan_last_error(void)
{
	return error_printable();
}

struct weir_plan *weir_plan_ref(struct weir_plan *plan)
{
	if (plan)
		atomic_fetch_add(&plan->references, 1);
	return plan;
}

void weir_plan_unref(struct weir_plan *plan)
{
	if (!plan || atomic_fetch_sub(&plan->references, 1) > 1)
		return;
	if (plan->own)
		instance_destroy(plan->own);
	for (size_t i = 0; i < plan->spec.n_kernels; i++)
		weir_kernel_unref(plan->spec.kernels[i].kernel);
	for (size_t i = 0; i < plan->spec.n_buffers; i++)
		weir_buffer_unref(plan->spec.buffers[i].tensor.buffer);
	weir_device_unref(plan->device);
	spec_fini(&plan->spec);
	free(plan->path);
	free(plan);
}

int plan_check_open(const struct weir_plan *plan)
{
	if (!plan)
		return fail(-EINVAL, "the plan is NULL");
	if (!plan->device)
		return fail(-EINVAL, "%s was only read: open it to run it", plan->path);
	return 0;
}

static int stop_at_failure(void *failed, size_t index, int status)
{
	if (status < 0)
		*(size_t *)failed = index;
	return status;
}

int plan_create_many(struct weir_device *device, struct weir_creation *items, size_t count,
		     size_t *failed)
{
	return from_library(weir_device_create_many(device, items, count, stop_at_failure, failed));
}

int plan_create_loader(const struct weir_plan *plan, struct weir_stream **out)
{
	int r = from_library(weir_stream_create(plan->device, 0, out));

	if (r == 0)
		r = from_library(weir_stream_set_label(*out, "plan loader"));
	if (r < 0)
		weir_stream_unref(*out);
	return r;
}

static int check_own_instance(const struct weir_plan *plan)
{
	int r = plan_check_open(plan);

	if (r == 0 && !plan->own)
		return fail(-EINVAL, "%s was opened without an instance of its own", plan->path);
	return r;
}

int weir_plan_run(struct weir_plan *plan, struct weir_stream *stream)
{
	return check_own_instance(plan) ?: weir_instance_run(plan->own, NULL, stream, NULL);
}

int weir_plan_run_step(struct weir_plan *plan, struct weir_stream *stream, size_t index)
{
	const struct spec_variant *variant;
	int r = check_own_instance(plan);

	if (r != 0)
		return r;
	variant = plan->spec.own_variant;
	if (index >= variant->public.n_steps)
		return fail(-EINVAL, "there is no step %zu: the plan has %zu", index,
			    variant->public.n_steps);
	instance_lock(plan->own);
	r = shape_check_entry(&plan->spec, plan->own->next.values, variant->entry);
	if (r == 0)
		r = step_queue(&plan->own->next, variant, index, stream);
	instance_unlock(plan->own);
	return r;
}
