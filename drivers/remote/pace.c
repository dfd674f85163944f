// SPDX-License-Identifier: MIT
/* Estimates how much the link carries in a round trip. */
#include "drivers/remote/pace.h"

struct pace_mark pace_mark(const struct pace *pace)
{
	return (struct pace_mark){ now_ns(), pace->delivered };
}

void pace_answered(struct pace *pace, struct pace_mark mark, uint32_t size)
{
	const int64_t elapsed = (int64_t)max_u64(now_ns() - mark.time, 1);
	double carried;

	if (!pace->round_trip_ns || elapsed < pace->round_trip_ns)
		pace->round_trip_ns = elapsed;
	if (!size)
		return;
	pace->delivered += size;
	carried = (double)(pace->delivered - mark.delivered) * (double)pace->round_trip_ns /
		  (double)elapsed;
	/* A batch that waited for a kernel seems slow, so the estimate falls only by degrees. */
	pace->allowance = max_u64((uint64_t)(2 * carried), pace->allowance - pace->allowance / 8);
}
