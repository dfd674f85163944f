// SPDX-License-Identifier: MIT
/* The files that a plan names are never opened: its weights are always these. */
#include "lib/plan/shape.h"
#include "tests/fuzz/fuzz.h"

static const char header[] =
	"{\"offsets\": {\"dtype\": \"F32\", \"shape\": [4], \"data_offsets\": [0, 16]}}";

static int resolve(struct spec *spec)
{
	static struct safetensors weights;
	int r = 0;

	if (!weights.header)
		weights.header = json_loads(header, 0, NULL);
	for (size_t i = 0; r == 0 && i < spec->n_buffers; i++)
		if (spec->buffers[i].role == ROLE_WEIGHTS)
			r = spec_resolve_tensor(&spec->buffers[i], &weights);
	return r < 0 ? r : spec_resolve_slices(spec);
}

static void check_step(const struct spec_step *step)
{
	for (size_t i = 0; i < step->n_slices; i++) {
		const struct spec_slice *slice = &step->slices[i];
		const uint64_t offset = slice->offset.fixed;

		require(slice->buffer || step->kind == STEP_LAUNCH);
		if (slice->buffer && !slice->varies)
			require(offset <= buffer_capacity(slice->buffer) &&
				slice->bytes.fixed <= buffer_capacity(slice->buffer) - offset);
	}
	for (size_t i = 0; i < step->n_varying; i++)
		require(step->varying[i].offset + sizeof(uint32_t) <= step->params_size);
}

/* The stages take each step once, and in order. */
static void check_variant(const struct spec_variant *variant)
{
	size_t at = 0;

	for (size_t i = 0; i < variant->n_stages; i++) {
		require(variant->stages[i].first == at);
		for (; at < variant->stages[i].end; at++) {
			require((variant->steps[at].kind == STEP_READ) ==
				(at >= variant->stages[i].first_read));
			check_step(&variant->steps[at]);
		}
	}
	require(at == variant->public.n_steps);
}

/* What a run does before it needs a device. */
static void judge_shape(const struct spec *spec, bool largest)
{
	struct expr_value *values = array_alloc(spec->exprs.count, sizeof(*values));
	const struct spec_variant *variant;
	struct weir_tensor tensor;

	shape_init(spec, values, largest);
	expr_evaluate(&spec->exprs, values, true);
	for (size_t i = 0; i < spec->n_entries; i++)
		if (shape_check_entry(spec, values, &spec->entries[i]) == 0 &&
		    shape_choose_variant(spec, values, &spec->entries[i], &variant) == 0)
			shape_check_requirements(spec, values, &variant->require);
	for (size_t i = 0; i < spec->n_ports; i++)
		shape_of_port(spec, values, spec->ports[i], &tensor);
	free(values);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct source source = { fuzz_file(data, size), size };
	struct spec spec;

	if (spec_read(&source, &spec) == 0 && resolve(&spec) == 0) {
		for (size_t i = 0; i < spec.n_variants; i++)
			check_variant(&spec.variants[i]);
		judge_shape(&spec, false);
		judge_shape(&spec, true);
	}
	spec_fini(&spec);
	return 0;
}
