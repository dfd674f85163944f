/* SPDX-License-Identifier: MIT */
/* Compiled pipelines, kept under $XDG_CACHE_HOME/weir.  No trouble with the file is an error. */
#ifndef WEIR_VULKAN_CACHE_H
#define WEIR_VULKAN_CACHE_H

#include "drivers/vulkan/device/device.h"

struct vk_cache {
	struct vk_device *vk;
	pthread_mutex_t lock; /* held while the file is read or written */
	atomic_bool loaded;
	VkPipelineCache handle;
	char *path;	     /* NULL if there is no place for it */
	size_t saved_size;   /* of the data in the file */
	atomic_bool changed; /* a pipeline was created since the last save */
};

void vk_cache_init(struct vk_cache *cache, struct vk_device *vk);
/* Saves it too. */
void vk_cache_fini(struct vk_cache *cache);
/* Reads the file on first use.  May be null. */
VkPipelineCache vk_cache_handle(struct vk_cache *cache);
/* Writes the file, if there is anything new. */
void vk_cache_save(struct vk_cache *cache);

#endif
