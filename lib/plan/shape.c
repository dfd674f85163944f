// SPDX-License-Identifier: MIT
/* Finds a plan's parts by name, and judges and measures them at one shape. */
#include "lib/plan/shape.h"
#include "lib/base/sized.h"

void shape_init(const struct spec *spec, struct expr_value *values, bool largest)
{
	for (size_t i = 0; i < spec->n_dimensions; i++) {
		const struct weir_dimension *dimension = &spec->dimensions[i].public;
		struct expr_value *value = &values[spec->dimensions[i].expr];

		*value = (struct expr_value){ dimension->max, EXPR_OK };
		if (dimension->kind == WEIR_DIMENSION_RESULT)
			value->fault = EXPR_UNREAD;
		else if (!largest && dimension->min != dimension->max)
			value->fault = EXPR_UNSET;
	}
}

static int refuse_name(const char *kind, const char *name, const struct phrase *names)
{
	if (!name)
		return fail(-EINVAL, "the %s's name is NULL", kind);
	return fail(-ENOENT, "the plan has no %s %s; it has %s", kind, quote(name).text,
		    names->text[0] ? names->text : "none");
}

int shape_find_entry(const struct spec *spec, const char *name, const struct spec_entry **out)
{
	struct phrase names;

	for (*out = spec->entries; *out < spec->entries + spec->n_entries; ++*out)
		if (!name || !strcmp((*out)->name, name))
			return 0;
	names.text[0] = '\0';
	for (size_t i = 0; i < spec->n_entries; i++)
		phrase_list_add(&names, quote(spec->entries[i].name).text);
	return refuse_name("entry", name, &names);
}

int shape_find_dimension(const struct spec *spec, const char *name,
			 const struct spec_dimension **out)
{
	struct phrase names;

	for (*out = spec->dimensions; *out < spec->dimensions + spec->n_dimensions; ++*out)
		if (name && !strcmp((*out)->public.name, name))
			return 0;
	names.text[0] = '\0';
	for (size_t i = 0; i < spec->n_dimensions; i++)
		phrase_list_add(&names, quote(spec->dimensions[i].public.name).text);
	return refuse_name("dimension", name, &names);
}

int shape_find_port(const struct spec *spec, enum weir_role role, const char *name,
		    const struct spec_buffer **out)
{
	struct phrase names;

	if (role != WEIR_ROLE_INPUT && role != WEIR_ROLE_OUTPUT && role != WEIR_ROLE_STATE)
		return fail(-EINVAL, "there is no role %d", role);
	for (size_t i = 0; name && i < spec->n_ports; i++) {
		*out = spec->ports[i];
		if ((*out)->port->public.role == role && !strcmp((*out)->tensor.name, name))
			return 0;
	}
	names.text[0] = '\0';
	for (size_t i = 0; i < spec->n_ports; i++)
		if (spec->ports[i]->port->public.role == role)
			phrase_list_add(&names, quote(spec->ports[i]->tensor.name).text);
	return refuse_name(spec_role_name((enum buffer_role)role), name, &names);
}

const struct spec_dimension *spec_dimension_of(const struct spec *spec, expr_id expr)
{
	for (size_t i = 0; i < spec->n_dimensions; i++)
		if (spec->dimensions[i].expr == expr)
			return &spec->dimensions[i];
	return NULL;
}

int shape_of_port(const struct spec *spec, const struct expr_value *values,
		  const struct spec_buffer *buffer, struct weir_tensor *out)
{
	bool waits = false;
	int r = 0;

	out->dtype = buffer->tensor.dtype;
	out->rank = buffer->tensor.rank;
	for (uint32_t i = 0; r == 0 && i < out->rank; i++) {
		const struct amount axis = buffer->port->axes[i];

		if (values[axis.expr].fault == EXPR_UNREAD) {
			out->shape[i] = WEIR_UNKNOWN;
			waits = true;
		} else {
			r = shape_amount(spec, values, axis, MAX_BYTES, &out->shape[i]);
		}
	}
	out->bytes = WEIR_UNKNOWN;
	return r < 0 || waits ? r : tensor_measure(out, &out->bytes);
}

int shape_check_bounds(const struct spec_dimension *dimension, int64_t value, const char *context)
{
	const struct weir_dimension *bounds = &dimension->public;

	if (value >= bounds->min && value <= bounds->max)
		return 0;
	return fail(-ERANGE,
		    "the dimension %s is %" PRId64 "%s, outside its range of %" PRId64
		    " to %" PRId64,
		    quote(bounds->name).text, value, context, bounds->min, bounds->max);
}

static struct phrase describe_axes(const struct weir_port *port)
{
	struct phrase list = { "" };

	for (uint32_t i = 0; i < port->rank; i++)
		phrase_list_add(&list, port->axes[i] ?: phrase("%" PRIu64, port->shape[i]).text);
	return list;
}

/* Its rank, its fixed sizes, and sizes that are one dimension. */
static bool has_form(const struct spec_port *port, const struct weir_tensor *given)
{
	if (given->rank != port->public.rank)
		return false;
	for (uint32_t i = 0; i < given->rank; i++) {
		const struct amount axis = port->axes[i];

		if (axis.expr ? given->shape[i] > INT64_MAX : given->shape[i] != axis.fixed)
			return false;
		for (uint32_t j = 0; axis.expr && j < i; j++)
			if (port->axes[j].expr == axis.expr && given->shape[j] != given->shape[i])
				return false;
	}
	return true;
}

