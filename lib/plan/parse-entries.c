// SPDX-License-Identifier: MIT
/* Parses a plan's dimensions, and its entries with their variants and requirements. */
#include "lib/plan/parser.h"

#define MAIN_ENTRY "main" /* the name of a version 1 plan's only one */

static int parse_flag(const json_t *value, bool *out)
{
	*out = json_is_true(value);
	return json_is_boolean(value) ? 0 : doc_refuse(value, "true or false");
}

static int parse_dimension(const struct parser *parser, json_t *json, struct spec_dimension *out)
{
	struct weir_dimension *dimension = &out->public;
	int r = doc_keys(json, "min", "max", "value", "result");
	expr_id definition = 0;
	bool is_result = false;

	if (r == 0)
		r = doc_get(doc_signed, json, "min", INT64_MAX, &dimension->min);
	if (r == 0)
		r = doc_get(doc_signed, json, "max", INT64_MAX, &dimension->max);
	if (r == 0)
		r = doc_get_optional(parse_expression, json, "value", parser, &definition);
	if (r == 0)
		r = doc_get_optional(parse_flag, json, "result", &is_result);
	if (r != 0)
		return r;
	if (dimension->min > dimension->max)
		return fail(-EINVAL, "found a \"min\" of %" PRId64 ", over the \"max\" of %" PRId64,
			    dimension->min, dimension->max);
	if (definition && is_result)
		return fail(-EINVAL, "found a \"value\" for a result");
	if (definition)
		dimension->kind = WEIR_DIMENSION_DERIVED;
	else
		dimension->kind = is_result ? WEIR_DIMENSION_RESULT : WEIR_DIMENSION_GIVEN;
	return expr_declare(&parser->spec->exprs, dimension->name, definition, &out->expr);
}

int parse_dimensions(struct parser *parser, json_t *root)
{
	struct spec *spec = parser->spec;
	json_t *dimensions = NULL, *json;
	const char *name;
	int r = doc_get_optional(doc_object, root, "dimensions", SPEC_MAX_DIMENSIONS, &dimensions);

	if (r < 0)
		return r;
	spec->dimensions = array_alloc(json_object_size(dimensions), sizeof(*spec->dimensions));
	if (!spec->dimensions)
		return fail_memory();
	json_object_foreach(dimensions, name, json) {
		struct spec_dimension *dimension = &spec->dimensions[spec->n_dimensions++];
		char *copy = NULL;

		r = declare(parser->dimensions, name, &copy);
		dimension->public.name = copy;
		if (r == 0)
			r = parse_dimension(parser, json, dimension);
		if (r < 0)
			return fail_in(r, "dimension %s", quote(name).text);
	}
	return 0;
}

static int parse_requirement(const struct parser *parser, json_t *json,
			     struct spec_requirement *requirement)
{
	int r = doc_keys(json, "that", "message");

	if (r == 0)
		r = doc_get(parse_expression, json, "that", parser, &requirement->that);
	if (r == 0)
		r = doc_get(copy_string, json, "message", &requirement->message);
	return r;
}

static int parse_requirements(const struct parser *parser, json_t *object,
			      struct requirement_list *list)
{
	json_t *array = NULL, *json;
	size_t i;
	int r = doc_get_optional(doc_array, object, "require", SPEC_MAX_ITEMS, &array);

	if (r < 0)
		return r;
	list->requirements = array_alloc(json_array_size(array), sizeof(*list->requirements));
	if (!list->requirements)
		return fail_memory();
	json_array_foreach(array, i, json) {
		r = parse_requirement(parser, json, &list->requirements[list->count++]);
		if (r < 0)
			return fail_in(r, "require[%zu]", i);
	}
	return 0;
}

static int alloc_list(struct buffer_list *list, size_t count)
{
	list->buffers = array_alloc(count, sizeof(const struct spec_buffer *));
	return list->buffers ? 0 : fail_memory();
}

static int list_role(const struct spec *spec, enum buffer_role role, struct buffer_list *list)
{
	int r = alloc_list(list, spec->n_ports);

	for (size_t i = 0; r == 0 && i < spec->n_ports; i++)
		if (spec->ports[i]->role == role)
			list->buffers[list->count++] = spec->ports[i];
	return r;
}

static int parse_ports(json_t *names, const struct parser *parser, enum buffer_role role,
		       struct buffer_list *list)
{
	int r = doc_array(names, SPEC_MAX_ITEMS, &names) ?:
							   alloc_list(list, json_array_size(names));
	size_t i, index;
	json_t *name;

	if (r != 0)
		return r;
	json_array_foreach(names, i, name) {
		r = look_up(name, parser->buffers, "buffer", &index);
		if (r != 0)
			return r;
		if (parser->spec->buffers[index].role != role)
			return fail(-EINVAL, "the buffer %s is not an %s",
				    quote(json_string_value(name)).text,
				    role == ROLE_INPUT ? "input" : "output");
		list->buffers[list->count++] = &parser->spec->buffers[index];
	}
	return 0;
}

static struct spec_variant *add_variant(struct spec *spec, struct spec_entry *entry, size_t place)
{
	struct spec_variant *variant = &spec->variants[spec->n_variants++];

