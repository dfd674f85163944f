// SPDX-License-Identifier: MIT
/* Detectors' boxes, and from GStreamer 1.28 the stock decoders, in real pipelines. */
#include <gst/app/app.h>
#ifdef HAVE_TENSOR_META
#include <gst/analytics/analytics.h>
#endif

#include "rig.h"

/* A red box of 80x60 at 160,60 in a frame of 320x180. */
#define RED_BOX                                                                      \
	"videotestsrc num-buffers=3 pattern=red ! video/x-raw,width=80,height=60 ! " \
	"compositor background=black sink_0::xpos=160 sink_0::ypos=60 ! "            \
	"video/x-raw,format=NV12,width=320,height=180"
#define SSD "ssd-mobilenet-v1-variant-1-out"
#define FACE "ultra-lightweight-face-detection-rfb-320-v1-variant-1-out"

static const char *const fits[] = { "stretch", "letterbox", "crop" };

/* An output, which is a part of what find.comp writes. */
struct part {
	const char *name, *shape;
	int offset, bytes;
};

struct detector {
	const char *decoder, *modelinfo;
	struct part parts[5];
};

static const struct detector yolo = {
	"yolov8tensordec",
	"[modelinfo]\ngroup-id=yolo-v8-out\n[cells]\nid=yolo-v8-out\ndims-order=col-major\n",
	{ { "cells", "1,6,1", 0, 24 } },
};

static const char *write_detector(const struct detector *detector)
{
	static const uint32_t spirv[] = {
#include "bindings/gstreamer/tests/find.spv.h"
	};
	g_autoptr(GString) buffers = g_string_new(NULL);
	g_autoptr(GString) steps = g_string_new(NULL);
	g_autofree char *json = NULL;

	for (const struct part *part = detector->parts; part->name; part++) {
		g_string_append_printf(buffers,
				       ", \"%s\": {\"role\": \"output\", "
				       "\"dtype\": \"f32\", \"shape\": [%s]}",
				       part->name, part->shape);
		g_string_append_printf(
			steps,
			", {\"copy\": {\"buffer\": \"all\", \"offset\": %d, \"bytes\": %d}, "
			"\"to\": \"%s\"}",
			part->offset, part->bytes, part->name);
	}
	json = g_strdup_printf(
		"{\"weir_plan\": 1, \"kernels\": {\"find\": {\"spirv\": \"find.spv\"}},"
		" \"buffers\": {\"all\": {\"bytes\": 80},"
		"  \"image\": {\"role\": \"input\", \"dtype\": \"f32\", \"shape\": [1, 3, 48, 64]}%s},"
		" \"steps\": [{\"kernel\": \"find\", \"groups\": [1, 1, 1],"
		"  \"bind\": [\"image\", \"all\"]}%s]}",
		buffers->str, steps->str);
	g_assert_true(g_file_set_contents(test_write("find.spv", ""), (const char *)spirv,
					  sizeof(spirv), NULL));
	test_write("plan.json.modelinfo", detector->modelinfo);
	return test_write("plan.json", json);
}

/* The first frame that reaches the element called "sink". */
static GstBuffer *first_frame(GstElement *pipeline)
{
	g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
	g_autoptr(GstSample) sample = NULL;

	gst_element_set_state(pipeline, GST_STATE_PAUSED);
	gst_message_unref(wait_for_message(pipeline, GST_MESSAGE_ASYNC_DONE));
	sample = gst_app_sink_pull_preroll(GST_APP_SINK(sink));
	return gst_buffer_ref(gst_sample_get_buffer(sample));
}

/* A pixel of the model's input is up to 5 of the frame's. */
static void assert_red_box(float x, float y, float width, float height)
{
	g_assert_cmpfloat_with_epsilon(x, 160, 4);
	g_assert_cmpfloat_with_epsilon(y, 60, 4);
	g_assert_cmpfloat_with_epsilon(x + width, 240, 4);
	g_assert_cmpfloat_with_epsilon(y + height, 120, 4);
}

static void boxes_are_in_the_frame(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(fits); i++) {
		g_autoptr(GstBuffer) frame = first_frame(pipeline_new(
			RED_BOX " ! weirinference model-file=%s fit=%s ! appsink name=sink",
			write_detector(&yolo), fits[i]));
		size_t count;
		g_autofree float *box = values_of(tensor_of(results_of(frame), 0), &count);

		assert_red_box(box[0] - box[2] / 2, box[1] - box[3] / 2, box[2], box[3]);
	}
}

static void masks_are_refused(void)
{
	static const struct detector masks = {
		.modelinfo = "[cells]\nid=yolo-v8-segmentation-out-detections\n",
		.parts = { { "cells", "1,6,1", 0, 24 } },
	};
	GstElement *pipeline = pipeline_new(RED_BOX " ! weirinference model-file=%s ! fakesink",
					    write_detector(&masks));

	gst_element_set_state(pipeline, GST_STATE_PAUSED);
	assert_says(pipeline, GST_MESSAGE_ERROR, "scale the video to 64x48");
}

