/* SPDX-License-Identifier: MIT */
/* Follows a kernel's pointers into its bindings, and writes code that works out their offsets. */
#ifndef WEIR_CHECK_POINTERS_H
#define WEIR_CHECK_POINTERS_H

#include "lib/debug/check/writer.h"

struct pointer {
	const struct node *type;   /* that it points to */
	uint32_t binding;	   /* a position in the kernel's spirv_info.bindings */
	uint32_t offset;	   /* the id of its offset in bytes */
	struct decorations member; /* of the last struct member on the way, for matrices */
};

struct pointers {
	const struct module *module;
	struct writer *writer;
	struct pointer *by_id; /* the type is NULL for ids that point into no binding */
	uint32_t *type_by_id;
};

/* Starts with the variables of @info's bindings.  Needs pointers_fini() even after a failure. */
int pointers_init(struct pointers *pointers, const struct module *module,
		  const struct spirv_info *info, struct writer *writer);
void pointers_fini(struct pointers *pointers);

/* NULL unless @id points into a binding. */
const struct pointer *pointer_of(const struct pointers *pointers, uint32_t id);
/* If @insn derives one such pointer from another, follows that.  False if it cannot. */
bool pointers_follow(struct pointers *pointers, const uint32_t *insn);
/* From the first byte that an access through @pointer touches to the last; 0 if not known. */
uint32_t pointer_size(const struct pointers *pointers, const struct pointer *pointer);

#endif
