/* SPDX-License-Identifier: MIT */
/* What command buffers hold, and the board's clock, which their timestamps read. */
#include <stdlib.h>

#include "tests/layer/layer.h"

struct stamp {
	VkQueryPool pool;
	uint32_t query;
	uint64_t groups;  /* dispatched before it */
	uint64_t *result; /* where the device copies it to, if anywhere */
};

static struct command_buffer *commands_of(struct device *device, VkCommandBuffer handle)
{
	return record_find(device, (uintptr_t)handle);
}

static VkResult begin(VkCommandBuffer handle, const VkCommandBufferBeginInfo *info)
{
	struct device *device = device_of(handle);

	if (call_fails("vkBeginCommandBuffer"))
		return VK_ERROR_OUT_OF_HOST_MEMORY;
	{
		LOCKED_SCOPE();
		record_add(device, (uintptr_t)handle, sizeof(struct command_buffer));
		board.counters.recordings++;
	}
	return device->next.BeginCommandBuffer(handle, info);
}

/* One less than @amount, if the setting is on and that reaches it. */
static uint64_t shorten(uint64_t amount, const uint64_t *setting)
{
	LOCKED_SCOPE();

	return *setting && amount >= *setting ? amount - 1 : amount;
}

/* Whether the watchdog will take these workgroups, and leave the commands around them. */
static bool hangs_alone(const struct device *device, uint64_t groups)
{
	LOCKED_SCOPE();
	const enum on_hang style = hang_style(device->profile);

	return (style == HANG_SHOWS_IN_TIME || style == HANG_SHOWS_IN_SUBMIT) &&
	       groups * board.settings.group_us * USEC >
		       device->profile->watchdog_ms * (uint64_t)MSEC;
}

static void dispatch(VkCommandBuffer handle, uint32_t x, uint32_t y, uint32_t z)
{
	struct device *device = device_of(handle);
	const uint64_t groups = (uint64_t)x * y * z;
	const bool hangs = hangs_alone(device, groups);

	if (!hangs)
		device->next.CmdDispatch(handle, shorten(x, &board.settings.short_launches), y, z);

	LOCKED_SCOPE();
	if (hangs)
		commands_of(device, handle)->n_hangs++;
	else
		commands_of(device, handle)->groups += groups;
	board.counters.dispatches++;
}

static void dispatch_indirect(VkCommandBuffer handle, VkBuffer buffer, VkDeviceSize offset)
{
	struct device *device = device_of(handle);
	struct command_buffer *commands;
	const uint8_t *counts;

	device->next.CmdDispatchIndirect(handle, buffer, offset);
	if (device->profile->driver_id != VK_DRIVER_ID_MESA_V3DV)
		return;
	counts = buffer_address(device, buffer) + offset;

	LOCKED_SCOPE();
	commands = commands_of(device, handle);
	if (commands->n_indirect == MAX_INDIRECT)
		violation("vkCmdDispatchIndirect: so many are not simulated");
	commands->counts[commands->n_indirect++] = (const void *)counts;
}

static void fill(VkCommandBuffer handle, VkBuffer dst, VkDeviceSize offset, VkDeviceSize size,
		 uint32_t word)
{
	device_of(handle)->next.CmdFillBuffer(handle, dst, offset, size, word);
	COUNT(transfers, 1);
}

static void copy(VkCommandBuffer handle, VkBuffer src, VkBuffer dst, uint32_t count,
		 const VkBufferCopy *regions)
{
	struct device *device = device_of(handle);
	VkBufferCopy *done = must_grow(NULL, count, sizeof(*done));

	for (uint32_t i = 0; i < count; i++) {
		done[i] = regions[i];
		done[i].size = shorten(regions[i].size, &board.settings.short_copies);
	}
	device->next.CmdCopyBuffer(handle, src, dst, count, done);
	free(done);

	LOCKED_SCOPE();
	for (uint32_t i = 0; i < count; i++)
		commands_of(device, handle)->copied_bytes += regions[i].size;
	board.counters.transfers += count;
}

