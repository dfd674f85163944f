// SPDX-License-Identifier: MIT
/*
 * What is worked out once from a parsed plan: how large its ports can be, where its
 * results divide its steps into stages, and which dimensions each entry uses.
 */
#include "lib/plan/parser.h"

#define NEVER UINT32_MAX

/* Its arrays have an item for each term of the expressions. */
struct analysis {
	struct spec *spec;
	bool *used;	  /* by the entry */
	uint32_t *stages; /* the first of the variant's in which the term has a value */
};

/* Each dimension at its maximum, or with @derive each that is not derived.  To be freed. */
static struct expr_value *largest_values(const struct spec *spec, bool derive)
{
	struct expr_value *values = array_alloc(spec->exprs.count, sizeof(*values));

	if (!values)
		return NULL;
	for (size_t i = 0; i < spec->n_dimensions; i++)
		values[spec->dimensions[i].expr].number = spec->dimensions[i].public.max;
	expr_evaluate(&spec->exprs, values, derive);
	return values;
}

static int measure_port(const struct spec *spec, const struct expr_value *values,
			struct spec_buffer *buffer)
{
	struct weir_port *port = &buffer->port->public;
	const bool stated = port->capacity != WEIR_WHOLE;
	struct weir_tensor *tensor = &buffer->tensor;
	int r = shape_of_port(spec, values, buffer, tensor);

	/* The maxima need not come together, which is why a capacity can be stated. */
	if (r < 0 && !(stated && buffer->port->varies))
		return r;
	if (!stated)
		port->capacity = tensor->bytes;
	else if (!buffer->port->varies && tensor->bytes > port->capacity)
		return fail(-ERANGE, "%s needs %" PRIu64 " bytes, but its \"bytes\" are %" PRIu64,
			    tensor_describe(tensor).text, tensor->bytes, port->capacity);
	port->name = tensor->name;
	port->role = buffer->role;
	port->dtype = tensor->dtype;
	port->rank = tensor->rank;
	for (uint32_t i = 0; i < port->rank; i++) {
		const struct amount axis = buffer->port->axes[i];

		port->axes[i] = spec->exprs.terms[axis.expr].text;
		if (shape_amount(spec, values, axis, MAX_BYTES, &port->shape[i]) < 0)
			port->shape[i] = WEIR_UNKNOWN;
	}
	return 0;
}

int spec_measure_ports(struct spec *spec)
{
	struct expr_value *values = largest_values(spec, false);
	struct saved_error before;
	int r;

	error_save(&before);
	spec->ports = array_alloc(spec->n_ports, sizeof(const struct spec_buffer *));
	r = values && spec->ports ? 0 : fail_memory();
	for (size_t i = 0; r == 0 && i < spec->n_buffers; i++) {
		struct spec_buffer *buffer = &spec->buffers[i];

		if (!buffer->port)
			continue;
		spec->ports[buffer->port->index] = buffer;
		r = measure_port(spec, values, buffer);
		if (r < 0)
			error_prefix("buffer %s", quote(buffer->tensor.name).text);
	}
	free(values);
	return error_restore(&before, r);
}

/* A read shares the stage of the one before it, unless it may need that one's result. */
static int divide_into_stages(struct spec_variant *variant)
{
	const size_t n_steps = variant->public.n_steps;
	size_t at = 0;

	for (size_t i = 0; i < n_steps; i++)
		variant->public.n_results += variant->steps[i].kind == STEP_READ;
	variant->stages = array_alloc(variant->public.n_results + 1, sizeof(*variant->stages));
	if (!variant->stages)
		return fail_memory();
	for (;;) {
		struct spec_stage *stage = &variant->stages[variant->n_stages++];

		stage->first = at;
		while (at < n_steps && variant->steps[at].kind != STEP_READ)
			at++;
		stage->first_read = at;
		while (at < n_steps && variant->steps[at].kind == STEP_READ &&
		       (at == stage->first_read || !variant->steps[at].slices[0].varies))
			at++;
		stage->end = at;
		if (stage->first_read == n_steps)
			return 0;
	}
}

static int find_stages_of_terms(const struct analysis *analysis, const struct spec_variant *variant)
{
	const struct spec *spec = analysis->spec;
	uint32_t *stages = analysis->stages;

	for (size_t i = 0; i < spec->n_dimensions; i++)
		stages[spec->dimensions[i].expr] =
			spec->dimensions[i].public.kind == WEIR_DIMENSION_RESULT ? NEVER : 0;
	for (size_t s = 0; s < variant->n_stages; s++) {
		for (size_t i = variant->stages[s].first_read; i < variant->stages[s].end; i++) {
			const struct spec_dimension *result = variant->steps[i].dimension;

			if (stages[result->expr] != NEVER) {
				error_set("the result %s is read twice",
					  quote(result->public.name).text);
				return spec_fail_in_step(-EINVAL, spec, variant, i);
			}
			stages[result->expr] = s + 1;
			analysis->used[result->expr] = true;
		}
	}
	for (size_t i = 0; i < spec->exprs.count; i++) {
		const struct expr_term *term = &spec->exprs.terms[i];

		if (term->op != EXPR_FREE)
			stages[i] = max_u64(stages[term->left], stages[term->right]);
	}
	return 0;
}

