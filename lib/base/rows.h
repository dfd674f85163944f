/* SPDX-License-Identifier: MIT */
/* Bytes in evenly spaced rows, as a 2D copy has them.  A plain range is one row. */
#ifndef WEIR_ROWS_H
#define WEIR_ROWS_H

#include "lib/base/util.h"

struct rows {
	uint64_t start, end;   /* of the first row, and of the last */
	uint64_t width, pitch; /* not 0 */
};

static inline struct rows one_row(uint64_t start, uint64_t size)
{
	return (struct rows){ start, start + size, size, size };
}

/* The first bytes that are in both, or an empty row.  One's rows may lie between the other's. */
static inline struct rows rows_meet(struct rows a, struct rows b)
{
	if (a.start >= b.end || b.start >= a.end)
		return one_row(0, 0);
	while (a.start < a.end && b.start < b.end) {
		uint64_t start = max_u64(a.start, b.start);
		uint64_t end = min_u64(a.start + a.width, b.start + b.width);

		if (start < end)
			return one_row(start, end - start);
		if (a.start < b.start)
			a.start += a.pitch;
		else
			b.start += b.pitch;
	}
	return one_row(0, 0);
}

/* True only if every byte of @inner is in @outer. */
static inline bool rows_cover(const struct rows *outer, const struct rows *inner)
{
	return outer->start <= inner->start && inner->end <= outer->end &&
	       (outer->width == outer->pitch ||
		(outer->start == inner->start && outer->pitch == inner->pitch &&
		 outer->width >= inner->width));
}

#endif
