// SPDX-License-Identifier: MIT
/* The conversion of frames, seen through a model that copies its input. */
#include <gst/allocators/allocators.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rig.h"

#define DMA_DRM "video/x-raw(memory:DMABuf),format=DMA_DRM,width=2,height=600,drm-format="
#define PICK(random, array) (array)[g_rand_int_range(random, 0, G_N_ELEMENTS(array))]

static const char *const formats[] = {
	"NV12", "I420", "YUY2", "RGB",	"NV21", "YV12", "UYVY", "NV16", "Y42B",
	"Y444", "BGR",	"RGBx", "BGRx", "xRGB", "xBGR", "RGBA", "BGRA", "GRAY8",
};

/* A level for a component at a place in the picture, in pixels. */
typedef double pattern_fn(int component, double x, double y, const void *user);

static GstVideoInfo info_of(const char *caps)
{
	g_autoptr(GstCaps) parsed = gst_caps_from_string(caps);
	const char *site = gst_structure_get_string(gst_caps_get_structure(parsed, 0),
						    "chroma-site");
	GstVideoInfo info;

	g_assert_true(gst_video_info_from_caps(&info, parsed));
	/* GStreamer 1.22 loses it. */
	if (site)
		info.chroma_site = gst_video_chroma_site_from_string(site);
	return info;
}

static double site_of(int index, int shift, bool cosited)
{
	return (index << shift) + (shift && !cosited ? 0.5 : 0);
}

static GstBuffer *draw(const GstVideoInfo *info, pattern_fn *pattern, const void *user)
{
	GstBuffer *buffer = gst_buffer_new_allocate(NULL, info->size, NULL);
	bool left = info->chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED;
	bool top = info->chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED;
	GstVideoFrame frame;

	gst_buffer_memset(buffer, 0, 255, info->size);
	g_assert_true(gst_video_frame_map(&frame, info, buffer, GST_MAP_WRITE));
	for (int c = 0; c < MIN((int)info->finfo->n_components, 3); c++) {
		for (int y = 0; y < GST_VIDEO_FRAME_COMP_HEIGHT(&frame, c); y++) {
			uint8_t *row = GST_VIDEO_FRAME_COMP_DATA(&frame, c) +
				       y * GST_VIDEO_FRAME_COMP_STRIDE(&frame, c);

			for (int x = 0; x < GST_VIDEO_FRAME_COMP_WIDTH(&frame, c); x++)
				row[x * GST_VIDEO_FRAME_COMP_PSTRIDE(&frame, c)] = lround(
					pattern(c, site_of(x, info->finfo->w_sub[c], left),
						site_of(y, info->finfo->h_sub[c], top), user));
		}
	}
	gst_video_frame_unmap(&frame);
	return buffer;
}

/* The same picture with other strides and offsets, amid noise, and cut into several memories. */
static GstBuffer *scatter(const GstVideoInfo *info, GstBuffer *tidy, GRand *random)
{
	size_t size = 0, room = 2 * info->size + 256 * (info->height + 1), cut;
	size_t offsets[GST_VIDEO_MAX_PLANES] = {};
	int strides[GST_VIDEO_MAX_PLANES] = {};
	uint8_t *bytes = g_malloc(room);
	GstBuffer *buffer;

	for (size_t i = 0; i < room; i++)
		bytes[i] = g_rand_int(random);
	for (int plane = info->finfo->n_planes - 1; plane >= 0; plane--) {
		int rows = GST_VIDEO_INFO_COMP_HEIGHT(info, plane), length = info->stride[plane];
		int stride = length + g_rand_int_range(random, 0, 40);
		bool upwards = g_rand_int_range(random, 0, 5) == 0;

		size += g_rand_int_range(random, 0, 70);
		offsets[plane] = size + (upwards ? (rows - 1) * stride : 0);
		strides[plane] = upwards ? -stride : stride;
		for (int y = 0; y < rows; y++)
			gst_buffer_extract(tidy, info->offset[plane] + y * length,
					   bytes + offsets[plane] + y * strides[plane], length);
		size += rows * stride;
	}
	cut = g_rand_int_range(random, 1, size);
	buffer = gst_buffer_append(gst_buffer_new_memdup(bytes, cut),
				   gst_buffer_new_memdup(bytes + cut, size - cut));
	g_free(bytes);
	gst_buffer_add_video_meta_full(buffer, 0, info->finfo->format, info->width, info->height,
				       info->finfo->n_planes, offsets, strides);
	return buffer;
}

