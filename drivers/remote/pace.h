/* SPDX-License-Identifier: MIT */
/*
 * Bytes that are on their way cannot be overtaken, and a network's buffers hold seconds of them.
 * So for the sake of urgent work, a stream may keep no more data in flight than the link needs
 * to stay busy.  All of these need the connection's mutex.
 */
#ifndef WEIR_REMOTE_PACE_H
#define WEIR_REMOTE_PACE_H

#include "lib/base/util.h"

struct pace {
	int64_t round_trip_ns; /* the shortest that was seen, or 0 */
	uint64_t delivered;    /* bytes, since the link was opened */
	double rate;	       /* the best of late, in bytes a nanosecond; or 0 */
};

/* When something was sent. */
struct pace_mark {
	int64_t time;
	uint64_t delivered;
};

struct pace_mark pace_mark(const struct pace *pace);
/* What was sent at @mark has been answered, and moved @size bytes of data. */
void pace_answered(struct pace *pace, struct pace_mark mark, uint32_t size);
/* The bytes that the link carries in two round trips, or in @least_ns if that is longer. */
uint64_t pace_allowance(const struct pace *pace, int64_t least_ns);

#endif
