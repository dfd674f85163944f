// SPDX-License-Identifier: MIT
/* Runs a classifier on one .npy file, and prints the class that scores highest. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <weir-plan.h>

int main(int argc, char **argv)
{
	const struct weir_tensor *in, *out;
	struct weir_device *device;
	struct weir_stream *stream;
	struct weir_plan *plan;
	size_t best = 0;
	float *scores;
	void *image;

	if (argc != 3)
		errx(2, "usage: app PLAN IMAGE.npy");

	/* Once: open the device, and load the model onto it. */
	if (weir_device_open(NULL, &device))
		errx(1, "%s", weir_last_error());
	if (weir_plan_open(device, argv[1], NULL, &plan) || weir_plan_find(plan, "image", &in) ||
	    weir_plan_find(plan, "logits", &out))
		errx(1, "%s", weir_plan_last_error());
	if (out->dtype != WEIR_DTYPE_F32 || out->bytes == 0)
		errx(1, "the model gives no f32 scores");

	image = malloc(in->bytes);
	scores = malloc(out->bytes);
	if (!image || !scores)
		err(1, "malloc");
	if (weir_npy_read(argv[2], in, image))
		errx(1, "%s", weir_plan_last_error());

	/* For each image: queue the upload, the model and the download, and then wait. */
	stream = weir_stream_current(device);
	if (weir_stream_write(stream, in->buffer, 0, image, in->bytes))
		errx(1, "%s", weir_last_error());
	if (weir_plan_run(plan, stream))
		errx(1, "%s", weir_plan_last_error());
	if (weir_stream_read(stream, out->buffer, 0, scores, out->bytes) ||
	    weir_stream_sync(stream))
		errx(1, "%s", weir_last_error());

	for (size_t i = 1; i < out->bytes / sizeof(*scores); i++) {
		if (scores[i] > scores[best])
			best = i;
	}
	printf("class %zu, on %s\n", best, weir_device_name(device));

	free(scores);
	free(image);
	weir_plan_unref(plan);
	weir_device_unref(device);
	return 0;
}
