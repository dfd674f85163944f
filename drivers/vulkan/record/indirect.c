// SPDX-License-Identifier: MIT
/*
 * Recording an indirect launch.  The guard kernel copies its counts to the batch's
 * own memory, where nobody can change them, and the dispatch takes them from there.
 *
 * Where a count of 0 would not stop the kernel, the batch ends after the guard.  The
 * host reads the copy when that retires, and the next batch has a direct launch, or none.
 */
#include <string.h>

#include "drivers/vulkan/record/batch.h"

static struct span verdict_span(const struct vk_batch *batch, uint32_t index)
{
	return span_in(batch->verdicts, index * batch->memory->unit, sizeof(struct guard_verdict));
}

/* The counts need only be aligned to a word, so their binding begins a little earlier. */
static int record_guard(struct vk_batch *batch, struct span counts, const struct span *verdict)
{
	const struct weir_device_info *info = &batch->vk->device->info;
	const uint32_t skip = counts.offset % info->storage_alignment;
	const struct guard_params params = {
		.limits = { info->max_groups[0], info->max_groups[1], info->max_groups[2] },
		.first = skip / sizeof(uint32_t),
	};
	struct access bindings[N_GUARD_BINDINGS];
	int r;

	counts.offset -= skip;
	counts.size += skip;
	bindings[GUARD_COUNTS] = (struct access){ counts, false };
	bindings[GUARD_VERDICT] = (struct access){ *verdict, true };
	r = vk_bind_kernel(batch, &batch->recorder->guard->kernel, bindings, &params);
	if (r < 0)
		return r;
	vk_order(batch, USE_STORAGE, bindings, N_GUARD_BINDINGS);
	batch->vk->fn.CmdDispatch(batch->commands, 1, 1, 1);
	return 0;
}

static int record_as_direct(struct vk_batch *batch, const struct weir_op *op)
{
	struct vk_stream *stream = batch->stream;
	const uint32_t *groups = stream->counts;
	int r = 0;

	if (groups[0] && groups[1] && groups[2])
		r = vk_record_launch(batch, op, groups);
	stream->guarded = r == BATCH_FULL;
	return r;
}

int vk_record_indirect(struct vk_batch *batch, const struct weir_op *op)
{
	const bool guard_only = batch->vk->quirks.runs_empty_indirect;
	const struct weir_kernel *kernel = op->launch.kernel;
	struct vk_memory *memory = batch->memory;
	struct span verdict;
	int r = 0;

	if (batch->stream->guarded)
		return record_as_direct(batch, op);
	if (batch->n_indirect == MAX_INDIRECT ||
	    !vk_has_descriptors(batch, 2, N_GUARD_BINDINGS + kernel->info.n_bindings) ||
	    (!guard_only && !vk_is_paced_in(batch, op, NULL)))
		return BATCH_FULL;
	if (!batch->verdicts)
		r = vk_memory_alloc(memory, memory->mappable, MAX_INDIRECT * memory->unit,
				    &batch->verdicts);
	if (r < 0)
		return r;

	verdict = verdict_span(batch, batch->n_indirect);
	vk_use_buffers(batch, op);
	r = record_guard(batch, span_of(&op->launch.counts), &verdict);
	if (r == 0 && !guard_only)
		r = vk_prepare_launch(batch, op, &verdict);
	if (r < 0)
		return r;
	batch->indirect[batch->n_indirect++] = kernel;
	if (guard_only) {
		batch->stream->guarded = true;
		return BATCH_FULL;
	}
	batch->vk->fn.CmdDispatchIndirect(batch->commands, span_buffer(&verdict), verdict.offset);
	return 0;
}

int vk_check_verdicts(const struct vk_batch *batch)
{
	int r = 0;

	for (uint32_t i = 0; i < batch->n_indirect && r == 0; i++) {
		const struct span span = verdict_span(batch, i);
		const struct guard_verdict *verdict =
			(const void *)(span.block->host + span.offset);

		memcpy(batch->stream->counts, verdict->asked, sizeof(batch->stream->counts));
		r = kernel_check_groups(batch->indirect[i], verdict->asked, "indirect launch");
	}
	return r;
}
