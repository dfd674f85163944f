/* SPDX-License-Identifier: MIT */
/* A set of bytes, as ranges. */
#ifndef WEIR_CHECK_RANGE_SET_H
#define WEIR_CHECK_RANGE_SET_H

#include "lib/base/util.h"

struct range {
	uint64_t start, end;
};

static inline uint64_t range_size(struct range range)
{
	return range.end > range.start ? range.end - range.start : 0;
}

/* In rising order, with gaps between them.  All zero is empty. */
struct range_set {
	struct range *ranges;
	uint32_t count, capacity;
};

void range_set_fini(struct range_set *set);
/* False without memory.  A set with very many ranges takes in some of the gaps as well. */
bool range_set_add(struct range_set *set, struct range range);
/* The first part of @within that is not in @set, or an empty range. */
struct range range_set_gap(const struct range_set *set, struct range within);

#endif
