// SPDX-License-Identifier: MIT
/*
 * Rewrites a kernel's module.  Before each access to a binding, an invocation widens
 * an extent that it keeps in private variables.  As it returns, it merges its extents
 * into the added binding with atomics.  No branch is added, so the kernel's control
 * flow, and with it its barriers and subgroup operations, stays as it was.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/debug/check/instrument.h"
#include "lib/debug/check/pointers.h"

#define SPIRV_1_3 0x10300
#define SPIRV_1_4 0x10400
#define HEADER_BOUND 3 /* the word that has the bound on ids */

/* The ids of private variables, as the members of a struct extent. */
struct extent_variables {
	uint32_t inverted_start, end;
	bool used;
};

struct binding_variables {
	struct extent_variables read, written;
};

struct rewrite {
	struct module module;
	const struct spirv_info *info;
	struct writer writer;
	struct pointers pointers;
	struct instrumented *out;

	const uint32_t *entry_point, *entry_function;
	uint32_t scope; /* of the atomics */
	struct words annotations;
	struct words globals; /* the ids of the added variables */
	struct binding_variables bindings[SPIRV_MAX_BINDINGS];
	uint32_t results, result_pointer_type; /* the added binding, and a word of it */
	uint32_t merge_function;
};

static void find_entry(struct rewrite *rw)
{
	const char *name = rw->info->entry;

	rw->scope = SpvScopeDevice;
	for_each_insn(insn, rw->module.words + HEADER_WORDS, rw->module.functions) {
		if (insn_op(insn) == SpvOpEntryPoint && insn[1] == SpvExecutionModelGLCompute &&
		    insn_string_matches(insn, 3, name, strlen(name) + 1))
			rw->entry_point = insn;
		/* There, the device's scope needs a feature of its own. */
		if (insn_op(insn) == SpvOpMemoryModel && insn[2] == SpvMemoryModelVulkan)
			rw->scope = SpvScopeQueueFamily;
	}
	rw->entry_function = module_node(&rw->module, rw->entry_point[2])->insn;
}

static uint32_t declare_pointer_type(struct rewrite *rw, uint32_t storage, uint32_t type)
{
	const uint32_t id = new_id(&rw->writer);

	emit(&rw->writer.declarations, SpvOpTypePointer, id, storage, type);
	return id;
}

static uint32_t declare_private(struct rewrite *rw, uint32_t pointer_type)
{
	const uint32_t zero = write_constant(&rw->writer, 0), id = new_id(&rw->writer);

	emit(&rw->writer.declarations, SpvOpVariable, pointer_type, id, SpvStorageClassPrivate,
	     zero);
	words_append(&rw->globals, &id, 1);
	return id;
}

static void declare_extents(struct rewrite *rw)
{
	const uint32_t type = declare_pointer_type(rw, SpvStorageClassPrivate,
						   rw->writer.uint_type);

	for (uint32_t i = 0; i < rw->info->n_bindings; i++) {
		rw->bindings[i].read.inverted_start = declare_private(rw, type);
		rw->bindings[i].read.end = declare_private(rw, type);
		rw->bindings[i].written.inverted_start = declare_private(rw, type);
		rw->bindings[i].written.end = declare_private(rw, type);
	}
}

