// SPDX-License-Identifier: MIT
/* Hand-written Vulkan: the yardstick for the local workloads. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/bench/raw.h"

#define MAX_LISTED 32
#define MAX_SETS 256
#define must_vk(call) check_result(#call, call)

static void check_result(const char *call, VkResult result)
{
	if (result < 0)
		die("%s: VkResult %d", call, result);
}

static VkPhysicalDevice find_physical(VkInstance instance)
{
	struct weir_device_info info = { .size = sizeof(info) };
	struct weir_device *device = open_device(NULL);
	VkPhysicalDevice all[MAX_LISTED];
	uint32_t n = MAX_LISTED;

	must(weir_device_query(device, &info));
	weir_device_unref(device);
	must_vk(vkEnumeratePhysicalDevices(instance, &n, all));
	for (uint32_t i = 0; i < n; i++) {
		VkPhysicalDeviceProperties properties;

		vkGetPhysicalDeviceProperties(all[i], &properties);
		if (!strcmp(properties.deviceName, info.model))
			return all[i];
	}
	die("%s is not a Vulkan device of this machine", info.name);
}

static uint32_t find_family(VkPhysicalDevice physical)
{
	VkQueueFamilyProperties all[MAX_LISTED];
	uint32_t n = MAX_LISTED;

	vkGetPhysicalDeviceQueueFamilyProperties(physical, &n, all);
	for (uint32_t i = 0; i < n; i++)
		if (all[i].queueFlags & VK_QUEUE_COMPUTE_BIT)
			return i;
	die("the device has no compute queue");
}

static void create_device(struct raw *raw, uint32_t family)
{
	VkDeviceQueueCreateInfo queue = {
		.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
		.queueFamilyIndex = family,
		.queueCount = 1,
		.pQueuePriorities = &(float){ 1 },
	};
	VkDeviceCreateInfo device = {
		.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
		.queueCreateInfoCount = 1,
		.pQueueCreateInfos = &queue,
	};

	must_vk(vkCreateDevice(raw->physical, &device, NULL, &raw->device));
	vkGetDeviceQueue(raw->device, family, 0, &raw->queue);
#define X(name) raw->name = (PFN_vk##name)vkGetDeviceProcAddr(raw->device, "vk" #name);
	RAW_FUNCTIONS(X)
#undef X
}

void raw_open(struct raw *raw)
{
	VkApplicationInfo application = {
		.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
		.apiVersion = VK_API_VERSION_1_1,
	};
	VkInstanceCreateInfo instance = {
		.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
		.pApplicationInfo = &application,
	};
	VkCommandPoolCreateInfo pool = {
		.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
		.flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
	};
	VkCommandBufferAllocateInfo commands = {
		.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
		.commandBufferCount = 1,
	};
	VkFenceCreateInfo fence = { .sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO };
	VkDescriptorPoolCreateInfo descriptors = {
		.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
		.maxSets = MAX_SETS,
		.poolSizeCount = 1,
		.pPoolSizes = &(VkDescriptorPoolSize){ VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
						       MAX_SETS * RAW_MAX_BUFFERS },
	};

	must_vk(vkCreateInstance(&instance, NULL, &raw->instance));
	raw->physical = find_physical(raw->instance);
	pool.queueFamilyIndex = find_family(raw->physical);
	create_device(raw, pool.queueFamilyIndex);
	must_vk(vkCreateCommandPool(raw->device, &pool, NULL, &raw->pool));
	commands.commandPool = raw->pool;
	must_vk(vkAllocateCommandBuffers(raw->device, &commands, &raw->commands));
	must_vk(vkCreateFence(raw->device, &fence, NULL, &raw->fence));
	must_vk(vkCreateDescriptorPool(raw->device, &descriptors, NULL, &raw->descriptors));
}

void raw_close(struct raw *raw)
{
	vkDestroyDescriptorPool(raw->device, raw->descriptors, NULL);
	vkDestroyFence(raw->device, raw->fence, NULL);
	vkDestroyCommandPool(raw->device, raw->pool, NULL);
	vkDestroyDevice(raw->device, NULL);
	vkDestroyInstance(raw->instance, NULL);
}

static uint32_t find_memory(struct raw *raw, uint32_t allowed, VkMemoryPropertyFlags needed,
			    VkMemoryPropertyFlags liked)
{
	VkPhysicalDeviceMemoryProperties memory;

	vkGetPhysicalDeviceMemoryProperties(raw->physical, &memory);
	for (int pass = 0; pass < 2; pass++) {
		VkMemoryPropertyFlags flags = pass ? needed : needed | liked;

		for (uint32_t i = 0; i < memory.memoryTypeCount; i++)
			if ((allowed >> i & 1) &&
			    (memory.memoryTypes[i].propertyFlags & flags) == flags)
				return i;
	}
	die("the device has no suitable memory");
}

struct raw_buffer raw_buffer_create(struct raw *raw, size_t size, bool mapped)
{
	VkBufferCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
		.size = size,
		.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
			 VK_BUFFER_USAGE_TRANSFER_DST_BIT,
	};
	VkMemoryAllocateInfo memory = { .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO };
	VkMemoryPropertyFlags coherent = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
					 VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
	VkPhysicalDeviceMemoryProperties types;
	struct raw_buffer made = { 0 };
	VkMemoryRequirements needs;

	must_vk(vkCreateBuffer(raw->device, &info, NULL, &made.buffer));
	vkGetBufferMemoryRequirements(raw->device, made.buffer, &needs);
	memory.allocationSize = needs.size;
	memory.memoryTypeIndex = mapped ? find_memory(raw, needs.memoryTypeBits, coherent,
						      VK_MEMORY_PROPERTY_HOST_CACHED_BIT) :
					  find_memory(raw, needs.memoryTypeBits, 0,
						      VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
	must_vk(vkAllocateMemory(raw->device, &memory, NULL, &made.memory));
	must_vk(vkBindBufferMemory(raw->device, made.buffer, made.memory, 0));

	/* Mapped whenever it can be, so that the yardstick has huge pages wherever weir has. */
	vkGetPhysicalDeviceMemoryProperties(raw->physical, &types);
	if (types.memoryTypes[memory.memoryTypeIndex].propertyFlags &
	    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) {
		must_vk(vkMapMemory(raw->device, made.memory, 0, VK_WHOLE_SIZE, 0, &made.map));
		if (size >= HUGE_PAGE)
			madvise((void *)(uintptr_t)align_down((uintptr_t)made.map, getpagesize()),
				size, MADV_HUGEPAGE);
	}
	return made;
}

