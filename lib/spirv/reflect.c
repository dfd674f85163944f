// SPDX-License-Identifier: MIT
/* Finds an entry point's bindings, parameters, workgroup size and requirements. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/spirv/module.h"

#define MAX_REQUIREMENTS 1024 /* capabilities and extensions together */
#define MAX_LISTED 16	      /* entry points in a message */
#define ENTRY_NAME 3	      /* the word of an OpEntryPoint where its name begins */

#define for_each_declaration(insn, module) \
	for_each_insn(insn, (module)->words + HEADER_WORDS, (module)->functions)

static void append_entry(const uint32_t *entry, bool first)
{
	char name[48] = "";

	for (uint32_t i = 0; i < sizeof(name) - 1; i++) {
		char c = insn_char(entry, ENTRY_NAME, i);

		if (!c)
			break;
		name[i] = (char)(c >= ' ' && c <= '~' ? c : '?');
	}
	error_set("%s%s '%s'%s", error_text(), first ? "; it has" : ",", name,
		  entry[1] == SpvExecutionModelGLCompute ? "" : " (not compute)");
}

static void list_entries(const struct module *module, const char *name, unsigned int matches)
{
	unsigned int listed = 0;

	if (name)
		error_set("the SPIR-V module has %s compute entry point '%.128s'",
			  matches ? "more than one" : "no", name);
	else if (matches)
		error_set("the SPIR-V module has %u compute entry points, so name one", matches);
	else
		error_set("the SPIR-V module has no compute entry point");

	for_each_declaration(insn, module)
		if (insn_op(insn) == SpvOpEntryPoint && listed++ < MAX_LISTED)
			append_entry(insn, listed == 1);
	if (listed > MAX_LISTED)
		error_set("%s and %u more", error_text(), listed - MAX_LISTED);
}

/* NULL, with a message, unless exactly one fits. */
static const uint32_t *find_entry(const struct module *module, const char *name)
{
	size_t size = name ? strlen(name) + 1 : 0;
	const uint32_t *entry = NULL;
	unsigned int matches = 0;

	for_each_declaration(insn, module) {
		if (insn_op(insn) == SpvOpEntryPoint && insn[1] == SpvExecutionModelGLCompute &&
		    insn_string_matches(insn, ENTRY_NAME, name, size)) {
			entry = insn;
			matches++;
		}
	}
	if (matches == 1)
		return entry;
	list_entries(module, name, matches);
	return NULL;
}

static void mark_variable(const struct module *module, uint32_t id)
{
	struct node *node = module_node(module, id);

	/* One with variable pointers may start out pointing to another. */
	while (node && insn_op(node->insn) == SpvOpVariable && !node->used) {
		node->used = true;
		node = module_node(module, insn_word(node->insn, 4));
	}
}

static void mark_operands(const struct module *module, const uint32_t *insn)
{
	struct operands operands = module_operands(module, insn);

	for (uint32_t i = operands.first; i < operands.end; i++)
		mark_variable(module, insn_word(insn, i));
}

static struct node *enter_function(struct node *function, struct node *caller)
{
	function->used = true;
	function->call.resume = function->insn;
	function->call.caller = caller;
	return function;
}

/* Walks the call graph, each function once.  The stack is threaded through the nodes. */
static int mark_used(const struct module *module, const uint32_t *entry)
{
	struct node *function = enter_function(module_node(module, entry[2]), NULL);

	while (function) {
		const uint32_t *insn = function->call.resume;

		function->call.resume += insn_size(insn);
		mark_operands(module, insn);
		if (insn_op(insn) == SpvOpFunctionEnd) {
			function->call.resume = NULL;
			function = function->call.caller;
		} else if (insn_op(insn) == SpvOpFunctionCall) {
			struct node *callee = module_node(module, insn[3]);

			if (callee->call.resume)
				return fail_malformed(module, insn, "is a recursive call");
			if (!callee->used)
				function = enter_function(callee, function);
		}
	}
	return 0;
}

static int add_binding(struct spirv_info *info, struct spirv_binding binding)
{
	struct spirv_binding *at = info->bindings, *end = at + info->n_bindings;

	while (at < end && at->index < binding.index)
		at++;
	if (at < end && at->index == binding.index) {
		if (at->uniform != binding.uniform)
			return fail(-EINVAL, "binding %u is both a uniform and a storage buffer",
				    binding.index);
		at->writes |= binding.writes;
		return 0;
	}

	if (info->n_bindings == SPIRV_MAX_BINDINGS)
		return fail(-E2BIG, "the kernel is over the limit of %u bindings",
			    SPIRV_MAX_BINDINGS);
	memmove(at + 1, at, (end - at) * sizeof(*at));
	*at = binding;
	info->n_bindings++;
	return 0;
}

