// SPDX-License-Identifier: MIT
/* Turns access chains into offsets, by the layout that the module's decorations give. */
#include <stdlib.h>

#include "lib/debug/check/pointers.h"

#define FIRST_INDEX 4 /* the word of an access chain where its indices begin */

static void add_variable(struct pointers *pointers, const struct node *variable,
			 const struct spirv_info *info)
{
	const struct module *module = pointers->module;
	const uint32_t *pointer_type = module_node(module, variable->insn[1])->insn;

	for (uint32_t i = 0; i < info->n_bindings; i++) {
		if (info->bindings[i].index != variable->decorations.number)
			continue;
		pointers->by_id[variable->insn[2]] = (struct pointer){
			.type = module_type(module, insn_word(pointer_type, 3)),
			.binding = i,
			.offset = write_constant(pointers->writer, 0),
		};
	}
}

int pointers_init(struct pointers *pointers, const struct module *module,
		  const struct spirv_info *info, struct writer *writer)
{
	*pointers = (struct pointers){
		.module = module,
		.writer = writer,
		.by_id = calloc(module->bound, sizeof(*pointers->by_id)),
		.type_by_id = calloc(module->bound, sizeof(*pointers->type_by_id)),
	};
	if (!pointers->by_id || !pointers->type_by_id)
		return fail_memory();

	for_each_insn(insn, module->words + HEADER_WORDS, module->end) {
		const struct result result = insn_result(insn);

		if (result.type && result.id)
			pointers->type_by_id[insn[result.id]] = insn[result.type];
	}
	for (uint32_t i = 0; i < module->n_nodes; i++) {
		const struct node *node = &module->nodes[i];

		if (insn_op(node->insn) == SpvOpVariable && node->decorations.flags & HAS_BINDING)
			add_variable(pointers, node, info);
	}
	return 0;
}

void pointers_fini(struct pointers *pointers)
{
	free(pointers->by_id);
	free(pointers->type_by_id);
}

const struct pointer *pointer_of(const struct pointers *pointers, uint32_t id)
{
	if (id >= pointers->module->bound || !pointers->by_id[id].type)
		return NULL;
	return &pointers->by_id[id];
}

static bool enter_member(struct pointers *pointers, struct pointer *pointer, uint32_t index)
{
	const struct node *constant = module_constant(pointers->module, index);
	const uint32_t *structure = pointer->type->insn;
	struct writer *writer = pointers->writer;
	uint32_t member;

	if (!constant || constant->value.n_components != 1 ||
	    constant->value.components[0] >= insn_size(structure) - 2)
		return false;
	member = constant->value.components[0];
	pointer->member = module_member_decorations(pointers->module, structure[1], member);
	pointer->type = module_type(pointers->module, structure[2 + member]);
	if (pointer->member.number)
		pointer->offset = write_saturated_sum(
			writer, pointer->offset, write_constant(writer, pointer->member.number));
	return pointer->member.flags & HAS_OFFSET;
}

/* Between the parts of the array, matrix or vector at @pointer; 0 if not known. */
static uint32_t stride_of(const struct pointer *pointer, const struct node *part)
{
	const bool row_major = pointer->member.flags & IS_ROW_MAJOR && pointer->member.stride;

	switch (insn_op(pointer->type->insn)) {
	case SpvOpTypeArray:
	case SpvOpTypeRuntimeArray:
		return pointer->type->decorations.stride;
	case SpvOpTypeMatrix:
		return row_major ? part->type.width / 8 : pointer->member.stride;
	case SpvOpTypeVector:
		return row_major ? pointer->member.stride : part->type.width / 8;
	default:
		return 0;
	}
}

static bool enter_element(struct pointers *pointers, struct pointer *pointer, uint32_t index)
{
	const struct module *module = pointers->module;
	const struct node *part = module_type(module, insn_word(pointer->type->insn, 2));
	const struct node *index_type = module_type(module, pointers->type_by_id[index]);
	const uint32_t stride = part ? stride_of(pointer, part) : 0;
	struct writer *writer = pointers->writer;

	if (!stride || !index_type)
		return false;
	index = write_saturated_index(writer, index, index_type->insn[1], index_type->type.width);
	pointer->offset = write_saturated_sum(writer, pointer->offset,
					      write_saturated_product(writer, index, stride));
	pointer->type = part;
	return true;
}

bool pointers_follow(struct pointers *pointers, const uint32_t *insn)
{
	const struct pointer *base = pointer_of(pointers, insn_word(insn, 3));
	struct pointer pointer;

	if (!base)
		return true;
	pointer = *base;
	for (uint32_t i = FIRST_INDEX; i < insn_size(insn); i++) {
		bool entered;

		if (insn_op(pointer.type->insn) == SpvOpTypeStruct)
			entered = enter_member(pointers, &pointer, insn[i]);
		else
			entered = enter_element(pointers, &pointer, insn[i]);
		if (!entered || !pointer.type)
			return false;
	}
	pointers->by_id[insn[2]] = pointer;
	return true;
}

uint32_t pointer_size(const struct pointers *pointers, const struct pointer *pointer)
{
	const struct type *type = &pointer->type->type;
	uint64_t size = module_member_size(pointers->module, type, &pointer->member);

	if (!type->sized)
		return 0;
	/* The components of a column are a row apart. */
	if (type->n_components > 1 && pointer->member.flags & IS_ROW_MAJOR &&
	    pointer->member.stride)
		size = (uint64_t)(type->n_components - 1) * pointer->member.stride +
		       type->width / 8;
	return min_u64(size, UINT32_MAX);
}
