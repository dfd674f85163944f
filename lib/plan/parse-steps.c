// SPDX-License-Identifier: MIT
/* Parses a list of steps. */
#include "lib/plan/parser.h"
#include "lib/plan/scalar.h"

/* An object with no keys but those given, and those that any step of version 2 may have. */
#define step_keys(parser, json, ...)                                  \
	((parser)->spec->version == 1 ? doc_keys(json, __VA_ARGS__) : \
					doc_keys(json, __VA_ARGS__, "nodes", "work"))

static int parse_slice(json_t *json, const struct parser *parser, struct spec_slice *slice)
{
	size_t index;
	int r;

	slice->bytes.fixed = WEIR_WHOLE;
	if (json_is_object(json)) {
		r = doc_keys(json, "buffer", "offset", "bytes");
		if (r == 0)
			r = doc_get_optional(parse_amount, json, "offset", parser, MAX_BYTES,
					     &slice->offset);
		if (r == 0)
			r = doc_get_optional(parse_amount, json, "bytes", parser, MAX_BYTES,
					     &slice->bytes);
		if (r == 0)
			r = doc_get(look_up, json, "buffer", parser->buffers, "buffer", &index);
	} else {
		r = look_up(json, parser->buffers, "buffer", &index);
	}
	if (r != 0)
		return r;
	slice->buffer = &parser->spec->buffers[index];
	slice->varies = slice->offset.expr || slice->bytes.expr ||
			(slice_takes_rest(slice) && buffer_varies(slice->buffer));
	return 0;
}

static int alloc_slices(struct spec_step *step, size_t n)
{
	step->slices = array_alloc(n, sizeof(*step->slices));
	step->n_slices = n;
	return step->slices ? 0 : fail_memory();
}

static int parse_bindings(const struct parser *parser, const json_t *bind, struct spec_step *step)
{
	int r = alloc_slices(step, json_array_size(bind));
	json_t *json;
	size_t i;

	if (r < 0)
		return r;
	json_array_foreach(bind, i, json) {
		r = json_is_null(json) ? 0 : parse_slice(json, parser, &step->slices[i]);
		if (r < 0)
			return fail_in(r, "bind[%zu]", i);
	}
	return 0;
}

/* Whether @json is a parameter such as {"u32": "sequence"}. */
static bool is_expression(const struct parser *parser, const json_t *json)
{
	return parser->spec->version > 1 && json_object_size(json) == 1 &&
	       (json_is_string(json_object_get(json, "i32")) ||
		json_is_string(json_object_get(json, "u32")));
}

/* Adds the parameter at @index to those that vary.  It will follow the @step's present ones. */
static int parse_varying(const struct parser *parser, const json_t *json, size_t index,
			 struct spec_step *step)
{
	const bool is_signed = json_object_get(json, "i32");
	struct spec_param *params = reallocarray(step->varying, step->n_varying + 1,
						 sizeof(*params));

	if (!params)
		return fail_memory();
	step->varying = params;
	params += step->n_varying++;
	*params = (struct spec_param){
		.index = index,
		.offset = align_up(step->params_size, sizeof(uint32_t)),
		.is_signed = is_signed,
	};
	return doc_get(parse_expression, json, is_signed ? "i32" : "u32", parser, &params->expr);
}

static int parse_params(const struct parser *parser, const json_t *params, struct spec_step *step)
{
	json_t *json;
	size_t i;

	/* With its padding, no parameter ends past its own 8 bytes. */
	step->params = array_alloc(json_array_size(params), sizeof(uint64_t));
	if (!step->params)
		return fail_memory();
	json_array_foreach(params, i, json) {
		struct scalar scalar = { .size = sizeof(uint32_t) };
		int r = is_expression(parser, json) ? parse_varying(parser, json, i, step) :
						      scalar_parse(json, &scalar);

		if (r < 0)
			return fail_in(r, "params[%zu]", i);
		step->params_size = align_up(step->params_size, scalar.size);
		scalar_store(&scalar, step->params + step->params_size);
		step->params_size += scalar.size;
	}
	return 0;
}

static int parse_groups(const json_t *value, const struct parser *parser, struct spec_step *step)
{
	int r = 0;

	if (!json_is_array(value) || json_array_size(value) != ARRAY_SIZE(step->groups))
		return doc_refuse(value, "an array of 3 whole numbers");
	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(step->groups); i++)
		r = parse_amount(json_array_get(value, i), parser, UINT32_MAX, &step->groups[i]);
	return r;
}

static int parse_launch(const struct parser *parser, json_t *json, struct spec_step *step)
{
	int r = step_keys(parser, json, "kernel", "groups", "bind", "params");
	json_t *bind, *params = NULL;
	size_t index;

	if (r == 0)
		r = doc_get(look_up, json, "kernel", parser->kernels, "kernel", &index);
	if (r == 0)
		r = doc_get(parse_groups, json, "groups", parser, step);
	if (r == 0)
		r = doc_get(doc_array, json, "bind", SPEC_MAX_ARGUMENTS, &bind);
	if (r == 0)
		r = doc_get_optional(doc_array, json, "params", SPEC_MAX_ARGUMENTS, &params);
	if (r != 0)
		return r;
	step->kind = STEP_LAUNCH;
	step->kernel = &parser->spec->kernels[index];
	r = parse_bindings(parser, bind, step);
	return r < 0 ? r : parse_params(parser, params, step);
}

