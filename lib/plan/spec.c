// SPDX-License-Identifier: MIT
/* Parses a plan's JSON: the whole, its buffers and its kernels. */
#include <string.h>

#include "lib/plan/parser.h"
#include "lib/plan/scalar.h"

#define ALSO_OUTPUT " (output)"

int copy_string(const json_t *value, char **out)
{
	const char *string;
	int r = doc_string(value, &string);

	if (r < 0)
		return r;
	*out = strdup(string);
	return *out ? 0 : fail_memory();
}

int declare(json_t *index, const char *name, char **copy)
{
	json_int_t next = (json_int_t)json_object_size(index);

	if (!*name)
		return fail(-EINVAL, "found an empty name");
	*copy = strdup(name);
	if (!*copy || json_object_set_new(index, name, json_integer(next)))
		return fail_memory();
	return 0;
}

int look_up(const json_t *value, json_t *index, const char *kind, size_t *out)
{
	struct phrase names = { "" };
	const char *name;
	json_t *entry;

	if (doc_string(value, &name) < 0)
		return doc_refuse(value, phrase("a %s's name", kind).text);
	entry = json_object_get(index, name);
	if (entry) {
		*out = json_integer_value(entry);
		return 0;
	}
	json_object_foreach(index, name, entry)
		phrase_list_add(&names, quote(name).text);
	return fail(-EINVAL, "unknown %s %s; the plan has %s", kind,
		    quote(json_string_value(value)).text, names.text[0] ? names.text : "none");
}

int parse_expression(const json_t *value, const struct parser *parser, expr_id *out)
{
	struct expr_table *table = &parser->spec->exprs;
	int64_t number;

	if (json_is_string(value))
		return expr_parse(table, json_string_value(value), out);
	if (doc_signed(value, INT64_MAX, &number) < 0)
		return doc_refuse(value, "a whole number or an expression");
	return expr_constant(table, number, out);
}

int parse_amount(const json_t *value, const struct parser *parser, uint64_t max, struct amount *out)
{
	if (parser->spec->version > 1 && json_is_string(value))
		return parse_expression(value, parser, &out->expr);
	return doc_unsigned(value, max, &out->fixed);
}

/* Buffers */

static int parse_dtype(const json_t *value, uint32_t *dtype)
{
	const char *name;
	int r = doc_string(value, &name);

	return r < 0 ? r : dtype_parse(name, dtype);
}

static int parse_role(const json_t *value, const struct spec *spec, enum buffer_role *role)
{
	const char *name = json_string_value(value);

	if (name && !strcmp(name, "input"))
		*role = ROLE_INPUT;
	else if (name && !strcmp(name, "output"))
		*role = ROLE_OUTPUT;
	else if (spec->version == 1)
		return doc_refuse(value, "\"input\" or \"output\"");
	else if (name && !strcmp(name, "state"))
		*role = ROLE_STATE;
	else
		return doc_refuse(value, "\"input\", \"output\" or \"state\"");
	return 0;
}

static int check_axis(const json_t *value, const struct spec *spec, enum buffer_role role,
		      expr_id axis)
{
	const struct spec_dimension *dimension = spec_dimension_of(spec, axis);

	if (!axis || role == ROLE_OUTPUT)
		return 0;
	if (role == ROLE_STATE)
		return doc_refuse(value, "a number: state has a fixed shape");
	if (!dimension || dimension->public.kind != WEIR_DIMENSION_GIVEN ||
	    dimension->public.min < 0)
		return doc_refuse(value, "a number, or a dimension that the caller sets and that "
					 "is never negative");
	return 0;
}

static int parse_shape(json_t *value, const struct parser *parser, struct spec_buffer *buffer)
{
	struct spec_port *port = buffer->port;
	int r = doc_array(value, WEIR_MAX_RANK, &value);

	for (size_t i = 0; r == 0 && i < json_array_size(value); i++) {
		const json_t *size = json_array_get(value, i);

		r = parse_amount(size, parser, MAX_BYTES, &port->axes[i]);
		if (r == 0)
			r = check_axis(size, parser->spec, buffer->role, port->axes[i].expr);
		port->varies |= port->axes[i].expr != 0;
	}
	buffer->tensor.rank = json_array_size(value);
	return r;
}

static int parse_port(const struct parser *parser, json_t *json, struct spec_buffer *buffer)
{
	struct spec *spec = parser->spec;
	int r = spec->version == 1 ? doc_keys(json, "role", "dtype", "shape") : 0;

	buffer->port = calloc(1, sizeof(*buffer->port));
	if (!buffer->port)
		return fail_memory();
	buffer->port->index = spec->n_ports++;
	buffer->port->public.capacity = WEIR_WHOLE;
	if (r == 0)
		r = doc_get(parse_role, json, "role", spec, &buffer->role);
	if (r == 0)
		r = doc_keys(json, "role", "dtype", "shape", "bytes");
	if (r == 0)
		r = doc_get(parse_dtype, json, "dtype", &buffer->tensor.dtype);
	if (r == 0)
		r = doc_get(parse_shape, json, "shape", parser, buffer);
	if (r == 0)
		r = doc_get_optional(doc_unsigned, json, "bytes", MAX_BYTES,
				     &buffer->port->public.capacity);
	return r;
}

