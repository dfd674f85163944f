// SPDX-License-Identifier: MIT
/* Compares the accesses of a command with those before it. */
#include "drivers/vulkan/record/hazards.h"

static bool conflicts(const struct hazards *hazards, const struct access *access)
{
	for (uint32_t i = 0; i < hazards->count; i++) {
		const struct access *known = &hazards->accesses[i];

		if ((access->writes || known->writes) && spans_overlap(&access->span, &known->span))
			return true;
	}
	return false;
}

static bool spans_touch(const struct span *a, const struct span *b)
{
	return a->block == b->block && a->offset <= span_end(b) && b->offset <= span_end(a);
}

/* An access that repeats or extends a known one takes no new entry. */
static void remember(struct hazards *hazards, const struct access *access)
{
	for (uint32_t i = 0; i < hazards->count; i++) {
		struct access *known = &hazards->accesses[i];

		if (known->writes == access->writes && spans_touch(&known->span, &access->span)) {
			span_extend(&known->span, &access->span);
			return;
		}
	}
	hazards->accesses[hazards->count++] = *access;
}

bool hazards_add(struct hazards *hazards, const struct access *accesses, uint32_t count)
{
	bool barrier = hazards->count + count > MAX_ACCESSES;

	for (uint32_t i = 0; i < count && !barrier; i++)
		barrier = conflicts(hazards, &accesses[i]);
	if (barrier)
		hazards->count = 0;
	for (uint32_t i = 0; i < count; i++)
		remember(hazards, &accesses[i]);
	return barrier;
}
