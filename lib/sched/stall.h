/* SPDX-License-Identifier: MIT */
/* A wait that lasts says, once, what its stream is stuck on.  These need the lock. */
#ifndef WEIR_STALL_H
#define WEIR_STALL_H

#include <weir.h>

/* $WEIR_STALL_MS in nanoseconds; INT64_MAX for never.  Without the lock. */
int64_t stall_read_limit(void);
/* For a thread that waits for @fence at @now: when to call again.  May drop the lock. */
int64_t stall_check(struct weir_fence *fence, int64_t now);

#endif
