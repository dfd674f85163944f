/* SPDX-License-Identifier: MIT */
/* Writes SPIR-V instructions, for the instrumentation of kernels. */
#ifndef WEIR_CHECK_WRITER_H
#define WEIR_CHECK_WRITER_H

#include "lib/spirv/module.h"

/* Words that grow as they are written.  All zero is empty. */
struct words {
	uint32_t *items;
	size_t count, capacity;
	bool failed; /* memory ran out, and some are missing */
};

void words_append(struct words *words, const uint32_t *items, size_t count);
void words_append_insn(struct words *words, SpvOp op, const uint32_t *operands, size_t count);

#define emit(words, op, ...)                                            \
	words_append_insn(words, op, (const uint32_t[]){ __VA_ARGS__ }, \
			  ARRAY_SIZE(((const uint32_t[]){ __VA_ARGS__ })))

/* What is added to a module's declarations, and all of its new code. */
struct writer {
	struct words declarations, code;
	uint32_t next_id;
	uint32_t uint_type, bool_type;
	uint32_t glsl; /* the id under which the caller is to import GLSL.std.450 */
};

void writer_init(struct writer *writer, const struct module *module);
void writer_fini(struct writer *writer);

static inline uint32_t new_id(struct writer *writer)
{
	return writer->next_id++;
}

/* These give the id of their result.  Unless a type is given, it is an unsigned 32-bit integer. */
uint32_t write_constant(struct writer *writer, uint32_t value);
uint32_t write_unary(struct writer *writer, SpvOp op, uint32_t a);
uint32_t write_binary(struct writer *writer, SpvOp op, uint32_t type, uint32_t a, uint32_t b);
uint32_t write_select(struct writer *writer, uint32_t condition, uint32_t yes, uint32_t no);
uint32_t write_max(struct writer *writer, uint32_t a, uint32_t b);
/* Where the true result does not fit, these give UINT32_MAX. */
uint32_t write_saturated_sum(struct writer *writer, uint32_t a, uint32_t b);
uint32_t write_saturated_product(struct writer *writer, uint32_t a, uint32_t factor);
/* Of @index, an integer of @type that has @width bits.  A negative one does not fit. */
uint32_t write_saturated_index(struct writer *writer, uint32_t index, uint32_t type,
			       uint32_t width);

#endif
