/* SPDX-License-Identifier: MIT */
/* Keeps track of objects, and passes on the calls that only have to be able to fail. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "tests/layer/layer.h"

static int compare_records(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	return (a->handle > b->handle) - (a->handle < b->handle);
}

static void record_free(void *record)
{
	free(((struct record *)record)->owned);
	free(record);
}

static struct record *lookup(struct device *device, uint64_t handle)
{
	struct record key = { .handle = handle };
	struct record **found = tfind(&key, &device->records, compare_records);

	return found ? *found : NULL;
}

void *record_find(struct device *device, uint64_t handle)
{
	struct record *record = lookup(device, handle);

	if (!record)
		violation("an object that does not exist was used");
	return record;
}

void record_remove(struct device *device, void *record)
{
	tdelete(record, &device->records, compare_records);
	record_free(record);
}

void *record_add(struct device *device, uint64_t handle, size_t size)
{
	struct record *record = lookup(device, handle);

	/* Command buffers go with their pool, unseen, and their handles come back. */
	if (record)
		record_remove(device, record);
	record = memset(must_grow(NULL, 1, size), 0, size);
	record->handle = handle;
	if (!tsearch(record, &device->records, compare_records))
		violation("out of memory");
	return record;
}

void records_free(struct device *device)
{
	tdestroy(device->records, record_free);
}

VkResult object_created(struct device *device, VkResult result)
{
	LOCKED_SCOPE();

	if (result == VK_SUCCESS) {
		device->n_objects++;
		board.counters.objects++;
	}
	return result;
}

void object_destroyed(struct device *device, uint64_t handle)
{
	struct record *record;
	LOCKED_SCOPE();

	if (!handle)
		return;
	record = lookup(device, handle);
	if (record)
		record_remove(device, record);
	device->n_objects--;
	board.counters.objects--;
}

/* The board's queue families all stand on the real device's first. */
static void adapt_buffer(VkBufferCreateInfo *info)
{
	info->sharingMode = VK_SHARING_MODE_EXCLUSIVE;
	info->queueFamilyIndexCount = 0;
}

static void adapt_pool(VkCommandPoolCreateInfo *info)
{
	info->queueFamilyIndex = 0;
}

static void count_cache(VkPipelineCacheCreateInfo *info)
{
	COUNT(cache_bytes, info->initialDataSize);
}

static void keep(UNUSED void *info)
{
}

#define CREATED_HERE(X)               \
	X(Buffer, adapt_buffer)       \
	X(CommandPool, adapt_pool)    \
	X(DescriptorPool, keep)       \
	X(DescriptorSetLayout, keep)  \
	X(PipelineCache, count_cache) \
	X(PipelineLayout, keep)       \
	X(QueryPool, keep)            \
	X(ShaderModule, keep)

#define DESTROYED_HERE(X) CREATED_HERE(X) X(Fence, ) X(Semaphore, )

