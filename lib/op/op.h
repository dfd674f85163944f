/* SPDX-License-Identifier: MIT */
/*
 * One operation: checked once by its weir_stream_*() call, and trusted from then on.
 *
 * Code that treats kinds alike asks their traits.  Code that carries them out
 * switches over every kind, with no default, so that the compiler finds it when a
 * kind is added.
 */
#ifndef WEIR_OP_OP_H
#define WEIR_OP_OP_H

#include "lib/base/rows.h"
#include "lib/op/buffer.h"
#include "lib/op/kernel.h"

struct io_file;
struct replay;

/* Their order and their values mean nothing. */
enum weir_op_kind {
	WEIR_OP_WRITE,
	WEIR_OP_READ,
	WEIR_OP_COPY,
	WEIR_OP_COPY_2D,
	WEIR_OP_PEER_COPY,
	WEIR_OP_FILL,
	WEIR_OP_LOAD,
	WEIR_OP_STORE,
	WEIR_OP_LAUNCH,
	WEIR_OP_LAUNCH_INDIRECT,
	WEIR_OP_REPLAY,
	WEIR_OP_TIMER_START,
	WEIR_OP_TIMER_STOP,
	WEIR_OP_WAIT,
	WEIR_OP_CALL,
};

/* What an operation uses besides dst and src: the member of that name is valid. */
enum op_operand {
	OPERAND_NONE,	/* or plain numbers */
	OPERAND_MEMORY, /* the caller's, which it borrows */
	OPERAND_PEER,
	OPERAND_FILE,
	OPERAND_LAUNCH,
	OPERAND_GRAPH,
	OPERAND_TIMER,
	OPERAND_FENCE,
	OPERAND_CALL,
};

struct op_traits {
	const char *name; /* as the API has it: "write", "launch" */
	enum op_operand operand;
	bool reads_src;
	bool writes_dst;
	bool capturable; /* a graph can hold it */
	bool for_driver; /* the driver's route() is asked about it */
};

/* Of an indirect launch's group counts. */
#define COUNTS_SIZE (3 * sizeof(uint32_t))

/* Slices are in range and not empty, and their sizes are never WEIR_WHOLE. */
struct weir_op {
	enum weir_op_kind kind;
	uint32_t length;  /* in an op_list: to the next operation */
	const char *note; /* for the trace, or NULL */
	union {
		struct {
			/* Those of a 2D copy reach from the first row to the last. */
			struct weir_slice dst, src;
			union {
				void *memory;
				struct weir_device
					*peer; /* has the buffer that the stream's lacks */
				uint8_t value; /* of a fill */
				struct {
					uint32_t width, height; /* of a 2D copy: two rows or more */
				};
				struct {
					struct io_file *file;
					uint64_t file_offset;
					bool keeps; /* WEIR_LOAD_KEEP */
				};
			};
		};
		struct {
			struct weir_kernel *kernel;
			uint32_t groups[3];		 /* unless it is indirect */
			const struct weir_slice *slices; /* one for each of the kernel's bindings */
			const void *params;		 /* as many bytes as the kernel has */
			struct weir_slice counts; /* if it is indirect: where the groups are */
		} launch;
		struct {
			int (*fn)(void *user, int status);
			void *user;
		} call;
		struct driver_timer *timer;
		struct {
			struct weir_graph *graph;
			struct replay *replay; /* NULL unless the graph has open operations */
		};
		struct driver_fence *fence;
	};
};

extern const struct op_traits op_traits[];

static inline const struct op_traits *traits_of(const struct weir_op *op)
{
	return &op_traits[op->kind];
}

static inline const char *op_name(const struct weir_op *op)
{
	return traits_of(op)->name;
}

static inline bool op_has(const struct weir_op *op, enum op_operand operand)
{
	return traits_of(op)->operand == operand;
}

/* The one slice of an operation between a buffer and the host's memory or a file. */
static inline const struct weir_slice *op_slice(const struct weir_op *op)
{
	return traits_of(op)->writes_dst ? &op->dst : &op->src;
}

/* A slice that an operation reads or writes. */
struct op_access {
	const struct weir_slice *slice;
	bool writes;
};

/* Gives the access of @op that is number @index, or false if it has no more. */
static inline bool op_access(const struct weir_op *op, uint32_t index, struct op_access *out)
{
	const struct op_traits *traits = traits_of(op);

	if (traits->operand == OPERAND_LAUNCH) {
		const struct spirv_info *info = &op->launch.kernel->info;

		if (index == info->n_bindings && op->kind == WEIR_OP_LAUNCH_INDIRECT) {
			*out = (struct op_access){ &op->launch.counts, false };
			return true;
		}
		if (index >= info->n_bindings)
			return false;
		*out = (struct op_access){ &op->launch.slices[index],
					   info->bindings[index].writes };
		return true;
	}
	if (index >= (uint32_t)traits->reads_src + traits->writes_dst)
		return false;
	if (index == 0 && traits->reads_src)
		*out = (struct op_access){ &op->src, false };
	else
		*out = (struct op_access){ &op->dst, true };
	return true;
}

/* Those of @op itself: a replay has none, though its graph's operations do. */
#define op_for_each_access(access, op)                                              \
	for (uint32_t access##_index = 0; op_access(op, access##_index, &(access)); \
	     access##_index++)

/* Of @slice, one side of a 2D copy. */
static inline uint32_t op_pitch(const struct weir_op *op, const struct weir_slice *slice)
{
	return (slice->size - op->width) / (op->height - 1);
}

/* The bytes of @slice that @op touches, if the slice begins at @start. */
static inline struct rows op_rows(const struct weir_op *op, const struct weir_slice *slice,
				  uint64_t start)
{
	if (op->kind != WEIR_OP_COPY_2D)
		return one_row(start, slice->size);
	return (struct rows){ start, start + slice->size, op->width, op_pitch(op, slice) };
}

/* Whether it has no groups or no bytes, which only an operation of a graph can. */
static inline bool op_is_empty(const struct weir_op *op)
{
	if (op->kind == WEIR_OP_LAUNCH)
		return !op->launch.groups[0] || !op->launch.groups[1] || !op->launch.groups[2];
	return op_has(op, OPERAND_NONE) && op->dst.size == 0;
}

/* The flags of all the buffers of its own slices. */
static inline uint32_t op_buffer_flags(const struct weir_op *op)
{
	struct op_access access;
	uint32_t flags = 0;

	op_for_each_access(access, op)
		flags |= access.slice->buffer->flags;
	return flags;
}

/* Whether one of its own slices is in a dma-buf. */
static inline bool op_shares(const struct weir_op *op)
{
	return op_buffer_flags(op) & BUFFER_SHARED;
}

/* The object that it is about, for messages; NULL for a callback. */
const struct label *op_subject(const struct weir_op *op);
/* -EINVAL if it has a dst, and that is read-only. */
int op_check_dst(const struct weir_op *op);
/* -EOPNOTSUPP, for a dispatcher that is given a kind which it does not carry out. */
int op_refuse(const struct weir_op *op);

#endif
