/* SPDX-License-Identifier: MIT */
/*
 * A SPIR-V module being read.  Each pass is linear and none recurses:
 *   module_init()     checks the structure, and finds where each id is defined
 *   module_declare()  works out the decorations, types and constants
 * Neither is a validator: they catch damage, not every broken rule.
 */
#ifndef WEIR_SPIRV_MODULE_H
#define WEIR_SPIRV_MODULE_H

#include "lib/base/error.h"
#include "lib/spirv/reflect.h"

#include <spirv/unified1/spirv.h>

#define HEADER_WORDS 5
#define MAX_COMPONENTS 4

/* Of SPV_KHR_cooperative_matrix, which older headers lack. */
enum {
	OP_TYPE_MATRIX = 4456,
	OP_MATRIX_LOAD,
	OP_MATRIX_STORE,
	OP_MATRIX_MULTIPLY_ADD,
	OP_MATRIX_LENGTH,
};

enum decoration_flags {
	HAS_BINDING = 1 << 0,
	HAS_SET = 1 << 1,
	HAS_SPEC_ID = 1 << 2,
	HAS_OFFSET = 1 << 3,
	IS_BLOCK = 1 << 4,
	IS_BUFFER_BLOCK = 1 << 5,
	IS_NON_WRITABLE = 1 << 6,
	IS_ROW_MAJOR = 1 << 7,
	IS_GROUP_SIZE = 1 << 8,
};

struct decorations {
	uint32_t flags;
	uint32_t set;
	uint32_t number; /* the binding, SpecId or offset: nothing has two of them */
	uint32_t stride; /* of an array or a matrix */
};

struct type {
	uint64_t size; /* to its last byte; UINT64_MAX if that overflows */
	uint32_t alignment;
	uint32_t matrix; /* the id of the matrix that it is, or is an array of */
	uint8_t width;	 /* in bits, of a scalar or a vector's components; 1 for a bool */
	uint8_t n_components;
	bool is_signed;
	bool sized;
};

/* Integers, bools and vectors of them. */
struct value {
	uint64_t components[MAX_COMPONENTS];
	uint8_t width;
	uint8_t n_components; /* 0 if the value is not known */
};

/* An id that is defined outside of functions, or a function. */
struct node {
	const uint32_t *insn;
	struct decorations decorations;
	uint32_t first_member_decoration; /* of a struct, counted from 1 */
	bool declared;
	bool used; /* by the entry point */
	union {
		struct type type;
		struct value value;
		struct {
			const uint32_t *resume; /* set while it is on the call stack */
			struct node *caller;
		} call;
	};
};

struct module {
	const uint32_t *words, *functions, *end;
	uint32_t bound;
	uint32_t *ids; /* for each: 0, ID_LOCAL, ID_LABEL, or its node, counted from 1 */
	struct node *nodes;
	uint32_t n_nodes;
};

static inline uint32_t insn_op(const uint32_t *insn)
{
	return insn[0] & SpvOpCodeMask;
}

static inline uint32_t insn_size(const uint32_t *insn)
{
	return insn[0] >> SpvWordCountShift;
}

/* 0, which is no id, beyond the instruction's end. */
static inline uint32_t insn_word(const uint32_t *insn, uint32_t i)
{
	return i < insn_size(insn) ? insn[i] : 0;
}

#define for_each_insn(insn, from, to) \
	for (const uint32_t *(insn) = (from); (insn) < (to); (insn) += insn_size(insn))

/* The character at @i of a string that begins at word @first; 0 beyond the instruction's end. */
static inline char insn_char(const uint32_t *insn, uint32_t first, uint32_t i)
{
	return (char)(insn_word(insn, first + i / 4) >> (i % 4 * 8));
}

/* Whether the string at word @first begins with @size bytes of @text. */
bool insn_string_matches(const uint32_t *insn, uint32_t first, const char *text, size_t size);
/* The string at word @first, to be freed; NULL without memory. */
char *insn_string(const uint32_t *insn, uint32_t first);

/* Which words hold the result's type and id; 0 for none. */
struct result {
	uint32_t type, id;
};

struct result insn_result(const uint32_t *insn);

/* Of an instruction in a function: the words from @first up to @end may be ids. */
struct operands {
	uint32_t first, end;
	bool certain; /* else the opcode is unknown, and some may be literals */
};

struct operands module_operands(const struct module *module, const uint32_t *insn);

/* @module needs module_fini() even after a failure. */
int module_init(struct module *module, const uint32_t *words, size_t n_words);
void module_fini(struct module *module);
/* NULL for any other id. */
struct node *module_node(const struct module *module, uint32_t id);
/* NULL unless @id is a type, or a constant, that is already declared. */
struct node *module_type(const struct module *module, uint32_t id);
struct node *module_constant(const struct module *module, uint32_t id);
void module_explain(const struct module *module, const uint32_t *insn, const char *problem);

#define fail_malformed(module, insn, problem) (module_explain(module, insn, problem), -EINVAL)

int module_declare(struct module *module, const struct weir_kernel_opts *opts);
/* matrix.c: after that, lists the cooperative matrix types in @info. */
int module_find_matrices(const struct module *module, struct spirv_info *info);
/* Those that the module gives to one member of the struct @id directly, not through a group. */
struct decorations module_member_decorations(const struct module *module, uint32_t id,
					     uint32_t member);
/* Of a @type that is, or lies in, a @member with these decorations. */
uint64_t module_member_size(const struct module *module, const struct type *type,
			    const struct decorations *member);

/* The caller's specialization constants, by rising id. */
struct overrides {
	struct weir_constant *constants;
	size_t n;
};

/* Free the constants even after a failure. */
int overrides_init(struct overrides *overrides, const struct weir_kernel_opts *opts);
int constant_declare(const struct module *module, struct node *node,
		     const struct overrides *overrides);

static inline bool op_is_type(uint32_t op)
{
	return op >= SpvOpTypeVoid && op <= SpvOpTypePipe;
}

static inline bool op_is_constant(uint32_t op)
{
	return op >= SpvOpConstantTrue && op <= SpvOpSpecConstantOp;
}

static inline uint64_t add_saturated(uint64_t a, uint64_t b)
{
	return __builtin_add_overflow(a, b, &a) ? UINT64_MAX : a;
}

static inline uint64_t align_saturated(uint64_t value, uint64_t alignment)
{
	return add_saturated(value, -value & (alignment - 1));
}

#endif
