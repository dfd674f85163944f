/* SPDX-License-Identifier: MIT */
/* The names of a model's nodes, as the reports give them. */
#ifndef WEIR_TOOL_NODES_H
#define WEIR_TOOL_NODES_H

#include <weir-plan.h>

#include "tools/weir/common/text.h"

/* Of a table's last column.  JSON has the names whole. */
#define NODES_WIDTH 120

/* Adds the nodes of @step to the JSON array @names, and returns that. */
json_t *nodes_append(json_t *names, const struct weir_step_info *step);
/* @names for a table, to be freed. */
char *nodes_format(const json_t *names);

#endif
