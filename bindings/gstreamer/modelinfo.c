// SPDX-License-Identifier: MIT
/* Reads a .modelinfo file.  GStreamer has a reader only since 1.28, so this is GLib's key file. */
#include <math.h>

#include "modelinfo.h"

#define HEAD "modelinfo"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

int parse_numbers(const char *text, double *numbers, int most)
{
	for (int count = 0; count < most;) {
		char *end;

		numbers[count] = g_ascii_strtod(text, &end);
		if (end == text || !isfinite(numbers[count++]))
			return -1;
		end += strspn(end, " ");
		if (*end != ',')
			return *end ? -1 : count;
		text = end + 1;
	}
	return -1;
}

/* Checks the section against the plan.  Gives 0 in @dims, if there are any, for each wildcard. */
static bool check_tensor(GKeyFile *file, const struct weir_port *port, int *dims, GError **error)
{
	g_autofree char *type = g_key_file_get_string(file, port->name, "type", NULL);
	g_autofree char *text = g_key_file_get_string(file, port->name, "dims", NULL);
	double sizes[WEIR_MAX_RANK];

	if (type && strcmp(type, dtype_name(port->dtype)))
		return fail_settings(error, "type is %s, but the model has %s", type,
				     dtype_name(port->dtype));
	if (!text)
		return true;
	if (parse_numbers(text, sizes, WEIR_MAX_RANK) != (int)port->rank)
		return fail_settings(error, "dims is \"%s\", but the model has %u axes", text,
				     port->rank);
	for (uint32_t i = 0; i < port->rank; i++) {
		if (sizes[i] < 0 && dims)
			dims[i] = 0;
		if (sizes[i] >= 0 && !port->axes[i] && sizes[i] != (double)port->shape[i])
			return fail_settings(error,
					     "dims is \"%s\", but axis %u of the model has %g",
					     text, i, (double)port->shape[i]);
	}
	return true;
}

static bool read_ranges(const char *text, struct input *input, GError **error)
{
	g_auto(GStrv) ranges = g_strsplit(text, ";", 0);
	int count = g_strv_length(ranges);

	/* A list in a key file may end with its separator. */
	count -= count && !*ranges[count - 1];
	if (count != 1 && count != input->channels)
		return fail_settings(error, "it has %d ranges for %d channels", count,
				     input->channels);
	for (int i = 0; i < input->channels; i++) {
		double ends[2];

		if (parse_numbers(ranges[i % count], ends, 2) != 2)
			return fail_settings(error, "the range \"%s\" is not two numbers",
					     ranges[i % count]);
		input->scales[i] = ends[1] - ends[0];
		input->biases[i] = ends[0];
	}
	return true;
}

/* Version 1.1 of the file gives the order of the channels as caps. */
static bool read_caps(const char *text, struct input *input, GError **error)
{
	static const char *const formats[] = { "RGB", "RGBP", "BGR", "BGRP", "GRAY8", NULL };
	g_autoptr(GstStructure) caps = gst_structure_from_string(text, NULL);
	const char *format = caps ? gst_structure_get_string(caps, "format") : NULL;

	if (!format || !g_strv_contains(formats, format))
		return fail_settings(
			error, "the format in \"%s\" is not RGB, RGBP, BGR, BGRP or GRAY8", text);
	input->bgr = g_str_has_prefix(format, "BGR");
	return true;
}

static bool read_input(GKeyFile *file, struct input *input, GError **error)
{
	g_autofree char *ranges = g_key_file_get_value(file, input->port->name, "ranges", NULL);
	g_autofree char *caps = g_key_file_get_value(file, input->port->name, "caps", NULL);

	if (!check_tensor(file, input->port, NULL, error) ||
	    (caps && !read_caps(caps, input, error)))
		return false;
	if (ranges)
		return read_ranges(ranges, input, error);
	/* The file may have been written for elements that have another default. */
	if (input->port->dtype == WEIR_DTYPE_F32 || input->port->dtype == WEIR_DTYPE_F16)
		return fail_settings(error, "it needs ranges, such as 0,1: "
					    "without them GStreamer's own elements take 0,255");
	return true;
}

