// SPDX-License-Identifier: MIT
/*
 * bench PLAN [CAPS]: the frames a second of a pipeline, over those of its model alone.  The two
 * take turns on $WEIR_DEVICE, and the median of the rounds must reach the target.
 */
#include <err.h>
#include <gst/app/app.h>
#include <stdio.h>
#include <stdlib.h>
#include <weir-plan.h>

#define TARGET 0.9
#define ROUNDS 9
#define ROUND_SECONDS 2.0
#define DEFAULT_CAPS "video/x-raw,format=NV12,width=1280,height=720"

static double now(void)
{
	return g_get_monotonic_time() / 1e6;
}

/* Its input is on the device already, and nobody reads its outputs. */
static double model_rate(struct weir_plan *plan, struct weir_stream *stream, int runs)
{
	double began = now();

	for (int i = 0; i < runs; i++) {
		if (weir_plan_run(plan, stream) < 0)
			errx(1, "%s", weir_plan_last_error());
	}
	if (weir_stream_sync(stream) < 0)
		errx(1, "%s", weir_last_error());
	return runs / (now() - began);
}

/* From an empty pipeline to an empty one. */
static double pipeline_rate(GstElement *pipeline, GstSample *frame, int frames)
{
	g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "source");
	g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
	double began = now();

	for (int i = 0; i < frames; i++)
		gst_app_src_push_sample(GST_APP_SRC(source), frame);
	for (int i = 0; i < frames; i++) {
		g_autoptr(GstSample)
			result = gst_app_sink_try_pull_sample(GST_APP_SINK(sink), 60 * GST_SECOND);

		if (!result)
			errx(1, "no frame came out; gst-launch-1.0 with this model would say why");
	}
	return frames / (now() - began);
}

static GstElement *launch(const char *description)
{
	GError *error = NULL;
	GstElement *pipeline = gst_parse_launch(description, &error);

	if (error)
		errx(1, "%s", error->message);
	gst_bus_set_flushing(GST_ELEMENT_BUS(pipeline), TRUE);
	return pipeline;
}

static GstSample *make_frame(const char *caps)
{
	g_autofree char *text = g_strconcat("videotestsrc ! ", caps, " ! appsink name=sink", NULL);
	g_autoptr(GstElement) pipeline = launch(text);
	g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
	GstSample *frame;

	gst_element_set_state(pipeline, GST_STATE_PAUSED);
	frame = gst_app_sink_pull_preroll(GST_APP_SINK(sink));
	gst_element_set_state(pipeline, GST_STATE_NULL);
	return frame;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double median_ratio(struct weir_plan *plan, struct weir_stream *stream, GstElement *pipeline,
			   GstSample *frame)
{
	double ratios[ROUNDS];
	int count;

	model_rate(plan, stream, 1);
	pipeline_rate(pipeline, frame, 2);
	count = 4 + ROUND_SECONDS * model_rate(plan, stream, 3);
	for (int round = 0; round < ROUNDS; round++) {
		double alone = model_rate(plan, stream, count);
		double piped = pipeline_rate(pipeline, frame, count);

		ratios[round] = piped / alone;
		printf("model %8.2f   pipeline %8.2f frames/s   %.3f\n", alone, piped,
		       ratios[round]);
	}
	qsort(ratios, ROUNDS, sizeof(*ratios), compare);
	return ratios[ROUNDS / 2];
}

int main(int argc, char **argv)
{
	g_autoptr(GstElement) pipeline = NULL;
	g_autoptr(GstElement) element = NULL;
	g_autoptr(GstSample) frame = NULL;
	struct weir_device *device;
	struct weir_plan *plan;
	double ratio;

	gst_init(NULL, NULL);
	if (argc != 2 && argc != 3)
		errx(2, "usage: bench PLAN [CAPS]");
	if (weir_device_open(NULL, &device) < 0)
		errx(1, "%s", weir_last_error());
	if (weir_plan_open(device, argv[1], NULL, &plan) < 0)
		errx(1, "%s", weir_plan_last_error());
	frame = make_frame(argv[2] ?: DEFAULT_CAPS);
	pipeline = launch("appsrc name=source format=time ! weirinference name=model ! "
			  "appsink name=sink sync=false");
	element = gst_bin_get_by_name(GST_BIN(pipeline), "model");
	g_object_set(element, "model-file", argv[1], NULL);
	gst_element_set_state(pipeline, GST_STATE_PLAYING);

	ratio = median_ratio(plan, weir_stream_current(device), pipeline, frame);
	printf("%s: %.3f of the model alone, for a target of %.1f\n", argv[2] ?: DEFAULT_CAPS,
	       ratio, TARGET);
	gst_element_set_state(pipeline, GST_STATE_NULL);
	weir_plan_unref(plan);
	weir_device_unref(device);
	return ratio < TARGET;
}
