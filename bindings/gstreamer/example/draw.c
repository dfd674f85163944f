// SPDX-License-Identifier: MIT
/*
 * Writes a classifier's three best answers on each frame of a video file, and prints the best:
 *
 *	draw model/plan.json labels.txt clip.mp4 labelled.ogv
 *
 * The model's input is normalised as the .modelinfo file beside the plan says.
 */
#include <err.h>
#include <gst/gst.h>
#include <math.h>
#include <stdio.h>

#define N_BEST 3
#define PIPELINE                                                                     \
	"filesrc name=clip ! decodebin ! videoconvert ! "                            \
	"weirinference name=model fit=crop post-messages=false ! "                   \
	"textoverlay name=text valignment=top halignment=left line-alignment=left "  \
	"shaded-background=true font-desc=\"Sans 20\" ! videoconvert ! theoraenc ! " \
	"oggmux ! filesink name=output"

static char **labels;
static size_t n_labels;

/* The first output of the model, from the frame's meta. */
static float *take_logits(GstBuffer *frame)
{
	GstCustomMeta *meta = gst_buffer_get_custom_meta(frame, "GstWeirMeta");
	const GValue *tensors = gst_structure_get_value(gst_custom_meta_get_structure(meta),
							"tensors");
	const GstStructure *tensor = gst_value_get_structure(gst_value_array_get_value(tensors, 0));
	GstBuffer *data = gst_value_get_buffer(gst_structure_get_value(tensor, "data"));
	void *logits;
	size_t size;

	gst_buffer_extract_dup(data, 0, gst_buffer_get_size(data), &logits, &size);
	if (strcmp(gst_structure_get_string(tensor, "type"), "float32") ||
	    size != n_labels * sizeof(float))
		errx(1, "the model does not give a float32 for each of the %zu labels", n_labels);
	return logits;
}

static size_t largest(const float *values)
{
	size_t best = 0;

	for (size_t i = 1; i < n_labels; i++) {
		if (values[i] > values[best])
			best = i;
	}
	return best;
}

/* Runs as each frame enters the overlay, so the text is always that frame's own. */
static GstPadProbeReturn describe(GstPad *pad, GstPadProbeInfo *info, void *unused G_GNUC_UNUSED)
{
	GstBuffer *frame = GST_PAD_PROBE_INFO_BUFFER(info);
	g_autofree float *logits = take_logits(frame);
	g_autoptr(GString) text = g_string_new(NULL);
	const float top = logits[largest(logits)];
	g_autofree char *markup = NULL;
	double total = 0;

	printf("%.2f s: %s\n", (double)GST_BUFFER_PTS(frame) / GST_SECOND, labels[largest(logits)]);
	for (size_t i = 0; i < n_labels; i++)
		total += expf(logits[i] - top);
	for (size_t i = 0; i < MIN(N_BEST, n_labels); i++) {
		size_t best = largest(logits);

		g_string_append_printf(text, "%s%.0f%%  %.*s", i ? "\n" : "",
				       100 * expf(logits[best] - top) / total,
				       (int)strcspn(labels[best], ","), labels[best]);
		logits[best] = -INFINITY;
	}
	markup = g_markup_escape_text(text->str, -1);
	g_object_set(GST_PAD_PARENT(pad), "text", markup, NULL);
	return GST_PAD_PROBE_OK;
}

static void read_labels(const char *path)
{
	g_autofree char *text = NULL;
	GError *error = NULL;

	if (!g_file_get_contents(path, &text, NULL, &error))
		errx(1, "%s", error->message);
	labels = g_strsplit(g_strchomp(text), "\n", 0);
	for (n_labels = 0; labels[n_labels]; n_labels++)
		g_strchomp(labels[n_labels]);
}

int main(int argc, char **argv)
{
	g_autoptr(GstElement) pipeline = NULL;
	g_autoptr(GstElement) overlay = NULL;
	g_autoptr(GstMessage) end = NULL;
	g_autoptr(GstPad) pad = NULL;
	GError *error = NULL;

	gst_init(NULL, NULL);
	if (argc != 5)
		errx(2, "usage: draw PLAN LABELS VIDEO OUTPUT.ogv");
	read_labels(argv[2]);
	pipeline = gst_parse_launch(PIPELINE, &error);
	if (error)
		errx(1, "%s", error->message);
	gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "model::model-file", argv[1],
			    "clip::location", argv[3], "output::location", argv[4], NULL);
	overlay = gst_bin_get_by_name(GST_BIN(pipeline), "text");
	pad = gst_element_get_static_pad(overlay, "video_sink");
	gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, describe, NULL, NULL);

	gst_element_set_state(pipeline, GST_STATE_PLAYING);
	end = gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE,
					 GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
	gst_element_set_state(pipeline, GST_STATE_NULL);
	if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR) {
		gst_message_parse_error(end, &error, NULL);
		errx(1, "%s: %s", GST_MESSAGE_SRC_NAME(end), error->message);
	}
	return 0;
}
