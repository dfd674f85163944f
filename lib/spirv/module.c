// SPDX-License-Identifier: MIT
/* Checks the structure of a SPIR-V module, and finds where each of its ids is defined. */
#define SPV_ENABLE_UTILITY_CODE

#include <stdlib.h>
#include <string.h>

#include "lib/spirv/module.h"

#define MAX_BOUND 4194303 /* SPIR-V's own limit */
#define MAX_NODES 1000000

#define ID_LOCAL UINT32_MAX
#define ID_LABEL (UINT32_MAX - 1)

/* The header has only an inline definition. */
extern inline void SpvHasResultAndType(SpvOp opcode, bool *hasResult, bool *hasResultType);

enum place {
	IN_DECLARATIONS,
	IN_PARAMETERS,
	IN_BLOCK,
	AFTER_BLOCK,
	AFTER_FUNCTION
};

/* After its type and result an instruction has @ids ids, and then literals or @more_ids. */
static const struct shape {
	uint16_t first, last;
	uint8_t ids;
	bool more_ids;
} shapes[] = {
	{ SpvOpLine, SpvOpLine, 1, false },
	{ SpvOpFunction, SpvOpFunction, 0, false },
	{ SpvOpFunctionCall, SpvOpFunctionCall, 1, true },
	{ SpvOpVariable, SpvOpVariable, 0, true },
	{ SpvOpLoad, SpvOpLoad, 1, false },
	{ SpvOpStore, SpvOpCopyMemorySized, 2, false },
	{ SpvOpAccessChain, SpvOpPtrAccessChain, 1, true },
	{ SpvOpArrayLength, SpvOpArrayLength, 1, false },
	{ SpvOpVectorExtractDynamic, SpvOpVectorInsertDynamic, 2, true },
	{ SpvOpVectorShuffle, SpvOpVectorShuffle, 2, false },
	{ SpvOpCompositeConstruct, SpvOpCompositeConstruct, 0, true },
	{ SpvOpCompositeExtract, SpvOpCompositeExtract, 1, false },
	{ SpvOpCompositeInsert, SpvOpCompositeInsert, 2, false },
	{ SpvOpCopyObject, SpvOpTranspose, 1, true },
	{ SpvOpConvertFToU, SpvOpQuantizeToF16, 1, true },
	{ SpvOpBitcast, SpvOpFNegate, 1, true },
	{ SpvOpIAdd, SpvOpSMulExtended, 2, true },
	{ SpvOpAny, SpvOpSignBitSet, 1, true },
	{ SpvOpLessOrGreater, SpvOpLogicalAnd, 2, true },
	{ SpvOpLogicalNot, SpvOpLogicalNot, 1, true },
	{ SpvOpSelect, SpvOpSelect, 3, true },
	{ SpvOpIEqual, SpvOpBitwiseAnd, 2, true },
	{ SpvOpNot, SpvOpBitCount, 1, true },
	{ SpvOpControlBarrier, SpvOpAtomicXor, 2, true },
	{ SpvOpPhi, SpvOpPhi, 0, true },
	{ SpvOpLoopMerge, SpvOpLoopMerge, 2, false },
	{ SpvOpSelectionMerge, SpvOpSelectionMerge, 1, false },
	{ SpvOpBranch, SpvOpBranch, 1, false },
	{ SpvOpBranchConditional, SpvOpBranchConditional, 3, false },
	{ SpvOpSwitch, SpvOpSwitch, 2, false },
	{ SpvOpReturnValue, SpvOpReturnValue, 1, false },
	{ SpvOpGroupIAdd, SpvOpGroupSMax, 1, false },
	{ SpvOpGroupNonUniformElect, SpvOpGroupNonUniformQuadSwap, 1, false },
	{ SpvOpSDot, SpvOpSUDotAccSat, 2, false },
	/* A stride may follow a load's or a store's ids, and then literals. */
	{ OP_MATRIX_LOAD, OP_MATRIX_LOAD, 2, false },
	{ OP_MATRIX_STORE, OP_MATRIX_MULTIPLY_ADD, 3, false },
	{ OP_MATRIX_LENGTH, OP_MATRIX_LENGTH, 1, false },
	{ SpvOpCooperativeMatrixLoadNV, SpvOpCooperativeMatrixStoreNV, 3, false },
};

static int compare_shape(const void *key, const void *entry)
{
	const struct shape *shape = entry;
	uint32_t op = *(const uint32_t *)key;

	if (op < shape->first)
		return -1;
	return op > shape->last;
}

struct result insn_result(const uint32_t *insn)
{
	const uint32_t op = insn_op(insn);
	bool has_id, has_type;

