// SPDX-License-Identifier: MIT
/* Decides which thread may carry out an operation on the host, and dispatches it there. */
#include "lib/sched/host-op.h"
#include "lib/host/copy.h"
#include "lib/sched/current.h"
#include "lib/sched/process.h"
#include "lib/sched/timer.h"
#include "lib/sched/transfer.h"

#define BRIEF_SIZE (256 * KiB)

static __thread struct weir_stream *in_callback_of;

struct weir_stream *calling_stream(void)
{
	return on_worker() ? in_callback_of : NULL;
}

static enum host_need need_in_place(const struct weir_op *op)
{
	/* The CPU's access to a dma-buf waits for the buffer's other users. */
	if (op_shares(op))
		return HOST_WORKER;
	return op_slice(op)->size <= BRIEF_SIZE ? HOST_BRIEF : HOST_LONG;
}

enum host_need host_op_need(const struct weir_op *op)
{
	switch (traits_of(op)->operand) {
	case OPERAND_MEMORY:
		return transfer_is_in_place(op) ? need_in_place(op) : HOST_LONG;
	case OPERAND_NONE:
		return need_in_place(op);
	case OPERAND_TIMER:
		return HOST_BRIEF;
	case OPERAND_PEER:
	case OPERAND_FILE:
	case OPERAND_CALL:
	case OPERAND_LAUNCH:
	case OPERAND_GRAPH:
	case OPERAND_FENCE:
		break;
	}
	/* An abort cannot interrupt these, and must still free the caller's threads. */
	return HOST_WORKER;
}

static int call(struct weir_stream *stream, const struct weir_op *op, int status)
{
	int r;

	process_watch_thread();
	in_callback_of = stream;
	r = op->call.fn(op->call.user, status);
	in_callback_of = NULL;
	/* The next callback on this thread may be anybody's. */
	current_forget();
	if (r >= 0)
		return 0;
	return fail_system(r < -MAX_ERRNO ? -EIO : r, "a callback of %s failed", name_of(stream));
}

int host_op_run(struct weir_stream *stream, const struct weir_op *op, int status)
{
	switch (op->kind) {
	case WEIR_OP_WRITE:
		return transfer_write(stream, &op->dst, op->memory);
	case WEIR_OP_READ:
		return transfer_read(stream, &op->src, op->memory);
	case WEIR_OP_COPY:
	case WEIR_OP_PEER_COPY:
		return transfer_copy(stream, &op->dst, &op->src);
	case WEIR_OP_COPY_2D:
		return host_copy_2d(op);
	case WEIR_OP_FILL:
		return host_fill(&op->dst, op->value);
	case WEIR_OP_LOAD:
	case WEIR_OP_STORE:
		return transfer_file(stream, op);
	case WEIR_OP_TIMER_START:
	case WEIR_OP_TIMER_STOP:
		return timer_mark(stream, op, now_ns());
	case WEIR_OP_CALL:
		return call(stream, op, status);
	case WEIR_OP_LAUNCH:
	case WEIR_OP_LAUNCH_INDIRECT:
	case WEIR_OP_REPLAY:
	case WEIR_OP_WAIT:
		break;
	}
	return op_refuse(op);
}
