// SPDX-License-Identifier: MIT
/* The input is the file of nodes for a plan of one copy and one fill. */
#include "lib/plan/spec.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct source source = { fuzz_file(data, size), size };
	struct spec_step steps[] = { { .kind = STEP_COPY }, { .kind = STEP_FILL } };
	struct spec_variant variant = { .steps = steps, .public.n_steps = ARRAY_SIZE(steps) };

	if (spec_read_nodes(&source, &variant) < 0)
		require(!steps[0].n_nodes && !steps[1].n_nodes);
	spec_free_nodes(&variant);
	return 0;
}
