/* SPDX-License-Identifier: MIT */
/* The files that hold a plan's weights: one, or the shards that an index names. */
#ifndef WEIR_PLAN_WEIGHT_FILES_H
#define WEIR_PLAN_WEIGHT_FILES_H

#include "lib/plan/spec.h"

#define MAX_SHARDS 512 /* each takes a descriptor while it loads */

struct weight_file {
	char *path;
	struct source source;
	struct safetensors contents;
};

struct weight_files {
	char *path; /* that the plan names */
	struct weight_file *files;
	size_t count;
};

/*
 * Opens the files that have the weights of the plan at @plan_path, and gives each of @spec's
 * weights its file, place and size.  The zeroed @files is to be closed even after a failure.
 */
int weight_files_open(struct weight_files *files, struct spec *spec, const char *plan_path);
void weight_files_close(struct weight_files *files);

#endif
