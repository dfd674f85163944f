// SPDX-License-Identifier: MIT
/* The life of a batch: it is opened, given operations, submitted, retired and reused. */
#include <stdlib.h>

#include "drivers/vulkan/record/batch.h"

#define MAX_KEPT_ROWS 512

static void free_memory(struct vk_batch *batch)
{
	arena_clear(&batch->arena);
	vk_memory_free(batch->memory, batch->times);
	batch->times = NULL;
	vk_memory_free(batch->memory, batch->verdicts);
	batch->verdicts = NULL;
	failure_clear(&batch->failure);
}

void vk_batch_destroy(struct vk_batch *batch)
{
	struct vk_device *vk = batch->vk;

	vk->fn.DestroyCommandPool(vk->handle, batch->pool, NULL);
	vk->fn.DestroyDescriptorPool(vk->handle, batch->descriptors, NULL);
	vk->fn.DestroyQueryPool(vk->handle, batch->queries, NULL);
	vk_evidence_fini(batch);
	free_memory(batch);
	free(batch);
}

static int batch_create(struct vk_recorder *recorder, struct vk_batch **out)
{
	struct vk_batch *batch = calloc(1, sizeof(*batch));
	int r;

	*out = batch;
	if (!batch)
		return fail_memory();
	batch->recorder = recorder;
	batch->vk = recorder->queue->vk;
	batch->queue = recorder->queue;
	batch->memory = recorder->memory;
	batch->arena.memory = recorder->memory;
	list_init(&batch->link);
	r = vk_queue_create_commands(batch->queue, &batch->pool, &batch->commands);
	if (r < 0)
		return r;
	return vk_evidence_init(batch);
}

/*
 * Most drivers keep a pool's memory for its next commands.  That is worth it unless
 * the batch had many rows, which are all that can make it large.
 */
static int reset_pools(struct vk_batch *batch)
{
	struct vk_device *vk = batch->vk;
	VkCommandPoolResetFlags flags = 0;
	int r;

	if (batch->n_rows > MAX_KEPT_ROWS)
		flags = VK_COMMAND_POOL_RESET_RELEASE_RESOURCES_BIT;
	r = vk_call(vk, ResetCommandPool, vk->handle, batch->pool, flags);
	if (r == 0 && batch->n_sets)
		r = vk_call(vk, ResetDescriptorPool, vk->handle, batch->descriptors, 0);
	return r;
}

bool vk_batch_reset(struct vk_batch *batch)
{
	struct saved_error saved;
	int r;

	free_memory(batch);
	/* The batch's work is not affected, and its own error may be on the way to the caller. */
	error_save(&saved);
	r = reset_pools(batch);
	if (r == 0)
		r = vk_evidence_reset(batch);
	error_restore(&saved, 0);
	return r == 0;
}

bool vk_batch_rewind(struct vk_batch *batch)
{
	struct saved_error saved;
	int r;

	error_save(&saved);
	r = vk_evidence_reset(batch);
	error_restore(&saved, 0);
	batch->submitted = false;
	return r == 0;
}

static int begin_commands(struct vk_batch *batch, struct driver_stream *base)
{
	const VkCommandBufferBeginInfo begin = {
		.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
		.flags = batch->recording ? 0 : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT,
	};
	struct vk_stream *stream = base->priv;
	int r;

	batch->base.stream = base;
	batch->stream = stream;
	batch->n_labels = 0;
	batch->traced = batch->vk->device->debug & DEBUG_TRACE;
	batch->submission = (struct vk_submission){ .commands = batch->commands };
	batch->last_launch = NULL;
	batch->n_acquired = 0;
	batch->ended = batch->submitted = batch->has_piece = false;
	vk_barriers_begin(batch);
	batch->n_sets = batch->n_descriptors = 0;
	batch->n_rows = batch->n_reads = batch->n_stamps = batch->n_indirect = 0;
	pace_begin(&batch->pace, &batch->recorder->pacer,
		   batch->vk->quirks.submits_cheaply &&
			   batch->queue->submitted <= batch->queue->completed,
		   stream->n_batches ? stream->max_commands : 0);
	r = vk_call(batch->vk, BeginCommandBuffer, batch->commands, &begin);
	return r < 0 ? r : vk_timers_begin(batch);
}

int vk_batch_begin(struct driver_stream *base, struct recording *recording, struct vk_batch **out)
{
	struct vk_recorder *recorder = ((struct vk_stream *)base->priv)->recorder;
	struct vk_batch *batch = vk_recorder_take_spare(recorder);
	int r = batch ? 0 : batch_create(recorder, &batch);

	if (r == 0) {
		batch->recording = recording;
		r = begin_commands(batch, base);
	}
	if (r < 0) {
		if (batch)
			vk_batch_destroy(batch);
		return r;
	}
	/* Any stream may submit a recording. */
	if (!recording)
		vk_label_begin(batch, base->label);
	*out = batch;
	return 0;
}

