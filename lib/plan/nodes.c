// SPDX-License-Identifier: MIT
/* Reads the file beside a plan that names the model's nodes behind each step. */
#include <string.h>

#include "lib/plan/document.h"
#include "lib/plan/spec.h"

#define NODES_VERSION 1

/* A name may hold a NUL, which a C string cannot, so that becomes U+FFFD. */
static void replace_nuls(char *text, size_t size)
{
	static const char nul[] = "\\u0000", replacement[] = "\\ufffd";

	for (size_t i = 0; i < size; i++) {
		if (text[i] != '\\')
			continue;
		if (!strncmp(text + i, nul, strlen(nul)))
			memcpy(text + i, replacement, sizeof(replacement) - 1);
		i++; /* the escaped character, which may be another backslash */
	}
}

int spec_parse_nodes(json_t *names, struct spec_step *step)
{
	int r = doc_array(names, DOC_MAX_VALUES, &names);

	if (r < 0)
		return r;
	step->nodes = array_alloc(json_array_size(names), sizeof(*step->nodes));
	if (!step->nodes)
		return fail_memory();
	for (; step->n_nodes < json_array_size(names); step->n_nodes++) {
		const json_t *name = json_array_get(names, step->n_nodes);

		if (!json_is_string(name))
			return doc_refuse(name, "a string");
		step->nodes[step->n_nodes] = strdup(json_string_value(name));
		if (!step->nodes[step->n_nodes])
			return fail_memory();
	}
	return 0;
}

static int parse_work(json_t *json, struct spec_work *work)
{
	int r = doc_object(json, DOC_MAX_VALUES, &json);

	if (r == 0)
		r = doc_get_optional(doc_unsigned, json, "operations", INT64_MAX,
				     &work->operations.fixed);
	if (r == 0)
		r = doc_get_optional(doc_unsigned, json, "bytes", INT64_MAX, &work->bytes.fixed);
	return r;
}

static int parse_step(json_t *entry, struct spec_step *step)
{
	const char *kernel = "";
	int r = doc_object(entry, DOC_MAX_VALUES, &entry);

	if (r == 0)
		r = doc_get(doc_string, entry, "kernel", &kernel);
	if (r < 0)
		return r;
	if (strcmp(kernel, spec_step_name(step)) != 0)
		return fail(-EINVAL, "found the kernel %s, but the plan has %s", quote(kernel).text,
			    quote(spec_step_name(step)).text);
	r = doc_get(spec_parse_nodes, entry, "nodes", step);
	return r < 0 ? r : doc_get_optional(parse_work, entry, "work", &step->work);
}

static int parse_nodes(json_t *root, struct spec_variant *variant)
{
	uint64_t version = 0;
	json_t *steps;
	int r = doc_get(doc_unsigned, root, "weir_nodes", UINT64_MAX, &version);

	if (r < 0)
		return r;
	if (version != NODES_VERSION)
		return fail(-EOPNOTSUPP, "found version %" PRIu64 ", expected %d", version,
			    NODES_VERSION);
	r = doc_get(doc_array, root, "steps", SPEC_MAX_ITEMS, &steps);
	if (r < 0)
		return r;
	if (json_array_size(steps) != variant->public.n_steps)
		return fail(-EINVAL, "found %zu steps, but the plan has %zu",
			    json_array_size(steps), variant->public.n_steps);
	for (size_t i = 0; i < variant->public.n_steps; i++) {
		r = parse_step(json_array_get(steps, i), &variant->steps[i]);
		if (r < 0)
			return fail_in(r, "steps[%zu]", i);
	}
	return 0;
}

int spec_read_nodes(const struct source *source, struct spec_variant *variant)
{
	json_t *root = NULL;
	size_t size;
	char *text;
	int r = doc_load(source, "list of nodes", &text, &size);

	if (r == 0) {
		replace_nuls(text, size);
		r = doc_parse(text, size, &root);
	}
	free(text);
	if (r == 0)
		r = parse_nodes(root, variant);
	json_decref(root);
	if (r < 0)
		spec_free_nodes(variant);
	return r;
}

void spec_free_nodes(struct spec_variant *variant)
{
	for (size_t i = 0; i < variant->public.n_steps; i++) {
		struct spec_step *step = &variant->steps[i];

		while (step->n_nodes)
			free(step->nodes[--step->n_nodes]);
		free(step->nodes);
		step->nodes = NULL;
		step->work = NO_WORK;
	}
}
