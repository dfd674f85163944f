// SPDX-License-Identifier: MIT
/* Decorations, and the layout of types: by their decorations, else as std430 has it. */
#include <stdlib.h>

#include "lib/spirv/module.h"

#define MAX_MEMBER_DECORATIONS 1000000

/* A member's decorations, kept until its struct is declared. */
struct member_decoration {
	uint32_t next; /* counted from 1 */
	uint32_t member;
	struct decorations decorations;
};

struct member_decorations {
	struct member_decoration *items;
	uint32_t n, capacity;
};

/* @first is the word that names the decoration. */
static struct decorations read_decoration(const uint32_t *insn, uint32_t first)
{
	uint32_t value = insn_word(insn, first + 1);

	switch (insn_word(insn, first)) {
	case SpvDecorationDescriptorSet:
		return (struct decorations){ .flags = HAS_SET, .set = value };
	case SpvDecorationBinding:
		return (struct decorations){ .flags = HAS_BINDING, .number = value };
	case SpvDecorationSpecId:
		return (struct decorations){ .flags = HAS_SPEC_ID, .number = value };
	case SpvDecorationOffset:
		return (struct decorations){ .flags = HAS_OFFSET, .number = value };
	case SpvDecorationArrayStride:
	case SpvDecorationMatrixStride:
		return (struct decorations){ .stride = value };
	case SpvDecorationBlock:
		return (struct decorations){ .flags = IS_BLOCK };
	case SpvDecorationBufferBlock:
		return (struct decorations){ .flags = IS_BUFFER_BLOCK };
	case SpvDecorationNonWritable:
		return (struct decorations){ .flags = IS_NON_WRITABLE };
	case SpvDecorationRowMajor:
		return (struct decorations){ .flags = IS_ROW_MAJOR };
	case SpvDecorationBuiltIn:
		if (value == SpvBuiltInWorkgroupSize)
			return (struct decorations){ .flags = IS_GROUP_SIZE };
		return (struct decorations){ 0 };
	default:
		return (struct decorations){ 0 };
	}
}

static void merge(struct decorations *into, struct decorations from)
{
	into->flags |= from.flags;
	if (from.flags & HAS_SET)
		into->set = from.set;
	if (from.flags & (HAS_BINDING | HAS_SPEC_ID | HAS_OFFSET))
		into->number = from.number;
	if (from.stride)
		into->stride = from.stride;
}

static void decorate(struct node *node, struct decorations decorations)
{
	if (node)
		merge(&node->decorations, decorations);
}

struct decorations module_member_decorations(const struct module *module, uint32_t id,
					     uint32_t member)
{
	struct decorations found = { 0 };

	for_each_insn(insn, module->words + HEADER_WORDS, module->functions) {
		if (insn_op(insn) == SpvOpMemberDecorate && insn[1] == id && insn[2] == member)
			merge(&found, read_decoration(insn, 3));
	}
	return found;
}

static int decorate_member(struct member_decorations *list, struct node *node, uint32_t member,
			   struct decorations decorations)
{
	if (!node)
		return 0;
	if (list->n == MAX_MEMBER_DECORATIONS)
		return fail(-E2BIG, "the SPIR-V module is over the limit of %u member decorations",
			    MAX_MEMBER_DECORATIONS);
	if (list->n == list->capacity) {
		uint32_t capacity = 2 * list->capacity + 64;
		struct member_decoration *grown = reallocarray(list->items, capacity,
							       sizeof(*grown));

		if (!grown)
			return fail_memory();
		list->items = grown;
		list->capacity = capacity;
	}
	list->items[list->n++] = (struct member_decoration){ node->first_member_decoration, member,
							     decorations };
	node->first_member_decoration = list->n;
	return 0;
}

static int annotate(const struct module *module, const uint32_t *insn,
		    struct member_decorations *list)
{
	struct node *node = module_node(module, insn_word(insn, 1));
	int r = 0;

