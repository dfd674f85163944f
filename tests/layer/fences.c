/* SPDX-License-Identifier: MIT */
/* The board's fences.  One is exported as a memfd that holds the time of its signal. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/layer/layer.h"

#define MAGIC 0x626f61726466656e

struct fence {
	struct record record;
	int64_t signalled_at; /* or 0 */
};

struct sync_file {
	uint64_t magic;
	int64_t signalled_at;
};

void board_enable_sync_files(void)
{
	LOCKED_SCOPE();

	board.has_sync_files = true;
}

bool board_signal_time(int fd, int64_t *ns)
{
	struct sync_file file;

	if (pread(fd, &file, sizeof(file), 0) != sizeof(file) || file.magic != MAGIC)
		return false;
	*ns = file.signalled_at - (int64_t)board.settings.fence_early_us * USEC;
	return true;
}

static struct fence *fence_of(struct device *device, VkFence handle)
{
	return record_find(device, (uint64_t)handle);
}

void fence_signal(struct device *device, VkFence fence, int64_t time)
{
	if (fence_of(device, fence)->signalled_at)
		violation("vkQueueSubmit: the fence was not reset");
	fence_of(device, fence)->signalled_at = time;
}

static VkResult create(VkDevice handle, UNUSED const VkFenceCreateInfo *info,
		       const VkAllocationCallbacks *allocator, VkFence *out)
{
	const VkFenceCreateInfo plain = { .sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO };
	struct device *device = device_of(handle);
	VkResult result;

	if (call_fails("vkCreateFence"))
		return VK_ERROR_OUT_OF_HOST_MEMORY;
	result = object_created(device, device->next.CreateFence(handle, &plain, allocator, out));
	if (result)
		return result;

	LOCKED_SCOPE();
	record_add(device, (uint64_t)*out, sizeof(struct fence));
	return VK_SUCCESS;
}

static VkResult wait_all(VkDevice handle, uint32_t count, const VkFence *fences,
			 UNUSED VkBool32 all, UNUSED uint64_t timeout)
{
	struct device *device = device_of(handle);

	if (call_fails("vkWaitForFences"))
		return VK_ERROR_OUT_OF_HOST_MEMORY;

	LOCKED_SCOPE();
	for (uint32_t i = 0; i < count; i++)
		if (!fence_of(device, fences[i])->signalled_at)
			violation("vkWaitForFences: a wait that would block is not simulated");
	return VK_SUCCESS;
}

static VkResult reset(VkDevice handle, uint32_t count, const VkFence *fences)
{
	struct device *device = device_of(handle);

	if (call_fails("vkResetFences"))
		return VK_ERROR_OUT_OF_DEVICE_MEMORY;

	LOCKED_SCOPE();
	for (uint32_t i = 0; i < count; i++)
		fence_of(device, fences[i])->signalled_at = 0;
	return VK_SUCCESS;
}

static VkResult export(VkDevice handle, const VkFenceGetFdInfoKHR *info, int *out)
{
	struct device *device = device_of(handle);
	struct sync_file file = { .magic = MAGIC };
	struct fence *fence;
	LOCKED_SCOPE();

	if (board.settings.no_descriptors)
		return VK_ERROR_TOO_MANY_OBJECTS;
	fence = fence_of(device, info->fence);
	file.signalled_at = fence->signalled_at;
	fence->signalled_at = 0;
	*out = memfd_create("sync_file", MFD_CLOEXEC);
	if (!file.signalled_at || write(*out, &file, sizeof(file)) != sizeof(file))
		violation(
			"vkGetFenceFdKHR: the fence is not signalled, or there is no memfd for it");
	return VK_SUCCESS;
}

const struct hook fence_hooks[] = {
	HOOK_AS(CreateFence, create),
	HOOK_AS(GetFenceFdKHR, export),
	HOOK_AS(ResetFences, reset),
	HOOK_AS(WaitForFences, wait_all),
	{},
};
