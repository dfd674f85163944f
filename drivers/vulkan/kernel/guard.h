/* SPDX-License-Identifier: MIT */
/*
 * The driver's own kernel that checks an indirect launch's group counts: see guard.comp.
 * Vulkan leaves counts over its limits undefined, and only the device can see them in time.
 */
#ifndef WEIR_VULKAN_GUARD_H
#define WEIR_VULKAN_GUARD_H

#include "drivers/vulkan/kernel/kernel.h"

enum guard_binding {
	GUARD_COUNTS,
	GUARD_VERDICT,
	N_GUARD_BINDINGS,
};

struct guard_params {
	uint32_t limits[3];
	uint32_t first; /* the word of its binding where the counts begin */
};

struct guard_verdict {
	uint32_t allowed[3]; /* what is dispatched */
	uint32_t asked[3];
};

struct vk_guard {
	struct weir_kernel kernel;
	pthread_mutex_t lock; /* while it is compiled */
	atomic_bool ready;
};

void vk_guard_init(struct vk_guard *guard);
/* Compiles it, unless that has been done. */
int vk_guard_prepare(struct vk_guard *guard, struct vk_kernels *kernels);
void vk_guard_fini(struct vk_guard *guard, struct vk_kernels *kernels);

#endif
