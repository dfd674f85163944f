// SPDX-License-Identifier: MIT
/* Lists the Vulkan devices, chooses one, and puts the parts of the driver together for it. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "drivers/vulkan/context.h"
#include "lib/base/log.h"

#define PREFIX "vulkan:"
/* With two on the queue, two more can be finished and waiting for their stream's thread. */
#define STREAM_DEPTH 4

struct candidates {
	VkPhysicalDevice *handles;
	uint32_t count;
};

/* What the caller wants opened. */
struct request {
	struct weir_device *device;
	struct candidates candidates;
	bool robust;
};

bool vulkan_claims(const char *name)
{
	return !strcmp(name, "vulkan") || !strncmp(name, PREFIX, strlen(PREFIX));
}

static int find_candidates(struct vk_instance *instance, struct candidates *candidates)
{
	int r = vk_instance_init(instance);

	if (r < 0)
		return r;
	r = vk_instance_devices(instance, &candidates->handles, &candidates->count);
	if (r < 0)
		vk_instance_fini(instance);
	return r;
}

static int report(device_list_fn *fn, void *user, const struct weir_device_info *info, int status)
{
	char problem[ERROR_MAX];

	snprintf(problem, sizeof(problem), "%s", error_text());
	return fn(user, info, status < 0 ? problem : NULL);
}

int vulkan_list(device_list_fn *fn, void *user)
{
	struct weir_device_info info = { .size = sizeof(info), .name = "vulkan" };
	struct candidates candidates;
	struct vk_instance instance;
	struct vk_physical physical;
	int r = find_candidates(&instance, &candidates);

	if (r < 0)
		return report(fn, user, &info, r);
	for (uint32_t i = 0; i < candidates.count && r == 0; i++) {
		r = vk_physical_probe(&physical, &instance, candidates.handles[i]);
		vk_physical_describe(&physical, i, &info);
		r = report(fn, user, &info, r);
	}
	free(candidates.handles);
	vk_instance_fini(&instance);
	return r;
}

int vulkan_find_node(const struct node_id *node, char *name, size_t size)
{
	struct candidates candidates;
	struct vk_instance instance;
	struct vk_physical physical;
	int r = find_candidates(&instance, &candidates);

	if (r < 0)
		return r;
	for (uint32_t i = 0; i < candidates.count && !*name; i++) {
		/* One that weir cannot use is the node's all the same, and opening it says why. */
		vk_physical_probe(&physical, &instance, candidates.handles[i]);
		if (vk_owns_node(&physical, node))
			snprintf(name, size, PREFIX "%u", i);
	}
	free(candidates.handles);
	vk_instance_fini(&instance);
	return 0;
}

/* Why kernels run on the CPU although the caller left the choice to us. */
static void explain_software(struct weir_device *device, const char *gpu_failure)
{
	char reason[ERROR_MAX];
	const char *why = gpu_failure;

	if (!why[0])
		why = nodes_check_access() ? error_text() : "no GPU with a Vulkan driver was found";
	snprintf(reason, sizeof(reason), "%.128s is a software device; %.800s", device->info.model,
		 why);
	device_fall_back(device, WEIR_FALLBACK_SOFTWARE, reason);
}

static void describe_open(struct vk_context *context, bool robust)
{
	struct weir_device *device = context->vk.device;
	const bool unified = context->memory.unified;

	device->n_queues = context->vk.physical.n_compute_queues;
	device->transfer_queue = context->vk.physical.n_queues > device->n_queues;
	device->has_staging = true;
	device->depth = STREAM_DEPTH;
	if (!unified || device->debug & DEBUG_STAGED)
		device->info.features &= ~WEIR_FEATURE_UNIFIED_MEMORY;
	if (unified && device->debug & DEBUG_STAGED)
		device_fall_back(device, WEIR_FALLBACK_STAGED, "WEIR_DEBUG=staged");
	if (robust && !context->vk.physical.features.robustness2.robustBufferAccess2)
		device_fall_back(device, WEIR_FALLBACK_WEAK_BOUNDS,
				 "its driver lacks robustBufferAccess2 (VK_EXT_robustness2)");
}

static int open_index(struct vk_context *context, const struct request *request, uint32_t index)
{
	const struct weir_device_info *info = &request->device->info;
	struct vk_device *vk = &context->vk;
	int r = vk_device_open(vk, request->device, &context->instance,
			       request->candidates.handles[index], index, request->robust);

	if (r < 0)
		goto err_explain;
	r = vk_memory_init(&context->memory, vk);
	if (r < 0)
		goto err_close;
	vk_kernels_init(&context->kernels, vk);
	vk_guard_init(&context->guard);
	recordings_init(&context->recordings);
	for (uint32_t i = 0; i < vk->physical.n_queues; i++)
		vk_recorder_init(&context->recorders[i], &vk->queues[i], &context->memory,
				 &context->copier, &context->guard, &context->recordings);
	describe_open(context, request->robust);
	vk->in_use = true;
	return 0;

err_close:
	vk_device_close(vk);
err_explain:
	return fail(r, "%s (%s): %s", info->name, info->model, error_text());
}

