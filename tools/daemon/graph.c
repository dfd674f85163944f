// SPDX-License-Identifier: MIT
/* Notes what a graph leaves open, and turns a replay's changes into the library's arguments. */
#include <stdlib.h>
#include <string.h>

#include "tools/daemon/ops.h"

struct open_launch {
	uint32_t params_size;
	bool has_groups;
};

#define MAX_SLOTS (WEIR_WIRE_MAX_VALUES / sizeof(struct weir_wire_slice))
#define MAX_LAUNCHES (WEIR_WIRE_MAX_VALUES / (3 * sizeof(uint32_t)))

static int check_extension(const struct run *run)
{
	if (!(run->extensions & WEIR_WIRE_EXT_SLOTS))
		return malformed("graphs leave nothing open without their extension");
	return 0;
}

static int add_values(struct run *run, uint64_t size)
{
	struct graph_form *form = run->capture->form;

	if (check_extension(run) < 0)
		return -EPROTO;
	if (form->size > WEIR_WIRE_MAX_OPEN_GRAPH ||
	    form->values_size + size > WEIR_WIRE_MAX_VALUES)
		return malformed("a graph with slots or open launches is too large");
	form->values_size += size;
	return 0;
}

int graph_add_slot(struct run *run)
{
	struct entry *entry;
	const int r = add_values(run, sizeof(struct weir_wire_slice));

	if (r < 0)
		return r;
	entry = wire_grow(&run->capture->slots, sizeof(*entry));
	if (!entry)
		return -ENOMEM;
	*entry = (struct entry){ .kind = OBJECT_BUFFER };
	run->capture->form->n_slots++;
	return from_library(weir_stream_capture_slot(run->stream, &entry->buffer));
}

int graph_open_launch(struct run *run, const struct weir_wire_op *op, const void *end)
{
	const struct weir_wire_launch *next = (const void *)(op + 1);
	struct open_launch *launch;
	int r;

	if (next == end || !wire_is_launch(&next->op))
		return malformed("no launch follows the opening of one");
	r = add_values(run, wire_args_size(next->params_size));
	if (r < 0)
		return r;
	launch = wire_grow(&run->capture->form->launches, sizeof(*launch));
	if (!launch)
		return -ENOMEM;
	*launch = (struct open_launch){ next->params_size, next->op.kind == WEIR_WIRE_OP_LAUNCH };
	return from_library(weir_stream_capture_open_launch(run->stream));
}

int graph_find_slot(const struct capture *capture, uint32_t id, struct entry **out)
{
	const uint32_t number = id & ~WEIR_WIRE_SLOT;

	if (!capture || number >= capture->form->n_slots)
		return malformed("there is no slot %u", number);
	*out = (struct entry *)capture->slots.data + number;
	return 0;
}

void capture_fini(struct capture *capture)
{
	const struct entry *slots = (const struct entry *)capture->slots.data;

	for (size_t i = 0; i < capture->slots.size / sizeof(*slots); i++)
		weir_buffer_unref(slots[i].buffer);
	wire_bytes_free(&capture->slots);
}

static void clear_set(struct table *table, struct value_set *set)
{
	if (!set->values)
		return;
	table_refund(table, set->size);
	free(set->values);
	*set = (struct value_set){ 0 };
}

void value_sets_clear(struct table *table, struct value_set *sets)
{
	for (size_t i = 0; i < WEIR_WIRE_VALUE_SETS; i++)
		clear_set(table, &sets[i]);
}

static int start_afresh(struct table *table, struct value_set *set, uint32_t graph, uint32_t size)
{
	int r;

	clear_set(table, set);
	r = table_charge(table, size);
	if (r < 0)
		return r;
	*set = (struct value_set){ graph, size, calloc(1, size) };
	if (set->values)
		return 0;
	table_refund(table, size);
	*set = (struct value_set){ 0 };
	return fail_memory();
}

static int apply_changes(struct value_set *set, const struct weir_wire_replay_with *op)
{
	const struct weir_wire_change *changes = (const void *)(op + 1);
	const size_t count = (op->op.size - sizeof(*op)) / sizeof(*changes);

	for (size_t i = 0; i < count; i++) {
		const uint64_t offset = (uint64_t)changes[i].index * sizeof(uint32_t);

		if (offset >= set->size)
			return malformed("a graph's values have no word %u", changes[i].index);
		memcpy((char *)set->values + offset, &changes[i].word, sizeof(uint32_t));
	}
	return 0;
}

static int read_slices(struct run *run, const struct weir_wire_slice *wire, size_t count,
		       struct weir_slice *slices)
{
	for (size_t i = 0; i < count; i++) {
		struct entry *entry;
		int r;

		if (wire[i].zero)
			return malformed("reserved bits are set");
		r = run_use(run, wire[i].buffer, OBJECT_BUFFER, &entry);
		if (r < 0)
			return r;
		slices[i] = (struct weir_slice){ entry->buffer, wire[i].offset, wire[i].size };
	}
	return 0;
}

static void read_launches(const struct open_launch *open, size_t count, const uint32_t *words,
			  struct weir_launch_args *launches)
{
	for (size_t i = 0; i < count; i++) {
		launches[i] = (struct weir_launch_args){ open[i].has_groups ? words : NULL,
							 words + 3, open[i].params_size };
		words += wire_args_size(open[i].params_size) / sizeof(*words);
	}
}

static int replay(struct run *run, const struct entry *entry, const struct weir_wire_slice *values)
{
	const struct graph_form *form = &entry->form;
	struct weir_slice slices[MAX_SLOTS];
	struct weir_launch_args launches[MAX_LAUNCHES];
	const struct weir_replay_opts opts = {
		.size = sizeof(opts),
		.slices = slices,
		.n_slices = form->n_slots,
		.launches = launches,
		.n_launches = form->launches.size / sizeof(struct open_launch),
	};
	const int r = read_slices(run, values, opts.n_slices, slices);

	if (r < 0)
		return r;
	read_launches((const void *)form->launches.data, opts.n_launches,
		      (const void *)(values + opts.n_slices), launches);
	return from_library(weir_stream_replay_with(run->stream, entry->graph, &opts));
}

int graph_replay_with(struct run *run, const struct weir_wire_replay_with *op)
{
	struct value_set *set = &run->value_sets[op->graph % WEIR_WIRE_VALUE_SETS];
	struct entry *entry;
	int r = check_extension(run);

	if (r == 0)
		r = run_use(run, op->graph, OBJECT_GRAPH, &entry);
	if (r != 0)
		return r;
	if (!entry->form.values_size || op->graph_size != entry->form.size)
		return malformed("graph %u takes no values, or has another size", op->graph);
	if (op->flags & WEIR_WIRE_REPLAY_FRESH)
		r = start_afresh(run->table, set, op->graph, entry->form.values_size);
	else if (set->graph != op->graph || set->size != entry->form.values_size)
		r = malformed("the stream has no earlier values for graph %u", op->graph);
	if (r == 0)
		r = apply_changes(set, op);
	return r < 0 ? r : replay(run, entry, set->values);
}