static void barrier(VkCommandBuffer handle, VkPipelineStageFlags src, VkPipelineStageFlags dst,
		    VkDependencyFlags flags, uint32_t n_memory, const VkMemoryBarrier *memory,
		    uint32_t n_buffers, const VkBufferMemoryBarrier *buffers, uint32_t n_images,
		    const VkImageMemoryBarrier *images)
{
	device_of(handle)->next.CmdPipelineBarrier(handle, src, dst, flags, n_memory, memory,
						   n_buffers, buffers, n_images, images);
	COUNT(barriers, 1);
	COUNT(transfer_barriers, !!(dst & VK_PIPELINE_STAGE_TRANSFER_BIT));
	COUNT(mixed_barriers,
	      src & VK_PIPELINE_STAGE_TRANSFER_BIT && src & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
	for (uint32_t i = 0; i < n_buffers; i++) {
		COUNT(acquires, buffers[i].srcQueueFamilyIndex == VK_QUEUE_FAMILY_FOREIGN_EXT);
		COUNT(releases, buffers[i].dstQueueFamilyIndex == VK_QUEUE_FAMILY_FOREIGN_EXT);
	}
}

static void add_stamp(struct command_buffer *commands, struct stamp stamp)
{
	struct stamp *stamps = must_grow(commands->record.owned, commands->n_stamps + 1,
					 sizeof(stamp));

	stamp.groups += commands->groups;
	stamps[commands->n_stamps++] = stamp;
	commands->record.owned = stamps;
}

static void write_timestamp(VkCommandBuffer handle, VkPipelineStageFlagBits stage, VkQueryPool pool,
			    uint32_t query)
{
	struct device *device = device_of(handle);

	if (!device->profile->families[0].timestampValidBits)
		violation("vkCmdWriteTimestamp: %s has no clock", device->profile->name);
	device->next.CmdWriteTimestamp(handle, stage, pool, query);
	COUNT(timestamps, 1);

	LOCKED_SCOPE();
	add_stamp(commands_of(device, handle), (struct stamp){ .pool = pool, .query = query });
}

static void copy_results(VkCommandBuffer handle, VkQueryPool pool, uint32_t first, uint32_t count,
			 VkBuffer buffer, VkDeviceSize offset, VkDeviceSize stride,
			 VkQueryResultFlags flags)
{
	struct device *device = device_of(handle);
	uint8_t *results = buffer_address(device, buffer) + offset;
	struct command_buffer *commands;
	struct stamp *stamps;
	uint32_t found = 0;

	device->next.CmdCopyQueryPoolResults(handle, pool, first, count, buffer, offset, stride,
					     flags);

	LOCKED_SCOPE();
	commands = commands_of(device, handle);
	stamps = commands->record.owned;
	for (uint32_t i = 0; i < commands->n_stamps; i++) {
		if (stamps[i].pool == pool && stamps[i].query - first < count) {
			stamps[i].result = (void *)(results + (stamps[i].query - first) * stride);
			found++;
		}
	}
	if (found != count || !(flags & VK_QUERY_RESULT_64_BIT))
		violation(
			"vkCmdCopyQueryPoolResults: only these commands' own 64-bit results are simulated");
}

static void execute(VkCommandBuffer handle, uint32_t count, const VkCommandBuffer *secondaries)
{
	struct device *device = device_of(handle);
	struct command_buffer *primary;

	device->next.CmdExecuteCommands(handle, count, secondaries);

	LOCKED_SCOPE();
	primary = commands_of(device, handle);
	for (uint32_t i = 0; i < count; i++) {
		const struct command_buffer *secondary = commands_of(device, secondaries[i]);
		const struct stamp *stamps = secondary->record.owned;

		for (uint32_t j = 0; j < secondary->n_stamps; j++)
			add_stamp(primary, stamps[j]);
		primary->n_hangs += secondary->n_hangs;
		primary->groups += secondary->groups;
		primary->copied_bytes += secondary->copied_bytes;
	}
}

/* The board's clock at the real device's @timestamp plus @extra_ns.  Under the lock. */
static uint64_t read_clock(struct device *device, uint64_t timestamp, uint64_t extra_ns)
{
	uint32_t bits = device->profile->families[0].timestampValidBits;
	double ns;

	if (!device->clock_started) {
		device->clock_started = true;
		device->clock_origin = timestamp;
	}
	ns = (double)(int64_t)(timestamp - device->clock_origin) * device->real_period +
	     (double)extra_ns - (double)board.settings.wrap_us * USEC;
	ns *= (double)board.settings.clock_percent / 100;
	if (ns >= 0 && !device->clock_wrapped) {
		device->clock_wrapped = true;
		board.counters.clock_wraps++;
	}
	return (uint64_t)(int64_t)(ns / device->profile->timestamp_period) &
	       (UINT64_MAX >> (64 - bits));
}

void commands_ran(struct device *device, VkCommandBuffer handle, uint64_t groups_before)
{
	const struct command_buffer *commands = commands_of(device, handle);
	const struct stamp *stamps = commands->record.owned;

	for (uint32_t i = 0; i < commands->n_indirect; i++) {
		const uint32_t *counts = commands->counts[i];

		if (!counts[0] || !counts[1] || !counts[2])
			violation(
				"vkCmdDispatchIndirect: V3DV runs the kernel although a count is 0");
	}
	for (uint32_t i = 0; i < commands->n_stamps; i++) {
		uint64_t extra_us = (groups_before + stamps[i].groups) * board.settings.group_us;

		if (stamps[i].result)
			*stamps[i].result = read_clock(device, *stamps[i].result, extra_us * USEC);
	}
}

const struct hook command_hooks[] = {
	HOOK_AS(BeginCommandBuffer, begin),
	HOOK_AS(CmdCopyBuffer, copy),
	HOOK_AS(CmdCopyQueryPoolResults, copy_results),
	HOOK_AS(CmdDispatch, dispatch),
	HOOK_AS(CmdDispatchIndirect, dispatch_indirect),
	HOOK_AS(CmdExecuteCommands, execute),
	HOOK_AS(CmdFillBuffer, fill),
	HOOK_AS(CmdPipelineBarrier, barrier),
	HOOK_AS(CmdWriteTimestamp, write_timestamp),
	{},
};