/* As GLSL's "buffer { uint words[]; }". */
static void declare_results(struct rewrite *rw)
{
	const bool modern = rw->info->version >= SPIRV_1_3;
	const uint32_t storage = modern ? SpvStorageClassStorageBuffer : SpvStorageClassUniform;
	const uint32_t index = rw->info->bindings[rw->info->n_bindings - 1].index + 1;
	struct writer *writer = &rw->writer;
	const uint32_t array = new_id(writer), block = new_id(writer);
	uint32_t block_pointer_type;

	emit(&writer->declarations, SpvOpTypeRuntimeArray, array, writer->uint_type);
	emit(&writer->declarations, SpvOpTypeStruct, block, array);
	block_pointer_type = declare_pointer_type(rw, storage, block);
	rw->result_pointer_type = declare_pointer_type(rw, storage, writer->uint_type);
	rw->results = new_id(writer);
	emit(&writer->declarations, SpvOpVariable, block_pointer_type, rw->results, storage);
	words_append(&rw->globals, &rw->results, 1);

	emit(&rw->annotations, SpvOpDecorate, array, SpvDecorationArrayStride, sizeof(uint32_t));
	emit(&rw->annotations, SpvOpMemberDecorate, block, 0, SpvDecorationOffset, 0);
	emit(&rw->annotations, SpvOpDecorate, block,
	     modern ? SpvDecorationBlock : SpvDecorationBufferBlock);
	emit(&rw->annotations, SpvOpDecorate, rw->results, SpvDecorationDescriptorSet, 0);
	emit(&rw->annotations, SpvOpDecorate, rw->results, SpvDecorationBinding, index);
}

static void raise_variable(struct writer *writer, uint32_t variable, uint32_t value)
{
	const uint32_t larger = write_max(writer, write_unary(writer, SpvOpLoad, variable), value);

	emit(&writer->code, SpvOpStore, variable, larger);
}

static uint32_t is_at_most(struct writer *writer, uint32_t value, uint32_t variable)
{
	return write_binary(writer, SpvOpULessThanEqual, writer->bool_type, value,
			    write_unary(writer, SpvOpLoad, variable));
}

static void note_access(struct rewrite *rw, uint32_t id, bool writes)
{
	const struct pointer *pointer = pointer_of(&rw->pointers, id);
	struct writer *writer = &rw->writer;
	struct extent_variables *written, *extent;
	uint32_t size, inverted_start, end;

	if (!pointer)
		return;
	size = pointer_size(&rw->pointers, pointer);
	if (!size) {
		rw->out->unfollowed[pointer->binding] = true;
		return;
	}
	written = &rw->bindings[pointer->binding].written;
	extent = writes ? written : &rw->bindings[pointer->binding].read;
	inverted_start = write_unary(writer, SpvOpNot, pointer->offset);
	end = write_saturated_sum(writer, pointer->offset, write_constant(writer, size));

	if (!writes && rw->info->bindings[pointer->binding].writes) {
		const uint32_t above = is_at_most(writer, inverted_start, written->inverted_start);
		const uint32_t below = is_at_most(writer, end, written->end);
		const uint32_t own = write_binary(writer, SpvOpLogicalAnd, writer->bool_type, above,
						  below);
		const uint32_t zero = write_constant(writer, 0);

		inverted_start = write_select(writer, own, zero, inverted_start);
		end = write_select(writer, own, zero, end);
	}
	raise_variable(writer, extent->inverted_start, inverted_start);
	raise_variable(writer, extent->end, end);
	extent->used = true;
}

/* Writes what has to come before @insn.  False if this does not know what it does to pointers. */
static bool instrument_insn(struct rewrite *rw, const uint32_t *insn)
{
	switch (insn_op(insn)) {
	case SpvOpAccessChain:
	case SpvOpInBoundsAccessChain:
	case SpvOpCopyObject:
		return pointers_follow(&rw->pointers, insn);
	case SpvOpArrayLength:
		return true;
	case SpvOpLoad:
		note_access(rw, insn[3], false);
		return true;
	case SpvOpStore:
		note_access(rw, insn[1], true);
		return !pointer_of(&rw->pointers, insn[2]);
	case SpvOpCopyMemory:
		note_access(rw, insn[2], false);
		note_access(rw, insn[1], true);
		return true;
	case SpvOpAtomicStore:
		rw->out->synchronizes = true;
		note_access(rw, insn[1], true);
		return true;
	case SpvOpAtomicExchange:
		rw->out->synchronizes = true;
		note_access(rw, insn_word(insn, 3), true);
		return true;
	/* An update is of use only if something was there before, so it counts as a read. */
	case SpvOpAtomicLoad:
	case SpvOpAtomicCompareExchange ... SpvOpAtomicXor:
	case SpvOpAtomicFMinEXT:
	case SpvOpAtomicFMaxEXT:
	case SpvOpAtomicFAddEXT:
		rw->out->synchronizes = true;
		note_access(rw, insn_word(insn, 3), false);
		return true;
	case SpvOpControlBarrier:
	case SpvOpMemoryBarrier:
		rw->out->synchronizes = true;
		return true;
	default:
		return false;
	}
}

