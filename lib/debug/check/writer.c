// SPDX-License-Identifier: MIT
/* Writes SPIR-V instructions, and arithmetic that does not wrap round. */
#include <stdlib.h>
#include <string.h>

#include "lib/debug/check/writer.h"

#define GLSL_UMAX 41 /* its number in GLSL.std.450 */

void words_append(struct words *words, const uint32_t *items, size_t count)
{
	if (!count)
		return;
	if (words->count + count > words->capacity) {
		size_t capacity = 2 * (words->count + count);
		uint32_t *grown = reallocarray(words->items, capacity, sizeof(*grown));

		if (!grown) {
			words->failed = true;
			return;
		}
		words->items = grown;
		words->capacity = capacity;
	}
	memcpy(words->items + words->count, items, count * sizeof(*items));
	words->count += count;
}

void words_append_insn(struct words *words, SpvOp op, const uint32_t *operands, size_t count)
{
	const uint32_t first = (uint32_t)(count + 1) << SpvWordCountShift | op;

	words_append(words, &first, 1);
	words_append(words, operands, count);
}

void writer_init(struct writer *writer, const struct module *module)
{
	*writer = (struct writer){ .next_id = module->bound };
	writer->glsl = new_id(writer);

	/* A module may declare each scalar type only once. */
	for_each_insn(insn, module->words + HEADER_WORDS, module->functions) {
		if (insn_op(insn) == SpvOpTypeInt && insn_word(insn, 2) == 32 &&
		    !insn_word(insn, 3))
			writer->uint_type = insn[1];
		if (insn_op(insn) == SpvOpTypeBool)
			writer->bool_type = insn[1];
	}
	if (!writer->uint_type) {
		writer->uint_type = new_id(writer);
		emit(&writer->declarations, SpvOpTypeInt, writer->uint_type, 32, 0);
	}
	if (!writer->bool_type) {
		writer->bool_type = new_id(writer);
		emit(&writer->declarations, SpvOpTypeBool, writer->bool_type);
	}
}

void writer_fini(struct writer *writer)
{
	free(writer->declarations.items);
	free(writer->code.items);
}

uint32_t write_constant(struct writer *writer, uint32_t value)
{
	const uint32_t id = new_id(writer);

	emit(&writer->declarations, SpvOpConstant, writer->uint_type, id, value);
	return id;
}

uint32_t write_unary(struct writer *writer, SpvOp op, uint32_t a)
{
	const uint32_t id = new_id(writer);

	emit(&writer->code, op, writer->uint_type, id, a);
	return id;
}

uint32_t write_binary(struct writer *writer, SpvOp op, uint32_t type, uint32_t a, uint32_t b)
{
	const uint32_t id = new_id(writer);

	emit(&writer->code, op, type, id, a, b);
	return id;
}

uint32_t write_select(struct writer *writer, uint32_t condition, uint32_t yes, uint32_t no)
{
	const uint32_t id = new_id(writer);

	emit(&writer->code, SpvOpSelect, writer->uint_type, id, condition, yes, no);
	return id;
}

uint32_t write_max(struct writer *writer, uint32_t a, uint32_t b)
{
	const uint32_t id = new_id(writer);

	emit(&writer->code, SpvOpExtInst, writer->uint_type, id, writer->glsl, GLSL_UMAX, a, b);
	return id;
}

static uint32_t saturate_if(struct writer *writer, uint32_t condition, uint32_t value)
{
	return write_select(writer, condition, write_constant(writer, UINT32_MAX), value);
}

static uint32_t write_less(struct writer *writer, uint32_t a, uint32_t b)
{
	return write_binary(writer, SpvOpULessThan, writer->bool_type, a, b);
}

uint32_t write_saturated_sum(struct writer *writer, uint32_t a, uint32_t b)
{
	const uint32_t sum = write_binary(writer, SpvOpIAdd, writer->uint_type, a, b);

	return saturate_if(writer, write_less(writer, sum, a), sum);
}

uint32_t write_saturated_product(struct writer *writer, uint32_t a, uint32_t factor)
{
	const uint32_t largest = write_constant(writer, UINT32_MAX / max_u64(factor, 1));
	const uint32_t product = write_binary(writer, SpvOpIMul, writer->uint_type, a,
					      write_constant(writer, factor));

	return saturate_if(writer, write_less(writer, largest, a), product);
}

uint32_t write_saturated_index(struct writer *writer, uint32_t index, uint32_t type, uint32_t width)
{
	uint32_t low, high;

	/* The sum only changes the type, which may be signed. */
	if (width == 32)
		return write_binary(writer, SpvOpIAdd, writer->uint_type, index,
				    write_constant(writer, 0));
	if (width < 32)
		return write_unary(writer, SpvOpSConvert, index);
	low = write_unary(writer, SpvOpUConvert, index);
	high = write_binary(writer, SpvOpShiftRightLogical, type, index,
			    write_constant(writer, 32));
	high = write_unary(writer, SpvOpUConvert, high);
	return saturate_if(writer, write_less(writer, write_constant(writer, 0), high), low);
}
