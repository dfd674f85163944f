/* SPDX-License-Identifier: MIT */
/* Operations in order, stored with their slices and parameters at addresses that never move. */
#ifndef WEIR_OP_LIST_H
#define WEIR_OP_LIST_H

#include "lib/op/op.h"

struct op_chunk;

/* All zero is an empty list. */
struct op_list {
	struct op_chunk *head, *tail;
	char *end, *limit; /* the tail's free part */
};

/* All zero is the start of any list. */
struct op_cursor {
	struct op_chunk *chunk;
	const char *at;
};

/* All lists share the spare chunks, so the caller has one lock for all calls of these. */

/* Copies @op, but takes no reference to its objects. */
int op_list_append(struct op_list *list, const struct weir_op *op);
/* Recycles what lies before @cursor, whose operations are released already. */
void op_list_trim(struct op_list *list, const struct op_cursor *cursor);
/* Recycles everything.  Cursors must start again. */
void op_list_clear(struct op_list *list);
void op_lists_free_spares(void);

/*
 * These need no lock, even while another thread appends.  The caller knows by
 * counting that there is an operation at @cursor.
 */
const struct weir_op *op_list_peek(const struct op_list *list, struct op_cursor *cursor);

/* Copies @op, which is in a list, to the op->length bytes at @memory. */
struct weir_op *op_copy(void *memory, const struct weir_op *op);

/* Steps over @op, which op_list_peek() gave. */
static inline void op_cursor_advance(struct op_cursor *cursor, const struct weir_op *op)
{
	cursor->at += op->length;
}

#endif
