// SPDX-License-Identifier: MIT
/* The Vulkan driver's table.  Each entry hands its call to the part of the driver that serves it.
 */
#include "drivers/vulkan/context.h"
#include "drivers/vulkan/record/batch.h"

static void vulkan_halt(struct weir_device *device)
{
	struct vk_context *context = vk_context_of(device);

	context->vk.halted = true;
	for (uint32_t i = 0; i < context->vk.physical.n_queues; i++)
		vk_recorder_halt(&context->recorders[i]);
}

static bool vulkan_quiesce(struct weir_device *device, int64_t deadline)
{
	return vk_queues_drain(&vk_context_of(device)->vk, deadline);
}

static void vulkan_upkeep(struct weir_device *device)
{
	vk_cache_save(&vk_context_of(device)->kernels.cache);
	vk_kernels_sweep(&vk_context_of(device)->kernels);
}

static int vulkan_memory(struct weir_device *device, struct weir_memory_info *info)
{
	vk_memory_query(&vk_context_of(device)->memory, info);
	return 0;
}

static int vulkan_buffer_create(struct weir_buffer *buffer)
{
	struct vk_context *context = vk_context_of(buffer->object.device);

	/* No copy is queued before the first buffer exists, and this is the caller's own thread. */
	vk_copier_prepare(&context->copier, &context->kernels);
	return vk_buffer_create(&context->memory, buffer);
}

static void vulkan_buffer_destroy(struct weir_buffer *buffer)
{
	vk_memory_free(&vk_context_of(buffer->object.device)->memory, buffer->priv);
}

static int vulkan_access_begin(const struct weir_slice *slice, bool write)
{
	struct vk_device *vk = &vk_context_of(slice->buffer->object.device)->vk;

	if (write)
		return 0;
	return vk_range_invalidate(vk, slice->buffer->priv, slice->offset, slice->size);
}

static int vulkan_access_end(const struct weir_slice *slice, bool write)
{
	struct vk_device *vk = &vk_context_of(slice->buffer->object.device)->vk;

	if (!write)
		return 0;
	return vk_range_flush(vk, slice->buffer->priv, slice->offset, slice->size);
}

static struct vk_kernels *kernels_of(const struct weir_device *device)
{
	return &vk_context_of(device)->kernels;
}

static int vulkan_kernel_create(struct weir_kernel *kernel, const uint32_t *words, size_t n_words,
				const struct weir_kernel_opts *opts)
{
	const struct vk_source source = { words, n_words, opts, .inspected = false };

	return vk_kernel_create(kernels_of(kernel->object.device), kernel, &source);
}

static void vulkan_kernel_destroy(struct weir_kernel *kernel)
{
	vk_kernel_destroy(kernels_of(kernel->object.device), kernel->priv);
}

static int vulkan_kernel_inspect(struct weir_kernel *kernel, const uint32_t *words, size_t n_words,
				 const struct weir_kernel_opts *opts, struct statistics *out)
{
	const struct vk_source source = { words, n_words, opts, .inspected = true };

	return vk_kernel_inspect(kernels_of(kernel->object.device), kernel, &source, out);
}

static int vulkan_prepare_indirect(struct weir_device *device)
{
	return vk_guard_prepare(&vk_context_of(device)->guard, kernels_of(device));
}

static int vulkan_stream_create(struct driver_stream *stream)
{
	return vk_stream_create(&vk_context_of(stream->device)->recorders[stream->queue], stream);
}

static int vulkan_graph_create(struct weir_graph *graph)
{
	const struct vk_device *vk = &vk_context_of(graph->object.device)->vk;

	return vk_graph_create(graph, !vk->quirks.runs_empty_indirect);
}

static void vulkan_graph_destroy(struct weir_graph *graph)
{
	struct recordings *recordings = &vk_context_of(graph->object.device)->recordings;
	struct vk_graph *ours = graph->priv;

	for (size_t i = 0; i < ours->n_sections; i++)
		recordings_drop(recordings, &ours->sections[i], 0);
	vk_graph_destroy(graph);
}

static int vulkan_batch_submit(struct batch *batch)
{
	struct weir_device *device = batch->stream->device;

	/* A program may never close its device, but it launches once its kernels are made. */
	if (vk_batch_of(batch)->pace.n_kernels && kernels_of(device)->cache.changed)
		device->events->upkeep_wanted(device);
	return vk_batch_submit(batch);
}

static void vulkan_poll(struct weir_device *device, uint32_t queue, int64_t timeout_ns)
{
	vk_recorder_poll(&vk_context_of(device)->recorders[queue], timeout_ns);
}

static int vulkan_export_sync_file(struct driver_stream *stream, uint64_t ticket UNUSED, int *out)
{
	return vk_queue_export(&vk_context_of(stream->device)->vk.queues[stream->queue], out);
}

const struct driver vulkan_driver = {
	.claims = vulkan_claims,
	.list = vulkan_list,
	.find_node = vulkan_find_node,
	.open = vulkan_open,
	.close = vulkan_close,
	.halt = vulkan_halt,
	.quiesce = vulkan_quiesce,
	.upkeep = vulkan_upkeep,
	.memory = vulkan_memory,
	.buffer_create = vulkan_buffer_create,
	.buffer_destroy = vulkan_buffer_destroy,
	.access_begin = vulkan_access_begin,
	.access_end = vulkan_access_end,
	.kernel_create = vulkan_kernel_create,
	.kernel_destroy = vulkan_kernel_destroy,
	.kernel_inspect = vulkan_kernel_inspect,
	.prepare_indirect = vulkan_prepare_indirect,
	.stream_create = vulkan_stream_create,
	.stream_destroy = vk_stream_destroy,
	.graph_create = vulkan_graph_create,
	.graph_destroy = vulkan_graph_destroy,
	.route = vk_route,
	.batch_open = vk_batch_open,
	.batch_add = vk_batch_add,
	.batch_submit = vulkan_batch_submit,
	.batch_retire = vk_batch_retire,
	.poll = vulkan_poll,
	.export_sync_file = vulkan_export_sync_file,
};
