// SPDX-License-Identifier: MIT
/* Vector clocks that are shared until one holder changes them. */
#include <stdlib.h>

#include "lib/debug/check/vclock.h"

struct vclock *vclock_get(struct vclock *clock)
{
	if (clock)
		clock->refs++;
	return clock;
}

void vclock_put(struct vclock *clock)
{
	if (clock && --clock->refs == 0)
		free(clock);
}

/* Makes *@clock the caller's alone, with at least @n_slots. */
static bool make_private(struct vclock **clock, uint32_t n_slots)
{
	struct vclock *old = *clock, *copy;

	if (old && old->n_slots >= n_slots) {
		if (old->refs == 1)
			return true;
		n_slots = old->n_slots;
	}
	copy = malloc(sizeof(*copy) + n_slots * sizeof(uint64_t));
	if (!copy)
		return false;
	copy->refs = 1;
	copy->n_slots = n_slots;
	for (uint32_t slot = 0; slot < n_slots; slot++)
		copy->ticks[slot] = vclock_at(old, slot);
	*clock = copy;
	vclock_put(old);
	return true;
}

bool vclock_raise(struct vclock **clock, uint32_t slot, uint64_t tick)
{
	if (vclock_at(*clock, slot) >= tick)
		return true;
	if (!make_private(clock, slot + 1))
		return false;
	(*clock)->ticks[slot] = tick;
	return true;
}

bool vclock_join(struct vclock **clock, const struct vclock *other)
{
	/* From the top, so that it grows once. */
	for (uint32_t slot = other ? other->n_slots : 0; slot--;) {
		if (!vclock_raise(clock, slot, other->ticks[slot]))
			return false;
	}
	return true;
}
