// SPDX-License-Identifier: MIT
/*
 * The table of weir inspect: a row for each kernel, a column for each statistic.  Drivers
 * give dozens with long names, so the columns are numbered and a legend names them.
 */
#include <stdlib.h>
#include <string.h>

#include "tools/weir/common/nodes.h"
#include "tools/weir/inspect/inspect.h"

struct column {
	const char *name;
	int width;
};

struct table {
	struct column *columns;
	size_t n_columns;
};

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static const json_t *value_of(const json_t *kernel, const char *name)
{
	return json_object_get(json_object_get(kernel, "statistics"), name);
}

static struct quantity format_value(const json_t *value)
{
	struct quantity cell = { "-" };

	if (json_is_integer(value))
		snprintf(cell.text, sizeof(cell.text), "%" JSON_INTEGER_FORMAT,
			 json_integer_value(value));
	else if (json_is_real(value))
		snprintf(cell.text, sizeof(cell.text), "%.6g", json_real_value(value));
	else if (json_is_boolean(value))
		snprintf(cell.text, sizeof(cell.text), "%d", json_is_true(value));
	else if (json_is_string(value))
		snprintf(cell.text, sizeof(cell.text), "%s", json_string_value(value));
	return cell;
}

static struct quantity format_heading(size_t index)
{
	struct quantity cell;

	snprintf(cell.text, sizeof(cell.text), "[%zu]", index + 1);
	return cell;
}

/* 0 if the statistic is zero for every kernel, and so needs no column. */
static int width_of(const json_t *kernels, const char *name, size_t index)
{
	size_t width = strlen(format_heading(index).text), i;
	bool all_zero = true;
	json_t *kernel;

	json_array_foreach(kernels, i, kernel) {
		const struct quantity cell = format_value(value_of(kernel, name));

		width = max_u64(width, strlen(cell.text));
		all_zero &= !strcmp(cell.text, "0");
	}
	return all_zero ? 0 : (int)width;
}

/* Also prints the legend. */
static void choose_columns(struct table *table, json_t *report)
{
	json_t *names = json_object_get(report, "descriptions"), *description;
	char *zeros = NULL;
	const char *name;

	table->columns = allocate(json_object_size(names) * sizeof(*table->columns));
	json_object_foreach(names, name, description) {
		int width = width_of(json_object_get(report, "kernels"), name, table->n_columns);

		if (!width) {
			append_text(&zeros, ", ", name);
			continue;
		}
		print_line("%-8s%s", format_heading(table->n_columns).text, name);
		table->columns[table->n_columns++] = (struct column){ name, width };
	}
	if (zeros)
		print_line("%-8s%s", "all 0", zeros);
	free(zeros);
}

/* The cells of @kernel, or for NULL the headings. */
static void print_cells(const struct table *table, const json_t *kernel)
{
	for (size_t i = 0; i < table->n_columns; i++) {
		const struct column *column = &table->columns[i];
		const struct quantity cell = kernel ? format_value(value_of(kernel, column->name)) :
						      format_heading(i);

		printf("%*s  ", column->width, cell.text);
	}
}

static const char *format_spills(const json_t *spills)
{
	if (json_is_null(spills))
		return "?";
	return json_is_true(spills) ? "YES" : "no";
}

static void print_kernel(const struct table *table, const json_t *kernel)
{
	char *nodes = nodes_format(json_object_get(kernel, "nodes"));

	print_cells(table, kernel);
	print_line("%-6s  %s%s%s", format_spills(json_object_get(kernel, "spills")),
		   text_of(kernel, "kernel"), *nodes ? ": " : "", nodes);
	free(nodes);
}

void inspect_print_table(json_t *report)
{
	struct table table = {};
	json_t *kernel;
	size_t i;

	print_line("plan    %s", text_of(report, "plan"));
	print_line("device  %s, %s", text_of(report, "device"), text_of(report, "model"));
	print_line("driver  %s", text_of(report, "driver"));
	choose_columns(&table, report);
	putchar('\n');
	print_cells(&table, NULL);
	print_line("spills  kernel");
	json_array_foreach(json_object_get(report, "kernels"), i, kernel)
		print_kernel(&table, kernel);
	free(table.columns);
}