static int parse_copy(const struct parser *parser, json_t *json, struct spec_step *step)
{
	int r = step_keys(parser, json, "copy", "to");

	step->kind = STEP_COPY;
	if (r == 0)
		r = alloc_slices(step, 2);
	if (r == 0)
		r = doc_get(parse_slice, json, "copy", parser, &step->slices[0]);
	if (r == 0)
		r = doc_get(parse_slice, json, "to", parser, &step->slices[1]);
	return r;
}

static int parse_fill(const struct parser *parser, json_t *json, struct spec_step *step)
{
	int r = step_keys(parser, json, "fill", "value");
	uint64_t value = 0;

	step->kind = STEP_FILL;
	if (r == 0)
		r = alloc_slices(step, 1);
	if (r == 0)
		r = doc_get(parse_slice, json, "fill", parser, &step->slices[0]);
	if (r == 0)
		r = doc_get(doc_unsigned, json, "value", UINT8_MAX, &value);
	step->value = value;
	return r;
}

static int parse_read(const struct parser *parser, json_t *json, struct spec_step *step)
{
	int r = step_keys(parser, json, "read", "dimension");
	size_t index;

	step->kind = STEP_READ;
	if (r == 0)
		r = alloc_slices(step, 1);
	if (r == 0)
		r = doc_get(parse_slice, json, "read", parser, &step->slices[0]);
	if (r == 0)
		r = doc_get(look_up, json, "dimension", parser->dimensions, "dimension", &index);
	if (r != 0)
		return r;
	step->dimension = &parser->spec->dimensions[index];
	if (step->dimension->public.kind != WEIR_DIMENSION_RESULT)
		return fail(-EINVAL, "the dimension %s is not a result",
			    quote(step->dimension->public.name).text);
	return 0;
}

static int parse_action(const struct parser *parser, json_t *json, struct spec_step *step)
{
	int r;

	if (json_object_get(json, "kernel"))
		return parse_launch(parser, json, step);
	if (json_object_get(json, "copy"))
		return parse_copy(parser, json, step);
	if (json_object_get(json, "fill"))
		return parse_fill(parser, json, step);
	if (parser->spec->version > 1 && json_object_get(json, "read"))
		return parse_read(parser, json, step);
	if (parser->spec->version > 1)
		return doc_refuse(json, "an object with a key \"kernel\", \"copy\", \"fill\" or "
					"\"read\"");
	r = doc_keys(json, "kernel", "groups", "bind", "params", "copy", "to", "fill", "value");
	return r < 0 ? r : fail(-EINVAL, "expected a key \"kernel\", \"copy\" or \"fill\"");
}

static int parse_work(json_t *json, const struct parser *parser, struct spec_work *work)
{
	int r = doc_keys(json, "operations", "bytes");

	if (r == 0)
		r = doc_get_optional(parse_amount, json, "operations", parser, INT64_MAX,
				     &work->operations);
	if (r == 0)
		r = doc_get_optional(parse_amount, json, "bytes", parser, INT64_MAX, &work->bytes);
	return r;
}

static int parse_step(const struct parser *parser, json_t *json, struct spec_step *step)
{
	int r = parse_action(parser, json, step);

	step->work = NO_WORK;
	if (r == 0)
		r = doc_get_optional(spec_parse_nodes, json, "nodes", step);
	if (r == 0)
		r = doc_get_optional(parse_work, json, "work", parser, &step->work);
	return r;
}

int parse_steps(struct parser *parser, json_t *object, struct spec_variant *variant)
{
	json_t *steps, *json;
	size_t i;
	int r = doc_get(doc_array, object, "steps", SPEC_MAX_ITEMS, &steps);

	if (r < 0)
		return r;
	parser->n_steps += json_array_size(steps);
	if (parser->n_steps > SPEC_MAX_ITEMS)
		return fail(-E2BIG, "the plan has more than the limit of %d steps", SPEC_MAX_ITEMS);
	variant->steps = array_alloc(json_array_size(steps), sizeof(*variant->steps));
	if (!variant->steps)
		return fail_memory();
	json_array_foreach(steps, i, json) {
		r = parse_step(parser, json, &variant->steps[variant->public.n_steps++]);
		if (r < 0)
			return fail_in(r, "steps[%zu]", i);
	}
	return 0;
}

void free_steps(struct spec_variant *variant)
{
	spec_free_nodes(variant);
	for (size_t i = 0; i < variant->public.n_steps; i++) {
		free(variant->steps[i].slices);
		free(variant->steps[i].params);
		free(variant->steps[i].varying);
	}
	free(variant->steps);
}
