// SPDX-License-Identifier: MIT
/* Compiles the copy kernel, in the variant that suits the device. */
#include "drivers/vulkan/kernel/copy.h"
#include "lib/base/log.h"

static const uint32_t for_bytes[] = {
#include "drivers/vulkan/kernel/copy-bytes.spv.h"
};

static const uint32_t for_words[] = {
#include "drivers/vulkan/kernel/copy-words.spv.h"
};

static int compile(struct vk_copier *copier, struct vk_kernels *kernels)
{
	const struct weir_kernel_opts opts = { .size = sizeof(opts) };
	/* The cache's file may be large, and a program that only copies should not read it. */
	struct vk_source source = { for_words, ARRAY_SIZE(for_words), &opts, .uncached = true };
	struct weir_kernel *kernel = &copier->kernel;
	int r;

	copier->stores_bytes = kernels->vk->physical.features.storage8.storageBuffer8BitAccess;
	if (copier->stores_bytes) {
		source.words = for_bytes;
		source.n_words = ARRAY_SIZE(for_bytes);
	}
	kernel->object.device = kernels->vk->device;
	kernel->object.label = (struct label){ .kind = "kernel", .text = "weir's copy" };
	r = spirv_reflect(source.words, source.n_words, &opts, &kernel->info);
	if (r < 0)
		return r;
	return vk_kernel_create(kernels, kernel, &source);
}

void vk_copier_prepare(struct vk_copier *copier, struct vk_kernels *kernels)
{
	struct saved_error saved;

	if (!kernels->vk->quirks.kernel_rows || copier->tried ||
	    atomic_exchange(&copier->tried, true))
		return;
	error_save(&saved);
	if (compile(copier, kernels) == 0)
		copier->ready = true;
	else
		log_warn("%s: rows and small copies take a command each: %s",
			 kernels->vk->device->info.name, error_text());
	error_restore(&saved, 0);
}

void vk_copier_fini(struct vk_copier *copier, struct vk_kernels *kernels)
{
	if (copier->ready)
		vk_kernel_destroy(kernels, copier->kernel.priv);
	spirv_info_free(&copier->kernel.info);
}