/* Takes @buffer, and gives the model's input.  @place may be NULL. */
static float *infer(GstHarness *harness, GstBuffer *buffer, GstVideoRectangle *place)
{
	g_autoptr(GstBuffer) out = NULL;
	const GstStructure *results;
	GstFlowReturn flow;
	size_t count;

	flow = gst_harness_push(harness, buffer);
	assert_silent(harness->element, GST_MESSAGE_ERROR);
	g_assert_cmpint(flow, ==, GST_FLOW_OK);
	out = gst_harness_pull(harness);
	g_assert_nonnull(out);
	results = results_of(out);
	if (place)
		*place = (GstVideoRectangle){ int_of(results, "x"), int_of(results, "y"),
					      int_of(results, "width"), int_of(results, "height") };
	return values_of(tensor_of(results, 0), &count);
}

/* The input of a model that takes levels from 0 to 255, with the channels last. */
static float *infer_once(const char *caps, GstBuffer *buffer, const char *shape,
			 const char *properties, GstVideoRectangle *place)
{
	g_autofree char *all = g_strconcat("std=0.00392156863 ", properties, NULL);
	GstHarness *harness = harness_new(test_copying_plan("f32", shape), all);
	float *values;

	gst_harness_set_src_caps_str(harness, caps);
	values = infer(harness, buffer, place);
	gst_harness_teardown(harness);
	return values;
}

/* Random cases against GStreamer's converter */

struct waves {
	double across[3], down[3], phase[3], middle[3], height[3];
};

static double wave(int c, double x, double y, const void *user)
{
	const struct waves *waves = user;

	return waves->middle[c] +
	       waves->height[c] * sin(x * waves->across[c] + y * waves->down[c] + waves->phase[c]);
}

/* Smooth after the shrinking too, since the two treat edges differently, and nearly in gamut. */
static struct waves random_waves(GRand *random, const GstVideoInfo *info, int width, int height)
{
	double across = 0.15 * MIN(1, (double)width / info->width);
	double down = 0.15 * MIN(1, (double)height / info->height);
	struct waves waves;

	for (int c = 0; c < 3; c++) {
		bool is_chroma = c && GST_VIDEO_INFO_IS_YUV(info);

		waves.across[c] = g_rand_double_range(random, -across, across) / (1 + is_chroma);
		waves.down[c] = g_rand_double_range(random, -down, down) / (1 + is_chroma);
		waves.phase[c] = g_rand_double_range(random, 0, 2 * G_PI);
		waves.middle[c] = 128 + (is_chroma ? g_rand_int_range(random, -20, 20) : 0);
		waves.height[c] = is_chroma ? 12 : 45;
	}
	return waves;
}

struct model {
	const char *dtype, *fit;
	int width, height, channels, pad;
	bool channels_first, bgr, normalised;
};

static const float means[] = { 0.485F, 0.456F, 0.406F }, stds[] = { 0.229F, 0.224F, 0.225F };

static struct model random_model(GRand *random)
{
	static const char *const dtypes[] = { "f32", "f32", "f16", "u8", "i8" };
	static const char *const fits[] = { "stretch", "letterbox", "crop" };
	struct model model;

	model.dtype = PICK(random, dtypes);
	model.fit = PICK(random, fits);
	model.width = g_rand_int_range(random, 8, 70);
	model.height = g_rand_int_range(random, 8, 70);
	model.channels = g_rand_int_range(random, 0, 6) ? 3 : 1;
	model.pad = g_rand_int_range(random, 0, 256);
	model.channels_first = g_rand_boolean(random);
	model.bgr = g_rand_boolean(random);
	model.normalised = model.dtype[0] == 'f' && model.channels == 3 && g_rand_boolean(random);
	return model;
}

static GstHarness *harness_for(const struct model *model)
{
	g_autofree char *shape = model->channels_first ?
					 g_strdup_printf("1,%d,%d,%d", model->channels,
							 model->height, model->width) :
					 g_strdup_printf("1,%d,%d,%d", model->height, model->width,
							 model->channels);
	g_autofree char *properties = g_strdup_printf(
		"fit=%s pad=%d bgr=%d %s", model->fit, model->pad, model->bgr,
		model->normalised ? "mean=0.485,0.456,0.406 std=0.229,0.224,0.225" : "");

	g_test_message("%s [%s] %s", model->dtype, shape, properties);
	return harness_new(test_copying_plan(model->dtype, shape), properties);
}