	SpvHasResultAndType((SpvOp)op, &has_id, &has_type);
	has_type |= op == OP_MATRIX_LOAD || op == OP_MATRIX_MULTIPLY_ADD || op == OP_MATRIX_LENGTH;
	has_id |= has_type || op == OP_TYPE_MATRIX;
	if (has_type)
		return (struct result){ .type = 1, .id = has_id ? 2 : 0 };
	return (struct result){ .id = has_id ? 1 : 0 };
}

static const struct shape *find_shape(uint32_t op)
{
	return bsearch(&op, shapes, ARRAY_SIZE(shapes), sizeof(*shapes), compare_shape);
}

/* The other sets hold debug information, which mentions variables without using them. */
static bool is_glsl_set(const struct node *set)
{
	static const char name[] = "GLSL.std.450";

	return set && insn_string_matches(set->insn, 2, name, sizeof(name));
}

struct operands module_operands(const struct module *module, const uint32_t *insn)
{
	uint32_t op = insn_op(insn), first = insn_result(insn).id + 1, end;
	const struct shape *shape = find_shape(op);

	if (op == SpvOpExtInst) {
		end = is_glsl_set(module_node(module, insn_word(insn, 3))) ? insn_size(insn) : 0;
		return (struct operands){ first + 2, end, true };
	}
	if (!shape)
		return (struct operands){ first, insn_size(insn), false };
	/* Its storage class comes before its initializer. */
	if (op == SpvOpVariable)
		first++;
	end = first + shape->ids;
	if (shape->more_ids)
		end = max_u64(end, insn_size(insn));
	return (struct operands){ first, end, true };
}

bool insn_string_matches(const uint32_t *insn, uint32_t first, const char *text, size_t size)
{
	for (uint32_t i = 0; i < size; i++)
		if (insn_char(insn, first, i) != text[i])
			return false;
	return true;
}

static uint32_t string_length(const uint32_t *insn, uint32_t first)
{
	uint32_t length = 0;

	while (insn_char(insn, first, length))
		length++;
	return length;
}

char *insn_string(const uint32_t *insn, uint32_t first)
{
	uint32_t length = string_length(insn, first);
	char *text = malloc(length + 1);

	for (uint32_t i = 0; text && i <= length; i++)
		text[i] = insn_char(insn, first, i);
	return text;
}

void module_explain(const struct module *module, const uint32_t *insn, const char *problem)
{
	error_set("malformed or truncated SPIR-V: the instruction at byte %zu (opcode %u) %s",
		  (size_t)(insn - module->words) * sizeof(*insn), insn_op(insn), problem);
}

static uint32_t lookup(const struct module *module, uint32_t id)
{
	return id < module->bound ? module->ids[id] : 0;
}

struct node *module_node(const struct module *module, uint32_t id)
{
	uint32_t slot = lookup(module, id);

	return slot && slot <= module->n_nodes ? &module->nodes[slot - 1] : NULL;
}

struct node *module_type(const struct module *module, uint32_t id)
{
	struct node *node = module_node(module, id);

	return node && node->declared && op_is_type(insn_op(node->insn)) ? node : NULL;
}

struct node *module_constant(const struct module *module, uint32_t id)
{
	struct node *node = module_node(module, id);

	return node && node->declared && op_is_constant(insn_op(node->insn)) ? node : NULL;
}

static bool is_defined_by(const struct module *module, uint32_t id, uint32_t op)
{
	const struct node *node = module_node(module, id);

	return node && insn_op(node->insn) == op;
}

static int check_header(const uint32_t *words, size_t n_words)
{
	if (n_words < HEADER_WORDS)
		return fail(-EINVAL, "truncated SPIR-V: it ends inside its header");
	if (words[0] != SpvMagicNumber || (words[1] & ~0xff00U) != 0x10000 || !words[3] || words[4])
		return fail(-EINVAL, "malformed SPIR-V: bad header (version 0x%08x)", words[1]);
	if (words[3] > MAX_BOUND)
		return fail(-E2BIG, "the SPIR-V module has an id bound of %u; the limit is %u",
			    words[3], MAX_BOUND);
	return 0;
}

/* After this, instructions can be stepped over without looking out for the end. */
static int measure(struct module *module, uint32_t *n_nodes)
{
	module->functions = module->end;
	for_each_insn(insn, module->words + HEADER_WORDS, module->end) {
		bool is_function = insn_op(insn) == SpvOpFunction;

		if (!insn_size(insn))
			return fail_malformed(module, insn, "has a length of 0");
		if (insn_size(insn) > (size_t)(module->end - insn))
			return fail_malformed(module, insn, "runs past the end");
		if (is_function && insn < module->functions)
			module->functions = insn;
		if (is_function || (insn < module->functions && insn_result(insn).id))
			++*n_nodes;
	}
	if (*n_nodes > MAX_NODES)
		return fail(-E2BIG, "the SPIR-V module has %u declarations; the limit is %u",
			    *n_nodes, MAX_NODES);
	return 0;
}

