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
	double rate;

	if (!pace->round_trip_ns || elapsed < pace->round_trip_ns)
		pace->round_trip_ns = elapsed;
	if (!size)
		return;
	pace->delivered += size;
	rate = (double)(pace->delivered - mark.delivered) / (double)elapsed;
	/* A batch that waited for a kernel seems slow, so the estimate falls only by degrees. */
	pace->rate *= 0.875;
	if (rate > pace->rate)
		pace->rate = rate;
}

uint64_t pace_allowance(const struct pace *pace, int64_t least_ns)
{
	return (uint64_t)(pace->rate * (double)max_u64(2 * pace->round_trip_ns, least_ns));
}
