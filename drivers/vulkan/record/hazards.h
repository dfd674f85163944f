/* SPDX-License-Identifier: MIT */
/* The bytes touched since the last barrier: a command needs one only if it conflicts with them. */
#ifndef WEIR_VULKAN_HAZARDS_H
#define WEIR_VULKAN_HAZARDS_H

#include "drivers/vulkan/record/span.h"

#define MAX_ACCESSES (SPIRV_MAX_BINDINGS + 64)

struct access {
	struct span span;
	bool writes;
};

struct hazards {
	uint32_t count;
	struct access accesses[MAX_ACCESSES];
};

/*
 * Notes the accesses of one command.  True if it needs a barrier first, because
 * of a conflict or because the list is full; then only these are remembered.
 */
bool hazards_add(struct hazards *hazards, const struct access *accesses, uint32_t count);

#endif
