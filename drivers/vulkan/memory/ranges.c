// SPDX-License-Identifier: MIT
/* Keeps the free ranges of a pool in bins by size, and splits and merges them. */
#include <stdlib.h>

#include "drivers/vulkan/memory/ranges.h"

/* Each power of two is cut into this many bins. */
#define STEP_BITS 3
#define STEPS (1 << STEP_BITS)

/* By the position of the size's highest bit, and then by the STEP_BITS bits below that. */
static unsigned int bin_of(uint64_t size)
{
	unsigned int highest_bit = 63 - __builtin_clzll(size);
	unsigned int power = highest_bit - STEP_BITS;
	unsigned int step = (size >> power) % STEPS;

	return power * STEPS + step;
}

void range_bins_init(struct range_bins *bins)
{
	*bins = (struct range_bins){ 0 };
	for (int i = 0; i < RANGE_BINS; i++)
		list_init(&bins->bins[i]);
}

struct vk_range *range_create(struct vk_block *block, uint64_t size)
{
	struct vk_range *range = malloc(sizeof(*range));

	if (range) {
		*range = (struct vk_range){ .block = block, .size = size };
		list_init(&range->bin_link);
	}
	return range;
}

void range_destroy(struct vk_range *range)
{
	free(range);
}

static void put_in_bin(struct range_bins *bins, struct vk_range *range)
{
	unsigned int bin = bin_of(range->size);

	list_prepend(&bins->bins[bin], &range->bin_link);
	bins->used[bin / 64] |= 1ull << (bin % 64);
}

void range_take(struct range_bins *bins, struct vk_range *range)
{
	unsigned int bin = bin_of(range->size);

	list_remove(&range->bin_link);
	if (list_empty(&bins->bins[bin]))
		bins->used[bin / 64] &= ~(1ull << (bin % 64));
}

/* A range of the first bin from @bin on that has any, or NULL.  It looks at 64 bins at a time. */
static struct vk_range *first_from(struct range_bins *bins, unsigned int bin)
{
	for (; bin < RANGE_BINS; bin = align_up(bin + 1, 64)) {
		uint64_t used = bins->used[bin / 64] >> (bin % 64);

		if (used) {
			bin += __builtin_ctzll(used);
			return list_first(&bins->bins[bin], struct vk_range, bin_link);
		}
	}
	return NULL;
}

static uint64_t gap_to(const struct vk_range *range, uint64_t alignment)
{
	return align_up(range->offset, alignment) - range->offset;
}

struct vk_range *range_find(struct range_bins *bins, uint64_t size, uint64_t alignment)
{
	struct vk_range *range = first_from(bins, bin_of(size));

	/* Try the closest fit first, or blocks could never be filled to their end. */
	if (range && gap_to(range, alignment) + size > range->size)
		range = first_from(bins, bin_of(size + alignment - 1) + 1);
	if (range)
		range_take(bins, range);
	return range;
}

/* A new range for the @size bytes of @range's block at @offset, between these neighbours. */
static bool insert_free(struct range_bins *bins, struct vk_block *block, uint64_t offset,
			uint64_t size, struct vk_range *before, struct vk_range *after)
{
	struct vk_range *range = size ? range_create(block, size) : NULL;

	if (!range)
		return false;
	range->offset = offset;
	range->before = before;
	range->after = after;
	if (before)
		before->after = range;
	if (after)
		after->before = range;
	put_in_bin(bins, range);
	return true;
}

void range_trim(struct range_bins *bins, struct vk_range *range, uint64_t size, uint64_t alignment)
{
	uint64_t skip = gap_to(range, alignment);

	if (skip + size <= range->size &&
	    insert_free(bins, range->block, range->offset, skip, range->before, range)) {
		range->offset += skip;
		range->size -= skip;
	}
	if (insert_free(bins, range->block, range->offset + size, range->size - size, range,
			range->after))
		range->size = size;
}

static bool is_free(const struct vk_range *range)
{
	return range && !list_empty(&range->bin_link);
}

static void absorb_next(struct vk_range *range)
{
	struct vk_range *next = range->after;

	range->size += next->size;
	range->after = next->after;
	if (range->after)
		range->after->before = range;
	range_destroy(next);
}

struct vk_range *range_free(struct range_bins *bins, struct vk_range *range)
{
	if (is_free(range->after)) {
		range_take(bins, range->after);
		absorb_next(range);
	}
	if (is_free(range->before)) {
		range = range->before;
		range_take(bins, range);
		absorb_next(range);
	}
	put_in_bin(bins, range);
	return range;
}
