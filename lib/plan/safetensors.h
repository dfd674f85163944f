/* SPDX-License-Identifier: MIT */
/* The table of contents of a safetensors file.  The data is never read here. */
#ifndef WEIR_PLAN_SAFETENSORS_H
#define WEIR_PLAN_SAFETENSORS_H

#include "lib/plan/document.h"
#include "lib/plan/source.h"

struct safetensors {
	json_t *header;
	uint64_t data_offset;
};

struct stored_tensor {
	struct weir_tensor tensor; /* its dtype is 0 if plans have no such type */
	const char *dtype_name;	   /* as the file spells it; borrowed from the header */
	uint64_t file_offset;
};

/* Checks every entry, and that the file holds all of their data. */
int safetensors_read(const struct source *source, struct safetensors *file);
/* Harmless on a zeroed @file. */
void safetensors_fini(struct safetensors *file);
/* -ENOENT lists the tensors that there are. */
int safetensors_find(const struct safetensors *file, const char *name, struct stored_tensor *out);

#endif