/* What a descriptor of @type is, if it is not a buffer. */
static const char *unsupported_descriptor(const struct node *type)
{
	switch (type ? insn_op(type->insn) : SpvOpNop) {
	case SpvOpTypeStruct:
		return NULL;
	case SpvOpTypeImage:
		return "an image";
	case SpvOpTypeSampledImage:
		return "an image with a sampler";
	case SpvOpTypeSampler:
		return "a sampler";
	case SpvOpTypeArray:
	case SpvOpTypeRuntimeArray:
		return "an array of descriptors";
	default:
		return "an opaque resource";
	}
}

static int add_descriptor(const struct module *module, const struct node *variable,
			  const struct node *type, struct spirv_info *info)
{
	const struct decorations *decorations = &variable->decorations;
	const char *unsupported = unsupported_descriptor(type);
	struct spirv_binding binding = { .index = decorations->number };
	uint32_t flags;

	if (!(decorations->flags & HAS_BINDING))
		return fail_malformed(module, variable->insn, "is a resource without a binding");
	if (decorations->set)
		return fail(-EOPNOTSUPP,
			    "binding %u is in descriptor set %u; only set 0 is supported",
			    binding.index, decorations->set);
	if (unsupported)
		return fail(-EOPNOTSUPP, "binding %u is %s; only single buffers are supported",
			    binding.index, unsupported);
	if (binding.index > SPIRV_MAX_INDEX)
		return fail(-E2BIG, "the kernel uses binding %u; the limit is %u", binding.index,
			    SPIRV_MAX_INDEX);

	flags = decorations->flags | type->decorations.flags;
	if (!(flags & (IS_BLOCK | IS_BUFFER_BLOCK)))
		return fail_malformed(module, variable->insn, "is a buffer that is not a block");
	binding.uniform = variable->insn[3] == SpvStorageClassUniform && !(flags & IS_BUFFER_BLOCK);
	binding.writes = !binding.uniform && !(flags & IS_NON_WRITABLE);
	return add_binding(info, binding);
}

static int add_params(const struct type *type, struct spirv_info *info)
{
	if (type->size > UINT32_MAX / 2)
		return fail(-E2BIG, "the kernel has %" PRIu64 " bytes of push constants",
			    type->size);
	info->params_size = max_u64(info->params_size, type->size);
	return 0;
}

static void add_shared(const struct node *type, struct spirv_info *info)
{
	uint64_t offset = 0;

	/* Blocks, which are laid out explicitly, all begin at the same address. */
	if (!(type->decorations.flags & IS_BLOCK))
		offset = align_saturated(info->shared_size, type->type.alignment);
	info->shared_size = max_u64(info->shared_size, add_saturated(offset, type->type.size));
}

static int add_variable(const struct module *module, const struct node *variable,
			struct spirv_info *info)
{
	const uint32_t *pointer = module_node(module, variable->insn[1])->insn;
	const struct node *type = module_type(module, insn_word(pointer, 3));
	uint32_t storage = variable->insn[3];

	switch (storage) {
	case SpvStorageClassUniformConstant:
	case SpvStorageClassUniform:
	case SpvStorageClassStorageBuffer:
		return add_descriptor(module, variable, type, info);
	case SpvStorageClassPushConstant:
	case SpvStorageClassWorkgroup:
		if (!type || !type->type.sized)
			return fail(-EOPNOTSUPP, "the size of the kernel's %s cannot be worked out",
				    storage == SpvStorageClassWorkgroup ? "shared memory" :
									  "push constants");
		if (storage == SpvStorageClassPushConstant)
			return add_params(&type->type, info);
		add_shared(type, info);
		return 0;
	case SpvStorageClassInput:
	case SpvStorageClassPrivate:
		return 0;
	default:
		return fail(-EOPNOTSUPP,
			    "the kernel uses storage class %u, which weir does not support",
			    storage);
	}
}

static int find_variables(const struct module *module, struct spirv_info *info)
{
	struct spirv_binding bindings[SPIRV_MAX_BINDINGS];
	struct spirv_info found = *info;

	found.bindings = bindings;
	for (uint32_t i = 0; i < module->n_nodes; i++) {
		const struct node *node = &module->nodes[i];
		int r;

		if (!node->used || insn_op(node->insn) != SpvOpVariable)
			continue;
		r = add_variable(module, node, &found);
		if (r < 0)
			return r;
	}

	found.bindings = calloc(found.n_bindings + 1, sizeof(*bindings));
	if (!found.bindings)
		return fail_memory();
	memcpy(found.bindings, bindings, found.n_bindings * sizeof(*bindings));
	*info = found;
	return 0;
}

