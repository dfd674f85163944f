/* SPDX-License-Identifier: MIT */
/* Vector clocks: for each stream's slot, the last of its operations that is known to be done. */
#ifndef WEIR_CHECK_VCLOCK_H
#define WEIR_CHECK_VCLOCK_H

#include "lib/base/util.h"

/* Shared until one of its holders changes it.  NULL is the clock that knows nothing. */
struct vclock {
	size_t refs;
	uint32_t n_slots;
	uint64_t ticks[];
};

static inline uint64_t vclock_at(const struct vclock *clock, uint32_t slot)
{
	return clock && slot < clock->n_slots ? clock->ticks[slot] : 0;
}

struct vclock *vclock_get(struct vclock *clock);
void vclock_put(struct vclock *clock);
/* These are false without memory. */
bool vclock_raise(struct vclock **clock, uint32_t slot, uint64_t tick);
bool vclock_join(struct vclock **clock, const struct vclock *other);

#endif
