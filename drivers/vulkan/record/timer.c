// SPDX-License-Identifier: MIT
/*
 * Device timers.  Timestamps of different submissions need not be comparable, so
 * each stream has a clock of its own that advances by the intervals within its
 * batches.  Those are short, which also makes a wrap of the counter harmless.
 */
#include "drivers/vulkan/record/batch.h"

static int prepare(struct vk_batch *batch)
{
	const VkQueryPoolCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
		.queryType = VK_QUERY_TYPE_TIMESTAMP,
		.queryCount = MAX_STAMPS,
	};
	struct vk_device *vk = batch->vk;
	int r = batch->queries ? 0 : vk_create(vk, CreateQueryPool, &info, &batch->queries);

	if (r == 0 && !batch->times)
		r = vk_memory_alloc(batch->memory, batch->memory->mappable,
				    MAX_STAMPS * sizeof(uint64_t), &batch->times);
	if (r == 0)
		vk->fn.CmdResetQueryPool(batch->commands, batch->queries, 0, MAX_STAMPS);
	return r;
}

static void stamp(struct vk_batch *batch, const struct weir_op *op)
{
	/* Or later work could run beside earlier work, outside the interval. */
	vk_barriers_separate(batch);
	batch->vk->fn.CmdWriteTimestamp(batch->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
					batch->queries, batch->n_stamps);
	batch->stamps[batch->n_stamps++] = op;
}

static int add_stamp(struct vk_batch *batch, const struct weir_op *op)
{
	int r = batch->n_stamps ? 0 : prepare(batch);

	if (r == 0)
		stamp(batch, op);
	return r;
}

/* Whether the batch needs stamps at its own ends.  A transfer queue cannot reset queries. */
static bool is_timed(const struct vk_batch *batch)
{
	if (batch->recording)
		return batch->recording->is.timed;
	return batch->base.stream->timed ||
	       (batch->traced && batch->queue->computes &&
		batch->vk->device->info.features & WEIR_FEATURE_DEVICE_CLOCK);
}

int vk_timers_begin(struct vk_batch *batch)
{
	return is_timed(batch) ? add_stamp(batch, NULL) : 0;
}

int vk_record_timer(struct vk_batch *batch, const struct weir_op *op)
{
	/* The last is for the batch's end. */
	if (batch->n_stamps == MAX_STAMPS - 1)
		return BATCH_FULL;
	return add_stamp(batch, op);
}

/* The device copies the results: some drivers' vkGetQueryPoolResults() idles the whole device. */
void vk_timers_end(struct vk_batch *batch)
{
	struct access access = { .writes = true };

	if (!batch->n_stamps)
		return;
	if (is_timed(batch))
		stamp(batch, NULL);
	access.span = span_in(batch->times, 0, batch->n_stamps * sizeof(uint64_t));
	vk_order(batch, USE_TRANSFER, &access, 1);
	batch->vk->fn.CmdCopyQueryPoolResults(batch->commands, batch->queries, 0, batch->n_stamps,
					      batch->times->block->buffer, batch->times->offset,
					      sizeof(uint64_t),
					      VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
}

static uint64_t ticks_between(const struct vk_batch *batch, uint64_t from, uint64_t to)
{
	const uint64_t valid_bits = UINT64_MAX >> (64 - batch->queue->choice.timestamp_bits);

	return (to - from) & valid_bits;
}

static uint64_t to_ns(const struct vk_batch *batch, uint64_t ticks)
{
	return (uint64_t)((double)ticks * vk_limits(batch->vk)->timestampPeriod);
}

/* When the device wrote @time, by now_ns(), or 0 if unknown.  Asked anew, as clocks drift. */
static int64_t host_time_of(const struct vk_batch *batch, uint64_t time)
{
	static const VkCalibratedTimestampInfoEXT clocks[] = {
		{ VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, NULL,
		  VK_TIME_DOMAIN_DEVICE_EXT },
		{ VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, NULL,
		  VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT },
	};
	struct vk_device *vk = batch->vk;
	uint64_t now[ARRAY_SIZE(clocks)], deviation;

	if (!vk->calibrates || vk->fn.GetCalibratedTimestampsEXT(vk->handle, ARRAY_SIZE(clocks),
								 clocks, now, &deviation))
		return 0;
	return (int64_t)(now[1] - to_ns(batch, ticks_between(batch, time, now[0])));
}

int vk_timers_deliver(struct vk_batch *batch)
{
	const struct driver_events *events = batch->vk->device->events;
	struct vk_stream *stream = batch->stream;
	const uint64_t before = stream->ticks, *times;
	int r = 0;

	if (!batch->n_stamps)
		return 0;
	times = (const uint64_t *)vk_range_host(batch->times);
	for (uint32_t i = 0; i < batch->n_stamps && r == 0; i++) {
		if (i)
			stream->ticks += ticks_between(batch, times[i - 1], times[i]);
		if (batch->stamps[i])
			r = events->timer_reached(batch->base.stream, batch->stamps[i],
						  to_ns(batch, stream->ticks));
	}
	if (batch->traced)
		events->batch_timed(&batch->base, (int64_t)to_ns(batch, stream->ticks - before),
				    host_time_of(batch, times[batch->n_stamps - 1]));
	return r;
}
