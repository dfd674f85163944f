// SPDX-License-Identifier: MIT
/* Runs the element's tests on $WEIR_DEVICE, and holds their shared steps. */
#include <glib/gstdio.h>
#include <unistd.h>

#include "rig.h"

static char *folder;

static void remove_folder(void *unused G_GNUC_UNUSED)
{
	g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);

	for (const char *name; (name = g_dir_read_name(files));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);

		g_remove(path);
	}
	g_rmdir(folder);
	g_clear_pointer(&folder, g_free);
}

const char *test_folder(void)
{
	if (!folder) {
		folder = g_dir_make_tmp("weir-gst.XXXXXX", NULL);
		g_assert_nonnull(folder);
		g_test_queue_destroy(remove_folder, NULL);
	}
	return folder;
}

const char *test_write(const char *name, const char *text)
{
	char *path = g_build_filename(test_folder(), name, NULL);

	g_assert_true(g_file_set_contents(path, text, -1, NULL));
	g_test_queue_free(path);
	return path;
}

const char *test_copying_plan(const char *dtype, const char *shape)
{
	char *path = write_copying_plan(test_folder(), dtype, shape);

	g_test_queue_free(path);
	return path;
}

GstElement *element_new(const char *plan, const char *properties)
{
	g_autofree char *text = g_strconcat("weirinference ", properties, NULL);
	g_autoptr(GstBus) bus = gst_bus_new();
	GError *error = NULL;
	GstElement *element = gst_parse_launch(text, &error);

	g_assert_no_error(error);
	g_object_set(element, "model-file", plan, NULL);
	gst_element_set_bus(element, bus);
	return gst_object_ref_sink(element);
}

GstHarness *harness_new(const char *plan, const char *properties)
{
	g_autoptr(GstElement) element = element_new(plan, properties);

	gst_element_set_state(element, GST_STATE_PAUSED);
	assert_silent(element, GST_MESSAGE_ERROR);
	return gst_harness_new_with_element(element, "sink", "src");
}

void flush(GstHarness *harness)
{
	GstSegment segment;

	gst_segment_init(&segment, GST_FORMAT_TIME);
	gst_harness_push_event(harness, gst_event_new_flush_start());
	g_assert_true(gst_harness_push_event(harness, gst_event_new_flush_stop(true)));
	g_assert_true(gst_harness_push_event(harness, gst_event_new_segment(&segment)));
}

static void pipeline_free(void *pipeline)
{
	gst_element_set_state(pipeline, GST_STATE_NULL);
	gst_object_unref(pipeline);
}

GstElement *pipeline_new(const char *format, ...)
{
	g_autofree char *text = NULL;
	GError *error = NULL;
	GstElement *pipeline;
	va_list arguments;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	pipeline = gst_parse_launch(text, &error);
	g_assert_no_error(error);
	g_test_queue_destroy(pipeline_free, pipeline);
	return pipeline;
}

/* Of an error or a warning. */
static const char *text_of(GstMessage *message)
{
	const GValue *value = gst_structure_get_value(gst_message_get_structure(message), "gerror");

	return value ? ((const GError *)g_value_get_boxed(value))->message : "";
}

static void fail_with(GstMessage *message)
{
	g_error("unexpected %s: %s", GST_MESSAGE_TYPE_NAME(message), text_of(message));
}

GstMessage *wait_for_message(GstElement *element, GstMessageType type)
{
	GstMessage *message = gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(element), PATIENCE,
							 type | GST_MESSAGE_ERROR);

	g_assert_nonnull(message);
	if (!(GST_MESSAGE_TYPE(message) & type))
		fail_with(message);
	return message;
}

void assert_says(GstElement *element, GstMessageType type, const char *words)
{
	g_autoptr(GstMessage) message = wait_for_message(element, type);

	if (!strstr(text_of(message), words))
		g_error("\"%s\" lacks \"%s\"", text_of(message), words);
}

void assert_silent(GstElement *element, GstMessageType types)
{
	GstMessage *message = gst_bus_pop_filtered(GST_ELEMENT_BUS(element), types);

	if (message)
		fail_with(message);
}

GstBuffer *flat_frame(const char *caps, int level)
{
	g_autoptr(GstCaps) parsed = gst_caps_from_string(caps);
	GstVideoInfo info;
	GstBuffer *buffer;

	g_assert_true(gst_video_info_from_caps(&info, parsed));
	buffer = gst_buffer_new_allocate(NULL, info.size, NULL);
	gst_buffer_memset(buffer, 0, level, info.size);
	return buffer;
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	gst_init(NULL, NULL);
	/* A hang is a failure. */
	alarm(900);
	add_convert_tests();
	add_model_tests();
	add_stream_tests();
	add_decoder_tests();
	return g_test_run();
}