static void mark_unfollowed(struct rewrite *rw, const uint32_t *insn)
{
	const struct operands operands = module_operands(&rw->module, insn);

	for (uint32_t i = operands.first; i < operands.end; i++) {
		const struct pointer *pointer = pointer_of(&rw->pointers, insn_word(insn, i));

		if (pointer)
			rw->out->unfollowed[pointer->binding] = true;
	}
}

static void instrument_functions(struct rewrite *rw)
{
	const uint32_t *function = NULL;

	for_each_insn(insn, rw->module.functions, rw->module.end) {
		if (insn_op(insn) == SpvOpFunction)
			function = insn;
		if (!instrument_insn(rw, insn))
			mark_unfollowed(rw, insn);
		if (insn_op(insn) == SpvOpReturn && function && function == rw->entry_function) {
			const uint32_t id = new_id(&rw->writer);

			emit(&rw->writer.code, SpvOpFunctionCall, function[1], id,
			     rw->merge_function);
		}
		words_append(&rw->writer.code, insn, insn_size(insn));
	}
	/* A phi may name a pointer that comes after it, and a variable may start out as one. */
	for_each_insn(insn, rw->module.words + HEADER_WORDS, rw->module.end) {
		if (insn_op(insn) == SpvOpPhi || insn_op(insn) == SpvOpVariable)
			mark_unfollowed(rw, insn);
	}
}

/* @offset is in bytes, within the added binding. */
static void merge_variable(struct rewrite *rw, uint32_t variable, size_t offset)
{
	struct writer *writer = &rw->writer;
	const uint32_t member = write_constant(writer, 0);
	const uint32_t index = write_constant(writer, offset / sizeof(uint32_t));
	const uint32_t scope = write_constant(writer, rw->scope);
	const uint32_t relaxed = write_constant(writer, SpvMemorySemanticsMaskNone);
	const uint32_t value = write_unary(writer, SpvOpLoad, variable);
	const uint32_t pointer = new_id(writer), old = new_id(writer);

	emit(&writer->code, SpvOpAccessChain, rw->result_pointer_type, pointer, rw->results, member,
	     index);
	emit(&writer->code, SpvOpAtomicUMax, writer->uint_type, old, pointer, scope, relaxed,
	     value);
}

static void merge_extent(struct rewrite *rw, const struct extent_variables *extent, size_t offset)
{
	if (!extent->used)
		return;
	merge_variable(rw, extent->inverted_start,
		       offset + offsetof(struct extent, inverted_start));
	merge_variable(rw, extent->end, offset + offsetof(struct extent, end));
}

/* It has the type of the entry point: no parameters and no result. */
static void write_merge_function(struct rewrite *rw)
{
	struct writer *writer = &rw->writer;
	const uint32_t label = new_id(writer);

	emit(&writer->code, SpvOpFunction, rw->entry_function[1], rw->merge_function,
	     SpvFunctionControlMaskNone, rw->entry_function[4]);
	emit(&writer->code, SpvOpLabel, label);
	for (uint32_t i = 0; i < rw->info->n_bindings; i++) {
		const size_t use = i * sizeof(struct binding_use);

		merge_extent(rw, &rw->bindings[i].read, use + offsetof(struct binding_use, read));
		merge_extent(rw, &rw->bindings[i].written,
			     use + offsetof(struct binding_use, written));
	}
	/* Even with nothing to merge the binding is used, so that every launch looks alike. */
	write_binary(writer, SpvOpArrayLength, writer->uint_type, rw->results, 0);
	words_append_insn(&writer->code, SpvOpReturn, NULL, 0);
	words_append_insn(&writer->code, SpvOpFunctionEnd, NULL, 0);
}