/* From 0 to 255 again. */
static double level_at(const struct model *model, const float *values, int x, int y, int channel)
{
	int pixel = y * model->width + x;
	double value =
		values[model->channels_first ? channel * model->width * model->height + pixel :
					       pixel * model->channels + channel];

	if (model->normalised)
		value = value * stds[channel] + means[channel];
	if (model->dtype[0] == 'f')
		return 255 * value;
	return model->dtype[0] == 'i' ? value + 128 : value;
}

static double worst_difference(const struct model *model, const float *values, const uint8_t *rgb,
			       const GstVideoRectangle *place)
{
	const uint8_t pad[] = { model->pad, model->pad, model->pad };
	double worst = 0;

	for (int i = 0; i < model->width * model->height * model->channels; i++) {
		int channel = i % model->channels, pixel = i / model->channels;
		int x = pixel % model->width, y = pixel / model->width;
		unsigned int column = x - place->x, row = y - place->y;
		bool inside = column < (unsigned int)place->w && row < (unsigned int)place->h;
		const uint8_t *colour = inside ? rgb + 3 * (row * place->w + column) : pad;
		double expected = colour[model->bgr ? 2 - channel : channel], difference;

		if (model->channels == 1)
			expected = 0.299 * colour[0] + 0.587 * colour[1] + 0.114 * colour[2];
		difference = fabs(level_at(model, values, x, y, channel) - expected);
		g_assert_false(isnan(difference));
		worst = MAX(worst, difference);
	}
	return worst;
}

static char *random_caps(GRand *random, const char *format)
{
	/* The numbers are the range, the matrix, the transfer function and the primaries. */
	static const char *const of_yuv[] = { "bt601",	 "bt709",   "bt2020",
					      "1:4:0:0", "1:3:0:0", "1:6:0:0" };
	static const char *const sites[] = { "jpeg", "mpeg2", "cosited" };
	const GstVideoFormatInfo *info =
		gst_video_format_get_info(gst_video_format_from_string(format));
	const char *colorimetry = GST_VIDEO_FORMAT_INFO_IS_YUV(info) ? PICK(random, of_yuv) :
								       "sRGB";
	const char *site = PICK(random, sites);
	int width = g_rand_int_range(random, 20, 200), height = g_rand_int_range(random, 20, 200);

	return g_strdup_printf(
		"video/x-raw,format=%s,width=%d,height=%d,colorimetry=%s,chroma-site=%s", format,
		width, height, GST_VIDEO_FORMAT_INFO_IS_GRAY(info) ? "1:4:0:0" : colorimetry, site);
}

static double try_case(GRand *random, const char *format)
{
	const struct model model = random_model(random);
	g_autofree char *caps = random_caps(random, format);
	const GstVideoInfo info = info_of(caps);
	const struct waves waves = random_waves(random, &info, model.width, model.height);
	g_autoptr(GstBuffer) tidy = draw(&info, wave, &waves);
	GstHarness *harness = harness_for(&model);
	g_autofree float *values = NULL;
	g_autofree uint8_t *rgb = NULL;
	GstVideoRectangle place;

	g_test_message("%s", caps);
	gst_harness_set_src_caps_str(harness, caps);
	values = infer(harness, scatter(&info, tidy, random), &place);
	gst_harness_teardown(harness);
	rgb = convert_with_gstreamer(&info, tidy, place.w, place.h);
	return worst_difference(&model, values, rgb, &place);
}

/* $WEIR_TEST_SEED and $RANDOM_COUNT choose other cases. */
static void random_cases(void)
{
	const char *seed = g_getenv("WEIR_TEST_SEED") ?: "1",
		   *cases = g_getenv("RANDOM_COUNT") ?: "36";
	g_autoptr(GRand) random = g_rand_new_with_seed(g_ascii_strtoull(seed, NULL, 10));
	double worst = 0;

	for (size_t i = 0; i < g_ascii_strtoull(cases, NULL, 10); i++) {
		double difference = try_case(random, formats[i % G_N_ELEMENTS(formats)]);

		g_test_message("case %zu differs by %.2f levels", i, difference);
		worst = MAX(worst, difference);
	}
	g_assert_cmpfloat(worst, <=, 4);
}

