/* SPDX-License-Identifier: MIT */
/* What the files of weir inspect share. */
#ifndef WEIR_TOOL_INSPECT_H
#define WEIR_TOOL_INSPECT_H

#include <jansson.h>
#include <weir-plan.h>

/* Adds the plan's dimensions, entries and state to @report, or prints them. */
void inspect_describe(struct weir_plan *plan, json_t *report);
void inspect_print_description(struct weir_plan *plan);

/* Draws the table from @report, the object that --json prints. */
void inspect_print_table(json_t *report);

#endif
