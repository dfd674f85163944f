// SPDX-License-Identifier: MIT
/* Writes each kind of operation in its form on the wire. */
#include <string.h>

#include "drivers/remote/encode.h"
#include "lib/op/buffer.h"
#include "lib/op/driver.h"
#include "lib/op/kernel.h"

static_assert(SPIRV_MAX_INDEX <= WEIR_WIRE_MAX_BINDING, "every binding can be named");
static_assert(sizeof(struct weir_wire_launch) + 2 * sizeof(struct weir_wire_timer) +
			      KERNEL_MAX_PARAMS +
			      SPIRV_MAX_BINDINGS * sizeof(struct weir_wire_binding) <=
		      WEIR_WIRE_MAX_OPS,
	      "every launch fits an empty batch, with a trace's timer");

#define HEAD(kind, wire)                          \
	{                                         \
		WEIR_WIRE_OP_##kind, sizeof(wire) \
	}

static int append(struct wire_bytes *ops, size_t limit, const void *op, size_t size)
{
	void *at;

	if (ops->size + size > limit)
		return BATCH_FULL;
	at = wire_grow(ops, size);
	if (!at)
		return -ENOMEM;
	memcpy(at, op, size);
	return 0;
}

static uint64_t size_of(const struct weir_slice *slice)
{
	return slice_is_unsized(slice) ? WEIR_WHOLE : slice->size;
}

static int encode_copy(struct wire_bytes *ops, size_t limit, const struct weir_op *op)
{
	const struct weir_wire_copy wire = {
		.op = HEAD(COPY, wire),
		.dst = id_of(op->dst.buffer),
		.src = id_of(op->src.buffer),
		.dst_offset = op->dst.offset,
		.src_offset = op->src.offset,
		.size = max_u64(size_of(&op->dst), size_of(&op->src)),
	};

	return append(ops, limit, &wire, sizeof(wire));
}

static int encode_copy_2d(struct wire_bytes *ops, size_t limit, const struct weir_op *op)
{
	const struct weir_wire_copy_2d wire = {
		.op = HEAD(COPY_2D, wire),
		.dst = id_of(op->dst.buffer),
		.src = id_of(op->src.buffer),
		.dst_offset = op->dst.offset,
		.src_offset = op->src.offset,
		.dst_pitch = op_pitch(op, &op->dst),
		.src_pitch = op_pitch(op, &op->src),
		.width = op->width,
		.height = op->height,
	};

	return append(ops, limit, &wire, sizeof(wire));
}

static int encode_fill(struct wire_bytes *ops, size_t limit, const struct weir_op *op)
{
	const struct weir_wire_fill wire = {
		.op = HEAD(FILL, wire),
		.buffer = id_of(op->dst.buffer),
		.value = op->value,
		.offset = op->dst.offset,
		.size = size_of(&op->dst),
	};

	return append(ops, limit, &wire, sizeof(wire));
}

static int encode_launch(struct wire_bytes *ops, size_t limit, const struct weir_op *op)
{
	const struct spirv_info *info = &op->launch.kernel->info;
	const uint32_t size = (uint32_t)wire_launch_size(info->n_bindings, info->params_size);
	struct weir_wire_binding *bindings;
	union wire_launch *wire;

	if (ops->size + size > limit)
		return BATCH_FULL;
	wire = wire_grow(ops, size);
	if (!wire)
		return -ENOMEM;
	memset((char *)wire + size - 8, 0, 8); /* what may be padding */
	wire->direct = (struct weir_wire_launch){
		.op = { WEIR_WIRE_OP_LAUNCH, size },
		.kernel = id_of(op->launch.kernel),
		.groups = { op->launch.groups[0], op->launch.groups[1], op->launch.groups[2] },
		.n_bindings = info->n_bindings,
		.params_size = info->params_size,
	};
	if (op->kind == WEIR_OP_LAUNCH_INDIRECT) {
		wire->indirect.op.kind = WEIR_WIRE_OP_LAUNCH_INDIRECT;
		wire->indirect.counts = id_of(op->launch.counts.buffer);
		wire->indirect.offset = op->launch.counts.offset;
	}
	bindings = (struct weir_wire_binding *)(wire + 1);
	for (uint32_t i = 0; i < info->n_bindings; i++) {
		const struct weir_slice *slice = &op->launch.slices[i];

		bindings[i] = (struct weir_wire_binding){ info->bindings[i].index,
							  id_of(slice->buffer), slice->offset,
							  size_of(slice) };
	}
	if (info->params_size)
		memcpy(bindings + info->n_bindings, op->launch.params, info->params_size);
	return 0;
}

int encode_self_contained(struct wire_bytes *ops, size_t limit, const struct weir_op *op)
{
	switch (op->kind) {
	case WEIR_OP_LAUNCH:
	case WEIR_OP_LAUNCH_INDIRECT:
		return encode_launch(ops, limit, op);
	case WEIR_OP_COPY:
		return encode_copy(ops, limit, op);
	case WEIR_OP_COPY_2D:
		return encode_copy_2d(ops, limit, op);
	case WEIR_OP_FILL:
		return encode_fill(ops, limit, op);
	case WEIR_OP_WRITE:
	case WEIR_OP_READ:
	case WEIR_OP_TIMER_START:
	case WEIR_OP_TIMER_STOP:
	case WEIR_OP_REPLAY:
	case WEIR_OP_WAIT:
	case WEIR_OP_PEER_COPY:
	case WEIR_OP_LOAD:
	case WEIR_OP_STORE:
	case WEIR_OP_CALL:
		break;
	}
	return op_refuse(op);
}

int encode_timer(struct wire_bytes *ops, size_t limit, uint64_t name, enum weir_clock clock,
		 bool stops)
{
	struct weir_wire_timer wire = {
		.op = HEAD(TIMER_START, wire),
		.name = name,
		.clock = clock,
	};

	if (stops)
		wire.op.kind = WEIR_WIRE_OP_TIMER_STOP;
	return append(ops, limit, &wire, sizeof(wire));
}

int encode_transfer(struct wire_bytes *ops, size_t limit, uint32_t kind,
		    const struct weir_slice *slice)
{
	const struct weir_wire_transfer wire = {
		.op = { kind, sizeof(wire) },
		.buffer = id_of(slice->buffer),
		.size = (uint32_t)slice->size,
		.offset = slice->offset,
	};

	return append(ops, limit, &wire, sizeof(wire));
}

int encode_bare(struct wire_bytes *ops, uint32_t kind)
{
	const struct weir_wire_op wire = { kind, sizeof(wire) };

	return append(ops, SIZE_MAX, &wire, sizeof(wire));
}

int encode_wait(struct wire_bytes *ops)
{
	const struct weir_wire_wait wire = { .op = HEAD(WAIT, wire) };

	return append(ops, SIZE_MAX, &wire, sizeof(wire));
}

int encode_replay(struct wire_bytes *ops, size_t limit, uint32_t graph)
{
	const struct weir_wire_replay wire = { .op = HEAD(REPLAY, wire), .graph = graph };

	return append(ops, limit, &wire, sizeof(wire));
}
