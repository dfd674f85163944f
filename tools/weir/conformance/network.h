/* SPDX-License-Identifier: MIT */
/* A small convolutional classifier with seeded weights: as a plan, and computed on the host. */
#ifndef WEIR_TOOL_NETWORK_H
#define WEIR_TOOL_NETWORK_H

#include <weir-plan.h>

#include "tools/weir/conformance/random.h"

#define NETWORK_LAYERS 4
#define NETWORK_INPUTS (3 * 32 * 32) /* floats in the plan's "image" */
#define NETWORK_OUTPUTS 10	     /* and in its "scores" */

struct network {
	float *weights; /* of each layer in turn */
	size_t n_weights;
};

void network_init(struct network *network, struct random *random);
void network_fini(struct network *network);
/* Opens it through libweir-plan, from files in memory.  Sets error_text() if it fails. */
int network_open_plan(const struct network *network, struct weir_device *device,
		      struct weir_plan **out);
/* What the plan must give, in double precision. */
void network_compute(const struct network *network, const float *image, double *scores);

/* From -1 to 1. */
static inline float random_float(struct random *random)
{
	return (float)random_up_to(random, 2000) / 1000 - 1;
}

#endif
