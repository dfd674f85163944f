// SPDX-License-Identifier: MIT
/*
 * weir cuts batches by time, and V3DV keeps freed memory for a time.  With the clock stopped
 * neither depends on how fast this machine is: all goes as on a GPU that takes no time at all.
 */
#include <stdatomic.h>

#include "tests/shims/tap/internal.h"

/* Deadlines go to the kernel, whose own clock must not reach them. */
#define AHEAD (SEC * 60 * 60 * 24)

static _Atomic int64_t stopped_at;

void tap_stop_clock(void)
{
	stopped_at = now_ns() + AHEAD;
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	int64_t now;

	if (clock_id != CLOCK_MONOTONIC || !stopped_at)
		return NEXT(clock_gettime)(clock_id, tp);
	/* No interval is empty. */
	now = ++stopped_at;
	*tp = (struct timespec){ (time_t)(now / SEC), (long)(now % SEC) };
	return 0;
}
