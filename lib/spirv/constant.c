// SPDX-License-Identifier: MIT
/* The values of constants, as the driver will find them once it has specialized the module. */
#include <stdlib.h>
#include <string.h>

#include "lib/spirv/module.h"

#define MAX_OVERRIDES 65536

static int compare_ids(const void *a, const void *b)
{
	uint32_t x = ((const struct weir_constant *)a)->id;
	uint32_t y = ((const struct weir_constant *)b)->id;

	return (x > y) - (x < y);
}

int overrides_init(struct overrides *overrides, const struct weir_kernel_opts *opts)
{
	size_t n = opts->n_constants;
	struct weir_constant *sorted;

	*overrides = (struct overrides){ 0 };
	if (!n)
		return 0;
	if (!opts->constants)
		return fail(-EINVAL, "n_constants is %zu, but constants is NULL", n);
	if (n > MAX_OVERRIDES)
		return fail(-E2BIG, "%zu constants are given; the limit is %u", n, MAX_OVERRIDES);
	sorted = malloc(n * sizeof(*sorted));
	if (!sorted)
		return fail_memory();
	memcpy(sorted, opts->constants, n * sizeof(*sorted));
	qsort(sorted, n, sizeof(*sorted), compare_ids);
	*overrides = (struct overrides){ sorted, n };

	for (size_t i = 0; i < n; i++) {
		uint32_t size = sorted[i].size;

		if (size != 1 && size != 2 && size != 4 && size != 8)
			return fail(-EINVAL, "constant %u has %u bytes, not 1, 2, 4 or 8",
				    sorted[i].id, size);
		if (i && sorted[i].id == sorted[i - 1].id)
			return fail(-EINVAL, "constant %u is given twice", sorted[i].id);
	}
	return 0;
}

static int specialize(struct node *node, const struct type *type, const struct overrides *overrides)
{
	const struct weir_constant key = { .id = node->decorations.number }, *given;

	if (!(node->decorations.flags & HAS_SPEC_ID) || !overrides->n)
		return 0;
	given = bsearch(&key, overrides->constants, overrides->n, sizeof(key), compare_ids);
	if (!given)
		return 0;
	if (given->size != type->size)
		return fail(-EINVAL, "constant %u is given in %u bytes, but the module's %s has %u",
			    given->id, given->size, type->width == 1 ? "bool" : "number",
			    (uint32_t)type->size);
	node->value.components[0] = type->width == 1 ? (uint32_t)given->bits != 0 : given->bits;
	return 0;
}

/* Never NULL: what is no constant has a value that is not known. */
static const struct value *value_of(const struct module *module, uint32_t id)
{
	static const struct value unknown;
	const struct node *node = module_constant(module, id);

	return node ? &node->value : &unknown;
}

static int64_t sign_extend(uint64_t bits, unsigned int width)
{
	return (int64_t)(bits << (64 - width)) >> (64 - width);
}

/* Where SPIR-V leaves the result open, Mesa's is taken: 0. */
static uint64_t divide_signed(uint32_t op, int64_t a, int64_t b)
{
	int64_t remainder;

	if (b == 0)
		return 0;
	/* Dividing the least integer by -1 would trap. */
	if (b == -1)
		return op == SpvOpSDiv ? -(uint64_t)a : 0;
	if (op == SpvOpSDiv)
		return a / b;
	remainder = a % b;
	/* OpSMod takes the divisor's sign. */
	if (op == SpvOpSMod && remainder && (remainder < 0) != (b < 0))
		return remainder + b;
	return remainder;
}

/* One component of an operation on one or two integers, of which the first has @width bits. */
static bool calculate(uint32_t op, uint64_t a, uint64_t b, unsigned int width, uint64_t *out)
{
	int64_t sa = sign_extend(a, width), sb = sign_extend(b, width);

	/* clang-format off */
	switch (op) {
	case SpvOpUConvert:		*out = a; break;
	case SpvOpSConvert:		*out = sa; break;
	case SpvOpSNegate:		*out = -a; break;
	case SpvOpNot:
	case SpvOpLogicalNot:		*out = ~a; break;
	case SpvOpIAdd:			*out = a + b; break;
	case SpvOpISub:			*out = a - b; break;
	case SpvOpIMul:			*out = a * b; break;
	case SpvOpUDiv:			*out = b ? a / b : 0; break;
	case SpvOpUMod:			*out = b ? a % b : 0; break;
	case SpvOpSDiv:
	case SpvOpSRem:
	case SpvOpSMod:			*out = divide_signed(op, sa, sb); break;
	case SpvOpShiftLeftLogical:	*out = a << (b % width); break;
	case SpvOpShiftRightLogical:	*out = a >> (b % width); break;
	case SpvOpShiftRightArithmetic:	*out = sa >> (b % width); break;
	case SpvOpBitwiseOr:
	case SpvOpLogicalOr:		*out = a | b; break;
	case SpvOpBitwiseAnd:
	case SpvOpLogicalAnd:		*out = a & b; break;
	case SpvOpBitwiseXor:		*out = a ^ b; break;
	case SpvOpIEqual:
	case SpvOpLogicalEqual:		*out = a == b; break;
	case SpvOpINotEqual:
	case SpvOpLogicalNotEqual:	*out = a != b; break;
	case SpvOpULessThan:		*out = a < b; break;
	case SpvOpULessThanEqual:	*out = a <= b; break;
	case SpvOpUGreaterThan:		*out = a > b; break;
	case SpvOpUGreaterThanEqual:	*out = a >= b; break;
	case SpvOpSLessThan:		*out = sa < sb; break;
	case SpvOpSLessThanEqual:	*out = sa <= sb; break;
	case SpvOpSGreaterThan:		*out = sa > sb; break;
	case SpvOpSGreaterThanEqual:	*out = sa >= sb; break;
	default:			return false;
	}
	/* clang-format on */
	return true;
}