	switch (insn_op(insn)) {
	case SpvOpDecorate:
		decorate(node, read_decoration(insn, 2));
		break;
	case SpvOpMemberDecorate:
		return decorate_member(list, node, insn[2], read_decoration(insn, 3));
	case SpvOpGroupDecorate:
		for (uint32_t i = 2; node && i < insn_size(insn); i++)
			decorate(module_node(module, insn[i]), node->decorations);
		break;
	case SpvOpGroupMemberDecorate:
		for (uint32_t i = 2; node && r == 0 && i + 1 < insn_size(insn); i += 2)
			r = decorate_member(list, module_node(module, insn[i]), insn[i + 1],
					    node->decorations);
		break;
	default:
		break;
	}
	return r;
}

/* The bytes that @count elements span, @stride apart, if the last has @last.  @count is not 0. */
static uint64_t extent(uint64_t count, uint64_t stride, uint64_t last)
{
	uint64_t size;

	if (__builtin_mul_overflow(count - 1, stride, &size))
		return UINT64_MAX;
	return add_saturated(size, last);
}

static struct type repeat(const struct type *element, uint64_t count, uint64_t stride)
{
	if (!stride)
		stride = align_saturated(element->size, element->alignment);
	return (struct type){
		.size = extent(count, stride, element->size),
		.alignment = element->alignment,
		.matrix = element->matrix,
		.sized = element->sized,
	};
}

/* The type of an element or member.  One from an extension has no size that is known here. */
static const struct type *part_type(const struct module *module, uint32_t id)
{
	static const struct type opaque = { .alignment = 1 };
	const struct node *node = module_type(module, id);

	if (node)
		return &node->type;
	node = module_node(module, id);
	return !node || insn_op(node->insn) > SpvOpNoLine ? &opaque : NULL;
}

static int declare_scalar(const struct module *module, struct node *node)
{
	uint32_t op = insn_op(node->insn);
	uint32_t width = op == SpvOpTypeBool ? 32 : insn_word(node->insn, 2);

	if (width != 8 && width != 16 && width != 32 && width != 64)
		return fail_malformed(module, node->insn, "has a width that no number has");
	node->type = (struct type){
		.size = width / 8,
		.alignment = width / 8,
		.width = op == SpvOpTypeBool ? 1 : width,
		.n_components = 1,
		.is_signed = op == SpvOpTypeInt && insn_word(node->insn, 3),
		.sized = true,
	};
	return 0;
}

static int declare_vector_or_matrix(const struct module *module, struct node *node)
{
	const struct node *part = module_type(module, insn_word(node->insn, 2));
	bool is_matrix = insn_op(node->insn) == SpvOpTypeMatrix;
	uint32_t count = insn_word(node->insn, 3);

	if (!part || !part->type.n_components || (part->type.n_components > 1) != is_matrix ||
	    count < 2 || count > MAX_COMPONENTS)
		return fail_malformed(module, node->insn, "is no valid vector or matrix");

	node->type = repeat(&part->type, count, 0);
	if (is_matrix) {
		node->type.matrix = node->insn[1];
	} else {
		node->type.alignment *= count == 3 ? 4 : count;
		node->type.width = part->type.width;
		node->type.n_components = count;
	}
	return 0;
}

static int declare_array(const struct module *module, struct node *node)
{
	const struct type *element = part_type(module, insn_word(node->insn, 2));
	const struct node *length = module_constant(module, insn_word(node->insn, 3));
	uint64_t count;

	if (!element || !length || length->value.n_components > 1)
		return fail_malformed(module, node->insn, "is no valid array");
	if (!length->value.n_components)
		return 0;

	count = length->value.components[0];
	if (!count || (module_type(module, length->insn[1])->type.is_signed &&
		       count >> (length->value.width - 1)))
		return fail(
			-EINVAL,
			"an array of the SPIR-V module has a length below 1; check the constants");
	node->type = repeat(element, count, node->decorations.stride);
	return 0;
}

