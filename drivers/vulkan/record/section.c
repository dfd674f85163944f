// SPDX-License-Identifier: MIT
/* Divides a graph into sections, and spells out the values that a replay gives one. */
#include <stdlib.h>
#include <string.h>

#include "drivers/vulkan/record/section.h"
#include "lib/base/error.h"

/* Fewer operations cost less to record again, beside their neighbours, than to submit alone. */
#define MIN_RUN 16
/* The same, for fixed ones among open ones. */
#define MIN_FIXED 64
#define MAX_OPEN_OPS 256

/* In a key. */
#define SLICE_WORDS 3
#define GROUPS_WORDS 2

static bool can_keep(const struct weir_op *op, bool keeps_indirect)
{
	if (op->kind == WEIR_OP_LAUNCH_INDIRECT)
		return keeps_indirect;
	return op_has(op, OPERAND_NONE) || op_has(op, OPERAND_LAUNCH);
}

static size_t params_words(const struct weir_op *op)
{
	return align_up(op->launch.kernel->info.params_size, sizeof(uint64_t)) / sizeof(uint64_t);
}

static size_t key_words(const struct graph_node *node)
{
	size_t count = node->open_launch ? GROUPS_WORDS + params_words(node->op) : 0;
	struct op_access access;

	if (!node->open)
		return 0;
	op_for_each_access(access, node->op)
		count += SLICE_WORDS;
	return count;
}

/* A buffer goes by its id, which no later one gets.  The words are zero at first. */
static void write_key(const struct graph_node *node, const struct weir_op *op, uint64_t *words)
{
	struct op_access access;

	op_for_each_access(access, op) {
		*words++ = access.slice->buffer->object.label.id;
		*words++ = access.slice->offset;
		*words++ = access.slice->size;
	}
	if (!node->open_launch)
		return;
	memcpy(words, op->launch.groups, sizeof(op->launch.groups));
	memcpy(words + GROUPS_WORDS, op->launch.params, op->launch.kernel->info.params_size);
}

int section_key(const struct section *section, const struct weir_op *replay, uint64_t **out)
{
	const struct graph_node *nodes = replay->graph->nodes;

	*out = NULL;
	if (!section->key_offsets)
		return 0;
	*out = calloc(key_offset(section, section->end), sizeof(**out));
	if (!*out)
		return fail_memory();
	for (size_t i = section->first; i < section->end; i++) {
		if (nodes[i].open)
			write_key(&nodes[i], replay_op(replay, i), *out + key_offset(section, i));
	}
	return 0;
}

static int describe(struct section *section, const struct weir_graph *graph)
{
	const struct graph_node *nodes = graph->nodes + section->first;
	const size_t count = section->end - section->first;
	uint32_t *offsets;

	for (size_t i = 0; i < count; i++)
		section->buffer_flags |= op_buffer_flags(nodes[i].op);
	offsets = calloc(count + 1, sizeof(*offsets));
	if (!offsets)
		return fail_memory();
	for (size_t i = 0; i < count; i++)
		offsets[i + 1] = offsets[i] + key_words(&nodes[i]);
	if (offsets[count])
		section->key_offsets = offsets;
	else
		free(offsets);
	return 0;
}

/* Where the section that begins at @first ends, in a run that ends at @end. */
static size_t find_end(const struct graph_node *nodes, size_t first, size_t end)
{
	size_t at = first, n_fixed = 0;

	while (at < end && at - first < SECTION_MAX_OPS && !nodes[at].open)
		at++;
	if (at == end || at - first >= MIN_FIXED)
		return at;
	for (; at < end && at - first < MAX_OPEN_OPS; at++) {
		n_fixed = nodes[at].open ? 0 : n_fixed + 1;
		if (n_fixed == MIN_FIXED)
			return at + 1 - MIN_FIXED;
	}
	return at;
}

/* Counts the sections, and gives their bounds if @sections is not NULL. */
static size_t divide(const struct weir_graph *graph, bool keeps_indirect, struct section *sections)
{
	size_t count = 0, end;

	for (size_t first = 0; first < graph->n_ops; first = end + 1) {
		end = first;
		while (end < graph->n_ops && can_keep(graph->nodes[end].op, keeps_indirect))
			end++;
		if (end - first < MIN_RUN)
			continue;
		for (size_t next; first < end; first = next, count++) {
			next = find_end(graph->nodes, first, end);
			if (sections)
				sections[count] = (struct section){ .first = first, .end = next };
		}
	}
	return count;
}

int vk_graph_create(struct weir_graph *graph, bool keeps_indirect)
{
	const size_t count = divide(graph, keeps_indirect, NULL);
	struct vk_graph *ours = calloc(1, sizeof(*ours) + count * sizeof(struct section));
	int r = 0;

	if (!ours)
		return fail_memory();
	graph->priv = ours;
	ours->n_sections = divide(graph, keeps_indirect, ours->sections);
	for (size_t i = 0; i < count && r == 0; i++) {
		list_init(&ours->sections[i].recordings);
		r = describe(&ours->sections[i], graph);
	}
	if (r < 0)
		vk_graph_destroy(graph);
	return r;
}

void vk_graph_destroy(struct weir_graph *graph)
{
	struct vk_graph *ours = graph->priv;

	for (size_t i = 0; i < ours->n_sections; i++)
		free(ours->sections[i].key_offsets);
	free(ours);
}

static int compare_index(const void *key, const void *item)
{
	const struct section *section = item;
	const size_t index = *(const size_t *)key;

	return (index >= section->end) - (index < section->first);
}

struct section *section_at(const struct weir_graph *graph, size_t index)
{
	const struct vk_graph *ours = graph->priv;

	return bsearch(&index, ours->sections, ours->n_sections, sizeof(struct section),
		       compare_index);
}
