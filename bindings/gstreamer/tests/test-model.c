// SPDX-License-Identifier: MIT
/* Plans, their .modelinfo files, and the results that reach an app. */
#include "rig.h"

#define CAPS "video/x-raw,format=RGB,width=4,height=4"

static GstBuffer *infer(GstHarness *harness, int level)
{
	GstBuffer *out = gst_harness_push_and_pull(harness, flat_frame(CAPS, level));

	g_assert_nonnull(out);
	return out;
}

static GstHarness *start(const char *plan, const char *properties)
{
	GstHarness *harness = harness_new(plan, properties);

	gst_harness_set_src_caps_str(harness, CAPS);
	return harness;
}

static void assert_tensor(const GstStructure *tensor, const char *text)
{
	g_autoptr(GstStructure) expected = gst_structure_from_string(text, NULL);

	g_assert_nonnull(expected);
	if (!gst_structure_is_subset(tensor, expected))
		g_error("%s is not %s", gst_structure_to_string(tensor), text);
}

static void assert_values(GstBuffer *buffer, const float *expected, size_t n_expected)
{
	size_t count;
	g_autofree float *values = values_of(tensor_of(results_of(buffer), 0), &count);

	g_assert_cmpuint(count, ==, n_expected);
	for (size_t i = 0; i < count; i++)
		g_assert_cmpfloat_with_epsilon(values[i], expected[i], 1e-4);
	gst_buffer_unref(buffer);
}

static void meta_and_message(void)
{
	GstHarness *harness = start(test_copying_plan("f32", "1,3,1,1"), "");
	GstBuffer *buffer = flat_frame(CAPS, 51);
	g_autoptr(GstMessage) message = NULL;
	const GstStructure *posted;
	GstSegment segment;

	gst_segment_init(&segment, GST_FORMAT_TIME);
	segment.start = 1000;
	segment.time = 30;
	segment.base = 5;
	gst_harness_push_event(harness, gst_event_new_segment(&segment));
	GST_BUFFER_PTS(buffer) = 1200;
	GST_BUFFER_DURATION(buffer) = 7;
	buffer = gst_harness_push_and_pull(harness, buffer);
	assert_tensor(tensor_of(results_of(buffer), 0),
		      "tensor,name=copy,id=copy,type=float32,dims=<1,3,1,1>");

	message = wait_for_message(harness->element, GST_MESSAGE_ELEMENT);
	posted = gst_message_get_structure(message);
	assert_tensor(posted, "weir-inference,timestamp=(guint64)1200,duration=(guint64)7,"
			      "stream-time=(guint64)230,running-time=(guint64)205");
	g_assert_true(
		gst_structure_is_equal(tensor_of(posted, 0), tensor_of(results_of(buffer), 0)));
	assert_values(buffer, (float[]){ 0.2F, 0.2F, 0.2F }, 3);

	g_object_set(harness->element, "post-messages", false, NULL);
	gst_buffer_unref(infer(harness, 0));
	assert_silent(harness->element, GST_MESSAGE_ELEMENT);
	gst_harness_teardown(harness);
}

static void modelinfo(void)
{
	const char *plan = test_copying_plan("f32", "1,1,1,3");
	GstHarness *harness;
	GstBuffer *out;

	/* With what editors leave: a byte order mark, carriage returns and spaces. */
	test_write("plan.modelinfo", "\xef\xbb\xbf[modelinfo]\r\nversion=1.0\r\ngroup-id=things\n"
				     "[image]\ndir=input\ntype=float32 \ndims=-1,1,1,3\n"
				     "ranges=0.0,255.0;-1.0,1.0;10,20; \n[copy]\nid=thing \r\n");
	harness = start(plan, "");
	out = infer(harness, 51);
	assert_tensor(tensor_of(results_of(out), 0), "tensor,name=copy,id=thing");
	assert_values(out, (float[]){ 51, -0.6F, 12 }, 3);
	gst_harness_teardown(harness);

	harness = start(plan, "mean=0.5");
	assert_values(infer(harness, 51), (float[]){ -0.3F, -0.3F, -0.3F }, 3);
	gst_harness_teardown(harness);
}

/* The first byte of the picture says how many bytes the output has.  Another is the previous one.
 */
static const char varying_plan[] =
	"{\"weir_plan\": 2, \"kernels\": {}, \"dimensions\": {"
	"  \"batch\": {\"min\": 1, \"max\": 4}, \"n\": {\"min\": 0, \"max\": 5, \"result\": true}},"
	" \"buffers\": {\"count\": {\"bytes\": 4},"
	"  \"image\": {\"role\": \"input\", \"dtype\": \"u8\", \"shape\": [\"batch\", 2, 2, 3]},"
	"  \"some\": {\"role\": \"output\", \"dtype\": \"u8\", \"shape\": [\"batch\", \"n\"]},"
	"  \"before\": {\"role\": \"output\", \"dtype\": \"u8\", \"shape\": [4]},"
	"  \"last\": {\"role\": \"state\", \"dtype\": \"u8\", \"shape\": [4]}},"
	" \"entries\": {\"main\": {\"inputs\": [\"image\"], \"outputs\": [\"some\", \"before\"],"
	"  \"steps\": [{\"copy\": \"last\", \"to\": \"before\"},"
	"   {\"copy\": {\"buffer\": \"image\", \"bytes\": 4}, \"to\": \"last\"},"
	"   {\"copy\": {\"buffer\": \"image\", \"bytes\": 1},"
	"    \"to\": {\"buffer\": \"count\", \"bytes\": 1}},"
	"   {\"read\": \"count\", \"dimension\": \"n\"},"
	"   {\"copy\": {\"buffer\": \"image\", \"bytes\": \"n\"}, \"to\": \"some\"}]}}}";