static bool op_is_declaration(uint32_t op)
{
	return (op >= SpvOpSourceContinued && op <= SpvOpString) || op == SpvOpExtension ||
	       op == SpvOpExtInstImport || (op >= SpvOpMemoryModel && op <= SpvOpSpecConstantOp) ||
	       (op >= SpvOpDecorate && op <= SpvOpGroupMemberDecorate) ||
	       (op >= SpvOpModuleProcessed && op <= SpvOpDecorateId);
}

/* Moves @place past @insn; false if the instruction cannot stand there. */
static bool step(enum place *place, const uint32_t *insn)
{
	uint32_t op = insn_op(insn);
	enum place was = *place;

	switch (op) {
	case SpvOpLine:
	case SpvOpNoLine:
	case SpvOpExtInst:
		return true;
	case SpvOpVariable:
		if (insn_word(insn, 3) == SpvStorageClassFunction)
			return was == IN_BLOCK;
		return was == IN_DECLARATIONS;
	case SpvOpFunction:
		*place = IN_PARAMETERS;
		return was == IN_DECLARATIONS || was == AFTER_FUNCTION;
	case SpvOpFunctionParameter:
		return was == IN_PARAMETERS;
	case SpvOpLabel:
		*place = IN_BLOCK;
		return was == IN_PARAMETERS || was == AFTER_BLOCK;
	case SpvOpBranch ... SpvOpUnreachable:
	case SpvOpTerminateInvocation:
	case SpvOpIgnoreIntersectionKHR:
	case SpvOpTerminateRayKHR:
	case SpvOpEmitMeshTasksEXT:
		*place = AFTER_BLOCK;
		return was == IN_BLOCK;
	case SpvOpFunctionEnd:
		*place = AFTER_FUNCTION;
		return was == AFTER_BLOCK;
	default:
		if (op_is_declaration(op))
			return was == IN_DECLARATIONS;
		return was == IN_BLOCK || (was == IN_DECLARATIONS && !find_shape(op));
	}
}

static int define(struct module *module, const uint32_t *insn, uint32_t id)
{
	if (!id || id >= module->bound)
		return fail_malformed(module, insn, "defines an id outside the module's bound");
	if (module->ids[id])
		return fail_malformed(module, insn, "defines an id for the second time");

	if (insn < module->functions || insn_op(insn) == SpvOpFunction) {
		module->nodes[module->n_nodes++].insn = insn;
		module->ids[id] = module->n_nodes;
	} else {
		module->ids[id] = insn_op(insn) == SpvOpLabel ? ID_LABEL : ID_LOCAL;
	}
	return 0;
}

/*
 * Refuses what no device runs before its shape can be mistaken for damage.  Sets
 * @unknown_ids if the module may define ids with opcodes that the header lacks.
 */
static int find_definitions(struct module *module, bool *unknown_ids)
{
	enum place place = IN_DECLARATIONS;
	unsigned int memory_models = 0;

	for_each_insn(insn, module->words + HEADER_WORDS, module->end) {
		struct result result = insn_result(insn);
		uint32_t op = insn_op(insn), operand = insn_word(insn, 1);

		if (op == SpvOpCapability && operand == SpvCapabilityKernel)
			return fail(-EOPNOTSUPP, "the SPIR-V module is for OpenCL, not for Vulkan");
		if (op == SpvOpMemoryModel && operand != SpvAddressingModelLogical)
			return fail(
				-EOPNOTSUPP,
				"the SPIR-V module uses device addresses, which weir does not support: bind buffers instead");
		memory_models += op == SpvOpMemoryModel;
		/* Extensions number their opcodes from 4096. */
		*unknown_ids |= op >= 4096 && !result.id;

		if (!step(&place, insn))
			return fail_malformed(module, insn, "is out of place");
		if (result.id && define(module, insn, insn_word(insn, result.id)) < 0)
			return -EINVAL;
	}

	if (place != AFTER_FUNCTION)
		return fail(-EINVAL, "truncated SPIR-V: it ends %s",
			    place == IN_DECLARATIONS ? "before its first function" :
						       "inside a function");
	if (memory_models != 1)
		return fail(-EINVAL, "malformed SPIR-V: it has %u memory models", memory_models);
	return 0;
}

static bool are_defined(const struct module *module, const uint32_t *insn, uint32_t first,
			uint32_t end, bool unknown_ids)
{
	for (uint32_t i = first; i < end; i++) {
		uint32_t id = insn_word(insn, i);

		if (!id || id >= module->bound || (!unknown_ids && !lookup(module, id)))
			return false;
	}
	return true;
}