/* A matrix takes its layout from the member that holds it, even through arrays. */
uint64_t module_member_size(const struct module *module, const struct type *type,
			    const struct decorations *member)
{
	const struct node *matrix = module_type(module, type->matrix), *column;
	uint64_t rows, columns, scalar, last_matrix;

	if (!matrix || !member->stride)
		return type->size;
	column = module_type(module, matrix->insn[2]);
	rows = column->type.n_components;
	columns = matrix->insn[3];
	scalar = column->type.width / 8;
	if (member->flags & IS_ROW_MAJOR)
		last_matrix = extent(rows, member->stride, columns * scalar);
	else
		last_matrix = extent(columns, member->stride, rows * scalar);
	return add_saturated(type->size - matrix->type.size, last_matrix);
}

static int lay_out_struct(const struct module *module, struct node *node,
			  const struct decorations *members, uint32_t n_members)
{
	uint32_t access = n_members ? IS_NON_WRITABLE : 0;
	struct type *type = &node->type;

	type->sized = true;
	for (uint32_t i = 0; i < n_members; i++) {
		const struct type *member = part_type(module, node->insn[2 + i]);
		uint64_t offset;

		if (!member)
			return fail_malformed(module, node->insn, "has a member that is no type");
		if (members[i].flags & HAS_OFFSET)
			offset = members[i].number;
		else
			offset = align_saturated(type->size, member->alignment);
		offset = add_saturated(offset, module_member_size(module, member, &members[i]));
		type->size = max_u64(type->size, offset);
		type->alignment = max_u64(type->alignment, member->alignment);
		type->sized &= member->sized;
		access &= members[i].flags;
	}
	node->decorations.flags |= access;
	return 0;
}

static int declare_struct(const struct module *module, struct node *node,
			  const struct member_decorations *list)
{
	uint32_t n_members = insn_size(node->insn) - 2;
	struct decorations *members = calloc(n_members + 1, sizeof(*members));
	int r = 0;

	if (!members)
		return fail_memory();
	for (uint32_t i = node->first_member_decoration; i && i <= list->n;
	     i = list->items[i - 1].next) {
		const struct member_decoration *item = &list->items[i - 1];

		if (item->member < n_members)
			merge(&members[item->member], item->decorations);
		else
			r = fail_malformed(module, node->insn, "lacks a member that is decorated");
	}
	if (r == 0)
		r = lay_out_struct(module, node, members, n_members);
	free(members);
	return r;
}

static int declare_type(const struct module *module, struct node *node,
			const struct member_decorations *list)
{
	node->type.alignment = 1;
	switch (insn_op(node->insn)) {
	case SpvOpTypeBool:
	case SpvOpTypeInt:
	case SpvOpTypeFloat:
		return declare_scalar(module, node);
	case SpvOpTypeVector:
	case SpvOpTypeMatrix:
		return declare_vector_or_matrix(module, node);
	case SpvOpTypeArray:
		return declare_array(module, node);
	case SpvOpTypeStruct:
		return declare_struct(module, node, list);
	case SpvOpTypeRuntimeArray:
	case SpvOpTypePointer: {
		uint32_t id = insn_word(node->insn,
					insn_op(node->insn) == SpvOpTypePointer ? 3 : 2);

		if (!id || id >= module->bound || !part_type(module, id))
			return fail_malformed(module, node->insn, "refers to no type");
		return 0;
	}
	default:
		return 0;
	}
}

int module_declare(struct module *module, const struct weir_kernel_opts *opts)
{
	struct overrides overrides;
	struct member_decorations list = { 0 };
	int r = overrides_init(&overrides, opts);

	for_each_insn(insn, module->words + HEADER_WORDS, module->functions)
		if (r == 0)
			r = annotate(module, insn, &list);

	/* What a declaration refers to comes before it, so one pass in order does. */
	for (uint32_t i = 0; r == 0 && i < module->n_nodes; i++) {
		struct node *node = &module->nodes[i];

		if (op_is_type(insn_op(node->insn)))
			r = declare_type(module, node, &list);
		else if (op_is_constant(insn_op(node->insn)))
			r = constant_declare(module, node, &overrides);
		node->declared = true;
	}
	free(list.items);
	free(overrides.constants);
	return r;
}
