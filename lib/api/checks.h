/* SPDX-License-Identifier: MIT */
/* The checks of a call that a replay repeats, on the operations that it gives new values. */
#ifndef WEIR_API_CHECKS_H
#define WEIR_API_CHECKS_H

#include "lib/op/op.h"

/* stream-launch.c */
/* Gives the launch @op, whose parameters are its own, the caller's @args. */
int launch_set_args(struct weir_op *op, const struct weir_launch_args *args);
/* For the slice that op_access() gives at @index. */
int launch_check_slice(const struct weir_op *op, uint32_t index);

/* stream-copy.c: for a copy of either kind. */
int copy_check_overlap(const struct weir_op *op);

#endif