/* Cases whose right answer is known */

static double flat(int c, double x G_GNUC_UNUSED, double y G_GNUC_UNUSED, const void *user)
{
	return ((const int *)user)[c];
}

/* Red, green and blue at 75%, as the standards' colour bars have them. */
static void colour_bars(void)
{
	static const struct {
		const char *format;
		int levels[3][3];
	} bars[] = {
		{ "NV12,colorimetry=bt601",
		  { { 65, 100, 212 }, { 112, 72, 58 }, { 35, 212, 114 } } },
		{ "NV12,colorimetry=bt709",
		  { { 51, 109, 212 }, { 133, 63, 52 }, { 28, 212, 120 } } },
		{ "NV12,colorimetry=bt2020",
		  { { 59, 105, 212 }, { 127, 67, 51 }, { 26, 212, 121 } } },
		{ "NV12,colorimetry=1:4:0:0",
		  { { 57, 96, 224 }, { 112, 65, 48 }, { 22, 224, 112 } } },
		{ "NV12,colorimetry=1:0:0:0",
		  { { 57, 96, 224 }, { 112, 65, 48 }, { 22, 224, 112 } } },
		{ "RGB,colorimetry=2:1:0:0",
		  { { 180, 16, 16 }, { 16, 180, 16 }, { 16, 16, 180 } } },
		/* This does not suit YUV, and GStreamer takes BT.601 instead, range and all. */
		{ "NV12,colorimetry=sRGB",
		  { { 65, 100, 212 }, { 112, 72, 58 }, { 35, 212, 114 } } },
	};
	GstHarness *harness = harness_new(test_copying_plan("u8", "1,1,3"), "");

	for (size_t i = 0; i < G_N_ELEMENTS(bars); i++) {
		g_autofree char *caps =
			g_strconcat("video/x-raw,width=3,height=1,format=", bars[i].format, NULL);
		const GstVideoInfo info = info_of(caps);

		gst_harness_set_src_caps_str(harness, caps);
		for (int bar = 0; bar < 3; bar++) {
			g_autofree float *rgb = infer(harness,
						      draw(&info, flat, bars[i].levels[bar]), NULL);

			for (int c = 0; c < 3; c++)
				g_assert_cmpfloat_with_epsilon(rgb[c], c == bar ? 191 : 0, 1.5);
		}
	}
	gst_harness_teardown(harness);
}

static double chroma_ramps(int c, double x, double y, const void *unused G_GNUC_UNUSED)
{
	return c ? 128 + 8 * ((c == 1 ? x : y) - 8) : 128;
}

/* A linear filter keeps a ramp exactly, and half a pixel would move this one by 6 or 7 levels. */
static void chroma_sites(void)
{
	static const char *const sites[] = { "jpeg", "mpeg2", "cosited", "v-cosited" };

	for (size_t i = 0; i < G_N_ELEMENTS(sites); i++) {
		g_autofree char *caps = g_strconcat("video/x-raw,format=I420,width=16,height=16,",
						    "colorimetry=1:4:0:0,chroma-site=", sites[i],
						    NULL);
		const GstVideoInfo info = info_of(caps);
		g_autofree float *rgb = infer_once(caps, draw(&info, chroma_ramps, NULL), "16,16,3",
						   "", NULL);

		for (int at = 1; at < 15; at++) {
			const float *pixel = rgb + 3 * (16 * at + 15 - at);

			g_assert_cmpfloat_with_epsilon(pixel[0], 128 + 1.402 * 8 * (at - 8), 0.1);
			g_assert_cmpfloat_with_epsilon(pixel[2], 128 + 1.772 * 8 * (7 - at), 0.1);
		}
	}
}

static double grid(int c G_GNUC_UNUSED, double x, double y, const void *unused G_GNUC_UNUSED)
{
	return (int)x % 4 == 1 && (int)y % 2 ? 240 : 0;
}

/* Fine detail averages out.  The widest step and the largest factor make the longest loops. */
static void large_shrink(void)
{
	const char *caps = "video/x-raw,format=BGRx,width=2560,height=2048";
	const GstVideoInfo info = info_of(caps);
	g_autofree float *rgb = infer_once(caps, draw(&info, grid, NULL), "32,40,3", "", NULL);

	for (int i = 0; i < 32 * 40 * 3; i++)
		g_assert_cmpfloat_with_epsilon(rgb[i], 30, 0.5);
}

