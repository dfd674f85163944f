// SPDX-License-Identifier: MIT
/* What weir inspect says of the plan itself: its dimensions, entries and state. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/weir/common/tensor.h"
#include "tools/weir/common/text.h"
#include "tools/weir/inspect/inspect.h"

static const char *const kind_names[] = {
	[WEIR_DIMENSION_GIVEN] = "given",
	[WEIR_DIMENSION_DERIVED] = "derived",
	[WEIR_DIMENSION_RESULT] = "result",
};

static json_t *describe_ports(struct weir_plan *plan, const char *entry, enum weir_role role)
{
	const struct weir_port *port;
	json_t *ports = json_array();

	for (size_t i = 0; (port = weir_plan_port(plan, entry, role, i)); i++) {
		json_t *shape = json_array();

		for (uint32_t j = 0; j < port->rank; j++)
			json_array_append_new(
				shape, port->axes[j] ? json_text(port->axes[j]) :
						       json_integer((json_int_t)port->shape[j]));
		json_array_append_new(ports,
				      json_pack("{sosssosI}", "name", json_text(port->name),
						"dtype", weir_dtype_name(port->dtype), "shape",
						shape, "capacity", (json_int_t)port->capacity));
	}
	return ports;
}

static json_t *describe_variants(struct weir_plan *plan, const char *entry)
{
	const struct weir_variant *variant;
	json_t *variants = json_array();
	size_t first = 0;

	for (size_t i = 0; (variant = weir_plan_variant(plan, i)); i++) {
		if (!strcmp(variant->entry, entry))
			json_array_append_new(
				variants,
				json_pack("{sosIsIsI}", "when",
					  variant->when ? json_text(variant->when) : json_null(),
					  "first_step", (json_int_t)first, "steps",
					  (json_int_t)variant->n_steps, "results",
					  (json_int_t)variant->n_results));
		first += variant->n_steps;
	}
	return variants;
}

void inspect_describe(struct weir_plan *plan, json_t *report)
{
	json_t *dimensions = json_array(), *entries = json_array();
	const struct weir_dimension *dimension;
	const char *entry;

	for (size_t i = 0; (dimension = weir_plan_dimension(plan, i)); i++)
		json_array_append_new(dimensions,
				      json_pack("{sosIsIss}", "name", json_text(dimension->name),
						"min", (json_int_t)dimension->min, "max",
						(json_int_t)dimension->max, "kind",
						kind_names[dimension->kind]));
	for (size_t i = 0; (entry = weir_plan_entry_name(plan, i)); i++)
		json_array_append_new(
			entries, json_pack("{sosososo}", "name", json_text(entry), "inputs",
					   describe_ports(plan, entry, WEIR_ROLE_INPUT), "outputs",
					   describe_ports(plan, entry, WEIR_ROLE_OUTPUT),
					   "variants", describe_variants(plan, entry)));
	json_object_set_new(report, "dimensions", dimensions);
	json_object_set_new(report, "entries", entries);
	json_object_set_new(report, "state", describe_ports(plan, NULL, WEIR_ROLE_STATE));
}

static void print_ports(struct weir_plan *plan, const char *entry, enum weir_role role,
			const char *heading)
{
	const struct weir_port *port;

	for (size_t i = 0; (port = weir_plan_port(plan, entry, role, i)); i++) {
		char *type = port_format_type(port);

		print_line("%-11s%s: %s, %s%s", heading, port->name, type,
			   port_varies(port) ? "up to " : "", format_size(port->capacity).text);
		free(type);
	}
}

static void print_entry(struct weir_plan *plan, const char *entry)
{
	const struct weir_variant *variant;

	print_line("%-11s%s", "entry", entry);
	print_ports(plan, entry, WEIR_ROLE_INPUT, "  input");
	print_ports(plan, entry, WEIR_ROLE_OUTPUT, "  output");
	for (size_t i = 0; (variant = weir_plan_variant(plan, i)); i++) {
		if (!strcmp(variant->entry, entry))
			print_line("%-11s%zu%s%s", "  steps", variant->n_steps,
				   variant->when ? ", when " : "", variant->when ?: "");
	}
}

void inspect_print_description(struct weir_plan *plan)
{
	const struct weir_dimension *dimension;
	const char *entry;

	for (size_t i = 0; (dimension = weir_plan_dimension(plan, i)); i++)
		print_line("%-11s%s: %" PRId64 " to %" PRId64 ", %s", "dimension", dimension->name,
			   dimension->min, dimension->max, kind_names[dimension->kind]);
	print_ports(plan, NULL, WEIR_ROLE_STATE, "state");
	for (size_t i = 0; (entry = weir_plan_entry_name(plan, i)); i++)
		print_entry(plan, entry);
}
