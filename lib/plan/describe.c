// SPDX-License-Identifier: MIT
/* The calls that describe a plan that is open or read. */
#include "lib/plan/plan.h"
#include "lib/plan/shape.h"

static const struct spec_buffer *list_at(const struct buffer_list *list, size_t index)
{
	return index < list->count ? list->buffers[index] : NULL;
}

static const struct weir_tensor *tensor_of(const struct spec_buffer *buffer)
{
	return buffer ? &buffer->tensor : NULL;
}

const struct weir_tensor *weir_plan_input(struct weir_plan *plan, size_t index)
{
	return plan ? tensor_of(list_at(&plan->spec.entries->inputs, index)) : NULL;
}

const struct weir_tensor *weir_plan_output(struct weir_plan *plan, size_t index)
{
	return plan ? tensor_of(list_at(&plan->spec.entries->outputs, index)) : NULL;
}

static const struct weir_tensor *list_find(const struct buffer_list *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (!strcmp(list->buffers[i]->tensor.name, name))
			return &list->buffers[i]->tensor;
	return NULL;
}

static struct phrase list_names(const struct buffer_list *list)
{
	struct phrase names = { "" };

	for (size_t i = 0; i < list->count; i++)
		phrase_list_add(&names, quote(list->buffers[i]->tensor.name).text);
	return list->count ? names : phrase("none");
}

int weir_plan_find(struct weir_plan *plan, const char *name, const struct weir_tensor **out)
{
	const struct spec_entry *entry;

	if (out)
		*out = NULL;
	if (!plan || !name || !out)
		return fail(-EINVAL, "the plan, the name or the place for the result is NULL");
	entry = plan->spec.entries;
	*out = list_find(&entry->inputs, name) ?: list_find(&entry->outputs, name);
	if (*out)
		return 0;
	return fail(-ENOENT, "the plan has no input or output %s (inputs: %s; outputs: %s)",
		    quote(name).text, list_names(&entry->inputs).text,
		    list_names(&entry->outputs).text);
}

static const struct spec_step *own_step(const struct weir_plan *plan, size_t index)
{
	if (!plan || index >= plan->spec.own_variant->public.n_steps)
		return NULL;
	return &plan->spec.own_variant->steps[index];
}

const char *weir_plan_step_name(struct weir_plan *plan, size_t index)
{
	const struct spec_step *step = own_step(plan, index);

	return step ? spec_step_name(step) : NULL;
}

const char *weir_plan_step_node(struct weir_plan *plan, size_t step, size_t index)
{
	const struct spec_step *found = own_step(plan, step);

	return found && index < found->n_nodes ? found->nodes[index] : NULL;
}

size_t weir_plan_step_kernel(struct weir_plan *plan, size_t step)
{
	const struct spec_step *found = own_step(plan, step);

	return found && found->kernel ? (size_t)(found->kernel - plan->spec.kernels) : SIZE_MAX;
}

const char *weir_plan_entry_name(struct weir_plan *plan, size_t index)
{
	return plan && index < plan->spec.n_entries ? plan->spec.entries[index].name : NULL;
}

const struct weir_dimension *weir_plan_dimension(struct weir_plan *plan, size_t index)
{
	if (!plan || index >= plan->spec.n_dimensions)
		return NULL;
	return &plan->spec.dimensions[index].public;
}

const struct weir_port *weir_plan_port(struct weir_plan *plan, const char *entry,
				       enum weir_role role, size_t index)
{
	const struct spec_buffer *buffer = NULL;
	const struct spec_entry *found;

	if (!plan || shape_find_entry(&plan->spec, entry, &found) < 0)
		return NULL;
	if (role == WEIR_ROLE_INPUT)
		buffer = list_at(&found->inputs, index);
	else if (role == WEIR_ROLE_OUTPUT)
		buffer = list_at(&found->outputs, index);
	else if (role == WEIR_ROLE_STATE)
		buffer = list_at(&plan->spec.state, index);
	return buffer ? &buffer->port->public : NULL;
}

const struct weir_variant *weir_plan_variant(struct weir_plan *plan, size_t index)
{
	return plan && index < plan->spec.n_variants ? &plan->spec.variants[index].public : NULL;
}

int weir_plan_query_step(struct weir_plan *plan, size_t variant, size_t index,
			 struct weir_step_info *info)
{
	if (!plan)
		return fail(-EINVAL, "the plan is NULL");
	if (variant >= plan->spec.n_variants)
		return fail(-ERANGE, "there is no variant %zu: the plan has %zu", variant,
			    plan->spec.n_variants);
	return shape_describe_step(&plan->spec, NULL, &plan->spec.variants[variant], index, info);
}
