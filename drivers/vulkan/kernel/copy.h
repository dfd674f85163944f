/* SPDX-License-Identifier: MIT */
/* The driver's own kernel, which copies and fills many rows in one dispatch: see copy.glsl. */
#ifndef WEIR_VULKAN_COPY_H
#define WEIR_VULKAN_COPY_H

#include "drivers/vulkan/kernel/kernel.h"

#define COPY_GROUP_SIZE 64

enum copy_binding {
	COPY_TARGET,
	COPY_SOURCE,
	COPY_ARENA, /* the table of regions, and the bytes of writes */
	N_COPY_BINDINGS,
};

enum copy_from {
	FROM_SOURCE,
	FROM_ARENA,
	FROM_VALUE,
};

struct copy_entry {
	uint32_t from;
	uint32_t value;
	uint32_t dst, dst_pitch;
	uint32_t src, src_pitch;
	uint32_t width, height;
};

struct vk_copier {
	struct weir_kernel kernel;
	bool stores_bytes; /* else it writes only whole words */
	atomic_bool tried;
	atomic_bool ready; /* until then, and on a device that needs none, commands do its work */
};

/*
 * Compiles it if the device has a use for it, the first time only.  That is too slow
 * for a submission, and wasted on a device that is opened only to be asked about.
 */
void vk_copier_prepare(struct vk_copier *copier, struct vk_kernels *kernels);
void vk_copier_fini(struct vk_copier *copier, struct vk_kernels *kernels);

#endif
