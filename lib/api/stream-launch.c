// SPDX-License-Identifier: MIT
/* The public calls that launch a kernel, and their checks of bindings, groups and parameters. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "lib/api/checks.h"
#include "lib/op/driver.h"
#include "lib/sched/buffer.h"
#include "lib/sched/capture.h"

#define refuse(code, kernel, format, ...) \
	fail(code, "launch of %s: " format, name_of(kernel), ##__VA_ARGS__)

/* The words for a slice's start, which go before its buffer's name. */
struct place {
	char text[64];
};

static struct place place_of(const struct weir_slice *slice)
{
	struct place out;

	if (slice->buffer->flags & BUFFER_WRAPPED)
		snprintf(out.text, sizeof(out.text), "address %#" PRIx64 " in", slice_start(slice));
	else
		snprintf(out.text, sizeof(out.text), "offset %" PRIu64 " of%s", slice_start(slice),
			 slice->buffer->dma_buf.offset ? " the dma-buf behind" : "");
	return out;
}

/* Makes @slice, the caller's for @binding, exact. */
static int check_binding(const struct weir_kernel *kernel, const struct spirv_binding *binding,
			 struct weir_slice *slice)
{
	const struct weir_device *device = kernel->object.device;
	const struct weir_device_info *info = &device->info;
	uint32_t alignment = binding->uniform ? info->uniform_alignment : info->storage_alignment;
	uint64_t max_size = binding->uniform ? info->max_uniform_size : info->max_storage_size;
	const char *kind = binding->uniform ? "uniform" : "storage";
	struct weir_buffer *buffer = slice->buffer;

	if (unlikely(!buffer))
		return refuse(-EINVAL, kernel, "binding %u has no buffer", binding->index);
	if (unlikely(buffer->object.device != device))
		return object_refuse(&buffer->object, device, "launch", "buffer");
	if (slice->size == WEIR_WHOLE)
		slice->size = buffer->size - min_u64(slice->offset, buffer->size);
	if (slice_check_range(slice, "launch") < 0)
		return -ERANGE;
	if (unlikely(slice->size == 0))
		return refuse(-EINVAL, kernel, "the slice of %s for binding %u is empty",
			      name_of(buffer), binding->index);
	if (unlikely(buffer->flags & BUFFER_READ_ONLY) && binding->writes)
		return refuse(-EINVAL, kernel,
			      "%s is read-only, but binding %u is not declared readonly",
			      name_of(buffer), binding->index);
	if (unlikely(slice_start(slice) & (alignment - 1)))
		return refuse(-EINVAL, kernel,
			      "binding %u is at %s %s, but %s_alignment of %s is %u",
			      binding->index, place_of(slice).text, name_of(buffer), kind,
			      info->name, alignment);
	if (unlikely(slice->size > max_size) && !slice_is_unsized(slice))
		return refuse(
			-E2BIG, kernel,
			"binding %u is %" PRIu64 " bytes of %s, but max_%s_size of %s is %" PRIu64,
			binding->index, slice->size, name_of(buffer), kind, info->name, max_size);
	return 0;
}

/* Gathers the slices that the kernel uses in @used. */
static int check_slices(const struct weir_kernel *kernel, const struct weir_slice *slices,
			size_t n_slices, struct weir_slice *used)
{
	for (uint32_t i = 0; i < kernel->info.n_bindings; i++) {
		const struct spirv_binding *binding = &kernel->info.bindings[i];
		int r;

		if (unlikely(!slices || binding->index >= n_slices))
			return refuse(-EINVAL, kernel, "it uses binding %u, but has %zu slices",
				      binding->index, slices ? n_slices : 0);
		used[i] = slices[binding->index];
		r = check_binding(kernel, binding, &used[i]);
		if (r < 0)
			return r;
	}
	return 0;
}

static int check_params(const struct weir_kernel *kernel, size_t params_size)
{
	if (unlikely(params_size < kernel->info.params_size))
		return refuse(-EINVAL, kernel, "it takes %u bytes of parameters, but has %zu",
			      kernel->info.params_size, params_size);
	return 0;
}

static void note_extra_params(const struct weir_kernel *kernel, size_t params_size)
{
	if (unlikely(kernel->checked) && params_size > kernel->info.params_size)
		checker->extra_params(kernel, params_size);
}