static void places(void)
{
	static const struct {
		const char *caps, *fit;
		GstVideoRectangle place;
	} cases[] = {
		{ "width=160,height=90", "fit=stretch", { 0, 0, 32, 32 } },
		{ "width=160,height=90", "fit=letterbox", { 0, 7, 32, 18 } },
		{ "width=45,height=90", "fit=letterbox", { 8, 0, 16, 32 } },
		{ "width=45,height=90,pixel-aspect-ratio=4/1", "fit=letterbox", { 0, 8, 32, 16 } },
		{ "width=160,height=80", "fit=crop", { -16, 0, 64, 32 } },
		{ "width=1,height=3", "fit=crop", { 0, -32, 32, 96 } },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *caps = g_strconcat("video/x-raw,format=RGB,", cases[i].caps, NULL);
		GstVideoRectangle place;

		g_free(infer_once(caps, flat_frame(caps, 0), "32,32,3", cases[i].fit, &place));
		g_assert_cmpmem(&place, sizeof(place), &cases[i].place, sizeof(place));
	}
}

static double ramps(int c, double x, double y, const void *unused G_GNUC_UNUSED)
{
	return c ? 128 : 10 * y + x;
}

static void crop_meta(void)
{
	const char *caps = "video/x-raw,format=NV12,width=4,height=4,colorimetry=1:4:0:0";
	const GstVideoInfo whole = info_of("video/x-raw,format=NV12,width=10,height=12");
	GstBuffer *buffer = draw(&whole, ramps, NULL);
	GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(buffer);
	g_autofree float *rgb = NULL;

	gst_buffer_add_video_meta(buffer, 0, GST_VIDEO_FORMAT_NV12, 10, 12);
	crop->x = 2;
	crop->y = 6;
	crop->width = crop->height = 4;
	rgb = infer_once(caps, buffer, "4,4,3", "", NULL);
	for (int y = 0; y < 4; y++) {
		for (int i = 0; i < 4 * 3; i++)
			g_assert_cmpint(lroundf(rgb[12 * y + i]), ==, 10 * (6 + y) + 2 + i / 3);
	}
}

/* As videocrop leaves it, for an odd margin.  The ramps must come out where they were. */
static void crop_between_chroma_samples(void)
{
	static const char *const kinds[] = { "I420,chroma-site=jpeg", "NV12,chroma-site=cosited",
					     "YUY2,chroma-site=mpeg2" };

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		g_autofree char *caps = g_strconcat(
			"video/x-raw,width=16,height=16,colorimetry=1:4:0:0,format=", kinds[i],
			NULL);
		const GstVideoInfo info = info_of(caps);
		GstBuffer *buffer = draw(&info, chroma_ramps, NULL);
		GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(buffer);
		g_autofree float *rgb = NULL;

		crop->x = 3;
		crop->y = 5;
		crop->width = crop->height = 8;
		rgb = infer_once(caps, buffer, "8,8,3", "", NULL);
		for (int at = 0; at < 8; at++) {
			const float *pixel = rgb + 3 * (8 * at + at);

			g_assert_cmpfloat_with_epsilon(pixel[0], 128 + 1.402 * 8 * (at - 3), 0.1);
			g_assert_cmpfloat_with_epsilon(pixel[2], 128 + 1.772 * 8 * (at - 5), 0.1);
		}
	}
}

/* tests/guest has real dma-bufs.  This descriptor is none, so no device can import it. */
static void failed_import_is_copied(void)
{
	GstHarness *harness = harness_new(test_copying_plan("u8", "1,1,3"), "");
	g_autoptr(GstAllocator) allocator = gst_dmabuf_allocator_new();

	gst_harness_set_src_caps_str(harness, "video/x-raw,format=RGB,width=4,height=1");
	for (int i = 0; i < 2; i++) {
		GstBuffer *buffer = gst_buffer_new();
		int fd = memfd_create("frame", MFD_CLOEXEC);
		g_autoptr(GstBuffer) out = NULL;
		g_autofree float *rgb = NULL;
		size_t count;

		g_assert_cmpint(write(fd, "abcabcabcabc", 12), ==, 12);
		gst_buffer_append_memory(buffer, gst_dmabuf_allocator_alloc(allocator, fd, 12));
		out = gst_harness_push_and_pull(harness, buffer);
		rgb = values_of(tensor_of(results_of(out), 0), &count);
		g_assert_cmpfloat(rgb[2], ==, 'c');
	}
	assert_says(harness->element, GST_MESSAGE_WARNING, "copying dma-buf frames: ");
	assert_silent(harness->element, GST_MESSAGE_WARNING);
	gst_harness_teardown(harness);
}

