/* SPDX-License-Identifier: MIT */
/* The NAME=FILE values of the options -i and -o. */
#ifndef WEIR_TOOL_NAMED_FILES_H
#define WEIR_TOOL_NAMED_FILES_H

#include <stdbool.h>
#include <weir-plan.h>

struct named_files {
	struct named_file {
		const char *value; /* the whole, as it was typed */
		char *name;
		const char *path;
	} * files;
	size_t n;
};

bool plan_has_port(struct weir_plan *plan, const char *entry, enum weir_role role,
		   const char *name);

/* Adds the value of @option, which next_option() just returned, split at its first '='. */
void named_files_add(struct named_files *list, const char *option);
/* Splits anew the values that have several '=', by the names of ports in the plan at @path. */
int named_files_match(struct named_files *list, const char *path, const char *entry,
		      enum weir_role role);
void named_files_fini(struct named_files *list);

#endif
