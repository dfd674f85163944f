/* SPDX-License-Identifier: MIT */
/* The options that set up one run of a plan: --entry, --shape and -i. */
#ifndef WEIR_TOOL_SELECTION_H
#define WEIR_TOOL_SELECTION_H

#include "tools/weir/common/named-files.h"

#define SELECTION_HELP                                                                \
	"      --entry NAME        the plan's entry to run (its first)\n"             \
	"      --shape NAME=SIZES  set a dimension, as in length=12, or an input's\n" \
	"                          shape, as in tokens=1x12\n"                        \
	"  -i, --input NAME=FILE   read the input NAME, with its shape, from a .npy file\n"

struct shape_option {
	char *name;
	int64_t sizes[WEIR_MAX_RANK];
	size_t rank;
};

struct selection {
	const char *entry; /* NULL for the first */
	struct shape_option *shapes;
	size_t n_shapes;
	struct named_files inputs;
};

/* Adds the value of --shape, which next_option() just returned. */
void selection_add_shape(struct selection *selection);
/* A name is a dimension's if there is one, and else an input's. */
int selection_set_shapes(const struct selection *selection, struct weir_plan *plan,
			 struct weir_instance *instance);
void selection_fini(struct selection *selection);

#endif