static int check_call(struct weir_stream *stream, const struct weir_kernel *kernel,
		      size_t params_size)
{
	const struct weir_device *device;
	int r = stream_check(stream, "launch");

	if (r < 0)
		return r;
	device = stream->object.device;
	if (unlikely(!kernel || kernel->object.device != device))
		return object_refuse(object_of(kernel), device, "launch", "kernel");
	return check_params(kernel, params_size);
}

static int check_groups(const struct weir_kernel *kernel, const uint32_t groups[3])
{
	if (unlikely(!groups))
		return refuse(-EINVAL, kernel, "the group counts are NULL");
	return kernel_check_groups(kernel, groups, "launch");
}

static int check_counts(const struct weir_kernel *kernel, const struct weir_slice *counts)
{
	const struct weir_device *device = kernel->object.device;
	struct weir_buffer *buffer = counts->buffer;

	if (!buffer || buffer->object.device != device)
		return object_refuse(object_of(buffer), device, "launch", "buffer of group counts");
	if (slice_check_range(counts, "launch") < 0)
		return -ERANGE;
	if (slice_start(counts) % sizeof(uint32_t))
		return refuse(-EINVAL, kernel, "the group counts in %s are not aligned to 4 bytes",
			      name_of(buffer));
	return 0;
}

int weir_stream_launch(struct weir_stream *stream, struct weir_kernel *kernel,
		       const uint32_t groups[3], const struct weir_slice *slices, size_t n_slices,
		       const void *params, size_t params_size)
{
	struct weir_slice used[SPIRV_MAX_BINDINGS];
	struct weir_op op;
	int r = check_call(stream, kernel, params ? params_size : 0);

	if (r == 0)
		r = check_groups(kernel, groups) ?: check_slices(kernel, slices, n_slices, used);
	if (r < 0)
		return stream_refuse(stream, r);
	if (params)
		note_extra_params(kernel, params_size);
	op = (struct weir_op){
		.kind = WEIR_OP_LAUNCH,
		.launch = { .kernel = kernel,
			    .groups = { groups[0], groups[1], groups[2] },
			    .slices = used,
			    .params = params },
	};
	return unlikely(op_is_empty(&op)) ? capture_empty_launch(stream, &op) :
					    stream_push(stream, &op);
}

int launch_set_args(struct weir_op *op, const struct weir_launch_args *args)
{
	const struct weir_kernel *kernel = op->launch.kernel;

	if (args->groups && op->kind == WEIR_OP_LAUNCH_INDIRECT)
		return refuse(-EINVAL, kernel, "it is indirect, and takes no group counts");
	if (args->groups) {
		if (check_groups(kernel, args->groups) < 0)
			return -E2BIG;
		memcpy(op->launch.groups, args->groups, sizeof(op->launch.groups));
	}
	if (args->params) {
		if (check_params(kernel, args->params_size) < 0)
			return -EINVAL;
		note_extra_params(kernel, args->params_size);
		memcpy((void *)op->launch.params, args->params, kernel->info.params_size);
	}
	return 0;
}

int launch_check_slice(const struct weir_op *op, uint32_t index)
{
	const struct weir_kernel *kernel = op->launch.kernel;
	struct weir_slice slice;

	if (index == kernel->info.n_bindings)
		return check_counts(kernel, &op->launch.counts);
	slice = op->launch.slices[index];
	return check_binding(kernel, &kernel->info.bindings[index], &slice);
}

int weir_stream_launch_indirect(struct weir_stream *stream, struct weir_kernel *kernel,
				struct weir_buffer *counts, uint64_t offset,
				const struct weir_slice *slices, size_t n_slices,
				const void *params, size_t params_size)
{
	struct weir_slice used[SPIRV_MAX_BINDINGS];
	struct weir_op op = {
		.kind = WEIR_OP_LAUNCH_INDIRECT,
		.launch = { .kernel = kernel,
			    .slices = used,
			    .params = params,
			    .counts = { counts, offset, COUNTS_SIZE } },
	};
	int r = check_call(stream, kernel, params ? params_size : 0);

	if (r == 0)
		r = check_slices(kernel, slices, n_slices, used);
	if (r == 0)
		r = check_counts(kernel, &op.launch.counts);
	if (r == 0)
		r = kernel->object.device->driver->prepare_indirect(kernel->object.device);
	if (r < 0)
		return stream_refuse(stream, r);
	if (params)
		note_extra_params(kernel, params_size);
	return stream_push(stream, &op);
}
