/* SPDX-License-Identifier: MIT */
/* The references by which a queued or captured operation keeps its objects alive. */
#ifndef WEIR_SCHED_OP_REFS_H
#define WEIR_SCHED_OP_REFS_H

#include "lib/op/op.h"

/* What is left to destroy, which may take long: freeing memory, or closing a file. */
struct garbage {
	struct object *objects;
	struct io_file *file;
};

static inline bool garbage_is_empty(const struct garbage *garbage)
{
	return !garbage->objects && !garbage->file;
}

/* With the lock. */
void op_get(const struct weir_op *op);
/* Without the lock.  @garbage has room for one file, and must have none. */
void op_put(const struct weir_op *op, struct garbage *garbage);
/* Without the lock. */
void garbage_destroy(struct garbage *garbage);

#endif
