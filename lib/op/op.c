// SPDX-License-Identifier: MIT
/* What is true of each kind of operation. */
#include "lib/op/op.h"
#include "lib/base/error.h"
#include "lib/op/graph.h"

#define SRC .reads_src = true
#define DST .writes_dst = true
#define GRAPH .capturable = true
#define DRIVER .for_driver = true

/* clang-format off */
const struct op_traits op_traits[] = {
	[WEIR_OP_WRITE]       = { "write",                OPERAND_MEMORY,      DST, GRAPH, DRIVER },
	[WEIR_OP_READ]        = { "read",                 OPERAND_MEMORY, SRC,      GRAPH, DRIVER },
	[WEIR_OP_COPY]        = { "copy",                 OPERAND_NONE,   SRC, DST, GRAPH, DRIVER },
	[WEIR_OP_COPY_2D]     = { "2D copy",              OPERAND_NONE,   SRC, DST, GRAPH, DRIVER },
	[WEIR_OP_PEER_COPY]   = { "copy between devices", OPERAND_PEER,   SRC, DST,               },
	[WEIR_OP_FILL]        = { "fill",                 OPERAND_NONE,        DST, GRAPH, DRIVER },
	[WEIR_OP_LOAD]        = { "load",                 OPERAND_FILE,        DST,               },
	[WEIR_OP_STORE]       = { "store",                OPERAND_FILE,   SRC,                    },
	[WEIR_OP_LAUNCH]      = { "launch",               OPERAND_LAUNCH,           GRAPH, DRIVER },
	[WEIR_OP_LAUNCH_INDIRECT] = { "indirect launch",  OPERAND_LAUNCH,           GRAPH, DRIVER },
	[WEIR_OP_REPLAY]      = { "replay",               OPERAND_GRAPH,            GRAPH, DRIVER },
	[WEIR_OP_TIMER_START] = { "timer start",          OPERAND_TIMER,            GRAPH, DRIVER },
	[WEIR_OP_TIMER_STOP]  = { "timer stop",           OPERAND_TIMER,            GRAPH, DRIVER },
	[WEIR_OP_WAIT]        = { "wait",                 OPERAND_FENCE,                   DRIVER },
	[WEIR_OP_CALL]        = { "call",                 OPERAND_CALL,  .for_driver = false      },
};
/* clang-format on */

const struct label *op_subject(const struct weir_op *op)
{
	switch (traits_of(op)->operand) {
	case OPERAND_NONE:
	case OPERAND_MEMORY:
	case OPERAND_PEER:
	case OPERAND_FILE:
		return &op_slice(op)->buffer->object.label;
	case OPERAND_LAUNCH:
		return &op->launch.kernel->object.label;
	case OPERAND_GRAPH:
		return &op->graph->object.label;
	case OPERAND_TIMER:
		return &op->timer->object.label;
	case OPERAND_FENCE:
		return &op->fence->label;
	case OPERAND_CALL:
		break;
	}
	return NULL;
}

int op_check_dst(const struct weir_op *op)
{
	if (traits_of(op)->writes_dst && op->dst.buffer->flags & BUFFER_READ_ONLY)
		return fail(-EINVAL, "%s: %s is read-only", op_name(op), name_of(op->dst.buffer));
	return 0;
}

int op_refuse(const struct weir_op *op)
{
	return fail(-EOPNOTSUPP, "%s: this device cannot do that", op_name(op));
}