/* Notes that the entry uses @expr, which must have a value in @stage. */
static int use(const struct analysis *analysis, expr_id expr, size_t stage)
{
	const struct expr_term *terms = analysis->spec->exprs.terms, *term = &terms[expr];

	analysis->used[expr] = true;
	if (analysis->stages[expr] <= stage)
		return 0;
	while (term->op != EXPR_FREE)
		term = &terms[analysis->stages[term->left] > stage ? term->left : term->right];
	return fail(-EINVAL, "%s needs the result %s before a step has read it",
		    quote(terms[expr].text).text, quote(term->text).text);
}

static int use_shape(const struct analysis *analysis, const struct spec_buffer *buffer,
		     size_t stage)
{
	int r = 0;

	for (uint32_t i = 0; r == 0 && i < buffer->tensor.rank; i++)
		r = use(analysis, buffer->port->axes[i].expr, stage);
	return r;
}

static int use_step(const struct analysis *analysis, const struct spec_step *step, size_t stage)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(step->groups); i++)
		r = use(analysis, step->groups[i].expr, stage);
	for (size_t i = 0; r == 0 && i < step->n_varying; i++)
		r = use(analysis, step->varying[i].expr, stage);
	for (size_t i = 0; r == 0 && i < step->n_slices; i++) {
		const struct spec_slice *slice = &step->slices[i];

		r = use(analysis, slice->offset.expr, stage) ?:
			    use(analysis, slice->bytes.expr, stage);
		if (r == 0 && slice->varies && slice_takes_rest(slice) && slice->buffer->port)
			r = use_shape(analysis, slice->buffer, NEVER);
	}
	return r;
}

static int use_ports(const struct analysis *analysis, const struct buffer_list *list, size_t stage)
{
	for (size_t i = 0; i < list->count; i++) {
		int r = use_shape(analysis, list->buffers[i], stage);

		if (r < 0)
			return fail_in(r, "output %s", quote(list->buffers[i]->tensor.name).text);
	}
	return 0;
}

static void use_requirements(const struct analysis *analysis, const struct requirement_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		analysis->used[list->requirements[i].that] = true;
}

static int analyse_variant(const struct analysis *analysis, struct spec_variant *variant)
{
	struct spec *spec = analysis->spec;
	int r = divide_into_stages(variant) ?: find_stages_of_terms(analysis, variant);

	if (r < 0)
		return r;
	variant->first_stage = spec->n_stages;
	spec->n_stages += variant->n_stages;
	for (size_t s = 0; s < variant->n_stages; s++) {
		for (size_t i = variant->stages[s].first; i < variant->stages[s].end; i++) {
			r = use_step(analysis, &variant->steps[i], s);
			if (r < 0)
				return spec_fail_in_step(r, spec, variant, i);
		}
	}
	use_requirements(analysis, &variant->require);
	r = doc_in_key(use(analysis, variant->when, 0), "when");
	if (r == 0)
		r = use_ports(analysis, &variant->entry->outputs, variant->n_stages);
	return r < 0 ? spec_fail_in_variant(r, spec, variant) : 0;
}

static int analyse_entry(const struct analysis *analysis, struct spec_entry *entry)
{
	const struct spec *spec = analysis->spec;
	bool *used = analysis->used;
	int r = 0;

	entry->uses = array_alloc(spec->n_dimensions, sizeof(*entry->uses));
	if (!entry->uses)
		return fail_memory();
	memset(used, 0, spec->exprs.count * sizeof(*used));
	for (size_t i = 0; r == 0 && i < entry->n_variants; i++)
		r = analyse_variant(analysis, &entry->variants[i]);
	use_requirements(analysis, &entry->require);
	use_ports(analysis, &entry->inputs, NEVER);

	for (size_t i = spec->exprs.count; i-- > 0;) {
		used[spec->exprs.terms[i].left] |= used[i];
		used[spec->exprs.terms[i].right] |= used[i];
	}
	for (size_t i = 0; i < spec->n_dimensions; i++)
		entry->uses[i] = used[spec->dimensions[i].expr];
	return r;
}

/* Where the largest shape makes no sense, a run at it will be refused, and say why. */
static int describe_own_instance(struct spec *spec)
{
	struct expr_value *values = largest_values(spec, true);
	struct saved_error before;

	if (!values)
		return fail_memory();
	error_save(&before);
	for (size_t i = 0; i < spec->n_buffers; i++) {
		struct spec_buffer *buffer = &spec->buffers[i];

		if (buffer_varies(buffer) &&
		    shape_of_port(spec, values, buffer, &buffer->tensor) < 0) {
			memset(buffer->tensor.shape, 0, sizeof(buffer->tensor.shape));
			buffer->tensor.bytes = 0;
		}
	}
	if (shape_choose_variant(spec, values, spec->entries, &spec->own_variant) < 0)
		spec->own_variant = spec->variants;
	free(values);
	return error_restore(&before, 0);
}

int spec_analyse(struct spec *spec)
{
	const struct analysis analysis = {
		.spec = spec,
		.used = array_alloc(spec->exprs.count, sizeof(*analysis.used)),
		.stages = array_alloc(spec->exprs.count, sizeof(*analysis.stages)),
	};
	int r = analysis.used && analysis.stages ? 0 : fail_memory();

	for (size_t i = 0; r == 0 && i < spec->n_entries; i++)
		r = analyse_entry(&analysis, &spec->entries[i]);
	free(analysis.stages);
	free(analysis.used);
	return r < 0 ? r : describe_own_instance(spec);
}
