/* SPDX-License-Identifier: MIT */
/*
 * The board's memory types, all on the real device's first.  A mapping of
 * non-coherent memory is a copy: the host's cache, which never evicts a line.
 */
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/layer/layer.h"

#define LARGE_SIZE (16 * MiB)
#define V3DV_READ_AHEAD 64

struct memory {
	struct record record;
	VkMemoryType type;
	uint64_t size;
	uint8_t *real, *cache;
	bool mapped;
};

struct buffer {
	struct record record;
	VkDeviceMemory memory;
	uint64_t offset;
};

static struct memory *memory_of(struct device *device, VkDeviceMemory handle)
{
	LOCKED_SCOPE();

	return record_find(device, (uint64_t)handle);
}

static VkResult reserve(struct device *device, uint32_t heap, uint64_t size)
{
	LOCKED_SCOPE();

	if (device->n_allocations == MAX_ALLOCATIONS)
		return VK_ERROR_TOO_MANY_OBJECTS;
	if (device->heap_used[heap] + size > profile_heap_size(device->profile, heap))
		return VK_ERROR_OUT_OF_DEVICE_MEMORY;
	device->n_allocations++;
	device->heap_used[heap] += size;
	return VK_SUCCESS;
}

static void release(struct device *device, uint32_t heap, uint64_t size)
{
	LOCKED_SCOPE();

	device->n_allocations--;
	device->heap_used[heap] -= size;
}

/* V3DV of Mesa 25.0 adds some bytes to an import, and wants those in the dma-buf too. */
static bool lacks_read_ahead(const struct device *device, const VkMemoryAllocateInfo *info)
{
	const VkImportMemoryFdInfoKHR *import =
		find_struct(info, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR);

	return import && device->profile->driver_id == VK_DRIVER_ID_MESA_V3DV &&
	       info->allocationSize + V3DV_READ_AHEAD > (uint64_t)lseek(import->fd, 0, SEEK_END);
}

static VkResult allocate(VkDevice handle, const VkMemoryAllocateInfo *info,
			 const VkAllocationCallbacks *allocator, VkDeviceMemory *out)
{
	struct device *device = device_of(handle);
	VkMemoryAllocateInfo real = *info;
	struct memory *memory;
	VkMemoryType type;
	VkResult result;

	if (call_fails("vkAllocateMemory"))
		return VK_ERROR_OUT_OF_DEVICE_MEMORY;
	if (info->memoryTypeIndex >= profile_n_types(device->profile))
		violation("vkAllocateMemory: there is no type %u", info->memoryTypeIndex);
	if (info->allocationSize >= LARGE_SIZE)
		stall();
	if (lacks_read_ahead(device, info))
		return VK_ERROR_INVALID_EXTERNAL_HANDLE;
	type = device->profile->types[info->memoryTypeIndex];
	result = reserve(device, type.heapIndex, info->allocationSize);
	if (result)
		return result;

	real.memoryTypeIndex = 0;
	result = object_created(device, device->next.AllocateMemory(handle, &real, allocator, out));
	if (result) {
		release(device, type.heapIndex, info->allocationSize);
		return result;
	}

	LOCKED_SCOPE();
	memory = record_add(device, (uint64_t)*out, sizeof(*memory));
	memory->type = type;
	memory->size = info->allocationSize;
	board.counters.allocations++;
	return VK_SUCCESS;
}

static void free_memory(VkDevice handle, VkDeviceMemory object,
			const VkAllocationCallbacks *allocator)
{
	struct device *device = device_of(handle);
	struct memory *memory;

	if (!object)
		return;
	memory = memory_of(device, object);
	if (memory->size >= LARGE_SIZE)
		stall();
	if (memory->cache)
		munmap(memory->cache, memory->size);
	release(device, memory->type.heapIndex, memory->size);
	object_destroyed(device, (uint64_t)object);
	device->next.FreeMemory(handle, object, allocator);
}

static uint8_t *real_address(struct device *device, struct memory *memory)
{
	LOCKED_SCOPE();
	void *address = memory->real;

	if (!address &&
	    device->next.MapMemory(device->handle, (VkDeviceMemory)memory->record.handle, 0,
				   VK_WHOLE_SIZE, 0, &address))
		violation("the real device's memory cannot be mapped");
	memory->real = address;
	return address;
}

static VkResult bind(VkDevice handle, VkBuffer object, VkDeviceMemory memory, VkDeviceSize offset)
{
	struct device *device = device_of(handle);

	if (call_fails("vkBindBufferMemory"))
		return VK_ERROR_OUT_OF_HOST_MEMORY;
	{
		LOCKED_SCOPE();
		struct buffer *buffer = record_add(device, (uint64_t)object, sizeof(*buffer));

		buffer->memory = memory;
		buffer->offset = offset;
	}
	return device->next.BindBufferMemory(handle, object, memory, offset);
}

uint8_t *buffer_address(struct device *device, VkBuffer object)
{
	const struct buffer *buffer;

	{
		LOCKED_SCOPE();
		buffer = record_find(device, (uint64_t)object);
	}
	return real_address(device, memory_of(device, buffer->memory)) + buffer->offset;
}