static bool read_output(GKeyFile *file, struct output *output, GError **error)
{
	g_autofree char *id = g_key_file_get_string(file, output->port->name, "id", NULL);
	g_autofree char *order = g_key_file_get_string(file, output->port->name, "dims-order",
						       NULL);

	if (id)
		output->id = g_quark_from_string(id);
	output->has_id = id;
	output->column_major = order && !strcmp(order, "col-major");
	if (order && !output->column_major && strcmp(order, "row-major"))
		return fail_settings(error, "dims-order is \"%s\", not row-major or col-major",
				     order);
	return check_tensor(file, output->port, output->dims, error);
}

static bool read_head(GKeyFile *file, struct model *model, GError **error)
{
	g_autofree char *version = g_key_file_get_string(file, HEAD, "version", NULL);
	g_autofree char *group = g_key_file_get_string(file, HEAD, "group-id", NULL);

	if (version && !g_str_has_prefix(version, "1."))
		return fail_settings(error, "version is %s, and only 1 is known", version);
	model->group = g_quark_from_string(group);
	return true;
}

/* A misspelt key would leave a default in force.  GLib keeps the spaces at a value's end. */
static bool tidy_section(GKeyFile *file, const char *name, GError **error)
{
	static const char *const of_head[] = { "version", "group-id", NULL };
	static const char *const of_tensor[] = { "id",	   "type", "dims",     "dir", "dims-order",
						 "ranges", "caps", "group-id", NULL };
	g_auto(GStrv) keys = g_key_file_get_keys(file, name, NULL, NULL);

	for (char **key = keys; *key; key++) {
		g_autofree char *value = g_key_file_get_value(file, name, *key, NULL);

		if (!g_strv_contains(strcmp(name, HEAD) ? of_tensor : of_head, *key))
			return fail_settings(error, "the key \"%s\" is unknown here", *key);
		g_key_file_set_value(file, name, *key, g_strchomp(value));
	}
	return true;
}

static bool read_section(GKeyFile *file, const char *name, struct model *model, GError **error)
{
	if (!tidy_section(file, name, error))
		return false;
	if (!strcmp(name, HEAD))
		return read_head(file, model, error);
	if (!strcmp(name, model->input.port->name))
		return read_input(file, &model->input, error);
	for (size_t i = 0; i < model->n_outputs; i++) {
		if (!strcmp(name, model->outputs[i].port->name))
			return read_output(file, &model->outputs[i], error);
	}
	return fail_settings(error, "the model has no input or output of that name");
}

static bool read_file(const char *path, struct model *model, GError **error)
{
	g_autoptr(GKeyFile) file = g_key_file_new();
	g_autoptr(GError) cause = NULL;
	g_auto(GStrv) sections = NULL;
	g_autofree char *text = NULL;
	size_t size, start;

	if (!g_file_get_contents(path, &text, &size, &cause))
		return fail_settings(error, "%s", cause->message);
	start = g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	if (!g_key_file_load_from_data(file, text + start, size - start, G_KEY_FILE_NONE, &cause))
		return fail_settings(error, "%s: %s", path, cause->message);
	sections = g_key_file_get_groups(file, NULL);
	if (!*sections)
		return fail_settings(error, "%s is empty", path);
	for (char **name = sections; *name; name++) {
		if (!read_section(file, *name, model, &cause))
			return fail_settings(error, "%s: [%s]: %s", path, *name, cause->message);
	}
	return true;
}

bool modelinfo_apply(struct model *model, const char *path, GError **error)
{
	int stem = strlen(path) - (g_str_has_suffix(path, ".json") ? strlen(".json") : 0);
	g_autofree char *appended = g_strconcat(path, ".modelinfo", NULL);
	g_autofree char *replaced = g_strdup_printf("%.*s.modelinfo", stem, path);

	if (g_file_test(appended, G_FILE_TEST_EXISTS))
		return read_file(appended, model, error);
	return !g_file_test(replaced, G_FILE_TEST_EXISTS) || read_file(replaced, model, error);
}