int vk_batch_open(struct driver_stream *base, const struct weir_op *op, struct batch **out)
{
	struct vk_stream *stream = base->priv;
	struct vk_batch *batch;
	int r;

	/* A failure may have cut a copy short. */
	if (stream->resets != base->resets)
		*stream = (struct vk_stream){ .recorder = stream->recorder,
					      .resets = base->resets };
	r = op->kind == WEIR_OP_REPLAY ? vk_replay_open(base, op, &batch) :
					 vk_batch_begin(base, NULL, &batch);
	if (r < 0)
		return r;
	stream->n_batches++;
	stream->max_commands = batch->pace.max_commands;
	*out = &batch->base;
	return 0;
}

/* On one queue there is nothing to add: every batch begins with a barrier. */
static int record_wait(struct vk_batch *batch, const struct driver_fence *fence)
{
	const struct vk_queue *source = &batch->vk->queues[fence->queue];

	batch->stream->waits = true;
	if (source != batch->queue) {
		batch->submission.after = source;
		batch->submission.after_ticket = fence->ticket;
	}
	return 0;
}

int vk_record(struct vk_batch *batch, const struct weir_op *op)
{
	/* A traced batch has one operation, so this costs nothing that is not spent anyway. */
	if (unlikely(batch->traced))
		vk_label_begin(batch, op_subject(op));
	if (!traits_of(op)->writes_dst)
		vk_run_end(batch);
	switch (op->kind) {
	case WEIR_OP_LAUNCH:
		return vk_record_launch(batch, op, op->launch.groups);
	case WEIR_OP_LAUNCH_INDIRECT:
		return vk_record_indirect(batch, op);
	case WEIR_OP_WRITE:
		return vk_record_write(batch, op);
	case WEIR_OP_READ:
		return vk_record_read(batch, op);
	case WEIR_OP_COPY:
		return vk_record_copy(batch, op);
	case WEIR_OP_COPY_2D:
		return vk_record_copy_2d(batch, op);
	case WEIR_OP_FILL:
		return vk_record_fill(batch, op);
	case WEIR_OP_WAIT:
		return record_wait(batch, op->fence);
	case WEIR_OP_TIMER_START:
	case WEIR_OP_TIMER_STOP:
		return vk_record_timer(batch, op);
	case WEIR_OP_PEER_COPY:
	case WEIR_OP_LOAD:
	case WEIR_OP_STORE:
	case WEIR_OP_REPLAY:
	case WEIR_OP_CALL:
		break;
	}
	return op_refuse(op);
}

int vk_batch_add(struct batch *base, const struct weir_op *op)
{
	struct vk_batch *batch = vk_batch_of(base);

	if (unlikely(batch->recording || op->kind == WEIR_OP_REPLAY))
		return vk_replay_add(batch, op);
	return vk_record(batch, op);
}

static int end_commands(struct vk_batch *batch)
{
	struct vk_device *vk = batch->vk;
	int r;

	vk_run_end(batch);
	vk_timers_end(batch);
	vk_labels_end(batch);
	vk_release_shared(batch);
	vk_evidence_record(batch);
	vk_barriers_end(batch);
	r = vk_call(vk, EndCommandBuffer, batch->commands);
	if (batch->failure.status)
		r = failure_raise(&batch->failure);
	if (r == 0)
		r = arena_flush(&batch->arena);
	batch->ended = true;
	return r;
}

int vk_batch_submit(struct batch *base)
{
	struct vk_batch *batch = vk_batch_of(base);
	const int r = batch->ended ? 0 : end_commands(batch);

	base->cost_ns = batch->pace.overhead_ns + batch->pace.work_ns;
	if (r < 0)
		return r;
	vk_evidence_arm(batch);
	return vk_recorder_submit(batch->recorder, batch);
}

int vk_batch_retire(struct batch *base, bool ran)
{
	struct vk_batch *batch = vk_batch_of(base);
	struct vk_stream *stream = batch->stream;
	int r = 0;

	if (ran) {
		/* Time spent waiting for another queue says nothing of its kernels. */
		if (!batch->submission.after)
			pace_learn(&batch->pace);
		r = vk_check_verdicts(batch);
		if (r == 0)
			r = vk_deliver_reads(batch);
		if (r == 0)
			r = vk_timers_deliver(batch);
	}
	if (batch->pace.probe)
		stream->probe = PROBE_NONE;
	if (--stream->n_batches == 0) {
		stream->reads_start = stream->reads_end = 0;
		stream->maps = stream->waits = false;
	}
	if (batch->recording)
		vk_replay_retire(batch, ran);
	else
		vk_recorder_recycle(batch->recorder, batch);
	return r;
}
