// SPDX-License-Identifier: MIT
/* Gives a block its memory where that is a dma-buf: one that is imported, or a new one. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "drivers/vulkan/memory/block.h"
#include "lib/base/log.h"
#include "lib/io/v3d.h"
#include "lib/op/dma-buf.h"

/* Prefers the block's type among @types: it is the host's memory, which others can reach too. */
static int allocate(struct vk_device *vk, struct vk_block *block, uint64_t size, uint32_t types,
		    const void *how)
{
	const VkMemoryDedicatedAllocateInfo dedicated = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
		.pNext = how,
		.buffer = block->buffer,
	};
	VkMemoryAllocateInfo info = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
		.pNext = how,
		.allocationSize = size,
		.memoryTypeIndex = block->type,
	};

	if (!types)
		return fail(-EOPNOTSUPP, "no memory type of %s suits this dma-buf",
			    vk->device->info.name);
	if (!(types >> block->type & 1))
		info.memoryTypeIndex = __builtin_ctz(types);
	if (vk->physical.dma_bufs & VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT)
		info.pNext = &dedicated;
	return vk_create(vk, AllocateMemory, &info, &block->memory);
}

/* A failed import leaves the descriptor ours, but some drivers close it all the same. */
static void close_unless_taken(int fd, const struct dma_buf *original)
{
	if (dma_buf_inode(fd) == original->inode)
		close(fd);
}

/* A GPU that shares the CPU's cache needs no cleaner, so the lack of one is only a warning. */
static void open_cleaner(struct vk_device *vk, struct vk_block *block, int dma_buf)
{
	static atomic_flag warned = ATOMIC_FLAG_INIT;
	const VkPhysicalDeviceDrmPropertiesEXT *drm = &vk->physical.properties.drm;
	int r;

	if (vk->device->info.type == WEIR_DEVICE_TYPE_SOFTWARE ||
	    !io_dma_buf_needs_cleaner(dma_buf))
		return;
	if (drm->hasRender)
		r = io_cleaner_open(dma_buf, drm->renderMinor, &block->cleaner);
	else
		r = fail(-EOPNOTSUPP, "its driver names no render node");
	if (r < 0 && !atomic_flag_test_and_set(&warned))
		log_warn("%s may read stale pixels from a camera's frame that the CPU fills (%s): "
			 "map the frame and write from there",
			 vk->device->info.name, error_text());
}

static int import_size(struct vk_device *vk, struct vk_block *block, const struct dma_buf *dma_buf,
		       uint64_t size, uint32_t types)
{
	const VkImportMemoryFdInfoKHR how = {
		.sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR,
		.handleType = DMA_BUF_HANDLE,
		.fd = fcntl(dma_buf->fd, F_DUPFD_CLOEXEC, 0),
	};
	int r;

	if (how.fd < 0)
		return fail_errno("import: dup");
	r = allocate(vk, block, size, types, &how);
	if (r < 0)
		close_unless_taken(how.fd, dma_buf);
	else
		open_cleaner(vk, block, dma_buf->fd);
	return r;
}

static int import(struct vk_device *vk, struct vk_block *block, const VkMemoryRequirements *needs,
		  const struct dma_buf *dma_buf)
{
	const uint64_t read_ahead = vk->quirks.import_read_ahead;
	VkMemoryFdPropertiesKHR properties = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_FD_PROPERTIES_KHR,
	};
	uint32_t types;
	int r = vk_call(vk, GetMemoryFdPropertiesKHR, vk->handle, DMA_BUF_HANDLE, dma_buf->fd,
			&properties);

	if (r < 0)
		return r;
	types = needs->memoryTypeBits & properties.memoryTypeBits;
	if (needs->size <= dma_buf->size)
		r = import_size(vk, block, dma_buf, needs->size, types);
	else
		r = fail(-EOPNOTSUPP,
			 "import: the driver needs a dma-buf of %" PRIu64
			 " bytes for that range, and this one has %" PRIu64,
			 needs->size, dma_buf->size);
	if (r != -EOPNOTSUPP || !read_ahead || needs->size + read_ahead <= dma_buf->size)
		return r;

	/*
	 * The range leaves no room to read ahead in.  Binding a buffer to less memory than
	 * it asks for is outside Vulkan's rules, but nothing within them reaches these bytes.
	 */
	log_info("%s: importing a dma-buf without the %" PRIu64
		 " spare bytes that its driver wants",
		 vk->device->info.name, read_ahead);
	return import_size(vk, block, dma_buf, dma_buf->size - read_ahead, types);
}

/* An earlier try may have got this far, and then failed. */
static void set_exported(struct weir_buffer *buffer, int fd)
{
	if (buffer->dma_buf.fd >= 0)
		close(buffer->dma_buf.fd);
	buffer->dma_buf.fd = fd;
}

static int export(struct vk_device *vk, struct vk_block *block, const VkMemoryRequirements *needs,
		  struct weir_buffer *buffer)
{
	const VkExportMemoryAllocateInfo how = {
		.sType = VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
		.handleTypes = DMA_BUF_HANDLE,
	};
	VkMemoryGetFdInfoKHR get = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR,
		.handleType = DMA_BUF_HANDLE,
	};
	uint32_t types = buffer->flags & WEIR_BUFFER_MAPPABLE ? 1U << block->type : UINT32_MAX;
	int fd = -1, r = allocate(vk, block, needs->size, needs->memoryTypeBits & types, &how);

	get.memory = block->memory;
	if (r == 0)
		r = vk_call(vk, GetMemoryFdKHR, vk->handle, &get, &fd);
	if (r < 0)
		return r;
	/* Vulkan does not promise that it is kept from children. */
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	set_exported(buffer, fd);
	return 0;
}

/* Has the kernel's driver make the memory, and imports that. */
static int export_from_v3d(struct vk_device *vk, struct vk_block *block,
			   const VkMemoryRequirements *needs, struct weir_buffer *buffer)
{
	struct dma_buf made = { .size = needs->size + vk->quirks.import_read_ahead };
	int r;

	made.fd = io_v3d_allocate(vk->physical.properties.drm.renderMinor, made.size);
	if (made.fd < 0)
		return made.fd;
	made.inode = dma_buf_inode(made.fd);
	r = import_size(vk, block, &made, needs->size, needs->memoryTypeBits & 1U << block->type);
	if (r < 0)
		close(made.fd);
	else
		set_exported(buffer, made.fd);
	return r;
}

int vk_block_alloc_dma_buf(struct vk_device *vk, struct vk_block *block,
			   const VkMemoryRequirements *needs, struct weir_buffer *buffer)
{
	if (buffer->flags & BUFFER_IMPORTED)
		return import(vk, block, needs, &buffer->dma_buf);
	if (buffer->flags & WEIR_BUFFER_MAPPABLE && vk->quirks.needs_v3d_export) {
		if (export_from_v3d(vk, block, needs, buffer) == 0)
			return 0;
		log_warn("%s exports a dma-buf that others can only read: %s",
			 vk->device->info.name, error_text());
	}
	return export(vk, block, needs, buffer);
}