static void write_glsl_import(const struct rewrite *rw, struct words *all)
{
	static const char name[16] = "GLSL.std.450";
	uint32_t operands[1 + sizeof(name) / 4] = { rw->writer.glsl };

	for (size_t i = 0; i < sizeof(name); i++)
		operands[1 + i / 4] |= (uint32_t)name[i] << (i % 4 * 8);
	words_append_insn(all, SpvOpExtInstImport, operands, ARRAY_SIZE(operands));
}

/* From SPIR-V 1.4 on, it lists every global variable that it uses. */
static void write_entry_point(const struct rewrite *rw, struct words *all)
{
	const uint32_t added = rw->info->version >= SPIRV_1_4 ? rw->globals.count : 0;
	const uint32_t first = rw->entry_point[0] + (added << SpvWordCountShift);

	words_append(all, &first, 1);
	words_append(all, rw->entry_point + 1, insn_size(rw->entry_point) - 1);
	words_append(all, rw->globals.items, added);
}

static bool precedes_annotations(uint32_t op)
{
	return (op >= SpvOpSourceContinued && op <= SpvOpString) || op == SpvOpExtension ||
	       op == SpvOpExtInstImport || (op >= SpvOpMemoryModel && op <= SpvOpCapability) ||
	       op == SpvOpModuleProcessed || op == SpvOpExecutionModeId;
}

/* Other entry points are left out: they may share functions, and lack the added variables. */
static void write_opening_insn(const struct rewrite *rw, const uint32_t *insn, struct words *all)
{
	switch (insn_op(insn)) {
	case SpvOpEntryPoint:
		if (insn == rw->entry_point)
			write_entry_point(rw, all);
		return;
	case SpvOpExecutionMode:
	case SpvOpExecutionModeId:
		if (insn[1] != rw->entry_point[2])
			return;
		break;
	case SpvOpMemoryModel:
		write_glsl_import(rw, all);
		break;
	default:
		break;
	}
	words_append(all, insn, insn_size(insn));
}

static int assemble(const struct rewrite *rw)
{
	const struct module *module = &rw->module;
	const struct writer *writer = &rw->writer;
	const uint32_t *insn = module->words + HEADER_WORDS;
	struct words all = { 0 };

	words_append(&all, module->words, HEADER_WORDS);
	for (; precedes_annotations(insn_op(insn)); insn += insn_size(insn))
		write_opening_insn(rw, insn, &all);
	words_append(&all, rw->annotations.items, rw->annotations.count);
	words_append(&all, insn, module->functions - insn);
	words_append(&all, writer->declarations.items, writer->declarations.count);
	words_append(&all, writer->code.items, writer->code.count);

	if (all.failed || rw->annotations.failed || rw->globals.failed ||
	    writer->declarations.failed || writer->code.failed) {
		free(all.items);
		return fail_memory();
	}
	all.items[HEADER_BOUND] = writer->next_id;
	rw->out->words = all.items;
	rw->out->n_words = all.count;
	return 0;
}

static int rewrite_module(struct rewrite *rw)
{
	int r;

	writer_init(&rw->writer, &rw->module);
	r = pointers_init(&rw->pointers, &rw->module, rw->info, &rw->writer);
	if (r == 0) {
		find_entry(rw);
		declare_extents(rw);
		declare_results(rw);
		rw->merge_function = new_id(&rw->writer);
		instrument_functions(rw);
		write_merge_function(rw);
		r = assemble(rw);
	}
	free(rw->annotations.items);
	free(rw->globals.items);
	pointers_fini(&rw->pointers);
	writer_fini(&rw->writer);
	return r;
}

int instrument(const uint32_t *words, size_t n_words, const struct weir_kernel_opts *opts,
	       const struct spirv_info *info, struct instrumented *out)
{
	struct rewrite rw = { .info = info, .out = out };
	int r = module_init(&rw.module, words, n_words);

	*out = (struct instrumented){ 0 };
	if (r == 0)
		r = module_declare(&rw.module, opts);
	if (r == 0)
		r = rewrite_module(&rw);
	module_fini(&rw.module);
	return r;
}
