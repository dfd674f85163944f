/* SPDX-License-Identifier: MIT */
/* A client's objects by id, and its account of objects and memory. */
#ifndef WEIR_DAEMON_TABLE_H
#define WEIR_DAEMON_TABLE_H

#include "tools/daemon/buffer.h"
#include "tools/daemon/graph.h"
#include "tools/daemon/kernel.h"

/* What is charged for any object but a buffer, on top of its size on the wire. */
#define ENTRY_COST (16 * KiB)

/* The entries that a graph or a batch names.  They stay charged while it lives. */
struct uses {
	struct wire_bytes entries;
	uint64_t serial; /* unique in the table, to tell which entries are listed already */
};

enum object_kind {
	OBJECT_BUFFER,
	OBJECT_MODULE,
	OBJECT_KERNEL,
	OBJECT_GRAPH,
	OBJECT_STREAM,
};

struct entry {
	enum object_kind kind;
	bool destroyed; /* by the client, and not by the session's end */
	size_t refs;
	uint64_t charge;       /* bytes, against the client's limit */
	uint64_t last_used_by; /* the serial of the latest struct uses that listed it */
	union {
		void *handle; /* NULL until it has been created */
		struct weir_buffer *buffer;
		struct module *module;
		struct weir_kernel *kernel;
		struct weir_graph *graph;
		struct stream *stream;
	};
	struct uses uses; /* a graph's */
	struct graph_form form;
	struct mapping mapping; /* a buffer's */
};

struct table {
	struct entry **entries;
	size_t n_entries;
	uint64_t last_serial;
	uint64_t memory, max_memory;
	uint32_t n_objects, max_objects;
	uint32_t n_urgent; /* of its streams */
};

/* Takes one object, and @memory bytes, from the account.  -ENOMEM is only a refusal. */
int table_charge(struct table *table, uint64_t memory);
void table_refund(struct table *table, uint64_t memory);

/* Charges for an entry under @id.  -ENOMEM is only a refusal. */
int table_add(struct table *table, uint32_t id, enum object_kind kind, uint64_t charge,
	      struct entry **out);
/* Adds @memory to what @entry is charged.  -ENOMEM is only a refusal. */
int table_charge_more(struct table *table, struct entry *entry, uint64_t memory);
/* Takes back table_add(). */
void table_remove(struct table *table, uint32_t id);
/* Carries out WEIR_WIRE_DESTROY.  -EPROTO unless @id is a finished object. */
int table_destroy_object(struct table *table, uint32_t id);
/* NULL, with the message set, unless @id is a finished object of @kind. */
struct entry *table_find(const struct table *table, uint32_t id, enum object_kind kind);
void table_fini(struct table *table);

void uses_init(struct table *table, struct uses *uses);
int uses_add(struct uses *uses, struct entry *entry);
void uses_fini(struct table *table, struct uses *uses);

#endif