static int parse_weights(const struct spec *spec, json_t *json, struct spec_buffer *buffer)
{
	int r = doc_keys(json, "tensor", "dtype", "shape");

	buffer->role = ROLE_WEIGHTS;
	buffer->has_shape = json_object_get(json, "shape");
	if (r == 0)
		r = doc_get(copy_string, json, "tensor", &buffer->stored_name);
	if (r == 0)
		r = doc_get_optional(parse_dtype, json, "dtype", &buffer->tensor.dtype);
	if (r == 0)
		r = doc_get_optional(doc_shape, json, "shape", &buffer->tensor);
	if (r == 0 && !spec->weights)
		return fail(-EINVAL, "found a \"tensor\", but the plan has no \"weights\"");
	return r;
}

static int parse_buffer(const struct parser *parser, json_t *json, struct spec_buffer *buffer)
{
	int r = doc_keys(json, "role", "dtype", "shape", "tensor", "bytes");

	if (r < 0)
		return r;
	if (json_object_get(json, "role"))
		return parse_port(parser, json, buffer);
	if (json_object_get(json, "tensor"))
		return parse_weights(parser->spec, json, buffer);
	if (!json_object_get(json, "bytes"))
		return fail(-EINVAL, "expected a key \"role\", \"tensor\" or \"bytes\"");
	r = doc_keys(json, "bytes");
	return r < 0 ? r : doc_get(doc_unsigned, json, "bytes", MAX_BYTES, &buffer->tensor.bytes);
}

/* Buffers' names are unique, so an output that is named like an input has a suffix in the file. */
static void remove_suffix(const struct parser *parser, struct spec_buffer *output)
{
	char *name = (char *)output->tensor.name, *suffix = strrchr(name, ALSO_OUTPUT[0]);
	const json_t *index;

	if (!suffix || strcmp(suffix, ALSO_OUTPUT) != 0)
		return;
	*suffix = '\0';
	index = json_object_get(parser->buffers, name);
	if (!index || parser->spec->buffers[json_integer_value(index)].role != ROLE_INPUT)
		*suffix = ALSO_OUTPUT[0];
}

static int parse_buffers(struct parser *parser, json_t *buffers)
{
	struct spec *spec = parser->spec;
	const char *name;
	json_t *json;

	spec->buffers = array_alloc(json_object_size(buffers), sizeof(*spec->buffers));
	if (!spec->buffers)
		return fail_memory();
	json_object_foreach(buffers, name, json) {
		struct spec_buffer *buffer = &spec->buffers[spec->n_buffers++];
		char *copy = NULL;
		int r = declare(parser->buffers, name, &copy);

		buffer->tensor.name = copy;
		if (r == 0)
			r = parse_buffer(parser, json, buffer);
		if (r < 0)
			return fail_in(r, "buffer %s", quote(name).text);
	}
	for (size_t i = 0; i < spec->n_buffers; i++)
		if (spec->buffers[i].role == ROLE_OUTPUT)
			remove_suffix(parser, &spec->buffers[i]);
	return spec_measure_ports(spec);
}

/* Kernels */

/* Only the plain spelling, so that no id can be given twice as "1" and "01". */
static int parse_constant_id(const char *key, uint32_t *id)
{
	*id = strtoul(key, NULL, 10);
	if (strcmp(key, phrase("%u", *id).text) != 0)
		return fail(-EINVAL, "found the key %s, expected a constant's id, such as \"0\"",
			    quote(key).text);
	return 0;
}

static int parse_constants(json_t *constants, struct spec_kernel *kernel)
{
	int r = doc_object(constants, SPEC_MAX_ARGUMENTS, &constants);
	struct scalar scalar;
	const char *key;
	json_t *json;
	uint32_t id;

	if (r < 0)
		return r;
	kernel->constants = array_alloc(json_object_size(constants), sizeof(*kernel->constants));
	if (!kernel->constants)
		return fail_memory();
	json_object_foreach(constants, key, json) {
		r = parse_constant_id(key, &id);
		if (r == 0)
			r = doc_in_key(scalar_parse(json, &scalar), key);
		if (r < 0)
			return r;
		kernel->constants[kernel->n_constants++] = (struct weir_constant){ id, scalar.size,
										   scalar.bits };
	}
	return 0;
}

