/* SPDX-License-Identifier: MIT */
/* All that the driver keeps for a device.  Each folder knows only its own part, and those below. */
#ifndef WEIR_VULKAN_CONTEXT_H
#define WEIR_VULKAN_CONTEXT_H

#include "drivers/vulkan/kernel/copy.h"
#include "drivers/vulkan/record/recorder.h"

struct vk_context {
	struct vk_instance instance;
	struct vk_device vk;
	struct vk_memory memory;
	struct vk_kernels kernels;
	struct vk_copier copier;
	struct recordings recordings;
	struct vk_guard guard;
	struct vk_recorder recorders[MAX_QUEUES]; /* one for each of the device's queues */
};

static inline struct vk_context *vk_context_of(const struct weir_device *device)
{
	return device->priv;
}

/* open.c: these entries of the driver's table. */
bool vulkan_claims(const char *name);
int vulkan_list(device_list_fn *fn, void *user);
int vulkan_find_node(const struct node_id *node, char *name, size_t size);
int vulkan_open(struct weir_device *device, const char *name, const struct weir_device_opts *opts);
void vulkan_close(struct weir_device *device);

#endif
