/* SPDX-License-Identifier: MIT */
/* Describes a tensor's type and contents as text. */
#ifndef WEIR_TOOL_TENSOR_H
#define WEIR_TOOL_TENSOR_H

#include <stdbool.h>
#include <weir-plan.h>

/* "f32 [1, 10]", to be freed. */
char *tensor_format_type(const struct weir_tensor *tensor);
/* The same as a plan declares it: "f32 [batch, 10]". */
char *port_format_type(const struct weir_port *port);
/* Whether its shape depends on a dimension. */
bool port_varies(const struct weir_port *port);
/* Its type, its first values and its extremes. */
void tensor_print(const struct weir_tensor *tensor, const void *data);

#endif