void raw_buffer_destroy(struct raw *raw, struct raw_buffer *buffer)
{
	vkDestroyBuffer(raw->device, buffer->buffer, NULL);
	vkFreeMemory(raw->device, buffer->memory, NULL);
}

static void create_layouts(struct raw *raw, struct raw_kernel *kernel)
{
	VkDescriptorSetLayoutBinding bindings[RAW_MAX_BUFFERS];
	VkDescriptorSetLayoutCreateInfo set = {
		.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
		.bindingCount = kernel->n_buffers,
		.pBindings = bindings,
	};
	VkPushConstantRange params = { VK_SHADER_STAGE_COMPUTE_BIT, 0, kernel->params_size };
	VkPipelineLayoutCreateInfo layout = {
		.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
		.setLayoutCount = 1,
		.pSetLayouts = &kernel->set_layout,
		.pushConstantRangeCount = 1,
		.pPushConstantRanges = &params,
	};

	if (kernel->n_buffers > RAW_MAX_BUFFERS)
		die("a kernel has more than %d buffers", RAW_MAX_BUFFERS);
	for (uint32_t i = 0; i < kernel->n_buffers; i++)
		bindings[i] = (VkDescriptorSetLayoutBinding){ i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
							      1, VK_SHADER_STAGE_COMPUTE_BIT,
							      NULL };
	must_vk(vkCreateDescriptorSetLayout(raw->device, &set, NULL, &kernel->set_layout));
	must_vk(vkCreatePipelineLayout(raw->device, &layout, NULL, &kernel->layout));
}

