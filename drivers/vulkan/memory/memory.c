// SPDX-License-Identifier: MIT
/* Finds a range for each buffer, and decides when a block is made and when it is given back. */
#include <inttypes.h>
#include <stdlib.h>

#include "drivers/vulkan/device/memory-types.h"
#include "drivers/vulkan/memory/memory.h"

/* Divided blocks double in size, so that a small program stays small. */
#define MIN_BLOCK MiB
#define MAX_BLOCK (32 * MiB)
#define MIN_UNIT 256
/* Ranges from this size on start where a direct file read can. */
#define PAGED_FROM (256 * KiB)
#define FILE_ALIGNMENT (4 * KiB)

struct block_request {
	struct vk_pool *pool;
	uint64_t size;
	bool divided;
	struct weir_buffer *owner; /* as for vk_block_create() */
};

/* Counts a block that is about to be created, unless the device can have no such block. */
static int reserve_block(struct vk_memory *memory, const struct block_request *request)
{
	const uint64_t heap = vk_heap_size(&memory->vk->physical, request->pool->type);
	const uint32_t limit = vk_limits(memory->vk)->maxMemoryAllocationCount;

	if (request->size > heap)
		return fail(-ENOMEM, "out of device memory: the heap has %" PRIu64 " bytes", heap);
	if (atomic_fetch_add(&memory->n_blocks, 1) < limit)
		return 0;
	memory->n_blocks--;
	return fail(-ENOMEM, "out of device memory: the driver allows only %u allocations", limit);
}

static bool is_mapped(const struct block_request *request)
{
	if (request->owner)
		return request->owner->flags & WEIR_BUFFER_MAPPABLE && !request->owner->host;
	return request->pool->mapped;
}

/* Without the lock.  Gives a range for all of a new block. */
static int add_block(struct vk_memory *memory, const struct block_request *request,
		     struct vk_range **out)
{
	struct vk_pool *pool = request->pool;
	struct vk_block *block;
	int r = reserve_block(memory, request);

	if (r < 0)
		return r;
	r = vk_block_create(memory->vk, pool->type, request->size, is_mapped(request),
			    request->owner, &block);
	if (r < 0)
		goto err_uncount;
	*out = range_create(block, block->size);
	if (!*out) {
		r = fail_memory();
		goto err_destroy;
	}
	block->pool = pool;
	block->divided = request->divided;

	pthread_mutex_lock(&memory->lock);
	list_append(&memory->blocks, &block->link);
	memory->reserved += block->size;
	memory->allocations++;
	if (block->divided)
		pool->divided_size += block->size;
	pthread_mutex_unlock(&memory->lock);
	return 0;

err_destroy:
	vk_block_destroy(memory->vk, block);
err_uncount:
	memory->n_blocks--;
	return r;
}

/* Without the lock.  @range is NULL, or the only one of its block and in no bin. */
static void remove_block(struct vk_memory *memory, struct vk_range *range)
{
	struct vk_block *block;

	if (!range)
		return;
	block = range->block;
	range_destroy(range);
	if (memory->vk->halted)
		return;

	pthread_mutex_lock(&memory->lock);
	list_remove(&block->link);
	memory->reserved -= block->size;
	if (block->divided)
		block->pool->divided_size -= block->size;
	pthread_mutex_unlock(&memory->lock);

	vk_block_destroy(memory->vk, block);
	memory->n_blocks--;
}

/* With the lock.  NULL if there is none. */
static struct vk_range *take_spare(struct vk_pool *pool)
{
	struct vk_range *spare = pool->spare;

	if (spare)
		range_take(&pool->bins, spare);
	pool->spare = NULL;
	return spare;
}

static void remove_spares(struct vk_memory *memory)
{
	for (uint32_t i = 0; i < memory->n_pools; i++) {
		struct vk_range *spare;

		pthread_mutex_lock(&memory->lock);
		spare = take_spare(&memory->pools[i]);
		pthread_mutex_unlock(&memory->lock);
		remove_block(memory, spare);
	}
}

static uint64_t max_block(const struct vk_memory *memory, const struct vk_pool *pool)
{
	uint64_t heap = vk_heap_size(&memory->vk->physical, pool->type);

	return max_u64(min_u64(MAX_BLOCK, align_down(heap / 8, MIN_BLOCK)), MIN_BLOCK);
}

static int alloc_part(struct vk_memory *memory, struct vk_pool *pool, uint64_t size,
		      struct vk_range **out)
{
	struct block_request request = { .pool = pool, .divided = true };
	uint64_t alignment = memory->unit;
	int r;

	if (size >= PAGED_FROM)
		alignment = max_u64(alignment, FILE_ALIGNMENT);

	pthread_mutex_lock(&memory->lock);
	*out = range_find(&pool->bins, size, alignment);
	if (!*out) {
		uint64_t grown = align_up(max_u64(pool->divided_size, size), MIN_BLOCK);

		request.size = min_u64(grown, max_block(memory, pool));
		pthread_mutex_unlock(&memory->lock);
		r = add_block(memory, &request, out);
		if (r < 0)
			return r;
		pthread_mutex_lock(&memory->lock);
	}
	if (*out == pool->spare)
		pool->spare = NULL;
	range_trim(&pool->bins, *out, size, alignment);
	pthread_mutex_unlock(&memory->lock);
	return 0;
}

