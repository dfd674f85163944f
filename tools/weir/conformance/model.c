// SPDX-License-Identifier: MIT
/* Runs a small model through libweir-plan, and compares its scores with the host's. */
#include <math.h>

#include "tools/weir/conformance/conformance.h"
#include "tools/weir/conformance/network.h"

#define N_IMAGES 4
/* Scores are near 1.  Single precision is off by about 1e-6, and half precision by 1e-3. */
#define TOLERANCE 1e-4

static int infer(struct weir_plan *plan, struct weir_stream *stream, const float *image,
		 float *scores)
{
	const struct weir_tensor *in = weir_plan_input(plan, 0), *out = weir_plan_output(plan, 0);
	int r = from_library(weir_stream_write(stream, in->buffer, 0, image, in->bytes)), synced;

	if (r == 0 && weir_plan_run(plan, stream) < 0)
		r = fail(-EIO, "%s", weir_plan_last_error());
	if (r == 0)
		r = from_library(weir_stream_read(stream, out->buffer, 0, scores, out->bytes));
	/* Even after a failure, since the write has borrowed the image. */
	synced = weir_stream_sync(stream);
	return r < 0 ? r : from_library(synced);
}

static int classify(struct trial *trial, const struct network *network, struct weir_plan *plan,
		    struct random *random)
{
	double expected[NETWORK_OUTPUTS], worst = 0, best_ms = INFINITY;
	float image[NETWORK_INPUTS], scores[NETWORK_OUTPUTS] = {};

	for (int n = 1; n <= N_IMAGES; n++) {
		double start_ms;

		for (size_t i = 0; i < NETWORK_INPUTS; i++)
			image[i] = random_float(random);
		network_compute(network, image, expected);
		start_ms = now_ms();
		if (infer(plan, trial->target->stream, image, scores) < 0)
			return -EIO;
		best_ms = fmin(best_ms, now_ms() - start_ms);

		for (size_t i = 0; i < NETWORK_OUTPUTS; i++) {
			const double error = fabs(scores[i] - expected[i]);

			if (isnan(error) || error > TOLERANCE)
				return fail(-EIO, "score %zu of image %d is %.7g, not %.7g", i, n,
					    scores[i], expected[i]);
			worst = fmax(worst, error);
		}
		trial->progress();
	}
	return trial_pass(
		trial, "%d layers, %zu weights: %d images within %.0e of the host, %s each",
		NETWORK_LAYERS, network->n_weights, N_IMAGES, worst, format_ms(best_ms).text);
}

int conform_model(struct trial *trial)
{
	struct random random = { 1 };
	struct network network;
	struct weir_plan *plan;
	int r;

	if (!trial_has(trial, WEIR_FEATURE_KERNELS))
		return trial_skip(trial, "this device runs no kernels");
	network_init(&network, &random);
	r = network_open_plan(&network, trial->target->device, &plan);
	if (r == 0)
		r = classify(trial, &network, plan, &random);
	weir_plan_unref(plan);
	network_fini(&network);
	return r;
}