#if GST_CHECK_VERSION(1, 24, 0)
/* Such caps hide the format, on which the default colorimetry depends: BT.709 at this height. */
static void dma_drm_caps(void)
{
	const GstVideoInfo info = info_of("video/x-raw,format=NV12,width=2,height=600");
	GstHarness *harness = harness_new(test_copying_plan("u8", "10,1,3"), "");
	g_autoptr(GstCaps) tiled = gst_caps_from_string(DMA_DRM "NV12:0x0700000000000004");
	g_autofree float *rgb = NULL;

	g_assert_false(gst_pad_peer_query_accept_caps(harness->srcpad, tiled));
	gst_harness_set_src_caps_str(harness, DMA_DRM "NV12");
	rgb = infer(harness, draw(&info, flat, (int[]){ 51, 109, 212 }), NULL);
	for (int c = 0; c < 3; c++)
		g_assert_cmpfloat_with_epsilon(rgb[c], c ? 0 : 191, 1.5);
	gst_harness_teardown(harness);
}
#endif

static void assert_refused(const char *fields, GstBuffer *buffer, const char *words)
{
	g_autofree char *caps = g_strconcat("video/x-raw,format=NV12,", fields, NULL);
	GstHarness *harness = harness_new(test_copying_plan("u8", "1,1,3"), "");

	g_test_message("%s", caps);
	gst_harness_set_src_caps_str(harness, caps);
	g_assert_cmpint(gst_harness_push(harness, buffer), <, GST_FLOW_EOS);
	assert_says(harness->element, GST_MESSAGE_ERROR, words);
	g_assert_cmpuint(gst_harness_buffers_received(harness), ==, 0);
	gst_harness_teardown(harness);
}

static GstBuffer *blank(size_t size)
{
	return gst_buffer_new_wrapped(g_malloc0(size), size);
}

static GstBuffer *cropped(int x, int width)
{
	GstBuffer *buffer = blank(96);
	GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(buffer);

	crop->x = x;
	crop->width = width;
	crop->height = 8;
	return buffer;
}

static void refusals(void)
{
	GstBuffer *interlaced = blank(96);

	GST_BUFFER_FLAG_SET(interlaced, GST_VIDEO_BUFFER_FLAG_INTERLACED);
	assert_refused("width=8,height=8,interlace-mode=mixed", interlaced, "interlaced");
	assert_refused("width=8,height=8,interlace-mode=interleaved", blank(96), "interlaced");
	assert_refused("width=8,height=8,colorimetry=bt2100-pq", blank(96), "bt2100-pq");
	assert_refused("width=8,height=8,colorimetry=bt9", blank(96), "bt9");
	assert_refused("width=8,height=8,colorimetry=2:9:0:0", blank(96), "2:9:0:0");
	assert_refused("width=8,height=8,chroma-site=dv", blank(96), "chroma-site");
	assert_refused("width=8,height=8", blank(95), "has 95 bytes");
	assert_refused("width=8,height=8", cropped(2, 8), "outside");
	assert_refused("width=68,height=8", blank(816), "68x8 to 1x1");
}

void add_convert_tests(void)
{
	g_test_add_func("/convert/random-cases", random_cases);
	g_test_add_func("/convert/colour-bars", colour_bars);
	g_test_add_func("/convert/chroma-sites", chroma_sites);
	g_test_add_func("/convert/large-shrink", large_shrink);
	g_test_add_func("/convert/places", places);
	g_test_add_func("/convert/crop-meta", crop_meta);
	g_test_add_func("/convert/crop-between-chroma-samples", crop_between_chroma_samples);
	g_test_add_func("/convert/failed-import-is-copied", failed_import_is_copied);
#if GST_CHECK_VERSION(1, 24, 0)
	g_test_add_func("/convert/dma-drm-caps", dma_drm_caps);
#endif
	g_test_add_func("/convert/refusals", refusals);
}
