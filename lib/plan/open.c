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

static void report_progress_if_due(struct opening *opening)
{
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

/* Creates the @n @kernels, which come from one module. */
static int create_from_module(struct opening *opening, struct spec_kernel **kernels, size_t n)
{
	char *path, *code = NULL;
	size_t size;
	int r = path_beside(opening->plan->path, kernels[0]->spirv, &path);

	if (r < 0)
		return r;
	r = kernel_read_module(path, &code, &size);
	if (r < 0)
		kernel_fail_in(r, kernels[0], path);
	for (size_t i = 0; r == 0 && i < n; i++) {
		struct spec_kernel *kernel = kernels[i];
		const struct weir_kernel_opts opts = kernel_opts(kernel);

		report_progress_if_due(opening);
		r = weir_kernel_create(opening->plan->device, code, size, &opts, &kernel->kernel);
		r = kernel_from_library(r, opening->plan->device, kernel, path);
	}
	free(code);
	free(path);
	return r;
}

static int by_module(const void *a, const void *b)
{
	const struct spec_kernel *x = *(struct spec_kernel *const *)a;
	const struct spec_kernel *y = *(struct spec_kernel *const *)b;
	int order = strcmp(x->spirv, y->spirv);

	return order ? order : (x > y) - (x < y);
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
	const struct spec *spec = &opening->plan->spec;
	struct spec_kernel **kernels = array_alloc(spec->n_kernels, sizeof(struct spec_kernel *));
	size_t n = spec->n_kernels, first = 0;
	int r = 0;

	if (!kernels)
		return fail_memory();
	for (size_t i = 0; i < n; i++)
		kernels[i] = &spec->kernels[i];
	qsort(kernels, n, sizeof(struct spec_kernel *), by_module);
	for (size_t end = 1; r == 0 && end <= n; end++) {
		if (end < n && !strcmp(kernels[end]->spirv, kernels[first]->spirv))
			continue;
		r = create_from_module(opening, kernels + first, end - first);
		first = end;
	}
	free(kernels);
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
