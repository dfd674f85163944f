/* SPDX-License-Identifier: MIT */
/* What a SPIR-V module's compute entry point asks of its caller and of the device. */
#ifndef WEIR_SPIRV_REFLECT_H
#define WEIR_SPIRV_REFLECT_H

#include <weir.h>

#include "lib/base/util.h"

#define SPIRV_MAX_SIZE (64 * MiB)
#define SPIRV_MAX_BINDINGS 128 /* that one entry point uses */
#define SPIRV_MAX_INDEX 4095   /* of a binding */

/* Of SPV_KHR_cooperative_matrix, which older headers lack. */
#define CAPABILITY_COOPERATIVE_MATRIX 6022

enum spirv_matrix_use {
	MATRIX_A,
	MATRIX_B,
	MATRIX_ACCUMULATOR,
};

/* A cooperative matrix type, with the specialization constants applied. */
struct spirv_matrix {
	uint32_t rows, columns;
	enum spirv_matrix_use use;
	uint32_t width; /* of a component, in bits */
	bool is_float;
};

struct spirv_binding {
	uint32_t index;
	bool uniform; /* else a storage buffer */
	bool writes;  /* false if every variable on it is NonWritable */
};

struct spirv_info {
	uint32_t version;
	char *entry;
	struct spirv_binding *bindings; /* those that the entry point uses, by rising index */
	uint32_t n_bindings;
	uint32_t params_size; /* to the end of the last push constant; 0 if none is used */
	/* With the specialization constants applied. */
	uint32_t group_size[3];
	uint64_t shared_size;
	bool group_size_by_id; /* LocalSizeId, which needs maintenance4 */
	uint32_t *capabilities;
	uint32_t n_capabilities;
	char **extensions;
	uint32_t n_extensions;
	struct spirv_matrix *matrices; /* all that the module declares */
	uint32_t n_matrices;
};

/*
 * Copies @size bytes of a module of either byte order to aligned words in the
 * host's, to be freed.  For anything else, the message says what it looks like.
 */
int spirv_copy(const void *module, size_t size, uint32_t **words, size_t *n_words);
/* Safe on any words.  Also checks the entry and the constants in @opts, which is never NULL. */
int spirv_reflect(const uint32_t *words, size_t n_words, const struct weir_kernel_opts *opts,
		  struct spirv_info *info);
/* Harmless on a zeroed @info. */
void spirv_info_free(struct spirv_info *info);

#endif