	if (!entry->n_variants++)
		entry->variants = variant;
	*variant = (struct spec_variant){
		.public.entry = entry->name,
		.entry = entry,
		.place = place,
	};
	return variant;
}

static int parse_variant(struct parser *parser, json_t *json, struct spec_variant *variant)
{
	int r = doc_keys(json, "when", "require", "steps");

	if (r == 0)
		r = doc_get_optional(parse_expression, json, "when", parser, &variant->when);
	if (r == 0)
		r = parse_requirements(parser, json, &variant->require);
	if (r != 0)
		return r;
	variant->public.when = parser->spec->exprs.terms[variant->when].text;
	return parse_steps(parser, json, variant);
}

static int parse_entry(struct parser *parser, json_t *json, struct spec_entry *entry)
{
	int r = doc_keys(json, "inputs", "outputs", "require", "steps", "variants");
	json_t *variants = json_object_get(json, "variants"), *each;
	size_t i;

	if (r == 0)
		r = doc_get(parse_ports, json, "inputs", parser, ROLE_INPUT, &entry->inputs);
	if (r == 0)
		r = doc_get(parse_ports, json, "outputs", parser, ROLE_OUTPUT, &entry->outputs);
	if (r == 0)
		r = parse_requirements(parser, json, &entry->require);
	if (r != 0)
		return r;
	if (!variants == !json_object_get(json, "steps"))
		return fail(-EINVAL, "expected either \"steps\" or \"variants\"");
	if (!variants)
		return parse_steps(parser, json, add_variant(parser->spec, entry, SIZE_MAX));
	if (!json_array_size(variants))
		return doc_in_key(doc_refuse(variants, "an array that is not empty"), "variants");
	json_array_foreach(variants, i, each) {
		r = parse_variant(parser, each, add_variant(parser->spec, entry, i));
		if (r < 0)
			return fail_in(r, "variants[%zu]", i);
	}
	return 0;
}

static int alloc_entries(struct spec *spec, size_t n_entries, size_t n_variants)
{
	if (n_variants > SPEC_MAX_VARIANTS)
		return fail(-E2BIG, "the entries have %zu variants, over the limit of %d",
			    n_variants, SPEC_MAX_VARIANTS);
	spec->entries = array_alloc(n_entries, sizeof(*spec->entries));
	spec->variants = array_alloc(n_variants, sizeof(*spec->variants));
	return spec->entries && spec->variants ? 0 : fail_memory();
}

static int add_entry(struct spec *spec, const char *name, struct spec_entry **out)
{
	*out = &spec->entries[spec->n_entries++];
	if (!*name)
		return fail(-EINVAL, "found an empty name");
	(*out)->name = strdup(name);
	return (*out)->name ? 0 : fail_memory();
}

static int parse_version_1(struct parser *parser, json_t *root)
{
	struct spec *spec = parser->spec;
	struct spec_entry *entry;
	int r = alloc_entries(spec, 1, 1) ?: add_entry(spec, MAIN_ENTRY, &entry);

	if (r == 0)
		r = list_role(spec, ROLE_INPUT, &entry->inputs);
	if (r == 0)
		r = list_role(spec, ROLE_OUTPUT, &entry->outputs);
	return r != 0 ? r : parse_steps(parser, root, add_variant(spec, entry, SIZE_MAX));
}

int parse_entries(struct parser *parser, json_t *root)
{
	struct spec *spec = parser->spec;
	json_t *entries, *json;
	size_t n_variants = 0;
	const char *name;
	int r;

	if (spec->version == 1)
		return parse_version_1(parser, root);
	r = doc_get(doc_object, root, "entries", SPEC_MAX_VARIANTS, &entries);
	if (r < 0)
		return r;
	if (!json_object_size(entries))
		return fail(-EINVAL, "\"entries\": found none, expected at least one");
	json_object_foreach(entries, name, json)
		n_variants += max_u64(json_array_size(json_object_get(json, "variants")), 1);
	r = alloc_entries(spec, json_object_size(entries), n_variants);
	if (r < 0)
		return r;
	json_object_foreach(entries, name, json) {
		struct spec_entry *entry;

		r = add_entry(spec, name, &entry) ?: parse_entry(parser, json, entry);
		if (r < 0)
			return fail_in(r, "entry %s", quote(name).text);
	}
	return list_role(spec, ROLE_STATE, &spec->state);
}

static void free_requirements(struct requirement_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->requirements[i].message);
	free(list->requirements);
}

void free_entries(struct spec *spec)
{
	for (size_t i = 0; i < spec->n_variants; i++) {
		free_steps(&spec->variants[i]);
		free_requirements(&spec->variants[i].require);
		free(spec->variants[i].stages);
	}
	for (size_t i = 0; i < spec->n_entries; i++) {
		free_requirements(&spec->entries[i].require);
		free(spec->entries[i].inputs.buffers);
		free(spec->entries[i].outputs.buffers);
		free(spec->entries[i].uses);
		free(spec->entries[i].name);
	}
	for (size_t i = 0; i < spec->n_dimensions; i++)
		free((char *)spec->dimensions[i].public.name);
	free(spec->variants);
	free(spec->entries);
	free(spec->dimensions);
	free(spec->state.buffers);
}
