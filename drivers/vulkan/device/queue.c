// SPDX-License-Identifier: MIT
/* Submits to a hardware queue, waits for it, and exports its work as a sync_file. */
#include <fcntl.h>

#include "drivers/vulkan/device/device.h"

int vk_queue_init(struct vk_queue *queue, struct vk_device *vk, uint32_t index)
{
	const VkSemaphoreTypeCreateInfo timeline = {
		.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
		.semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE,
	};
	const VkSemaphoreCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
		.pNext = &timeline,
	};

	*queue = (struct vk_queue){
		.vk = vk,
		.choice = vk->physical.queues[index],
		.computes = index < vk->physical.n_compute_queues,
		.submit_lock = PTHREAD_MUTEX_INITIALIZER,
		.export_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	vk->fn.GetDeviceQueue(vk->handle, queue->choice.family, queue->choice.index,
			      &queue->handle);
	return vk_create(vk, CreateSemaphore, &info, &queue->timeline);
}

void vk_queue_fini(struct vk_queue *queue)
{
	struct vk_device *vk = queue->vk;

	vk->fn.DestroySemaphore(vk->handle, queue->timeline, NULL);
	vk->fn.DestroySemaphore(vk->handle, queue->exporter, NULL);
	vk->fn.DestroyCommandPool(vk->handle, queue->empty_pool, NULL);
}

int vk_queue_submit(struct vk_queue *queue, const struct vk_submission *submission,
		    uint64_t *ticket)
{
	static const VkPipelineStageFlags everything = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
	const uint32_t n_waits = submission->after ? 1 : 0;
	const VkTimelineSemaphoreSubmitInfo values = {
		.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
		.waitSemaphoreValueCount = n_waits,
		.pWaitSemaphoreValues = &submission->after_ticket,
		.signalSemaphoreValueCount = 1,
		.pSignalSemaphoreValues = ticket,
	};
	const VkSubmitInfo info = {
		.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
		.pNext = &values,
		.waitSemaphoreCount = n_waits,
		.pWaitSemaphores = submission->after ? &submission->after->timeline : NULL,
		.pWaitDstStageMask = &everything,
		.commandBufferCount = 1,
		.pCommandBuffers = &submission->commands,
		.signalSemaphoreCount = 1,
		.pSignalSemaphores = &queue->timeline,
	};
	int r;

	*ticket = queue->submitted + 1;
	r = vk_call(queue->vk, QueueSubmit, queue->handle, 1, &info, submission->fence);
	if (r == 0)
		queue->submitted++;
	return r;
}

VkResult vk_queue_wait(struct vk_queue *queue, uint64_t ticket, int64_t timeout_ns)
{
	const VkSemaphoreWaitInfo info = {
		.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
		.semaphoreCount = 1,
		.pSemaphores = &queue->timeline,
		.pValues = &ticket,
	};

	return queue->vk->fn.WaitSemaphores(queue->vk->handle, &info, timeout_ns);
}

int vk_queue_create_commands(struct vk_queue *queue, VkCommandPool *pool, VkCommandBuffer *out)
{
	const VkCommandPoolCreateInfo create = {
		.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
		.flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
		.queueFamilyIndex = queue->choice.family,
	};
	VkCommandBufferAllocateInfo allocate = {
		.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
		.commandBufferCount = 1,
	};
	int r = vk_create(queue->vk, CreateCommandPool, &create, pool);

	if (r < 0)
		return r;
	allocate.commandPool = *pool;
	return vk_call(queue->vk, AllocateCommandBuffers, queue->vk->handle, &allocate, out);
}

static int record_empty_commands(struct vk_queue *queue)
{
	const VkCommandBufferBeginInfo begin = {
		.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
		.flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
	};
	VkCommandBuffer commands;
	int r = vk_queue_create_commands(queue, &queue->empty_pool, &commands);

	if (r == 0)
		r = vk_call(queue->vk, BeginCommandBuffer, commands, &begin);
	if (r == 0)
		r = vk_call(queue->vk, EndCommandBuffer, commands);
	if (r == 0)
		queue->empty_commands = commands;
	return r;
}

/* Without a command buffer, the submission would not reach the kernel's scheduler. */
int vk_queue_check(struct vk_queue *queue)
{
	const VkSubmitInfo info = {
		.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
		.commandBufferCount = 1,
		.pCommandBuffers = &queue->empty_commands,
	};
	VkResult result;
	int r = queue->empty_commands ? 0 : record_empty_commands(queue);

	if (r < 0)
		return r;
	pthread_mutex_lock(&queue->submit_lock);
	result = queue->vk->fn.QueueSubmit(queue->handle, 1, &info, VK_NULL_HANDLE);
	pthread_mutex_unlock(&queue->submit_lock);
	return result ? vk_error(result, "vkQueueSubmit") : 0;
}

/* Only a binary semaphore makes a sync_file.  An empty submission, the last, signals it. */
static int signal_exporter(struct vk_queue *queue)
{
	static const VkPipelineStageFlags everything = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
	const VkSubmitInfo info = {
		.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
		/* An export unsignals it, so after a failed one this has to. */
		.waitSemaphoreCount = queue->exporter_signalled,
		.pWaitSemaphores = &queue->exporter,
		.pWaitDstStageMask = &everything,
		.signalSemaphoreCount = 1,
		.pSignalSemaphores = &queue->exporter,
	};
	int r;

	pthread_mutex_lock(&queue->submit_lock);
	r = vk_call(queue->vk, QueueSubmit, queue->handle, 1, &info, VK_NULL_HANDLE);
	pthread_mutex_unlock(&queue->submit_lock);
	if (r == 0)
		queue->exporter_signalled = true;
	return r;
}

int vk_queue_export(struct vk_queue *queue, int *out)
{
	const VkExportSemaphoreCreateInfo how = {
		.sType = VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO,
		.handleTypes = SYNC_FILE_HANDLE,
	};
	const VkSemaphoreCreateInfo create = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
					       .pNext = &how };
	VkSemaphoreGetFdInfoKHR get = {
		.sType = VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR,
		.handleType = SYNC_FILE_HANDLE,
	};
	struct vk_device *vk = queue->vk;
	int fd = -1, r = 0;

	pthread_mutex_lock(&queue->export_lock);
	if (!queue->exporter)
		r = vk_create(vk, CreateSemaphore, &create, &queue->exporter);
	get.semaphore = queue->exporter;
	if (r == 0)
		r = signal_exporter(queue);
	if (r == 0)
		r = vk_call(vk, GetSemaphoreFdKHR, vk->handle, &get, &fd);
	if (r == 0)
		queue->exporter_signalled = false;
	pthread_mutex_unlock(&queue->export_lock);
	if (r < 0)
		return r;
	/* Vulkan does not promise that it is kept from children. */
	if (fd >= 0)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	*out = fd;
	return 0;
}

bool vk_queues_drain(struct vk_device *vk, int64_t deadline)
{
	for (uint32_t i = 0; i < vk->physical.n_queues; i++) {
		struct vk_queue *queue = &vk->queues[i];
		int64_t left = deadline - now_ns();

		if (vk_queue_wait(queue, queue->submitted, left > 0 ? left : 0) == VK_TIMEOUT)
			return false;
	}
	return true;
}
