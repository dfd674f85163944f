/* SPDX-License-Identifier: MIT */
/* A device as the reports show it.  It is described once, as JSON, and printed from that. */
#ifndef WEIR_TOOL_DESCRIPTION_H
#define WEIR_TOOL_DESCRIPTION_H

#include <jansson.h>
#include <weir.h>

#define N_FALLBACKS 6 /* of enum weir_fallback */

json_t *describe_device(const struct weir_device_info *info);
/* Adds what only an open device tells. */
void describe_free_memory(json_t *device, const struct weir_memory_info *memory);
void describe_matrices(json_t *description, struct weir_device *device);
/* Adds the fallbacks in effect, which are those whose reason is not NULL. */
void describe_fallbacks(json_t *device, const char *const reasons[N_FALLBACKS]);
/* Prints a device, or any other object that has a "name", as a table. */
void print_description(json_t *device);

#endif
