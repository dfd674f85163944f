// SPDX-License-Identifier: MIT
/* Keeps a set of bytes as a sorted array of ranges, of bounded length. */
#include <stdlib.h>
#include <string.h>

#include "lib/debug/check/range-set.h"

#define MAX_RANGES 1024

void range_set_fini(struct range_set *set)
{
	free(set->ranges);
}

static bool make_room(struct range_set *set)
{
	const uint32_t capacity = set->capacity ? 2 * set->capacity : 4;
	struct range *ranges;

	if (set->count < set->capacity)
		return true;
	ranges = reallocarray(set->ranges, capacity, sizeof(*ranges));
	if (!ranges)
		return false;
	set->ranges = ranges;
	set->capacity = capacity;
	return true;
}

bool range_set_add(struct range_set *set, struct range range)
{
	uint32_t first = 0, end;

	if (!range_size(range))
		return true;
	/* The ranges from first up to end touch the new one, and are merged with it. */
	while (first < set->count && set->ranges[first].end < range.start)
		first++;
	end = first;
	while (end < set->count && set->ranges[end].start <= range.end)
		end++;

	if (first == end && set->count == MAX_RANGES) {
		if (first)
			first--;
		else
			end++;
	}
	if (first < end) {
		range.start = min_u64(range.start, set->ranges[first].start);
		range.end = max_u64(range.end, set->ranges[end - 1].end);
	} else if (!make_room(set)) {
		return false;
	}
	memmove(&set->ranges[first + 1], &set->ranges[end], (set->count - end) * sizeof(range));
	set->ranges[first] = range;
	set->count = first + 1 + (set->count - end);
	return true;
}

struct range range_set_gap(const struct range_set *set, struct range within)
{
	for (uint32_t i = 0; i < set->count; i++) {
		const struct range *range = &set->ranges[i];

		if (range->start > within.start)
			return (struct range){ within.start, min_u64(within.end, range->start) };
		within.start = max_u64(within.start, range->end);
	}
	return within;
}
