// SPDX-License-Identifier: MIT
/* Reads the values of --shape, and gives them to an instance. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tools/weir/common/command.h"
#include "tools/weir/common/device.h"
#include "tools/weir/common/selection.h"

/* "1x12".  A dimension alone can be negative. */
static bool parse_sizes(const char *text, struct shape_option *shape)
{
	const bool negative = *text == '-';
	char *end;

	do {
		if (shape->rank == WEIR_MAX_RANK || !isdigit((unsigned char)text[negative]))
			return false;
		errno = 0;
		shape->sizes[shape->rank++] = strtoll(text, &end, 10);
		text = end + 1;
	} while (!errno && !negative && *end == 'x');
	return !errno && !*end;
}

void selection_add_shape(struct selection *selection)
{
	const char *equals = strrchr(optarg, '=');
	struct shape_option shape = {};

	if (!equals || equals == optarg || !parse_sizes(equals + 1, &shape))
		usage_error("--shape takes DIMENSION=12 or INPUT=1x12, not '%s'", optarg);
	shape.name = format_text("%.*s", (int)(equals - optarg), optarg);
	selection->shapes = extend(selection->shapes, selection->n_shapes, sizeof(shape));
	selection->shapes[selection->n_shapes++] = shape;
}

static bool is_dimension(struct weir_plan *plan, const char *name)
{
	const struct weir_dimension *dimension;

	for (size_t i = 0; (dimension = weir_plan_dimension(plan, i)); i++) {
		if (!strcmp(dimension->name, name))
			return true;
	}
	return false;
}

static int set_shape(const struct selection *selection, const struct shape_option *shape,
		     struct weir_plan *plan, struct weir_instance *instance)
{
	const bool is_input = plan_has_port(plan, selection->entry, WEIR_ROLE_INPUT, shape->name);
	uint64_t sizes[WEIR_MAX_RANK];

	if (shape->rank == 1 && (is_dimension(plan, shape->name) || !is_input))
		return weir_instance_set_dimension(instance, shape->name, shape->sizes[0]);
	for (size_t i = 0; i < shape->rank; i++)
		sizes[i] = shape->sizes[i];
	return weir_instance_set_shape(instance, shape->name, sizes, shape->rank);
}

int selection_set_shapes(const struct selection *selection, struct weir_plan *plan,
			 struct weir_instance *instance)
{
	for (size_t i = 0; i < selection->n_shapes; i++) {
		if (set_shape(selection, &selection->shapes[i], plan, instance) < 0)
			return complain("--shape: %s", weir_plan_last_error());
	}
	return 0;
}

void selection_fini(struct selection *selection)
{
	for (size_t i = 0; i < selection->n_shapes; i++)
		free(selection->shapes[i].name);
	free(selection->shapes);
	named_files_fini(&selection->inputs);
}
