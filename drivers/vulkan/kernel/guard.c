// SPDX-License-Identifier: MIT
/* Compiles the guard kernel, for a device's first indirect launch. */
#include "drivers/vulkan/kernel/guard.h"

static const uint32_t spirv[] = {
#include "drivers/vulkan/kernel/guard.spv.h"
};

void vk_guard_init(struct vk_guard *guard)
{
	*guard = (struct vk_guard){ .lock = PTHREAD_MUTEX_INITIALIZER };
}

static int compile(struct weir_kernel *kernel, struct vk_kernels *kernels)
{
	const struct weir_kernel_opts opts = { .size = sizeof(opts) };
	const struct vk_source source = { .words = spirv,
					  .n_words = ARRAY_SIZE(spirv),
					  .opts = &opts };
	int r;

	kernel->object.device = kernels->vk->device;
	kernel->object.label = (struct label){ .kind = "kernel", .text = "weir's guard" };
	r = spirv_reflect(source.words, source.n_words, &opts, &kernel->info);
	if (r == 0)
		r = vk_kernel_create(kernels, kernel, &source);
	if (r < 0)
		spirv_info_free(&kernel->info);
	return r;
}

int vk_guard_prepare(struct vk_guard *guard, struct vk_kernels *kernels)
{
	int r = 0;

	if (guard->ready)
		return 0;
	pthread_mutex_lock(&guard->lock);
	if (!guard->ready)
		r = compile(&guard->kernel, kernels);
	guard->ready = r == 0;
	pthread_mutex_unlock(&guard->lock);
	return r;
}

void vk_guard_fini(struct vk_guard *guard, struct vk_kernels *kernels)
{
	if (guard->ready)
		vk_kernel_destroy(kernels, guard->kernel.priv);
	spirv_info_free(&guard->kernel.info);
}
