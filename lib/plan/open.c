// SPDX-License-Identifier: MIT
/*
 * Opening a plan.  All that can be checked without the device comes first.  Then
 * the weights load on a stream of their own while this thread creates the kernels.
 */
#include <malloc.h>
#include <string.h>

#include "lib/plan/instance.h"
#include "lib/plan/kernel.h"
#include "lib/plan/weights.h"

#define PROGRESS_INTERVAL_NS (100 * MSEC)

struct opening {
	struct weir_plan *plan;
	struct weir_plan_opts opts;
	struct weight_files weights;
	struct weir_stream *stream;
	int64_t reported_at; /* when progress was last reported */
};

static int copy_opts(const struct weir_plan_opts *opts, struct weir_plan_opts *out)
{
	if (!opts)
		return 0;
	if (opts->size < sizeof(opts->size) || opts->size % sizeof(opts->size))
		return fail(-EINVAL, "the options' size is %zu; set it to their sizeof",
			    opts->size);
	for (size_t i = sizeof(*out); i < opts->size; i++)
		if (((const char *)opts)[i])
			return fail(-EINVAL, "byte %zu of the options is unknown and not zero", i);
	memcpy(out, opts, min_u64(opts->size, sizeof(*out)));
	if (out->flags & ~(uint64_t)WEIR_PLAN_NO_INSTANCE)
		return fail(-EINVAL, "the options have unknown flags %#" PRIx64, out->flags);
	return 0;
}

static void report_progress(struct opening *opening)
{
	struct weir_stream_info info = { .size = sizeof(info) };

	if (opening->opts.progress && weir_stream_query(opening->stream, &info) == 0)
		opening->opts.progress(opening->opts.user, info.file_done, info.file_bytes);
	opening->reported_at = now_ns();
}

static void report_progress_if_due(void *user)
{
	struct opening *opening = user;

	if (now_ns() - opening->reported_at >= PROGRESS_INTERVAL_NS)
		report_progress(opening);
}

static int create_buffers(const struct opening *opening)
{
	struct weir_plan *plan = opening->plan;
	struct spec *spec = &plan->spec;
	int r = 0;

	if (spec->weights) {
		r = weights_load(spec, &opening->weights, plan->device, opening->stream);
		if (r < 0)
			return fail_in(r, "weights %s", opening->weights.path);
	}
	if (opening->opts.flags & WEIR_PLAN_NO_INSTANCE)
		return 0;
	r = instance_create(plan, WEIR_INSTANCE_NO_BINDING, true, opening->stream, &plan->own);
	for (size_t i = 0; r == 0 && i < spec->n_buffers; i++)
		if (spec->buffers[i].port)
			spec->buffers[i].tensor.buffer = weir_buffer_ref(plan->own->buffers[i]);
	return r;
}

/* A driver's compiler leaves megabytes of freed heap, which glibc keeps unless it is told. */
static void release_free_heap(void)
{
#ifdef __GLIBC__
	malloc_trim(0);
#endif
}

static int create_kernels(struct opening *opening)
{
	const int r = kernels_create(opening->plan, report_progress_if_due, opening);

	release_free_heap();
	return r;
}

static int wait_for_buffers(struct opening *opening, struct weir_fence *filled)
{
	int64_t timeout = opening->opts.progress ? PROGRESS_INTERVAL_NS : WEIR_FOREVER;
	int r;

	while ((r = weir_fence_wait(filled, timeout)) == -ETIMEDOUT)
		report_progress(opening);
	if (from_library(r) == 0)
		report_progress(opening);
	else if (opening->weights.path)
		error_prefix("weights %s", opening->weights.path);
	return r;
}

static int set_up_device(struct opening *opening)
{
	struct weir_fence *filled = NULL;
	int r = plan_create_loader(opening->plan, &opening->stream);

	if (r < 0)
		return r;
	opening->reported_at = now_ns();
	r = create_buffers(opening);
	if (r == 0)
		r = from_library(weir_stream_record(opening->stream, &filled));
	if (r == 0)
		r = from_library(weir_stream_flush(opening->stream));
	if (r == 0)
		r = create_kernels(opening);
	if (r == 0 && opening->plan->own)
		r = stages_capture(opening->plan->own, opening->stream);
	if (r == 0)
		r = wait_for_buffers(opening, filled);
	/* Cancels the loads, which would hold the failed plan's memory until they end. */
	if (r < 0)
		weir_stream_reset(opening->stream);
	weir_fence_unref(filled);
	weir_stream_unref(opening->stream);
	return r;
}

static int open_plan(struct weir_device *device, const char *path,
		     const struct weir_plan_opts *opts, struct weir_plan **out)
{
	struct opening opening = { 0 };
	int r;

	if (out)
		*out = NULL;
	if (!device || !path || !out)
		return fail(-EINVAL, "the device, the path or the place for the result is NULL");
	r = copy_opts(opts, &opening.opts);
	if (r < 0)
		return r;
	r = weir_plan_read(path, &opening.plan);
	if (r < 0)
		return r;

	opening.plan->device = weir_device_ref(device);
	if (opening.plan->spec.weights)
		r = weight_files_open(&opening.weights, &opening.plan->spec, path);
	if (r == 0)
		r = spec_resolve_slices(&opening.plan->spec);
	if (r == 0)
		r = set_up_device(&opening);
	weight_files_close(&opening.weights);
	if (r < 0) {
		weir_plan_unref(opening.plan);
		return fail_in(r, "%s", path);
	}
	*out = opening.plan;
	return 0;
}

int weir_plan_open(struct weir_device *device, const char *path, const struct weir_plan_opts *opts,
		   struct weir_plan **out)
{
	int r;

	weir_trace_begin("open plan");
	r = open_plan(device, path, opts, out);
	weir_trace_end();
	return r;
}
