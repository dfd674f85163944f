// SPDX-License-Identifier: MIT
/* The guest's tests use this too. */
#include <math.h>

#include "oracle.h"

char *write_copying_plan(const char *folder, const char *dtype, const char *shape)
{
	char *path = g_build_filename(folder, "plan.json", NULL);
	g_autofree char *json = g_strdup_printf(
		"{\"weir_plan\": 1, \"kernels\": {}, \"buffers\": {"
		" \"image\": {\"role\": \"input\", \"dtype\": \"%s\", \"shape\": [%s]},"
		" \"copy\": {\"role\": \"output\", \"dtype\": \"%s\", \"shape\": [%s]}},"
		" \"steps\": [{\"copy\": \"image\", \"to\": \"copy\"}]}",
		dtype, shape, dtype, shape);

	g_assert_true(g_file_set_contents(path, json, -1, NULL));
	return path;
}

const GstStructure *results_of(GstBuffer *buffer)
{
	GstCustomMeta *meta = gst_buffer_get_custom_meta(buffer, "GstWeirMeta");

	g_assert_nonnull(meta);
	return gst_custom_meta_get_structure(meta);
}

const GstStructure *tensor_of(const GstStructure *results, unsigned int index)
{
	const GValue *tensors = gst_structure_get_value(results, "tensors");

	g_assert_cmpuint(index, <, gst_value_array_get_size(tensors));
	return gst_value_get_structure(gst_value_array_get_value(tensors, index));
}

static float from_half(uint16_t bits)
{
	int exponent = bits >> 10 & 31, fraction = bits & 1023;
	float size = exponent ? ldexpf(1024 + fraction, exponent - 25) : ldexpf(fraction, -24);

	return bits >> 15 ? -size : size;
}

float *values_of(const GstStructure *tensor, size_t *count)
{
	GstBuffer *data = gst_value_get_buffer(gst_structure_get_value(tensor, "data"));
	const char *type = gst_structure_get_string(tensor, "type");
	size_t width = g_ascii_strtoull(strpbrk(type, "0123456789"), NULL, 10) / 8;
	GstMapInfo map;
	float *values;

	g_assert_true(gst_buffer_map(data, &map, GST_MAP_READ));
	*count = map.size / width;
	values = g_new(float, *count);
	for (size_t i = 0; i < *count; i++) {
		if (!strcmp(type, "float32"))
			values[i] = ((float *)map.data)[i];
		else if (!strcmp(type, "float16"))
			values[i] = from_half(((uint16_t *)map.data)[i]);
		else if (!strcmp(type, "int8"))
			values[i] = ((int8_t *)map.data)[i];
		else
			values[i] = map.data[i];
	}
	gst_buffer_unmap(data, &map);
	return values;
}

int int_of(const GstStructure *structure, const char *field)
{
	int value;

	g_assert_true(gst_structure_get_int(structure, field, &value));
	return value;
}

/* Takes @from and gives it as @to, in a new buffer. */
static GstBuffer *convert(const GstVideoInfo *from_info, GstBuffer *from,
			  const GstVideoInfo *to_info)
{
	/* The default filter has too few taps to shrink without aliasing. */
	GstStructure *options = gst_structure_new(
		"options", GST_VIDEO_CONVERTER_OPT_RESAMPLER_METHOD,
		GST_TYPE_VIDEO_RESAMPLER_METHOD, GST_VIDEO_RESAMPLER_METHOD_LINEAR,
		GST_VIDEO_RESAMPLER_OPT_MAX_TAPS, G_TYPE_INT, 256,
		GST_VIDEO_CONVERTER_OPT_DITHER_METHOD, GST_TYPE_VIDEO_DITHER_METHOD,
		GST_VIDEO_DITHER_NONE, NULL);
	GstVideoConverter *converter = gst_video_converter_new(from_info, to_info, options);
	GstBuffer *to = gst_buffer_new_allocate(NULL, to_info->size, NULL);
	GstVideoFrame source, destination;

	g_assert_true(gst_video_frame_map(&source, from_info, from, GST_MAP_READ));
	g_assert_true(gst_video_frame_map(&destination, to_info, to, GST_MAP_WRITE));
	gst_video_converter_frame(converter, &source, &destination);
	gst_video_frame_unmap(&destination);
	gst_video_frame_unmap(&source);
	gst_video_converter_free(converter);
	gst_buffer_unref(from);
	return to;
}

/* The converter widens 128 to 0x8080, but takes 0x8000 for grey: a tint of a level or two. */
static void correct_levels(GstBuffer *ayuv, bool full_range)
{
	GstMapInfo map;

	g_assert_true(gst_buffer_map(ayuv, &map, GST_MAP_READWRITE));
	for (size_t i = 0; i < map.size / 2; i++) {
		if (i % 4 > 1 || !full_range)
			((uint16_t *)map.data)[i] -= ((uint16_t *)map.data)[i] / 257;
	}
	gst_buffer_unmap(ayuv, &map);
}

static GstVideoInfo info_like(const GstVideoInfo *info, GstVideoFormat format, int width,
			      int height)
{
	GstVideoInfo like;

	gst_video_info_set_format(&like, format, width, height);
	like.fps_n = info->fps_n;
	like.fps_d = info->fps_d;
	return like;
}

/* By way of 16 bits, where the converter takes no short cuts and rounds less. */
uint8_t *convert_with_gstreamer(const GstVideoInfo *info, GstBuffer *buffer, int width, int height)
{
	GstVideoInfo yuv = info_like(info, GST_VIDEO_FORMAT_AYUV64, info->width, info->height);
	GstVideoInfo wide = info_like(info, GST_VIDEO_FORMAT_ARGB64, info->width, info->height);
	GstVideoInfo scaled = info_like(info, GST_VIDEO_FORMAT_ARGB64, width, height);
	g_autoptr(GstBuffer) result = gst_buffer_ref(buffer);
	uint8_t *rgb = g_malloc(3 * width * height);
	GstMapInfo map;

	if (GST_VIDEO_INFO_IS_YUV(info)) {
		yuv.colorimetry = info->colorimetry;
		result = convert(info, result, &yuv);
		correct_levels(result, info->colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255);
		info = &yuv;
	}
	result = convert(&wide, convert(info, result, &wide), &scaled);

	g_assert_true(gst_buffer_map(result, &map, GST_MAP_READ));
	for (int i = 0; i < 3 * width * height; i++)
		rgb[i] = (((uint16_t *)map.data)[i / 3 * 4 + 1 + i % 3] + 128) / 257;
	gst_buffer_unmap(result, &map);
	return rgb;
}
