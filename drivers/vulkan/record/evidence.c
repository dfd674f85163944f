// SPDX-License-Identifier: MIT
/*
 * Tells a batch that ran from one that the kernel driver dropped, since that signals
 * the semaphore of both.  device/quirks.h lists the ways, and each driver gets the
 * cheapest that works.
 */
#include <linux/sync_file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "drivers/vulkan/record/batch.h"
#include "lib/base/log.h"

#define MARKER_SET 0x57454952
/* Half of amdgpu's shortest watchdog. */
#define SUSPICIOUS_NS SEC

static volatile uint32_t *marker_of(const struct vk_batch *batch)
{
	return (volatile uint32_t *)vk_range_host(batch->marker);
}

static int create_fence(struct vk_batch *batch)
{
	const VkExportFenceCreateInfo how = {
		.sType = VK_STRUCTURE_TYPE_EXPORT_FENCE_CREATE_INFO,
		.handleTypes = FENCE_HANDLE,
	};
	const VkFenceCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO,
		.pNext = &how,
	};

	return vk_create(batch->vk, CreateFence, &info, &batch->fence);
}

int vk_evidence_init(struct vk_batch *batch)
{
	switch (batch->vk->quirks.evidence) {
	case EVIDENCE_MARKER:
		return vk_memory_alloc(batch->memory, batch->memory->mappable, sizeof(uint32_t),
				       &batch->marker);
	case EVIDENCE_TIME:
		return create_fence(batch);
	case EVIDENCE_WAIT:
		break;
	}
	return 0;
}

void vk_evidence_fini(struct vk_batch *batch)
{
	vk_memory_free(batch->memory, batch->marker);
	batch->vk->fn.DestroyFence(batch->vk->handle, batch->fence, NULL);
}

void vk_evidence_record(struct vk_batch *batch)
{
	struct access access = { .writes = true };

	if (!batch->marker)
		return;
	access.span = span_in(batch->marker, 0, sizeof(uint32_t));
	vk_barriers_separate(batch);
	vk_order(batch, USE_TRANSFER, &access, 1);
	batch->vk->fn.CmdFillBuffer(batch->commands, span_buffer(&access.span), access.span.offset,
				    access.span.size, MARKER_SET);
}

void vk_evidence_arm(struct vk_batch *batch)
{
	batch->submission.fence = batch->fence;
	if (batch->marker)
		*marker_of(batch) = 0;
}

/* The fence is signalled with the semaphore, so this wait is only one that Vulkan demands. */
int vk_evidence_reset(struct vk_batch *batch)
{
	struct vk_device *vk = batch->vk;
	int r;

	if (!batch->submitted || !batch->submission.fence)
		return 0;
	r = vk_call(vk, WaitForFences, vk->handle, 1, &batch->fence, VK_TRUE, UINT64_MAX);
	if (r < 0)
		return r;
	return vk_call(vk, ResetFences, vk->handle, 1, &batch->fence);
}

static void warn_of_no_time(struct vk_device *vk, const char *consequence)
{
	if (!atomic_exchange(&vk->warned_of_no_time, true))
		log_warn("%s: a fence gives no time, so %s", vk->device->info.name, consequence);
}

/*
 * amdgpu's watchdog first tries to kill only the kernel that hangs, after which the
 * marker is written all the same.  RADV learns of it when it next submits.
 */
int vk_evidence_confirm(struct vk_queue *queue, int64_t since)
{
	const struct vk_quirks *quirks = &queue->vk->quirks;
	int64_t elapsed;

	if (quirks->evidence != EVIDENCE_MARKER)
		return 0;
	elapsed = now_ns() - since;
	if (quirks->watchdog_ns && elapsed >= quirks->watchdog_ns)
		warn_of_no_time(queue->vk, "the watchdog may have dropped a kernel unseen");
	return elapsed < SUSPICIOUS_NS ? 0 : vk_queue_check(queue);
}

/* When a sync_file was signalled, by now_ns(), or 0 if it does not say. */
static int64_t signal_time(int fd)
{
	struct sync_fence_info fence = { 0 };
	struct sync_file_info file = { .num_fences = 1, .sync_fence_info = (uintptr_t)&fence };

	if (ioctl(fd, SYNC_IOC_FILE_INFO, &file) < 0)
		return 0;
	return (int64_t)fence.timestamp_ns;
}

/* When the batch ended, as the kernel saw it, or 0.  The process may have slept through that. */
static int64_t end_time(struct vk_batch *batch)
{
	const VkFenceGetFdInfoKHR info = {
		.sType = VK_STRUCTURE_TYPE_FENCE_GET_FD_INFO_KHR,
		.fence = batch->fence,
		.handleType = FENCE_HANDLE,
	};
	int64_t time;
	int fd;

	if (batch->vk->fn.GetFenceFdKHR(batch->vk->handle, &info, &fd))
		return 0;
	/* The export has reset it. */
	batch->submission.fence = VK_NULL_HANDLE;
	if (fd < 0)
		return 0;
	time = signal_time(fd);
	close(fd);
	return time;
}

/*
 * A batch starts no sooner than its submission, or than the end of the one before.
 * The ends of quick batches are not asked for, so the time may come out a tenth of
 * the watchdog's too long.  The limit is a tenth short, for the kernel's coarse timer.
 */
static bool was_in_time(struct vk_batch *batch)
{
	const int64_t watchdog = batch->vk->quirks.watchdog_ns, tenth = watchdog / 10;
	struct vk_recorder *recorder = batch->recorder;
	int64_t start = batch->pace.submitted_at, end = now_ns(), signalled;

	if (recorder->known_end > start)
		start = recorder->known_end;
	if (end - start < tenth)
		return true;
	signalled = end_time(batch);
	/* In a time namespace, the kernel's clock is not the process's. */
	if (signalled >= batch->pace.submitted_at && signalled <= now_ns())
		recorder->known_end = end = signalled;
	else
		warn_of_no_time(batch->vk, "work that is seen late may be taken as dropped");
	if (end - start < watchdog - tenth)
		return true;
	error_set(
		"the device is lost: a kernel may have been dropped, since its batch took %d ms and this GPU's watchdog drops one after %d ms without telling",
		(int)((end - start) / MSEC), (int)(watchdog / MSEC));
	return false;
}

bool vk_batch_reached_end(struct vk_batch *batch)
{
	if (batch->fence)
		return was_in_time(batch);
	if (!batch->marker || *marker_of(batch) == MARKER_SET)
		return true;
	error_set(
		"the kernel driver dropped a batch of work, as it does when a watchdog resets the GPU");
	return false;
}