static int parse_kernel(json_t *json, struct spec_kernel *kernel)
{
	int r = doc_keys(json, "spirv", "entry", "constants", "subgroup_size");

	if (r == 0)
		r = doc_get(copy_string, json, "spirv", &kernel->spirv);
	if (r == 0)
		r = doc_get_optional(copy_string, json, "entry", &kernel->entry);
	if (r == 0)
		r = doc_get_optional(parse_constants, json, "constants", kernel);
	if (r == 0)
		r = doc_get_optional(doc_unsigned, json, "subgroup_size", UINT32_MAX,
				     &kernel->subgroup_size);
	return r;
}

static int parse_kernels(struct parser *parser, json_t *kernels)
{
	struct spec *spec = parser->spec;
	const char *name;
	json_t *json;

	spec->kernels = array_alloc(json_object_size(kernels), sizeof(*spec->kernels));
	if (!spec->kernels)
		return fail_memory();
	json_object_foreach(kernels, name, json) {
		struct spec_kernel *kernel = &spec->kernels[spec->n_kernels++];
		int r = declare(parser->kernels, name, &kernel->name);

		if (r == 0)
			r = parse_kernel(json, kernel);
		if (r < 0)
			return fail_in(r, "kernel %s", quote(name).text);
	}
	return 0;
}

/* The whole */

static int parse_version(const json_t *value, uint64_t *version)
{
	if (doc_unsigned(value, UINT64_MAX, version) < 0)
		return doc_refuse(value, "the format's version, 1 or 2");
	if (*version != 1 && *version != 2)
		return fail(-EOPNOTSUPP, "found version %" PRIu64 ", expected 1 or 2", *version);
	return 0;
}

static int parse_plan(struct parser *parser, json_t *root)
{
	struct spec *spec = parser->spec;
	json_t *buffers, *kernels, *steps;
	int r;

	/* The version comes first: a later one will have keys that are unknown here. */
	r = doc_get_optional(parse_version, root, "weir_plan", &spec->version);
	if (r == 0 && spec->version == 2)
		r = doc_keys(root, "weir_plan", "weights", "dimensions", "buffers", "kernels",
			     "entries");
	else if (r == 0)
		r = doc_keys(root, "weir_plan", "weights", "buffers", "kernels", "steps");
	if (r == 0)
		r = doc_get(parse_version, root, "weir_plan", &spec->version);
	if (r == 0)
		r = doc_get_optional(copy_string, root, "weights", &spec->weights);
	if (r == 0)
		r = doc_get(doc_object, root, "buffers", SPEC_MAX_ITEMS, &buffers);
	if (r == 0)
		r = doc_get(doc_object, root, "kernels", SPEC_MAX_ITEMS, &kernels);
	if (r == 0 && spec->version == 1)
		r = doc_get(doc_array, root, "steps", SPEC_MAX_ITEMS, &steps);
	if (r == 0)
		r = parse_dimensions(parser, root);
	if (r == 0)
		r = parse_buffers(parser, buffers);
	if (r == 0)
		r = parse_kernels(parser, kernels);
	if (r == 0)
		r = parse_entries(parser, root);
	return r < 0 ? r : spec_analyse(spec);
}

static int read_json(const struct source *source, json_t **root)
{
	char *text;
	size_t size;
	int r = doc_load(source, "plan", &text, &size);

	if (r == 0)
		r = doc_parse(text, size, root);
	free(text);
	return r;
}

int spec_read(const struct source *source, struct spec *spec)
{
	struct parser parser = { spec, json_object(), json_object(), json_object(), 0 };
	json_t *root = NULL;
	int r;

	*spec = (struct spec){ 0 };
	r = expr_table_init(&spec->exprs);
	if (r == 0 && !(parser.buffers && parser.kernels && parser.dimensions))
		r = fail_memory();
	if (r == 0)
		r = read_json(source, &root);
	if (r == 0)
		r = parse_plan(&parser, root);
	expr_table_seal(&spec->exprs);
	json_decref(root);
	json_decref(parser.dimensions);
	json_decref(parser.kernels);
	json_decref(parser.buffers);
	return r;
}

void spec_fini(struct spec *spec)
{
	free_entries(spec);
	expr_table_fini(&spec->exprs);
	for (size_t i = 0; i < spec->n_kernels; i++) {
		free(spec->kernels[i].name);
		free(spec->kernels[i].spirv);
		free(spec->kernels[i].entry);
		free(spec->kernels[i].constants);
	}
	for (size_t i = 0; i < spec->n_buffers; i++) {
		free((char *)spec->buffers[i].tensor.name);
		free(spec->buffers[i].stored_name);
		free(spec->buffers[i].port);
	}
	free(spec->ports);
	free(spec->kernels);
	free(spec->buffers);
	free(spec->weights);
}
