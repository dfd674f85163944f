/* SPDX-License-Identifier: MIT */
/* Hand-written Vulkan: everything is made beforehand, and calls bypass the loader. */
#ifndef WEIR_BENCH_RAW_H
#define WEIR_BENCH_RAW_H

#include <vulkan/vulkan.h>

#include "tests/bench/bench.h"

#define RAW_FUNCTIONS(X)         \
	X(BeginCommandBuffer)    \
	X(CmdBindDescriptorSets) \
	X(CmdBindPipeline)       \
	X(CmdCopyBuffer)         \
	X(CmdDispatch)           \
	X(CmdPipelineBarrier)    \
	X(CmdPushConstants)      \
	X(EndCommandBuffer)      \
	X(QueueSubmit)           \
	X(ResetCommandPool)      \
	X(ResetFences)           \
	X(WaitForFences)

struct raw {
	VkInstance instance;
	VkPhysicalDevice physical;
	VkDevice device;
	VkQueue queue;
	VkCommandPool pool;
	VkCommandBuffer commands;
	VkFence fence;
	VkDescriptorPool descriptors;
#define X(name) PFN_vk##name name;
	RAW_FUNCTIONS(X)
#undef X
};

struct raw_buffer {
	VkBuffer buffer;
	VkDeviceMemory memory;
	void *map;
};

#define RAW_MAX_BUFFERS 8

/* Its bindings are storage buffers, numbered from 0. */
struct raw_kernel {
	VkDescriptorSetLayout set_layout;
	VkPipelineLayout layout;
	VkPipeline pipeline;
	uint32_t n_buffers, params_size;
};

struct raw_launch {
	const struct raw_kernel *kernel;
	VkDescriptorSet set;
	uint32_t groups[3];
	const void *params;
};

/* Opens the hardware that weir takes by default. */
void raw_open(struct raw *raw);
void raw_close(struct raw *raw);
struct raw_buffer raw_buffer_create(struct raw *raw, size_t size, bool mapped);
void raw_buffer_destroy(struct raw *raw, struct raw_buffer *buffer);
struct raw_kernel raw_kernel_create(struct raw *raw, const uint32_t *code, size_t size,
				    uint32_t n_buffers, uint32_t params_size);
void raw_kernel_destroy(struct raw *raw, struct raw_kernel *kernel);
/* Binds a kernel's buffers.  The set lasts until raw_close(). */
VkDescriptorSet raw_bind(struct raw *raw, const struct raw_kernel *kernel,
			 const VkDescriptorBufferInfo *buffers);

/* Work is begun, recorded, ended and run. */
void raw_begin(struct raw *raw);
/* For work that is to run many times, with raw_run_again() after the first. */
void raw_begin_lasting(struct raw *raw);
/* Each of these two ends in a barrier, for later kernels or for the host. */
void raw_launch(struct raw *raw, const struct raw_launch *launch, bool last);
void raw_copy(struct raw *raw, VkBuffer dst, VkBuffer src, size_t size);
void raw_end(struct raw *raw);
/* Submits and waits. */
void raw_run(struct raw *raw);
void raw_run_again(struct raw *raw);
/* Between a run and the next beginning. */
void raw_reset(struct raw *raw);

#endif
