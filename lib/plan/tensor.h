/* SPDX-License-Identifier: MIT */
/* Element types, as each file format spells them, and shapes. */
#ifndef WEIR_PLAN_TENSOR_H
#define WEIR_PLAN_TENSOR_H

#include <weir-plan.h>

#include "lib/plan/phrase.h"

/* Larger than any buffer or file, and small enough that the sum of two cannot overflow. */
#define MAX_BYTES ((uint64_t)INT64_MAX)

enum dtype_spelling {
	SPELLING_PLAN,
	SPELLING_SAFETENSORS,
	SPELLING_NUMPY, /* without the mark for the byte order */
	N_SPELLINGS,
};

/* 0 if there is none. */
enum weir_dtype dtype_find(enum dtype_spelling spelling, const char *name);
/* The same for a plan's spelling, with a message that lists the types. */
int dtype_parse(const char *name, uint32_t *dtype);
/* @dtype is a known one for these two. */
const char *dtype_spell(enum dtype_spelling spelling, enum weir_dtype dtype);
unsigned int dtype_size(enum weir_dtype dtype);

/* What @tensor's type and shape come to; -E2BIG past MAX_BYTES. */
int tensor_measure(const struct weir_tensor *tensor, uint64_t *bytes);
/* Fills in a caller's sized struct. */
int tensor_query(const struct weir_tensor *tensor, struct weir_slice slice,
		 struct weir_tensor_info *info);
bool tensor_same_shape(const struct weir_tensor *a, const struct weir_tensor *b);
/* "1, 64" */
struct phrase tensor_dimensions(const struct weir_tensor *tensor);
/* "f32 [1, 64]" */
struct phrase tensor_describe(const struct weir_tensor *tensor);

#endif