int shape_check_input(const struct spec *spec, const struct spec_buffer *input,
		      const uint64_t *shape, size_t rank)
{
	const struct spec_port *port = input->port;
	struct weir_tensor given = { .rank = rank };
	int r = 0;

	if (rank > WEIR_MAX_RANK || (rank && !shape))
		return fail(-EINVAL, "the shape is NULL, or has more than %d sizes", WEIR_MAX_RANK);
	for (size_t i = 0; i < rank; i++)
		given.shape[i] = shape[i];
	if (!has_form(port, &given))
		r = fail(-EINVAL, "wrong shape: found [%s], expected [%s]",
			 tensor_dimensions(&given).text, describe_axes(&port->public).text);
	for (size_t i = 0; r == 0 && i < rank; i++)
		if (port->axes[i].expr)
			r = shape_check_bounds(spec_dimension_of(spec, port->axes[i].expr),
					       (int64_t)shape[i], "");
	return r < 0 ? spec_fail_in_port(r, input) : 0;
}

static int check_dimension(const struct spec *spec, const struct expr_value *values,
			   const struct spec_dimension *dimension)
{
	const struct expr_table *exprs = &spec->exprs;
	const expr_id definition = exprs->terms[dimension->expr].left;
	const struct expr_value *value = &values[dimension->expr];

	if (value->fault == EXPR_UNREAD)
		return 0;
	if (value->fault)
		return expr_refuse(exprs, values, definition ?: dimension->expr, 0, 0);
	if (value->number >= dimension->public.min && value->number <= dimension->public.max)
		return 0;
	return shape_check_bounds(dimension, value->number,
				  definition ? expr_context(exprs, values, definition).text : "");
}

int shape_check_requirements(const struct spec *spec, const struct expr_value *values,
			     const struct requirement_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct spec_requirement *requirement = &list->requirements[i];
		const struct expr_value *value = &values[requirement->that];

		if (value->fault == EXPR_UNREAD)
			continue;
		if (value->fault)
			return expr_refuse(&spec->exprs, values, requirement->that, 0, 0);
		if (!value->number)
			return fail(-EINVAL, "%s: expected %s%s", requirement->message,
				    quote(spec->exprs.terms[requirement->that].text).text,
				    expr_context(&spec->exprs, values, requirement->that).text);
	}
	return 0;
}

int shape_check_entry(const struct spec *spec, const struct expr_value *values,
		      const struct spec_entry *entry)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < spec->n_dimensions; i++)
		r = entry->uses[i] ? check_dimension(spec, values, &spec->dimensions[i]) : 0;
	return r < 0 ? r : shape_check_requirements(spec, values, &entry->require);
}

int shape_choose_variant(const struct spec *spec, const struct expr_value *values,
			 const struct spec_entry *entry, const struct spec_variant **out)
{
	struct phrase conditions;

	for (size_t i = 0; i < entry->n_variants; i++) {
		const expr_id when = entry->variants[i].when;

		*out = &entry->variants[i];
		if (values[when].fault)
			return expr_refuse(&spec->exprs, values, when, 0, 0);
		if (!when || values[when].number)
			return 0;
	}
	conditions.text[0] = '\0';
	for (size_t i = 0; i < entry->n_variants; i++) {
		const struct spec_variant *variant = &entry->variants[i];

		phrase_list_add(&conditions,
				phrase("%s%s", quote(variant->public.when).text,
				       expr_context(&spec->exprs, values, variant->when).text)
					.text);
	}
	return fail(-EINVAL, "the entry %s has no variant for this shape: expected one of %s",
		    quote(entry->name).text, conditions.text);
}

static uint64_t amount_of_work(const struct expr_value *values, struct amount amount)
{
	if (!amount.expr)
		return amount.fixed;
	if (!values || values[amount.expr].fault || values[amount.expr].number < 0)
		return WEIR_UNKNOWN;
	return values[amount.expr].number;
}

int shape_check_step(const struct spec_variant *variant, size_t index)
{
	if (index >= variant->public.n_steps)
		return fail(-ERANGE, "there is no step %zu: the variant has %zu", index,
			    variant->public.n_steps);
	return 0;
}

int shape_describe_step(const struct spec *spec, const struct expr_value *values,
			const struct spec_variant *variant, size_t index,
			struct weir_step_info *info)
{
	const struct spec_step *step;
	struct weir_step_info ours;
	int r = shape_check_step(variant, index);

	if (r < 0)
		return r;
	step = &variant->steps[index];
	ours = (struct weir_step_info){
		.name = spec_step_name(step),
		.kernel = step->kernel ? (size_t)(step->kernel - spec->kernels) : SIZE_MAX,
		.nodes = (const char *const *)step->nodes,
		.n_nodes = step->n_nodes,
		.operations = amount_of_work(values, step->work.operations),
		.bytes = amount_of_work(values, step->work.bytes),
	};
	return sized_write(info, &ours, sizeof(ours), "query");
}
