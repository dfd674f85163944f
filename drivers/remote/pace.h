/* SPDX-License-Identifier: MIT */
/*
 * Bytes that are on their way cannot be overtaken, and a network's buffers hold seconds of them.
 * So while a device has an urgent stream, each other stream keeps no more data in flight than the
 * link needs to stay busy.  All of these need the connection's mutex.
 */
#ifndef WEIR_REMOTE_PACE_H
#define WEIR_REMOTE_PACE_H

#include "lib/base/util.h"

struct pace {
	int64_t round_trip_ns; /* the shortest that was seen, or 0 */
	uint64_t delivered;    /* bytes, since the link was opened */
	uint64_t allowance;    /* what twice that round trip carries, at the best recent rate */
};

/* When something was sent. */
struct pace_mark {
	int64_t time;
	uint64_t delivered;
};

struct pace_mark pace_mark(const struct pace *pace);
/* What was sent at @mark has been answered, and moved @size bytes of data. */
void pace_answered(struct pace *pace, struct pace_mark mark, uint32_t size);

#endif