struct raw_kernel raw_kernel_create(struct raw *raw, const uint32_t *code, size_t size,
				    uint32_t n_buffers, uint32_t params_size)
{
	VkShaderModuleCreateInfo module = {
		.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
		.codeSize = size,
		.pCode = code,
	};
	VkComputePipelineCreateInfo pipeline = {
		.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
		.stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
		.stage.stage = VK_SHADER_STAGE_COMPUTE_BIT,
		.stage.pName = "main",
	};
	struct raw_kernel kernel = { .n_buffers = n_buffers, .params_size = params_size };

	create_layouts(raw, &kernel);
	pipeline.layout = kernel.layout;
	must_vk(vkCreateShaderModule(raw->device, &module, NULL, &pipeline.stage.module));
	must_vk(vkCreateComputePipelines(raw->device, VK_NULL_HANDLE, 1, &pipeline, NULL,
					 &kernel.pipeline));
	vkDestroyShaderModule(raw->device, pipeline.stage.module, NULL);
	return kernel;
}

void raw_kernel_destroy(struct raw *raw, struct raw_kernel *kernel)
{
	vkDestroyPipeline(raw->device, kernel->pipeline, NULL);
	vkDestroyPipelineLayout(raw->device, kernel->layout, NULL);
	vkDestroyDescriptorSetLayout(raw->device, kernel->set_layout, NULL);
}

VkDescriptorSet raw_bind(struct raw *raw, const struct raw_kernel *kernel,
			 const VkDescriptorBufferInfo *buffers)
{
	VkDescriptorSetAllocateInfo set = {
		.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
		.descriptorPool = raw->descriptors,
		.descriptorSetCount = 1,
		.pSetLayouts = &kernel->set_layout,
	};
	VkWriteDescriptorSet write = {
		.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
		.descriptorCount = kernel->n_buffers,
		.descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
		.pBufferInfo = buffers,
	};

	must_vk(vkAllocateDescriptorSets(raw->device, &set, &write.dstSet));
	vkUpdateDescriptorSets(raw->device, 1, &write, 0, NULL);
	return write.dstSet;
}

void raw_begin(struct raw *raw)
{
	VkCommandBufferBeginInfo begin = {
		.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
		.flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT,
	};

	must_vk(raw->BeginCommandBuffer(raw->commands, &begin));
}

void raw_begin_lasting(struct raw *raw)
{
	VkCommandBufferBeginInfo begin = { .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO };

	must_vk(raw->BeginCommandBuffer(raw->commands, &begin));
}

static void barrier(struct raw *raw, VkPipelineStageFlags from, VkAccessFlags written,
		    bool for_host)
{
	VkMemoryBarrier memory = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
		.srcAccessMask = written,
		.dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
	};

	raw->CmdPipelineBarrier(raw->commands, from,
				for_host ? from | VK_PIPELINE_STAGE_HOST_BIT : from, 0, 1, &memory,
				0, NULL, 0, NULL);
}

void raw_launch(struct raw *raw, const struct raw_launch *launch, bool last)
{
	const struct raw_kernel *kernel = launch->kernel;

	raw->CmdBindPipeline(raw->commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->pipeline);
	raw->CmdBindDescriptorSets(raw->commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->layout, 0,
				   1, &launch->set, 0, NULL);
	raw->CmdPushConstants(raw->commands, kernel->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
			      kernel->params_size, launch->params);
	raw->CmdDispatch(raw->commands, launch->groups[0], launch->groups[1], launch->groups[2]);
	barrier(raw, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT, last);
}

void raw_copy(struct raw *raw, VkBuffer dst, VkBuffer src, size_t size)
{
	raw->CmdCopyBuffer(raw->commands, src, dst, 1, &(VkBufferCopy){ 0, 0, size });
	barrier(raw, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT, true);
}

void raw_end(struct raw *raw)
{
	must_vk(raw->EndCommandBuffer(raw->commands));
}

void raw_run(struct raw *raw)
{
	VkSubmitInfo submit = {
		.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
		.commandBufferCount = 1,
		.pCommandBuffers = &raw->commands,
	};

	must_vk(raw->QueueSubmit(raw->queue, 1, &submit, raw->fence));
	must_vk(raw->WaitForFences(raw->device, 1, &raw->fence, VK_TRUE, UINT64_MAX));
}

void raw_run_again(struct raw *raw)
{
	must_vk(raw->ResetFences(raw->device, 1, &raw->fence));
	raw_run(raw);
}

void raw_reset(struct raw *raw)
{
	must_vk(raw->ResetFences(raw->device, 1, &raw->fence));
	must_vk(raw->ResetCommandPool(raw->device, raw->pool, 0));
}