static void sizes_that_a_run_computes(void)
{
	GstHarness *harness = start(test_write("plan.json", varying_plan), "");
	GstBuffer *out = infer(harness, 3);

	assert_tensor(tensor_of(results_of(out), 0), "tensor,name=some,dims=<1,3>");
	assert_values(out, (float[]){ 3, 3, 3 }, 3);
	out = infer(harness, 0);
	assert_tensor(tensor_of(results_of(out), 0), "tensor,dims=<1,0>");
	assert_values(out, NULL, 0);

	gst_harness_push(harness, flat_frame(CAPS, 6));
	assert_says(harness->element, GST_MESSAGE_ERROR, "\"n\" is 6");
	gst_harness_teardown(harness);
}

static float previous_level(GstHarness *harness, int level)
{
	g_autoptr(GstBuffer) out = infer(harness, level);
	size_t count;
	g_autofree float *values = values_of(tensor_of(results_of(out), 1), &count);

	return values[0];
}

static void state_lasts_until_a_flush(void)
{
	GstHarness *harness = start(test_write("plan.json", varying_plan), "");

	g_assert_cmpfloat(previous_level(harness, 3), ==, 0);
	g_assert_cmpfloat(previous_level(harness, 4), ==, 3);
	flush(harness);
	g_assert_cmpfloat(previous_level(harness, 5), ==, 0);
	gst_harness_teardown(harness);
}

static void assert_refused(const char *plan, const char *properties, const char *words)
{
	g_autoptr(GstElement) element = element_new(plan, properties);

	g_assert_cmpint(gst_element_set_state(element, GST_STATE_PAUSED), ==,
			GST_STATE_CHANGE_FAILURE);
	assert_says(element, GST_MESSAGE_ERROR, words);
	gst_element_set_state(element, GST_STATE_NULL);
}

static const char frame_plan[] =
	"{\"weir_plan\": 2, \"kernels\": {},"
	" \"dimensions\": {\"frame.fourcc\": {\"min\": 1, \"max\": 1}},"
	" \"buffers\": {\"image\": {\"role\": \"input\", \"dtype\": \"u8\", \"shape\": [96]}},"
	" \"entries\": {\"main\": {\"inputs\": [\"image\"], \"outputs\": [], \"steps\": []}}}";

static void refusals(void)
{
	static const char *const files[][2] = {
		{ "nonsense", "plan.json.modelinfo: " },
		{ "", "plan.json.modelinfo is empty" },
		{ "[image]\ndir=input\ntype=float32", "[image]: it needs ranges" },
		{ "[image]\nrange=-1,1", "[image]: the key \"range\" is unknown" },
		{ "[modelinfo]\nranges=-1,1", "the key \"ranges\" is unknown" },
		{ "[modelinfo]\nversion=2.0", "version is 2.0" },
		{ "[logits]\nid=x", "[logits]: the model has no input or output" },
		{ "[image]\nranges=0,1;0,1", "2 ranges for 3 channels" },
		{ "[image]\nranges=PLACEHOLDER", "\"PLACEHOLDER\" is not two numbers" },
		{ "[image]\ncaps=video/x-raw,format=GBR", "format=GBR" },
		{ "[copy]\ntype=uint8", "the model has float32" },
		{ "[copy]\ndims=3,8,9", "axis 2 of the model has 8" },
		{ "[copy]\ndims-order=diagonal", "diagonal" },
	};
	const char *plan;

	assert_refused(NULL, "", "model-file");
	assert_refused("/nonexistent/plan.json", "", "/nonexistent/plan.json");
	assert_refused(test_copying_plan("f32", "1,64"), "", "it has 2 axes");
	assert_refused(test_copying_plan("f32", "1,4,8,8"), "", "neither 1 nor 3 channels");
	assert_refused(test_copying_plan("f32", "2,3,8,8"), "", "a batch of 2");
	assert_refused(test_copying_plan("i32", "3,8,8"), "", "is int32");
	assert_refused(test_write("plan.json", frame_plan), "", "without --frame");
	assert_refused(test_copying_plan("u8", "3,8,8"), "mean=0.5 std=0.5", "become -1 and 1");

	plan = test_copying_plan("f32", "3,8,8");
	assert_refused(plan, "device=abacus", "abacus");
	assert_refused(plan, "mean=1,2", "mean is \"1,2\"");
	assert_refused(plan, "std=1,0,1", "std of 0");
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		test_write("plan.json.modelinfo", files[i][0]);
		assert_refused(plan, "", files[i][1]);
	}
}

void add_model_tests(void)
{
	g_test_add_func("/model/meta-and-message", meta_and_message);
	g_test_add_func("/model/modelinfo", modelinfo);
	g_test_add_func("/model/sizes-that-a-run-computes", sizes_that_a_run_computes);
	g_test_add_func("/model/state-lasts-until-a-flush", state_lasts_until_a_flush);
	g_test_add_func("/model/refusals", refusals);
}