int vk_memory_alloc(struct vk_memory *memory, struct vk_pool *pool, uint64_t size,
		    struct vk_range **out)
{
	const struct block_request whole = {
		.pool = pool,
		.size = align_up(max_u64(size, 1), memory->unit),
	};
	int r;

	if (whole.size <= max_block(memory, pool) / 2)
		r = alloc_part(memory, pool, whole.size, out);
	else
		r = add_block(memory, &whole, out);
	/* Under pressure, give back what is unused and ask for no more than is needed. */
	if (r == -ENOMEM) {
		remove_spares(memory);
		r = add_block(memory, &whole, out);
	}
	if (r == 0)
		return 0;
	*out = NULL;
	return fail(r, "%s (allocating %" PRIu64 " bytes)", error_text(), whole.size);
}

int vk_memory_alloc_external(struct vk_memory *memory, struct weir_buffer *buffer, uint64_t offset,
			     uint64_t block_size, struct vk_range **out)
{
	const struct block_request request = {
		.pool = memory->mappable,
		.size = max_u64(block_size, 1),
		.owner = buffer,
	};
	int r = add_block(memory, &request, out);

	if (r == -ENOMEM) {
		remove_spares(memory);
		r = add_block(memory, &request, out);
	}
	if (r < 0)
		return r;
	(*out)->offset = offset;
	(*out)->size = buffer->size;
	return 0;
}

/* A block that this empties becomes the pool's spare, and the one before it goes. */
static void free_part(struct vk_memory *memory, struct vk_range *range)
{
	struct vk_pool *pool = range->block->pool;
	struct vk_range *surplus = NULL;

	pthread_mutex_lock(&memory->lock);
	range = range_free(&pool->bins, range);
	if (range_is_whole(range)) {
		surplus = take_spare(pool);
		pool->spare = range;
	}
	pthread_mutex_unlock(&memory->lock);
	remove_block(memory, surplus);
}

void vk_memory_free(struct vk_memory *memory, struct vk_range *range)
{
	if (range && range->block->divided)
		free_part(memory, range);
	else
		remove_block(memory, range);
}

/* False if the memory is coherent. */
static bool find_atoms(struct vk_device *vk, const struct vk_range *range, uint64_t offset,
		       uint64_t size, VkMappedMemoryRange *atoms)
{
	uint64_t atom = vk_limits(vk)->nonCoherentAtomSize;
	uint64_t start = align_down(range->offset + offset, atom);

	*atoms = (VkMappedMemoryRange){
		.sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE,
		.memory = range->block->memory,
		.offset = start,
		.size = align_up(range->offset + offset + size, atom) - start,
	};
	return !(range->block->pool->flags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
}

int vk_range_flush(struct vk_device *vk, const struct vk_range *range, uint64_t offset,
		   uint64_t size)
{
	VkMappedMemoryRange atoms;

	if (!find_atoms(vk, range, offset, size, &atoms))
		return 0;
	return vk_call(vk, FlushMappedMemoryRanges, vk->handle, 1, &atoms);
}

int vk_range_invalidate(struct vk_device *vk, const struct vk_range *range, uint64_t offset,
			uint64_t size)
{
	VkMappedMemoryRange atoms;

	if (!find_atoms(vk, range, offset, size, &atoms))
		return 0;
	return vk_call(vk, InvalidateMappedMemoryRanges, vk->handle, 1, &atoms);
}

/* Uses of one type share a pool. */
static struct vk_pool *pool_for(struct vk_memory *memory, uint32_t type)
{
	struct vk_pool *pool;

	for (uint32_t i = 0; i < memory->n_pools; i++) {
		if (memory->pools[i].type == type)
			return &memory->pools[i];
	}
	pool = &memory->pools[memory->n_pools++];
	pool->type = type;
	pool->flags = memory->vk->physical.memory.memoryTypes[type].propertyFlags;
	range_bins_init(&pool->bins);
	return pool;
}

int vk_memory_init(struct vk_memory *memory, struct vk_device *vk)
{
	const VkPhysicalDeviceLimits *limits = vk_limits(vk);
	struct vk_types types;
	uint32_t allowed;
	int r = vk_block_types(vk, &allowed);

	if (r < 0)
		return r;
	if (!vk_choose_types(&vk->physical, allowed, &types))
		return fail(-EOPNOTSUPP, "missing feature: coherent host memory for buffers");

	*memory = (struct vk_memory){
		.vk = vk,
		.unified = types.unified,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	list_init(&memory->blocks);
	memory->general = pool_for(memory, types.general);
	memory->mappable = pool_for(memory, types.mappable);
	memory->staging = pool_for(memory, types.staging);
	memory->general->mapped = types.unified;
	memory->mappable->mapped = true;
	memory->staging->mapped = true;
	memory->unit = max_u64(max_u64(MIN_UNIT, limits->nonCoherentAtomSize),
			       max_u64(limits->minStorageBufferOffsetAlignment,
				       limits->minUniformBufferOffsetAlignment));
	return 0;
}

void vk_memory_fini(struct vk_memory *memory)
{
	struct vk_block *block;

	remove_spares(memory);
	/* These were freed after a halt. */
	list_for_each(block, &memory->blocks, link)
		vk_block_destroy(memory->vk, block);
}
