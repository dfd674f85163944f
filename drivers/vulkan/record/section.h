/* SPDX-License-Identifier: MIT */
/*
 * The stretches of a graph whose commands are kept: launches, copies and fills, which
 * need nothing of the host.  Open operations and long fixed stretches go in separate
 * sections, so that new values leave the fixed ones as they were recorded.
 */
#ifndef WEIR_VULKAN_SECTION_H
#define WEIR_VULKAN_SECTION_H

#include "lib/base/list.h"
#include "lib/op/graph.h"

#define SECTION_MAX_OPS 1024

struct section {
	size_t first, end;     /* among the graph's operations */
	uint32_t buffer_flags; /* of all its own buffers */

	/* Its key is the values of its open operations, as words. */
	uint32_t *key_offsets; /* of each operation's and of the end, or NULL if it has none */

	struct list recordings; /* those that are not in use, the latest first */
};

/* What the driver keeps for a graph. */
struct vk_graph {
	size_t n_sections;
	struct section sections[];
};

/* Sets @graph's priv.  Without @keeps_indirect, indirect launches lie between the sections. */
int vk_graph_create(struct weir_graph *graph, bool keeps_indirect);
/* Its sections must have no recordings. */
void vk_graph_destroy(struct weir_graph *graph);

/* The one that has operation @index, or NULL. */
struct section *section_at(const struct weir_graph *graph, size_t index);

/* The words of @section's key that come before operation @index. */
static inline size_t key_offset(const struct section *section, size_t index)
{
	return section->key_offsets ? section->key_offsets[index - section->first] : 0;
}

/* Gives the key for @replay, to be freed, or NULL if the section has none. */
int section_key(const struct section *section, const struct weir_op *replay, uint64_t **out);

#endif
