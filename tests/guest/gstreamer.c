// SPDX-License-Identifier: MIT
/*
 * The GStreamer element on real dma-bufs.  While they are in the element their memory is marked as
 * not mappable, so it cannot copy them.
 */
#include <gst/allocators/allocators.h>
#include <gst/app/app.h>
#include <math.h>
#include <unistd.h>

#include "bindings/gstreamer/tests/oracle.h"
#include "tests/guest/kernel.h"

#define WIDTH 40
#define HEIGHT 30
#define SHAPE "30,40,3"

static GstElement *pipeline;

static void set_mappable(GstBuffer *buffer, bool mappable)
{
	for (unsigned int i = 0; i < gst_buffer_n_memory(buffer); i++) {
		GstMemory *memory = gst_buffer_peek_memory(buffer, i);

		ck_assert(gst_is_dmabuf_memory(memory));
		if (mappable)
			GST_MINI_OBJECT_FLAG_UNSET(memory, GST_MEMORY_FLAG_NOT_MAPPABLE);
		else
			GST_MINI_OBJECT_FLAG_SET(memory, GST_MEMORY_FLAG_NOT_MAPPABLE);
	}
}

static GstPadProbeReturn forbid_mapping(GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info,
					void *unused G_GNUC_UNUSED)
{
	set_mappable(GST_PAD_PROBE_INFO_BUFFER(info), false);
	return GST_PAD_PROBE_OK;
}

/* Valid as long as the pipeline. */
static GstElement *child(const char *name)
{
	GstElement *element = gst_bin_get_by_name(GST_BIN(pipeline), name);

	gst_object_unref(element);
	return element;
}

static void play(const char *source)
{
	g_autofree char *plan = write_copying_plan(test_dir(), "u8", SHAPE);
	g_autofree char *text = g_strdup_printf("%s ! weirinference name=model model-file=%s ! "
						"appsink name=sink sync=false max-buffers=1",
						source, plan);
	g_autoptr(GstPad) pad = NULL;
	GError *error = NULL;

	pipeline = gst_parse_launch(text, &error);
	ck_assert_msg(!error, "%s", error ? error->message : "");
	pad = gst_element_get_static_pad(child("model"), "sink");
	gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, forbid_mapping, NULL, NULL);
	gst_element_set_state(pipeline, GST_STATE_PLAYING);
}

static void assert_no_complaint(void)
{
	GstMessage *message = gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline),
						   GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);
	GError *error = NULL;

	if (message)
		gst_structure_get(gst_message_get_structure(message), "gerror", G_TYPE_ERROR,
				  &error, NULL);
	ck_assert_msg(!error, "%s", error ? error->message : "");
}

static void stop(void)
{
	if (pipeline)
		gst_element_set_state(pipeline, GST_STATE_NULL);
	gst_clear_object(&pipeline);
}

/* Checks the next result against its frame, and returns it. */
static float *next_result(void)
{
	g_autoptr(GstSample)
		sample = gst_app_sink_try_pull_sample(GST_APP_SINK(child("sink")), TEST_PATIENCE);
	g_autofree uint8_t *expected = NULL;
	double difference = 0;
	GstVideoInfo info;
	GstBuffer *frame;
	size_t count;
	float *rgb;

	assert_no_complaint();
	ck_assert(sample);
	frame = gst_sample_get_buffer(sample);
	set_mappable(frame, true);
	gst_video_info_from_caps(&info, gst_sample_get_caps(sample));
	expected = convert_with_gstreamer(&info, frame, WIDTH, HEIGHT);
	rgb = values_of(tensor_of(results_of(frame), 0), &count);
	for (size_t i = 0; i < count; i++)
		difference += fabsf(rgb[i] - expected[i]);
	ck_assert_double_lt(difference / count, 2);
	return rgb;
}

/* More frames than the camera has buffers, so that each import is used again. */
START_TEST(camera_frames_are_not_copied)
{
	static const char *const formats[] = { "YUY2", "NV12", "I420", "RGB" };
	g_autofree char *source =
		g_strdup_printf("v4l2src device=" CAMERA
				" io-mode=dmabuf ! video/x-raw,format=%s,width=320,height=180",
				formats[_i]);
	g_autofree float *previous = NULL;

	camera_move_pattern(320, 180);
	play(source);
	for (int i = 0; i < 12; i++) {
		float *rgb = next_result();

		/* Otherwise a stale frame would pass. */
		ck_assert(!previous ||
			  memcmp((char *)rgb, (char *)previous, WIDTH * HEIGHT * 3 * sizeof(*rgb)));
		g_free(previous);
		previous = rgb;
	}
}
END_TEST

static GstMemory *memory_of(const struct dma_buf *buf, size_t offset, size_t size)
{
	g_autoptr(GstAllocator) allocator = gst_dmabuf_allocator_new();
	GstMemory *memory = gst_dmabuf_allocator_alloc(allocator, dup(buf->fd), buf->size);

	gst_memory_resize(memory, offset, size);
	return memory;
}

/* Takes the planes of NV12. */
static void push(GstMemory *luma, GstMemory *chroma)
{
	GstBuffer *frame = gst_buffer_new();

	gst_buffer_append_memory(frame, luma);
	gst_buffer_append_memory(frame, chroma);
	gst_buffer_add_video_meta(frame, 0, GST_VIDEO_FORMAT_NV12, 64, 16);
	gst_app_src_push_buffer(GST_APP_SRC(child("source")), frame);
}

/* As a decoder gives it: a dma-buf for each plane, of which one is still being written. */
START_TEST(planes_apart_and_a_late_writer)
{
	const size_t size = 64 * 16;
	struct dma_buf luma = dma_buf_new(FROM_UDMABUF, 64 * KiB);
	struct gate chroma;

	play("appsrc name=source caps=video/x-raw,format=NV12,width=64,height=16,framerate=0/1");
	memset(luma.bytes + 777, 100, size);
	/* The first frame is slow, which would hide a missing wait. */
	push(memory_of(&luma, 777, size), memory_of(&luma, 777, size / 2));
	g_free(next_result());

	chroma = gate_new(WEIR_ACCESS_WRITE);
	push(memory_of(&luma, 777, size), memory_of(&chroma.buf, 301, size / 2));
	ck_assert(!gst_app_sink_try_pull_sample(GST_APP_SINK(child("sink")), GST_SECOND));
	memset(chroma.buf.bytes + 301, 150, size / 2);
	gate_open(&chroma);
	g_free(next_result());
	gate_free(&chroma);
	dma_buf_free(&luma);
}
END_TEST

int main(void)
{
	Suite *suite = suite_create("gstreamer");
	TCase *tcase = test_case(suite, "dma-bufs", NULL);

	setenv("CK_FORK", "no", 1);
	gst_init(NULL, NULL);
	tcase_add_checked_fixture(tcase, stop, stop);
	tcase_add_loop_test(tcase, camera_frames_are_not_copied, 0, 4);
	tcase_add_test(tcase, planes_apart_and_a_late_writer);
	return test_main(suite);
}