#ifdef HAVE_TENSOR_META
static const struct detector ssd = {
	"ssdtensordec",
	"[modelinfo]\ngroup-id=" SSD "\n[count]\nid=generic-variant-1-out-count\n"
	"[boxes]\nid=" SSD "-boxes\ndims=1,-1,4\n[scores]\nid=" SSD "-scores\ndims=1,-1\n"
	"[classes]\nid=" SSD "-classes\ndims=1,-1\n",
	{ { "boxes", "1,1,4", 32, 16 },
	  { "scores", "1,1", 20, 4 },
	  { "classes", "1,1", 64, 4 },
	  { "count", "1", 64, 4 } },
};

static const struct detector face = {
	"ultralightfacedetectortensordec",
	"[modelinfo]\ngroup-id=" FACE "\n[boxes]\nid=" SSD "-boxes\n[scores]\nid=" FACE "-scores\n",
	{ { "boxes", "1,1,4", 48, 16 }, { "scores", "1,1,2", 16, 8 } },
};

static GstAnalyticsMtd only_finding(GstBuffer *frame, GstAnalyticsMtdType type)
{
	GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(frame);
	GstAnalyticsMtd found, another;
	void *state = NULL;

	g_assert_nonnull(meta);
	g_assert_true(gst_analytics_relation_meta_iterate(meta, &state, type, &found));
	g_assert_false(gst_analytics_relation_meta_iterate(meta, &state, type, &another));
	return found;
}

static void decoder_finds_the_box(const void *data)
{
	const struct detector *detector = data;

	for (size_t i = 0; i < G_N_ELEMENTS(fits); i++) {
		g_autoptr(GstBuffer) frame = first_frame(pipeline_new(
			RED_BOX " ! weirinference model-file=%s fit=%s ! %s ! appsink name=sink",
			write_detector(detector), fits[i], detector->decoder));
		GstAnalyticsMtd box = only_finding(frame, gst_analytics_od_mtd_get_mtd_type());
		int x, y, width, height;
		float confidence;

		gst_analytics_od_mtd_get_location(&box, &x, &y, &width, &height, &confidence);
		assert_red_box(x, y, width, height);
		g_assert_cmpfloat_with_epsilon(confidence, 0.9, 1e-6);
	}
}

/* Its scores are the mean red, green and blue of the frame. */
static const char *write_classifier(const char *modelinfo)
{
	test_write("plan.json.modelinfo", modelinfo);
	return test_write(
		"plan.json",
		"{\"weir_plan\": 1, \"kernels\": {}, \"buffers\": {"
		" \"image\": {\"role\": \"input\", \"dtype\": \"f32\", \"shape\": [1, 3, 1, 1]},"
		" \"logits\": {\"role\": \"output\", \"dtype\": \"f32\", \"shape\": [1, 3]}},"
		" \"steps\": [{\"copy\": \"image\", \"to\": \"logits\"}]}");
}

static GstElement *classify(const char *colour, const char *modelinfo)
{
	return pipeline_new(
		"videotestsrc pattern=%s ! video/x-raw,format=YUY2,width=32,height=32 ! "
		"weirinference model-file=%s ! classifiertensordecoder labels-file=%s ! "
		"appsink name=sink",
		colour, write_classifier(modelinfo),
		test_write("labels.txt", "red\ngreen\nblue\n"));
}

static void classifier_names_the_colour(void)
{
	static const char *const colours[] = { "red", "green", "blue" };

	for (size_t i = 0; i < G_N_ELEMENTS(colours); i++) {
		g_autoptr(GstBuffer) frame = first_frame(
			classify(colours[i], "[modelinfo]\ngroup-id=classification-generic-out\n"
					     "[image]\nranges=0,3\n"
					     "[logits]\nid=classification-generic-out\n"));
		GstAnalyticsMtd class = only_finding(frame, gst_analytics_cls_mtd_get_mtd_type());

		g_assert_cmpstr(g_quark_to_string(gst_analytics_cls_mtd_get_quark(&class, 0)), ==,
				colours[i]);
		/* The softmax of 3, 0 and 0. */
		g_assert_cmpfloat_with_epsilon(gst_analytics_cls_mtd_get_level(&class, 0), 0.909,
					       0.01);
	}
}

static void decoder_that_would_find_nothing(void)
{
	static const char *const files[][2] = {
		{ "[modelinfo]", "needs a group-id" },
		{ "[modelinfo]\ngroup-id=classification-generic-out\n[logits]\nid=misspelt",
		  "misspelt" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		GstElement *pipeline = classify("red", files[i][0]);

		gst_element_set_state(pipeline, GST_STATE_PAUSED);
		assert_says(pipeline, GST_MESSAGE_ERROR, files[i][1]);
	}
}
#endif

void add_decoder_tests(void)
{
	g_test_add_func("/boxes/are-in-the-frame", boxes_are_in_the_frame);
	g_test_add_func("/boxes/masks-are-refused", masks_are_refused);
#ifdef HAVE_TENSOR_META
	g_test_add_func("/decoders/classifier", classifier_names_the_colour);
	g_test_add_data_func("/decoders/yolo", &yolo, decoder_finds_the_box);
	g_test_add_data_func("/decoders/ssd", &ssd, decoder_finds_the_box);
	g_test_add_data_func("/decoders/face", &face, decoder_finds_the_box);
	g_test_add_func("/decoders/that-would-find-nothing", decoder_that_would_find_nothing);
#endif
}