#define DEFINE_CREATE(type, adapt)                                                               \
	static VkResult create_##type(VkDevice handle, const Vk##type##CreateInfo *info,         \
				      const VkAllocationCallbacks *allocator, Vk##type *out)     \
	{                                                                                        \
		struct device *device = device_of(handle);                                       \
		Vk##type##CreateInfo real = *info;                                               \
                                                                                                 \
		if (call_fails("vkCreate" #type))                                                \
			return VK_ERROR_OUT_OF_HOST_MEMORY;                                      \
		adapt(&real);                                                                    \
		return object_created(device,                                                    \
				      device->next.Create##type(handle, &real, allocator, out)); \
	}

#define DEFINE_DESTROY(type, adapt)                                        \
	static void destroy_##type(VkDevice handle, Vk##type object,       \
				   const VkAllocationCallbacks *allocator) \
	{                                                                  \
		struct device *device = device_of(handle);                 \
                                                                           \
		object_destroyed(device, (uint64_t)object);                \
		device->next.Destroy##type(handle, object, allocator);     \
	}

CREATED_HERE(DEFINE_CREATE)
DESTROYED_HERE(DEFINE_DESTROY)

/* The body of a hook that fails when its turn has come, and otherwise passes the call on. */
#define FORWARD(name, handle, ...)                              \
	(call_fails("vk" #name) ? VK_ERROR_OUT_OF_HOST_MEMORY : \
				  device_of(handle)->next.name(handle, ##__VA_ARGS__))

static VkResult create_pipelines(VkDevice handle, VkPipelineCache cache, uint32_t count,
				 const VkComputePipelineCreateInfo *infos,
				 const VkAllocationCallbacks *allocator, VkPipeline *out)
{
	VkResult result;

	stall();
	memset(out, 0, count * sizeof(VkPipeline));
	result = FORWARD(CreateComputePipelines, handle, cache, count, infos, allocator, out);
	for (uint32_t i = 0; i < count; i++) {
		if (!out[i])
			continue;
		object_created(device_of(handle), VK_SUCCESS);
		COUNT(pipelines, 1);
		if (infos[i].flags & VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR)
			statistics_add(device_of(handle), out[i], cache, &infos[i]);
	}
	return result;
}

static void destroy_pipeline(VkDevice handle, VkPipeline pipeline,
			     const VkAllocationCallbacks *allocator)
{
	struct device *device = device_of(handle);

	stall();
	object_destroyed(device, (uint64_t)pipeline);
	device->next.DestroyPipeline(handle, pipeline, allocator);
}

static VkResult allocate_sets(VkDevice handle, const VkDescriptorSetAllocateInfo *info,
			      VkDescriptorSet *out)
{
	return FORWARD(AllocateDescriptorSets, handle, info, out);
}

static VkResult allocate_commands(VkDevice handle, const VkCommandBufferAllocateInfo *info,
				  VkCommandBuffer *out)
{
	memset(out, 0, info->commandBufferCount * sizeof(VkCommandBuffer));
	return FORWARD(AllocateCommandBuffers, handle, info, out);
}

static VkResult reset_sets(VkDevice handle, VkDescriptorPool pool, VkDescriptorPoolResetFlags flags)
{
	return FORWARD(ResetDescriptorPool, handle, pool, flags);
}

static VkResult end_commands(VkCommandBuffer commands)
{
	return FORWARD(EndCommandBuffer, commands);
}

static VkResult reset_commands(VkCommandBuffer commands, VkCommandBufferResetFlags flags)
{
	return FORWARD(ResetCommandBuffer, commands, flags);
}

static VkResult reset_pool(VkDevice handle, VkCommandPool pool, VkCommandPoolResetFlags flags)
{
	COUNT(pool_resets, 1);
	return FORWARD(ResetCommandPool, handle, pool, flags);
}

static VkResult get_cache_data(VkDevice handle, VkPipelineCache cache, size_t *size, void *data)
{
	return FORWARD(GetPipelineCacheData, handle, cache, size, data);
}

#define CREATE_HOOK(type, adapt) HOOK_AS(Create##type, create_##type),
#define DESTROY_HOOK(type, adapt) HOOK_AS(Destroy##type, destroy_##type),

const struct hook object_hooks[] = {
	HOOK_AS(AllocateCommandBuffers, allocate_commands),
	HOOK_AS(AllocateDescriptorSets, allocate_sets),
	HOOK_AS(CreateComputePipelines, create_pipelines),
	HOOK_AS(DestroyPipeline, destroy_pipeline),
	HOOK_AS(EndCommandBuffer, end_commands),
	HOOK_AS(GetPipelineCacheData, get_cache_data),
	HOOK_AS(ResetCommandBuffer, reset_commands),
	HOOK_AS(ResetCommandPool, reset_pool),
	HOOK_AS(ResetDescriptorPool, reset_sets),
	CREATED_HERE(CREATE_HOOK) DESTROYED_HERE(DESTROY_HOOK){},
};