static VkResult map(VkDevice handle, VkDeviceMemory object, VkDeviceSize offset,
		    UNUSED VkDeviceSize size, UNUSED VkMemoryMapFlags flags, void **out)
{
	struct device *device = device_of(handle);
	struct memory *memory = memory_of(device, object);
	void *address;

	if (!(memory->type.propertyFlags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT))
		violation("vkMapMemory: this memory is the device's alone");
	if (call_fails("vkMapMemory"))
		return VK_ERROR_MEMORY_MAP_FAILED;

	real_address(device, memory);
	if (!(memory->type.propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) &&
	    !memory->cache) {
		address = mmap(NULL, memory->size, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (address == MAP_FAILED)
			return VK_ERROR_MEMORY_MAP_FAILED;
		memory->cache = address;
	}
	memory->mapped = true;
	*out = (memory->cache ?: memory->real) + offset;
	return VK_SUCCESS;
}

static void unmap(VkDevice handle, VkDeviceMemory object)
{
	memory_of(device_of(handle), object)->mapped = false;
}

static void move_range(struct device *device, const char *call, const VkMappedMemoryRange *range,
		       bool to_device)
{
	struct memory *memory = memory_of(device, range->memory);
	uint64_t start = range->offset, atom = device->profile->atom;
	uint64_t end = range->size == VK_WHOLE_SIZE ? memory->size : start + range->size;

	if (!memory->mapped || start > end || end > memory->size)
		violation("%s: %" PRIu64 " to %" PRIu64 " is not mapped", call, start, end);
	if (start % atom || (end % atom && end != memory->size))
		violation("%s: %" PRIu64 " to %" PRIu64 " splits an atom of %" PRIu64 " bytes",
			  call, start, end, atom);
	if (!memory->cache)
		return;

	if (to_device) {
		memcpy(memory->real + start, memory->cache + start, end - start);
		COUNT(flushed_bytes, end - start);
	} else {
		memcpy(memory->cache + start, memory->real + start, end - start);
		COUNT(invalidated_bytes, end - start);
	}
}

static VkResult move_ranges(VkDevice handle, const char *call, uint32_t count,
			    const VkMappedMemoryRange *ranges, bool to_device)
{
	if (call_fails(call))
		return VK_ERROR_OUT_OF_HOST_MEMORY;
	for (uint32_t i = 0; i < count; i++)
		move_range(device_of(handle), call, &ranges[i], to_device);
	return VK_SUCCESS;
}

static VkResult flush(VkDevice handle, uint32_t count, const VkMappedMemoryRange *ranges)
{
	return move_ranges(handle, "vkFlushMappedMemoryRanges", count, ranges, true);
}

static VkResult invalidate(VkDevice handle, uint32_t count, const VkMappedMemoryRange *ranges)
{
	return move_ranges(handle, "vkInvalidateMappedMemoryRanges", count, ranges, false);
}

static uint32_t types_with(const struct device *device, VkMemoryPropertyFlags flags)
{
	uint32_t bits = 0;

	for (uint32_t i = 0; i < profile_n_types(device->profile); i++)
		if ((device->profile->types[i].propertyFlags & flags) == flags)
			bits |= 1U << i;
	return bits;
}

static void get_requirements(VkDevice handle, VkBuffer buffer, VkMemoryRequirements *out)
{
	struct device *device = device_of(handle);

	device->next.GetBufferMemoryRequirements(handle, buffer, out);
	out->memoryTypeBits = types_with(device, 0);
}

static void get_requirements2(VkDevice handle, const VkBufferMemoryRequirementsInfo2 *info,
			      VkMemoryRequirements2 *out)
{
	struct device *device = device_of(handle);

	device->next.GetBufferMemoryRequirements2(handle, info, out);
	out->memoryRequirements.memoryTypeBits = types_with(device, 0);
}

/* Imported memory has other users, who would not see a private copy. */
static VkResult get_pointer_types(VkDevice handle, VkExternalMemoryHandleTypeFlagBits type,
				  const void *pointer, VkMemoryHostPointerPropertiesEXT *out)
{
	struct device *device = device_of(handle);
	VkResult result = device->next.GetMemoryHostPointerPropertiesEXT(handle, type, pointer,
									 out);

	out->memoryTypeBits = types_with(device, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
	return result;
}

static VkResult get_fd_types(VkDevice handle, VkExternalMemoryHandleTypeFlagBits type, int fd,
			     VkMemoryFdPropertiesKHR *out)
{
	struct device *device = device_of(handle);
	VkResult result = device->next.GetMemoryFdPropertiesKHR(handle, type, fd, out);

	out->memoryTypeBits = types_with(device, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
	return result;
}

const struct hook memory_hooks[] = {
	HOOK_AS(AllocateMemory, allocate),
	HOOK_AS(FreeMemory, free_memory),
	HOOK_AS(BindBufferMemory, bind),
	HOOK_AS(MapMemory, map),
	HOOK_AS(UnmapMemory, unmap),
	HOOK_AS(FlushMappedMemoryRanges, flush),
	HOOK_AS(InvalidateMappedMemoryRanges, invalidate),
	HOOK_AS(GetBufferMemoryRequirements, get_requirements),
	HOOK_AS(GetBufferMemoryRequirements2, get_requirements2),
	HOOK_AS(GetMemoryHostPointerPropertiesEXT, get_pointer_types),
	HOOK_AS(GetMemoryFdPropertiesKHR, get_fd_types),
	{},
};
