// SPDX-License-Identifier: MIT
/* Lists of a model's nodes, for JSON and for tables. */
#include <stdlib.h>
#include <string.h>

#include "tools/weir/common/nodes.h"

json_t *nodes_append(json_t *names, const struct weir_step_info *step)
{
	for (size_t i = 0; i < step->n_nodes; i++)
		json_array_append_new(names, json_text(step->nodes[i]));
	return names;
}

char *nodes_format(const json_t *names)
{
	char *list = NULL, *brief;

	/* Each name takes at least its separator's room. */
	for (size_t i = 0; i < json_array_size(names) && i < NODES_WIDTH; i++)
		append_text(&list, ", ", json_string_value(json_array_get(names, i)));
	brief = brief_text(list ?: "", NODES_WIDTH);
	free(list);
	return brief;
}
