/* SPDX-License-Identifier: MIT */
/* The layer's face to the loader: instances, and which entry points exist. */
#include <stdlib.h>
#include <string.h>

#include "tests/layer/layer.h"

static struct list instances = LIST_INIT(instances);

struct instance *instance_of(const void *handle)
{
	struct instance *instance;
	LOCKED_SCOPE();

	list_for_each(instance, &instances, link)
		if (instance->key == dispatch_key(handle))
			return instance;
	violation("a handle of no instance was used");
}

void *find_struct(const void *chain, VkStructureType type)
{
	VkBaseOutStructure *item = (VkBaseOutStructure *)chain;

	while (item && item->sType != type)
		item = item->pNext;
	return item;
}

static VkResult create_instance(const VkInstanceCreateInfo *info,
				const VkAllocationCallbacks *allocator, VkInstance *out)
{
	const struct profile *profile = current_profile();
	VkLayerInstanceCreateInfo *chain = (void *)info;
	PFN_vkGetInstanceProcAddr get_proc;
	struct instance *instance;
	VkResult result;

	if (call_fails("vkCreateInstance"))
		return VK_ERROR_OUT_OF_HOST_MEMORY;

	do
		chain = find_struct(chain->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
	while (chain->function != VK_LAYER_LINK_INFO);
	get_proc = chain->u.pLayerInfo->pfnNextGetInstanceProcAddr;
	chain->u.pLayerInfo = chain->u.pLayerInfo->pNext;
	/* Above the validation layer, it would check the real device's limits, not the board's. */
	if (chain->u.pLayerInfo)
		violation("this layer must be the last before the driver");

	result = ((PFN_vkCreateInstance)get_proc(NULL, "vkCreateInstance"))(info, allocator, out);
	if (result)
		return result;

	instance = must_grow(NULL, 1, sizeof(*instance));
	*instance = (struct instance){
		.key = dispatch_key(*out),
		.handle = *out,
		.profile = profile,
		.get_proc = get_proc,
	};
#define LOAD(name) instance->next.name = (PFN_vk##name)get_proc(*out, "vk" #name);
	INSTANCE_CALLS(LOAD)

	LOCKED_SCOPE();
	instance->broken_gpu = board.settings.broken_gpu;
	list_append(&instances, &instance->link);
	board.counters.objects++;
	return VK_SUCCESS;
}

static void destroy_instance(VkInstance handle, const VkAllocationCallbacks *allocator)
{
	struct instance *instance = instance_of(handle);

	instance->next.DestroyInstance(handle, allocator);

	LOCKED_SCOPE();
	list_remove(&instance->link);
	board.counters.objects--;
	free(instance);
}

/* An extension's name for a call finds the core's hook too. */
static bool names_call(const char *name, const char *call)
{
	size_t length = strlen(call);

	return !strncmp(name, call, length) && (!name[length] || !strcmp(name + length, "KHR"));
}

static PFN_vkVoidFunction find_hook(const struct hook *hook, const char *name)
{
	while (hook->name && !names_call(name, hook->name))
		hook++;
	return hook->fn;
}

static bool entry_point_is_null(const struct profile *profile, const char *name)
{
	static const char *const after_1_1[] = {
		"vkCmdCopyBuffer2", "vkGetBufferDeviceAddress", "vkGetSemaphoreCounterValue",
		"vkResetQueryPool", "vkSignalSemaphore",	"vkWaitSemaphores",
	};
	/* Better a crash at NULL than a call that the layer never sees. */
	static const char *const unsimulated[] = {
		"vkCmdPipelineBarrier2",
		"vkCmdWriteTimestamp2",
		"vkGetDeviceBufferMemoryRequirements",
		"vkGetDeviceQueue2",
		"vkGetQueryPoolResults",
		"vkMapMemory2",
		"vkQueueBindSparse",
		"vkQueueSubmit2",
	};

	for (size_t i = 0; i < ARRAY_SIZE(after_1_1); i++)
		if (profile->vulkan_1_1 && !strcmp(name, after_1_1[i]))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(unsimulated); i++)
		if (names_call(name, unsimulated[i]))
			return true;
	return false;
}

/* A hidden extension cannot be enabled, so the real driver has NULL for its entry points. */
static PFN_vkVoidFunction get_device_proc(VkDevice handle, const char *name)
{
	static const struct hook *const tables[] = {
		device_hooks, object_hooks, memory_hooks, command_hooks, queue_hooks, label_hooks,
	};
	struct device *device = device_of(handle);
	PFN_vkVoidFunction next = device->get_proc(handle, name), hook = NULL;

	if (!strcmp(name, "vkGetDeviceProcAddr"))
		return (PFN_vkVoidFunction)get_device_proc;
	if (!device->profile)
		return find_hook(device_hooks, name) ?: next;
	if (settings_now().statistics && find_hook(statistics_hooks, name))
		return find_hook(statistics_hooks, name);
	if (find_hook(fence_hooks, name))
		return find_hook(fence_hooks, name);
	if (!next || entry_point_is_null(device->profile, name))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(tables) && !hook; i++)
		hook = find_hook(tables[i], name);
	return hook ?: next;
}

static PFN_vkVoidFunction get_instance_proc(VkInstance handle, const char *name)
{
	static const struct hook hooks[] = {
		HOOK_AS(CreateInstance, create_instance),
		HOOK_AS(DestroyInstance, destroy_instance),
		HOOK_AS(GetInstanceProcAddr, get_instance_proc),
		HOOK_AS(GetDeviceProcAddr, get_device_proc),
		{},
	};
	PFN_vkVoidFunction hook = find_hook(hooks, name) ?: find_hook(physical_hooks, name);

	if (!hook)
		hook = find_hook(device_hooks, name) ?: find_hook(label_hooks, name);
	if (hook || !handle)
		return hook;
	return instance_of(handle)->get_proc(handle, name);
}

VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
	pVersionStruct->loaderLayerInterfaceVersion = 2;
	pVersionStruct->pfnGetInstanceProcAddr = get_instance_proc;
	pVersionStruct->pfnGetDeviceProcAddr = get_device_proc;
	pVersionStruct->pfnGetPhysicalDeviceProcAddr = NULL;
	return VK_SUCCESS;
}
