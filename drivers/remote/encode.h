/* SPDX-License-Identifier: MIT */
/* Operations as the wire has them. */
#ifndef WEIR_REMOTE_ENCODE_H
#define WEIR_REMOTE_ENCODE_H

#include "lib/op/op.h"
#include "lib/wire/codec.h"

/* A buffer, a slot or a kernel has nothing but its id in its priv. */
#define id_of(object) ((uint32_t)(uintptr_t)(object)->priv)
#define set_id(object, id) ((object)->priv = (void *)(uintptr_t)(id))

/* Whether the daemon needs nothing from this side to carry out @op, and has nothing to report. */
static inline bool op_is_self_contained(const struct weir_op *op)
{
	return traits_of(op)->for_driver &&
	       (op_has(op, OPERAND_NONE) || op_has(op, OPERAND_LAUNCH));
}

/* Each appends one operation.  0, -ENOMEM, or BATCH_FULL if @ops would grow past @limit. */
int encode_self_contained(struct wire_bytes *ops, size_t limit, const struct weir_op *op);
int encode_timer(struct wire_bytes *ops, size_t limit, uint64_t name, enum weir_clock clock,
		 bool stops);
int encode_transfer(struct wire_bytes *ops, size_t limit, uint32_t kind,
		    const struct weir_slice *slice);
/* One that is no more than its @kind, and has no limit. */
int encode_bare(struct wire_bytes *ops, uint32_t kind);
/* The batch that it waits for is named as it is sent. */
int encode_wait(struct wire_bytes *ops);
int encode_replay(struct wire_bytes *ops, size_t limit, uint32_t graph);

#endif
