/* SPDX-License-Identifier: MIT */
/* Loads for a driver that takes them piece by piece, so that a run of them shares its waits. */
#ifndef WEIR_SCHED_LOAD_H
#define WEIR_SCHED_LOAD_H

#include "lib/sched/stream.h"

/* Without the lock.  How many operations, from the next on and at most @limit, make one run. */
size_t loads_count(struct weir_stream *stream, uint64_t limit);
/* Carries them out, on a worker. */
int loads_run(struct weir_stream *stream, size_t count);

#endif