static struct value group_size_of_mode(const struct module *module, const uint32_t *mode)
{
	struct value size = { .n_components = 3 };

	for (uint32_t i = 0; i < 3; i++) {
		const struct node *constant;

		size.components[i] = insn_word(mode, 3 + i);
		if (mode[2] == SpvExecutionModeLocalSize)
			continue;
		constant = module_constant(module, insn_word(mode, 3 + i));
		if (!constant || constant->value.n_components != 1)
			return (struct value){ 0 };
		size.components[i] = constant->value.components[0];
	}
	return size;
}

static int find_group_size(const struct module *module, const uint32_t *entry,
			   struct spirv_info *info)
{
	struct value size = { 0 };

	for_each_declaration(insn, module) {
		uint32_t op = insn_op(insn);

		if ((op != SpvOpExecutionMode && op != SpvOpExecutionModeId) || insn[1] != entry[2])
			continue;
		if (insn[2] == SpvExecutionModeLocalSize || insn[2] == SpvExecutionModeLocalSizeId)
			size = group_size_of_mode(module, insn);
		info->group_size_by_id |= insn[2] == SpvExecutionModeLocalSizeId;
	}
	/* The built-in constant overrides the execution mode of every entry point. */
	for (uint32_t i = 0; i < module->n_nodes; i++) {
		const struct node *node = &module->nodes[i];

		if ((node->decorations.flags & IS_GROUP_SIZE) &&
		    op_is_constant(insn_op(node->insn)))
			size = node->value;
	}

	if (size.n_components != 3)
		return fail(-EINVAL, "malformed SPIR-V: the entry point has no workgroup size");
	for (uint32_t i = 0; i < 3; i++) {
		if (!size.components[i] || size.components[i] > UINT32_MAX)
			return fail(-EINVAL, "the kernel's workgroup size in %c is %" PRIu64,
				    "xyz"[i], size.components[i]);
		info->group_size[i] = size.components[i];
	}
	return 0;
}

static int find_requirements(const struct module *module, struct spirv_info *info)
{
	uint32_t n = 0;

	for_each_declaration(insn, module)
		n += insn_op(insn) == SpvOpCapability || insn_op(insn) == SpvOpExtension;
	if (n > MAX_REQUIREMENTS)
		return fail(-E2BIG,
			    "the SPIR-V module has %u capabilities and extensions; the limit is %u",
			    n, MAX_REQUIREMENTS);
	info->capabilities = calloc(n + 1, sizeof(*info->capabilities));
	info->extensions = calloc(n + 1, sizeof(*info->extensions));
	if (!info->capabilities || !info->extensions)
		return fail_memory();

	for_each_declaration(insn, module) {
		if (insn_op(insn) == SpvOpCapability) {
			info->capabilities[info->n_capabilities++] = insn[1];
		} else if (insn_op(insn) == SpvOpExtension) {
			info->extensions[info->n_extensions] = insn_string(insn, 1);
			if (!info->extensions[info->n_extensions++])
				return fail_memory();
		}
	}
	if (!info->n_capabilities)
		return fail(-EINVAL, "malformed SPIR-V: it declares no capability");
	return 0;
}

static int reflect(struct module *module, const struct weir_kernel_opts *opts,
		   struct spirv_info *info)
{
	const uint32_t *entry = find_entry(module, opts->entry);
	int r;

	if (!entry)
		return -EINVAL;
	info->version = module->words[1];
	info->entry = insn_string(entry, ENTRY_NAME);
	if (!info->entry)
		return fail_memory();

	r = find_requirements(module, info);
	if (r == 0)
		r = module_declare(module, opts);
	if (r == 0)
		r = find_group_size(module, entry, info);
	if (r == 0)
		r = module_find_matrices(module, info);
	if (r == 0)
		r = mark_used(module, entry);
	return r < 0 ? r : find_variables(module, info);
}

int spirv_reflect(const uint32_t *words, size_t n_words, const struct weir_kernel_opts *opts,
		  struct spirv_info *info)
{
	struct module module;
	int r = module_init(&module, words, n_words);

	*info = (struct spirv_info){ 0 };
	if (r == 0)
		r = reflect(&module, opts, info);
	module_fini(&module);
	if (r < 0)
		spirv_info_free(info);
	return r;
}

void spirv_info_free(struct spirv_info *info)
{
	for (uint32_t i = 0; i < info->n_extensions; i++)
		free(info->extensions[i]);
	free(info->extensions);
	free(info->matrices);
	free(info->capabilities);
	free(info->bindings);
	free(info->entry);
	*info = (struct spirv_info){ 0 };
}
