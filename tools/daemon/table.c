// SPDX-License-Identifier: MIT
/* Finds a client's objects by id, counts the references to them, and enforces its limits. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/daemon/stream.h"
#include "tools/daemon/table.h"

static int charge_memory(struct table *table, uint64_t memory)
{
	if (memory > table->max_memory - table->memory)
		return fail(-ENOMEM,
			    "%" PRIu64 " more bytes do not fit: the daemon allows a client %" PRIu64
			    " (--max-memory), and %" PRIu64 " are in use",
			    memory, table->max_memory, table->memory);
	table->memory += memory;
	return 0;
}

int table_charge(struct table *table, uint64_t memory)
{
	int r;

	if (table->n_objects == table->max_objects)
		return fail(-ENOMEM, "the daemon allows a client %u objects (--max-objects)",
			    table->max_objects);
	r = charge_memory(table, memory);
	if (r == 0)
		table->n_objects++;
	return r;
}

int table_charge_more(struct table *table, struct entry *entry, uint64_t memory)
{
	const int r = charge_memory(table, memory);

	if (r == 0)
		entry->charge += memory;
	return r;
}

void table_refund(struct table *table, uint64_t memory)
{
	table->n_objects--;
	table->memory -= memory;
}

static int grow_entries(struct table *table, uint32_t id)
{
	const size_t count = max_u64(2 * table->n_entries, (uint64_t)id + 1);
	struct entry **entries;

	if (id < table->n_entries)
		return 0;
	entries = reallocarray(table->entries, count, sizeof(struct entry *));
	if (!entries)
		return fail_memory();
	memset(entries + table->n_entries, 0, (count - table->n_entries) * sizeof(struct entry *));
	table->entries = entries;
	table->n_entries = count;
	return 0;
}

int table_add(struct table *table, uint32_t id, enum object_kind kind, uint64_t charge,
	      struct entry **out)
{
	struct entry *entry;
	int r;

	if (!id || id > table->max_objects || (id < table->n_entries && table->entries[id]))
		return malformed("id %u is not free for a new object", id);
	r = grow_entries(table, id);
	if (r < 0)
		return r;
	r = table_charge(table, charge);
	if (r < 0)
		return r;
	entry = malloc(sizeof(*entry));
	if (!entry) {
		table_refund(table, charge);
		return fail_memory();
	}
	*entry = (struct entry){ .kind = kind, .refs = 1, .charge = charge };
	*out = table->entries[id] = entry;
	return 0;
}

/* Recurses once at most: a graph names no graph. */
static void entry_put(struct table *table, struct entry *entry)
{
	if (--entry->refs)
		return;
	switch (entry->kind) {
	case OBJECT_BUFFER:
		buffer_destroy(entry);
		break;
	case OBJECT_MODULE:
		free(entry->module);
		break;
	case OBJECT_KERNEL:
		weir_kernel_unref(entry->kernel);
		break;
	case OBJECT_GRAPH:
		weir_graph_unref(entry->graph);
		wire_bytes_free(&entry->form.launches);
		break;
	case OBJECT_STREAM:
		if (entry->stream)
			stream_destroy(table, entry->stream);
		break;
	}
	uses_fini(table, &entry->uses);
	table_refund(table, entry->charge);
	free(entry);
}

void table_remove(struct table *table, uint32_t id)
{
	entry_put(table, table->entries[id]);
	table->entries[id] = NULL;
}

static struct entry *finished_entry(const struct table *table, uint32_t id)
{
	struct entry *entry = id < table->n_entries ? table->entries[id] : NULL;

	return entry && entry->handle ? entry : NULL;
}

static int refuse_id(uint32_t id)
{
	return malformed("id %u names no object of the right kind", id);
}

int table_destroy_object(struct table *table, uint32_t id)
{
	if (!finished_entry(table, id))
		return refuse_id(id);
	table->entries[id]->destroyed = true;
	table_remove(table, id);
	return 0;
}

struct entry *table_find(const struct table *table, uint32_t id, enum object_kind kind)
{
	struct entry *entry = finished_entry(table, id);

	if (entry && entry->kind == kind)
		return entry;
	refuse_id(id);
	return NULL;
}

void table_fini(struct table *table)
{
	for (uint32_t id = 0; id < table->n_entries; id++) {
		if (table->entries[id])
			table_remove(table, id);
	}
	free(table->entries);
}

void uses_init(struct table *table, struct uses *uses)
{
	*uses = (struct uses){ .serial = ++table->last_serial };
}

int uses_add(struct uses *uses, struct entry *entry)
{
	struct entry **slot;

	if (entry->last_used_by == uses->serial)
		return 0;
	slot = wire_grow(&uses->entries, sizeof(struct entry *));
	if (!slot)
		return -ENOMEM;
	*slot = entry;
	entry->last_used_by = uses->serial;
	entry->refs++;
	return 0;
}

void uses_fini(struct table *table, struct uses *uses)
{
	struct entry **entries = (struct entry **)uses->entries.data;

	for (size_t i = 0; i < uses->entries.size / sizeof(struct entry *); i++)
		entry_put(table, entries[i]);
	wire_bytes_free(&uses->entries);
}
