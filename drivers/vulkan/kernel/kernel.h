/* SPDX-License-Identifier: MIT */
/* Kernels as compute pipelines. */
#ifndef WEIR_VULKAN_KERNEL_H
#define WEIR_VULKAN_KERNEL_H

#include "drivers/vulkan/kernel/cache.h"
#include "lib/op/kernel.h"

/* What the driver keeps for a kernel. */
struct vk_kernel {
	VkDescriptorSetLayout set_layout;
	VkPipelineLayout layout;
	VkPipeline pipeline;
	bool pushes;		       /* its descriptors; else they come from a batch's pool */
	_Atomic float ns_per_group;    /* as measured so far; 0 until it has run */
	_Atomic float ns_per_indirect; /* the same for a whole launch whose size is unknown */
	struct vk_kernel *next_released;
};

/* What a device's kernels share. */
struct vk_kernels {
	struct vk_device *vk;
	struct vk_cache cache;
	struct vk_kernel *_Atomic released; /* and not yet destroyed */
	atomic_uint n_released;		    /* ever */
	atomic_bool wants_sweep;
};

/* A module, as the driver's table is given it. */
struct vk_source {
	const uint32_t *words;
	size_t n_words;
	const struct weir_kernel_opts *opts;
	bool inspected; /* the pipeline keeps its statistics */
	bool uncached;
};

static inline VkDescriptorType vk_descriptor_type(const struct spirv_binding *binding)
{
	return binding->uniform ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER :
				  VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

void vk_kernels_init(struct vk_kernels *kernels, struct vk_device *vk);
void vk_kernels_fini(struct vk_kernels *kernels);
/* Destroys the released kernels that linger.  It may wait for the device. */
void vk_kernels_sweep(struct vk_kernels *kernels);

/* Sets @kernel's priv. */
int vk_kernel_create(struct vk_kernels *kernels, struct weir_kernel *kernel,
		     const struct vk_source *source);
void vk_kernel_destroy(struct vk_kernels *kernels, struct vk_kernel *ours);

/* capabilities.c: refuses, by name, what @kernel's module needs and cannot have. */
int vk_check_capabilities(const struct vk_physical *physical, const struct weir_kernel *kernel);
/* matrix.c: the same for the shapes of its cooperative matrices. */
int vk_check_matrices(const struct vk_physical *physical, const struct weir_kernel *kernel);

/* statistics.c: compiles an inspected @source for its statistics alone. */
int vk_kernel_inspect(struct vk_kernels *kernels, struct weir_kernel *kernel,
		      const struct vk_source *source, struct statistics *out);

#endif
