// SPDX-License-Identifier: MIT
/* Packs operations into chunks, and keeps a few spare chunks for reuse. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/error.h"
#include "lib/op/kernel.h"
#include "lib/op/op-list.h"

#define CHUNK_SIZE (16 * KiB)
#define MAX_SPARE 16
/* Room for the kind and length of an operation.  A length of 0 sends the reader onward. */
#define END_MARK offsetof(struct weir_op, note)

struct op_chunk {
	struct op_chunk *next;
	_Alignas(struct weir_op) char data[CHUNK_SIZE];
};

_Static_assert(sizeof(struct weir_op) + SPIRV_MAX_BINDINGS * sizeof(struct weir_slice) +
			       KERNEL_MAX_PARAMS + WEIR_NOTE_MAX + 1 + END_MARK <=
		       CHUNK_SIZE,
	       "the largest launch fits a chunk");

static struct op_chunk *spare;
static unsigned int n_spare;

static void recycle(struct op_chunk *chunk)
{
	if (n_spare == MAX_SPARE) {
		free(chunk);
		return;
	}
	chunk->next = spare;
	spare = chunk;
	n_spare++;
}

void op_lists_free_spares(void)
{
	for (; n_spare; n_spare--) {
		struct op_chunk *chunk = spare;

		spare = chunk->next;
		free(chunk);
	}
}

static uint32_t *length_at(const char *op)
{
	return (uint32_t *)(op + offsetof(struct weir_op, length));
}

static int grow(struct op_list *list)
{
	struct op_chunk *chunk = spare;

	if (chunk) {
		spare = chunk->next;
		n_spare--;
	} else {
		chunk = malloc(sizeof(*chunk));
		if (!chunk)
			return fail_memory();
	}
	chunk->next = NULL;
	if (list->tail) {
		*length_at(list->end) = 0;
		list->tail->next = chunk;
	} else {
		list->head = chunk;
	}
	list->tail = chunk;
	list->end = chunk->data;
	list->limit = chunk->data + CHUNK_SIZE - END_MARK;
	return 0;
}

/* Of the parts that follow an operation in its list.  Each is padded to keep the next aligned. */
struct tail_sizes {
	size_t slices, params, note;
};

static size_t padded(size_t size)
{
	return align_up(size, _Alignof(struct weir_op));
}

static struct tail_sizes measure_tail(const struct weir_op *op)
{
	struct tail_sizes sizes = { .note = unlikely(op->note) ? strlen(op->note) + 1 : 0 };

	if (op_has(op, OPERAND_LAUNCH)) {
		sizes.slices = op->launch.kernel->info.n_bindings * sizeof(struct weir_slice);
		sizes.params = op->launch.kernel->info.params_size;
	}
	return sizes;
}

/* The padding is zeros, since drivers take parameters in whole words. */
static void *put(struct op_list *list, const void *data, size_t size)
{
	char *at = list->end;

	list->end += padded(size);
	memset(list->end - _Alignof(struct weir_op), 0, _Alignof(struct weir_op));
	return memcpy(at, data, size);
}

int op_list_append(struct op_list *list, const struct weir_op *op)
{
	const struct tail_sizes tail = measure_tail(op);
	const size_t length = sizeof(*op) + padded(tail.slices) + padded(tail.params) +
			      padded(tail.note);
	struct weir_op *copy;

	if (unlikely(!list->tail || (size_t)(list->limit - list->end) < length) && grow(list) < 0)
		return -ENOMEM;
	copy = put(list, op, sizeof(*op));
	copy->length = length;
	if (tail.slices)
		copy->launch.slices = put(list, op->launch.slices, tail.slices);
	if (tail.params)
		copy->launch.params = put(list, op->launch.params, tail.params);
	if (unlikely(tail.note))
		copy->note = put(list, op->note, tail.note);
	return 0;
}

struct weir_op *op_copy(void *memory, const struct weir_op *op)
{
	struct weir_op *copy = memcpy(memory, op, op->length);

	if (op_has(op, OPERAND_LAUNCH)) {
		copy->launch.slices = (const struct weir_slice *)(copy + 1);
		copy->launch.params = copy->launch.slices + op->launch.kernel->info.n_bindings;
	}
	return copy;
}

static void recycle_until(struct op_list *list, const struct op_chunk *keep)
{
	while (list->head != keep) {
		struct op_chunk *chunk = list->head;

		list->head = chunk->next;
		recycle(chunk);
	}
}

void op_list_trim(struct op_list *list, const struct op_cursor *cursor)
{
	if (cursor->chunk)
		recycle_until(list, cursor->chunk);
}

void op_list_clear(struct op_list *list)
{
	recycle_until(list, NULL);
	*list = (struct op_list){ 0 };
}

const struct weir_op *op_list_peek(const struct op_list *list, struct op_cursor *cursor)
{
	if (unlikely(!cursor->chunk || *length_at(cursor->at) == 0)) {
		cursor->chunk = cursor->chunk ? cursor->chunk->next : list->head;
		cursor->at = cursor->chunk->data;
	}
	return (const struct weir_op *)cursor->at;
}