static bool pick(const struct value *value, uint32_t component, uint64_t *out)
{
	if (component >= value->n_components)
		return false;
	*out = value->components[component];
	return true;
}

static bool extract(const struct module *module, const uint32_t *insn, uint32_t component,
		    uint64_t *out)
{
	const struct node *node = module_constant(module, insn_word(insn, 4));

	for (uint32_t i = 5; node && i < insn_size(insn); i++) {
		uint32_t op = insn_op(node->insn);

		if (node->value.n_components)
			return pick(&node->value, insn[i], out);
		if ((op != SpvOpConstantComposite && op != SpvOpSpecConstantComposite) ||
		    insn[i] >= insn_size(node->insn))
			return false;
		node = module_constant(module, insn_word(node->insn, 3 + insn[i]));
	}
	return node && pick(&node->value, component, out);
}

/* One component of an OpSpecConstantOp. */
static bool operate(const struct module *module, const uint32_t *insn, uint32_t component,
		    uint64_t *out)
{
	const struct value *a = value_of(module, insn_word(insn, 4));
	const struct value *b = value_of(module, insn_word(insn, 5));
	uint32_t op = insn_word(insn, 3), index;
	uint64_t x, y = 0;

	switch (op) {
	case SpvOpCompositeExtract:
		return extract(module, insn, component, out);
	case SpvOpCompositeInsert:
		return component == insn_word(insn, 6) ? pick(a, 0, out) : pick(b, component, out);
	case SpvOpVectorShuffle:
		index = insn_word(insn, 6 + component);
		return a->n_components &&
		       (pick(a, index, out) || pick(b, index - a->n_components, out));
	case SpvOpSelect:
		/* One condition may stand for all components. */
		if (!pick(a, a->n_components == 1 ? 0 : component, &x))
			return false;
		return pick(x ? b : value_of(module, insn_word(insn, 6)), component, out);
	default:
		return pick(a, component, &x) && (insn_size(insn) == 5 || pick(b, component, &y)) &&
		       calculate(op, x, y, a->width, out);
	}
}

static bool evaluate(const struct module *module, const uint32_t *insn, uint32_t component,
		     uint64_t *out)
{
	switch (insn_op(insn)) {
	case SpvOpConstantTrue:
	case SpvOpSpecConstantTrue:
		*out = 1;
		return true;
	case SpvOpConstantFalse:
	case SpvOpSpecConstantFalse:
	case SpvOpConstantNull:
		*out = 0;
		return true;
	case SpvOpConstant:
	case SpvOpSpecConstant:
		*out = insn_word(insn, 3) | (uint64_t)insn_word(insn, 4) << 32;
		return true;
	case SpvOpConstantComposite:
	case SpvOpSpecConstantComposite:
		return pick(value_of(module, insn_word(insn, 3 + component)), 0, out);
	case SpvOpSpecConstantOp:
		return operate(module, insn, component, out);
	default:
		return false;
	}
}

int constant_declare(const struct module *module, struct node *node,
		     const struct overrides *overrides)
{
	const struct node *type_node = module_type(module, node->insn[1]);
	const struct type *type = type_node ? &type_node->type : NULL;
	uint32_t op = insn_op(node->insn);
	struct value *value = &node->value;

	if ((op == SpvOpConstant || op == SpvOpSpecConstant) &&
	    (!type || type->n_components != 1 ||
	     insn_size(node->insn) != (type->width > 32 ? 5 : 4)))
		return fail_malformed(module, node->insn, "has a value that does not fit its type");
	if (!type || !type->n_components)
		return 0;

	for (uint32_t i = 0; i < type->n_components; i++)
		if (!evaluate(module, node->insn, i, &value->components[i]))
			return 0;
	if (op >= SpvOpSpecConstantTrue && op <= SpvOpSpecConstant &&
	    specialize(node, type, overrides) < 0)
		return -EINVAL;

	for (uint32_t i = 0; i < type->n_components; i++)
		value->components[i] &= UINT64_MAX >> (64 - type->width);
	value->width = type->width;
	value->n_components = type->n_components;
	return 0;
}
