/* SPDX-License-Identifier: MIT */
/* Operations that the library carries out itself, once a stream's earlier work has retired. */
#ifndef WEIR_SCHED_HOST_OP_H
#define WEIR_SCHED_HOST_OP_H

#include "lib/op/op.h"

enum host_need {
	HOST_BRIEF,  /* any thread, in passing */
	HOST_LONG,   /* a thread that has time */
	HOST_WORKER, /* a library thread */
};

enum host_need host_op_need(const struct weir_op *op);
/* Without the lock.  @status is the stream's, which only a callback can see as nonzero. */
int host_op_run(struct weir_stream *stream, const struct weir_op *op, int status);

/* The stream whose callback this thread is in, or NULL. */
struct weir_stream *calling_stream(void);

#endif
