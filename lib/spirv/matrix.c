// SPDX-License-Identifier: MIT
/* Finds a module's cooperative matrix types, which must be among the few that a device has. */
#include <stdlib.h>

#include "lib/spirv/module.h"

/* The words of a type's declaration. */
enum {
	COMPONENT = 2,
	SCOPE,
	ROWS,
	COLUMNS,
	USE
};

static bool read_number(const struct module *module, const uint32_t *insn, uint32_t word,
			uint32_t *out)
{
	const struct node *constant = module_constant(module, insn_word(insn, word));

	if (!constant || constant->value.n_components != 1 || constant->value.width != 32)
		return false;
	*out = (uint32_t)constant->value.components[0];
	return true;
}

static int read_matrix(const struct module *module, const uint32_t *insn, struct spirv_matrix *out)
{
	const struct node *component = module_type(module, insn_word(insn, COMPONENT));
	uint32_t scope, use;

	if (!component || component->type.n_components != 1 ||
	    !read_number(module, insn, SCOPE, &scope) ||
	    !read_number(module, insn, ROWS, &out->rows) ||
	    !read_number(module, insn, COLUMNS, &out->columns) ||
	    !read_number(module, insn, USE, &use) || use > MATRIX_ACCUMULATOR)
		return fail_malformed(module, insn, "is no valid cooperative matrix");
	if (scope != SpvScopeSubgroup)
		return fail(
			-EOPNOTSUPP,
			"the kernel has a cooperative matrix of scope %u; weir enables only those of a subgroup",
			scope);
	out->use = use;
	out->width = component->type.width;
	out->is_float = insn_op(component->insn) == SpvOpTypeFloat;
	return 0;
}

int module_find_matrices(const struct module *module, struct spirv_info *info)
{
	uint32_t count = 0;
	int r = 0;

	for (uint32_t i = 0; i < module->n_nodes; i++)
		count += insn_op(module->nodes[i].insn) == OP_TYPE_MATRIX;
	if (!count)
		return 0;
	info->matrices = calloc(count, sizeof(*info->matrices));
	if (!info->matrices)
		return fail_memory();
	for (uint32_t i = 0; i < module->n_nodes && r == 0; i++) {
		const uint32_t *insn = module->nodes[i].insn;

		if (insn_op(insn) == OP_TYPE_MATRIX)
			r = read_matrix(module, insn, &info->matrices[info->n_matrices++]);
	}
	return r;
}
