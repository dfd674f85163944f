// SPDX-License-Identifier: MIT
/* Lays a replay's values out as the wire has them, and encodes the words that have changed. */
#include <string.h>

#include "drivers/remote/encode.h"
#include "drivers/remote/values.h"
#include "lib/op/driver.h"

#define MAX_WORDS (WEIR_WIRE_MAX_VALUES / sizeof(uint32_t))

static_assert(sizeof(struct weir_wire_replay_with) + MAX_WORDS * sizeof(struct weir_wire_change) <=
		      WEIR_WIRE_MAX_OPS,
	      "every replay fits an empty batch");

static void gather(const struct weir_op *op, const struct run *run, char *at)
{
	const uint32_t *slots = (const uint32_t *)run->slots.data;
	const uint32_t *launches = (const uint32_t *)run->launches.data;

	for (size_t i = 0; i < run->slots.size / sizeof(*slots); i++) {
		const struct weir_slice *slice = &op->replay->slices[slots[i]];
		const struct weir_wire_slice wire = { id_of(slice->buffer), 0, slice->offset,
						      slice->size };

		at = mempcpy(at, &wire, sizeof(wire));
	}
	for (size_t i = 0; i < run->launches.size / sizeof(*launches); i++) {
		const struct weir_op *launch = replay_op(op, launches[i]);
		const uint32_t params_size = launch->launch.kernel->info.params_size;

		at = mempcpy(at, launch->launch.groups, sizeof(launch->launch.groups));
		at = mempcpy(at, launch->launch.params, align_up(params_size, sizeof(uint32_t)));
	}
}

/* Sets it to zeros, which belong to no graph yet. */
static int start_afresh(struct value_set *set, size_t size)
{
	set->graph_id = 0;
	set->words.size = 0;
	if (!wire_grow(&set->words, size))
		return -ENOMEM;
	memset(set->words.data, 0, size);
	return 0;
}

int values_encode_replay(struct sent_values *sent, struct wire_bytes *ops, size_t limit,
			 const struct weir_op *op, const struct run *run)
{
	struct value_set *set = &sent->sets[run->id % WEIR_WIRE_VALUE_SETS];
	const bool fresh = set->graph_id != op->graph->object.label.id || set->run_id != run->id;
	const uint32_t n_words = run->values_size / sizeof(uint32_t);
	struct weir_wire_replay_with *wire;
	struct weir_wire_change *change;
	uint32_t words[MAX_WORDS], *last, size = sizeof(*wire);

	if (fresh && start_afresh(set, run->values_size) < 0)
		return -ENOMEM;
	last = (uint32_t *)set->words.data;
	memset(words, 0, run->values_size);
	gather(op, run, (char *)words);
	for (uint32_t i = 0; i < n_words; i++)
		size += words[i] != last[i] ? sizeof(*change) : 0;
	if (ops->size + size > limit)
		return BATCH_FULL;
	wire = wire_grow(ops, size);
	if (!wire)
		return -ENOMEM;

	*wire = (struct weir_wire_replay_with){
		.op = { WEIR_WIRE_OP_REPLAY_WITH, size },
		.graph = run->id,
		.graph_size = run->size,
		.flags = fresh ? WEIR_WIRE_REPLAY_FRESH : 0,
	};
	change = (struct weir_wire_change *)(wire + 1);
	for (uint32_t i = 0; i < n_words; i++) {
		if (words[i] != last[i])
			*change++ = (struct weir_wire_change){ i, words[i] };
		last[i] = words[i];
	}
	set->graph_id = op->graph->object.label.id;
	set->run_id = run->id;
	return 0;
}

void values_clear(struct sent_values *sent)
{
	for (size_t i = 0; i < WEIR_WIRE_VALUE_SETS; i++) {
		sent->sets[i].graph_id = 0;
		wire_bytes_free(&sent->sets[i].words);
	}
}