static bool are_labels(const struct module *module, const uint32_t *insn, uint32_t first,
		       uint32_t end)
{
	for (uint32_t i = first; i < end; i++)
		if (lookup(module, insn_word(insn, i)) != ID_LABEL)
			return false;
	return true;
}

/* The word after the string at @first, which is beyond the end if the string has none. */
static uint32_t after_string(const uint32_t *insn, uint32_t first)
{
	return first + string_length(insn, first) / 4 + 1;
}

static bool has_sound_operands(const struct module *module, const uint32_t *insn, bool unknown_ids)
{
	uint32_t size = insn_size(insn);

	switch (insn_op(insn)) {
	case SpvOpCapability:
		return size == 2;
	case SpvOpMemoryModel:
		return size == 3;
	case SpvOpExtension:
		return after_string(insn, 1) == size;
	case SpvOpExtInstImport:
	case SpvOpString:
		return after_string(insn, 2) == size;
	case SpvOpEntryPoint:
		return is_defined_by(module, insn_word(insn, 2), SpvOpFunction) &&
		       after_string(insn, 3) <= size &&
		       are_defined(module, insn, after_string(insn, 3), size, unknown_ids);
	case SpvOpExecutionMode:
	case SpvOpExecutionModeId:
		return size >= 3 && is_defined_by(module, insn[1], SpvOpFunction);
	case SpvOpName:
	case SpvOpMemberName:
	case SpvOpDecorate:
	case SpvOpMemberDecorate:
		return size >= 3 && are_defined(module, insn, 1, 2, unknown_ids);
	case SpvOpTypeStruct:
	case SpvOpTypeFunction:
		return are_defined(module, insn, 2, size, unknown_ids);
	case SpvOpConstantComposite:
	case SpvOpSpecConstantComposite:
		return are_defined(module, insn, 3, size, unknown_ids);
	case SpvOpExtInst:
		return size >= 5 && is_defined_by(module, insn[3], SpvOpExtInstImport);
	case SpvOpVariable:
		return size >= 4 && is_defined_by(module, insn[1], SpvOpTypePointer) &&
		       insn_word(module_node(module, insn[1])->insn, 2) == insn[3];
	case SpvOpFunction:
		return is_defined_by(module, insn_word(insn, 4), SpvOpTypeFunction);
	case SpvOpFunctionCall:
		return is_defined_by(module, insn_word(insn, 3), SpvOpFunction);
	case SpvOpBranch:
	case SpvOpSelectionMerge:
		return are_labels(module, insn, 1, 2);
	case SpvOpLoopMerge:
		return are_labels(module, insn, 1, 3);
	case SpvOpBranchConditional:
		return are_labels(module, insn, 2, 4);
	case SpvOpSwitch:
		return are_labels(module, insn, 2, 3);
	default:
		return true;
	}
}

static bool is_type_or_unknown(const struct module *module, uint32_t id, bool unknown_ids)
{
	const struct node *node = module_node(module, id);

	if (!node)
		return unknown_ids && !lookup(module, id);
	return !insn_result(node->insn).type && insn_op(node->insn) >= SpvOpTypeVoid;
}

static int check_uses(const struct module *module, bool unknown_ids)
{
	for_each_insn(insn, module->words + HEADER_WORDS, module->end) {
		struct operands operands = module_operands(module, insn);

		if (insn_result(insn).type && !is_type_or_unknown(module, insn[1], unknown_ids))
			return fail_malformed(module, insn, "has no valid result type");
		if (!has_sound_operands(module, insn, unknown_ids) ||
		    (operands.certain &&
		     !are_defined(module, insn, operands.first, operands.end, unknown_ids)))
			return fail_malformed(module, insn, "has a missing or undefined operand");
	}
	return 0;
}

int module_init(struct module *module, const uint32_t *words, size_t n_words)
{
	uint32_t n_nodes = 0;
	bool unknown_ids = false;
	int r;

	*module = (struct module){ .words = words, .end = words + n_words };
	r = check_header(words, n_words);
	if (r == 0)
		r = measure(module, &n_nodes);
	if (r < 0)
		return r;

	module->bound = words[3];
	module->ids = calloc(module->bound, sizeof(*module->ids));
	module->nodes = calloc(n_nodes + 1, sizeof(*module->nodes));
	if (!module->ids || !module->nodes)
		return fail_memory();
	r = find_definitions(module, &unknown_ids);
	return r < 0 ? r : check_uses(module, unknown_ids);
}

void module_fini(struct module *module)
{
	free(module->nodes);
	free(module->ids);
}