static VkPhysicalDeviceType type_of(const struct vk_instance *instance, VkPhysicalDevice handle)
{
	VkPhysicalDeviceProperties properties;

	instance->GetPhysicalDeviceProperties(handle, &properties);
	return properties.deviceType;
}

/* The first failure of a search, which is the one about the best device. */
struct first_failure {
	int status;
	char message[ERROR_MAX];
};

/* Whether some device of @type has opened. */
static bool open_type(struct vk_context *context, const struct request *request,
		      VkPhysicalDeviceType type, struct first_failure *first)
{
	for (uint32_t i = 0; i < request->candidates.count; i++) {
		int r;

		if (type_of(&context->instance, request->candidates.handles[i]) != type)
			continue;
		if (first->status)
			log_warn("%s; trying the next device", error_text());
		r = open_index(context, request, i);
		if (r == 0)
			return true;
		if (!first->status) {
			first->status = r;
			snprintf(first->message, sizeof(first->message), "%s", error_text());
		}
	}
	return false;
}

static int open_best(struct vk_context *context, const struct request *request)
{
	static const VkPhysicalDeviceType gpus[] = {
		VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
		VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
		VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU,
		VK_PHYSICAL_DEVICE_TYPE_OTHER,
	};
	struct first_failure first = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(gpus); i++) {
		if (open_type(context, request, gpus[i], &first))
			return 0;
	}
	if (open_type(context, request, VK_PHYSICAL_DEVICE_TYPE_CPU, &first)) {
		explain_software(request->device, first.message);
		return 0;
	}
	if (first.status)
		return fail(first.status, "%s", first.message);
	return fail(-ENOENT, "no Vulkan device of a known type");
}

static int open_named(struct vk_context *context, const struct request *request, const char *name)
{
	const char *number = name + strlen(PREFIX);
	struct weir_device *device = request->device;
	char reason[ERROR_MAX], *end;
	unsigned long index = strtoul(number, &end, 10);
	int r;

	if (!isdigit((unsigned char)*number) || *end)
		return fail(-EINVAL, "no device '%s': a number must follow '" PREFIX "'", name);
	if (index >= request->candidates.count)
		return fail(-ENOENT, "no device '%s': the last Vulkan device is " PREFIX "%u", name,
			    request->candidates.count - 1);
	r = open_index(context, request, index);
	if (r == 0 && device->info.type == WEIR_DEVICE_TYPE_SOFTWARE) {
		snprintf(reason, sizeof(reason), "%s is a software device", device->info.model);
		device_fall_back(device, WEIR_FALLBACK_SOFTWARE, reason);
	}
	return r;
}

int vulkan_open(struct weir_device *device, const char *name, const struct weir_device_opts *opts)
{
	/* An overrun is to be reported, not to damage the checker's results or fault the GPU. */
	const bool robust = opts->flags & WEIR_DEVICE_ROBUST || device->debug & DEBUG_CHECK;
	struct request request = { .device = device, .robust = robust };
	struct vk_context *context = calloc(1, sizeof(*context));
	int r;

	if (!context)
		return fail_memory();
	device->priv = context;
	r = find_candidates(&context->instance, &request.candidates);
	if (r < 0)
		goto err_free;
	if (strcmp(name, "vulkan") == 0)
		r = open_best(context, &request);
	else
		r = open_named(context, &request, name);
	free(request.candidates.handles);
	if (r == 0)
		return 0;

	vk_instance_fini(&context->instance);
err_free:
	free(context);
	return r;
}

void vulkan_close(struct weir_device *device)
{
	struct vk_context *context = vk_context_of(device);
	struct vk_device *vk = &context->vk;

	vk->in_use = false;
	vk->fn.DeviceWaitIdle(vk->handle);
	for (uint32_t i = 0; i < vk->physical.n_queues; i++)
		vk_recorder_fini(&context->recorders[i]);
	vk_guard_fini(&context->guard, &context->kernels);
	vk_copier_fini(&context->copier, &context->kernels);
	vk_kernels_fini(&context->kernels);
	vk_memory_fini(&context->memory);
	vk_device_close(vk);
	vk_instance_fini(&context->instance);
	free(context);
}
