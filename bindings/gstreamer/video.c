// SPDX-License-Identifier: MIT
/* Reads caps and buffers' meta. */
#include <gst/allocators/allocators.h>

#include "video.h"

#define MAX_SIDE 16384

/* The kernel takes any format that has whole bytes at even steps.  Alpha is ignored. */
static const GstVideoFormat formats[] = {
	GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_NV21,  GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_YV12,
	GST_VIDEO_FORMAT_YUY2, GST_VIDEO_FORMAT_UYVY,  GST_VIDEO_FORMAT_NV16, GST_VIDEO_FORMAT_Y42B,
	GST_VIDEO_FORMAT_Y444, GST_VIDEO_FORMAT_RGB,   GST_VIDEO_FORMAT_BGR,  GST_VIDEO_FORMAT_RGBx,
	GST_VIDEO_FORMAT_BGRx, GST_VIDEO_FORMAT_xRGB,  GST_VIDEO_FORMAT_xBGR, GST_VIDEO_FORMAT_RGBA,
	GST_VIDEO_FORMAT_BGRA, GST_VIDEO_FORMAT_GRAY8,
};

#if GST_CHECK_VERSION(1, 24, 0)
/* Only linear layouts.  Before 1.24 such caps did not tell them from tiled ones. */
static GstCaps *dma_drm_caps(void)
{
	GstCaps *caps = gst_caps_from_string(GST_VIDEO_DMA_DRM_CAPS_MAKE);
	GValue list = G_VALUE_INIT;

	gst_value_list_init(&list, 0);
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		uint32_t fourcc = gst_video_dma_drm_fourcc_from_format(formats[i]);
		GValue name = G_VALUE_INIT;

		if (!fourcc)
			continue;
		g_value_init(&name, G_TYPE_STRING);
		g_value_take_string(&name, gst_video_dma_drm_fourcc_to_string(fourcc, 0));
		gst_value_list_append_and_take_value(&list, &name);
	}
	gst_structure_take_value(gst_caps_get_structure(caps, 0), "drm-format", &list);
	return caps;
}

static bool info_from_caps(GstVideoInfo *info, GstCaps *caps)
{
	g_autoptr(GstCaps) plain = NULL;
	GstVideoInfoDmaDrm drm;
	const char *format;

	if (!gst_video_is_dma_drm_caps(caps))
		return gst_video_info_from_caps(info, caps);
	if (!gst_video_info_dma_drm_from_caps(&drm, caps) || drm.drm_modifier)
		return false;
	/* By way of plain caps, so that the colorimetry gets the defaults of the real format. */
	format = gst_video_format_to_string(gst_video_dma_drm_fourcc_to_format(drm.drm_fourcc));
	plain = gst_caps_copy(caps);
	gst_caps_set_simple(plain, "format", G_TYPE_STRING, format, NULL);
	return gst_video_info_from_caps(info, plain);
}
#else
#define dma_drm_caps gst_caps_new_empty
#define info_from_caps gst_video_info_from_caps
#endif

GstCaps *video_template_caps(void)
{
	GstCaps *caps = dma_drm_caps();

	gst_caps_append(caps, gst_video_make_raw_caps(formats, G_N_ELEMENTS(formats)));
	gst_caps_set_simple(caps, "width", GST_TYPE_INT_RANGE, 1, MAX_SIDE, "height",
			    GST_TYPE_INT_RANGE, 1, MAX_SIDE, NULL);
	return caps;
}

static bool refuse_interlaced(GError **error)
{
	return fail_format(error, "interlaced video is not supported: deinterlace it first");
}

/*
 * GStreamer's defaults replace a colorimetry whose matrix does not suit the format, such as sRGB
 * for YUV, and its elements fill frames accordingly.  But a range that comes with no matrix holds.
 */
static bool read_colorimetry(const char *text, GstVideoInfo *info, GError **error)
{
	GstVideoColorimetry given;

	if (!gst_video_colorimetry_from_string(&given, text))
		return fail_format(error, "the colorimetry %s is unknown", text);
	if (given.matrix > GST_VIDEO_COLOR_MATRIX_BT2020)
		return fail_format(error, "the matrix of the colorimetry %s is unknown", text);
	if (given.transfer == GST_VIDEO_TRANSFER_SMPTE2084 ||
	    given.transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67)
		return fail_format(error, "HDR video (colorimetry %s) is not supported", text);
	if (given.matrix == GST_VIDEO_COLOR_MATRIX_UNKNOWN &&
	    given.range != GST_VIDEO_COLOR_RANGE_UNKNOWN)
		info->colorimetry.range = given.range;
	return true;
}

/* GStreamer 1.22 puts its default in the place of a site that the caps give. */
static bool read_chroma_site(const char *text, GstVideoInfo *info, GError **error)
{
	info->chroma_site = gst_video_chroma_site_from_string(text) ?: info->chroma_site;
	if (info->chroma_site & GST_VIDEO_CHROMA_SITE_ALT_LINE && info->finfo->h_sub[1])
		return fail_format(error, "the chroma-site %s is not supported", text);
	return true;
}

bool video_parse_caps(GstCaps *caps, GstVideoInfo *info, GError **error)
{
	const GstStructure *fields = gst_caps_get_structure(caps, 0);
	const char *colorimetry = gst_structure_get_string(fields, "colorimetry");
	const char *site = gst_structure_get_string(fields, "chroma-site");

	if (!info_from_caps(info, caps))
		return fail_format(error, "the caps do not describe linear, raw video");
	if (GST_VIDEO_INFO_IS_INTERLACED(info) &&
	    info->interlace_mode != GST_VIDEO_INTERLACE_MODE_MIXED)
		return refuse_interlaced(error);
	return (!colorimetry || read_colorimetry(colorimetry, info, error)) &&
	       (!site || read_chroma_site(site, info, error));
}

static bool find_picture(const GstVideoInfo *info, GstBuffer *buffer, GstVideoRectangle *picture,
			 GError **error)
{
	const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(buffer);
	const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
	int64_t width = meta ? meta->width : (unsigned int)info->width;
	int64_t height = meta ? meta->height : (unsigned int)info->height;

	if (meta && (meta->n_planes < info->finfo->n_planes || width < info->width ||
		     height < info->height))
		return fail_format(error, "a frame's video meta has less than its caps");
	*picture = (GstVideoRectangle){ .w = info->width, .h = info->height };
	if (!crop)
		return true;

	if (!crop->width || !crop->height ||
	    (int64_t)crop->x + crop->width > MIN(width, MAX_SIDE) ||
	    (int64_t)crop->y + crop->height > MIN(height, MAX_SIDE))
		return fail_format(error, "a frame's crop meta is empty, or reaches outside it");
	*picture = (GstVideoRectangle){ crop->x, crop->y, crop->width, crop->height };
	return true;
}

static struct component find_component(const GstVideoInfo *info, const GstVideoMeta *meta,
				       const GstVideoRectangle *picture, int index)
{
	const GstVideoFormatInfo *format = info->finfo;
	int plane = format->plane[index], step = format->pixel_stride[index];
	int left = picture->x >> format->w_sub[index], top = picture->y >> format->h_sub[index];
	int right = GST_VIDEO_FORMAT_INFO_SCALE_WIDTH(format, index, picture->x + picture->w);
	int bottom = GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(format, index, picture->y + picture->h);
	int stride = meta ? meta->stride[plane] : info->stride[plane];
	int64_t offset = MIN(meta ? meta->offset[plane] : info->offset[plane], G_MAXUINT32);
	int64_t to_last_row = (int64_t)(bottom - top - 1) * stride;

	offset += format->poffset[index] + left * step + (int64_t)top * stride;
	return (struct component){
		.offset = offset,
		.stride = stride,
		.start = offset + MIN(to_last_row, 0),
		.end = offset + MAX(to_last_row, 0) + (right - left - 1) * step + 1,
	};
}

bool video_find_layout(const GstVideoInfo *info, GstBuffer *buffer, struct layout *layout,
		       GError **error)
{
	const int64_t size = gst_buffer_get_size(buffer);
	GstVideoRectangle picture;

	if (GST_VIDEO_INFO_IS_INTERLACED(info) &&
	    GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED))
		return refuse_interlaced(error);
	if (!find_picture(info, buffer, &picture, error))
		return false;

	layout->width = picture.w;
	layout->height = picture.h;
	layout->skipped[0] = picture.x % (1 << info->finfo->w_sub[1]);
	layout->skipped[1] = picture.y % (1 << info->finfo->h_sub[1]);
	for (int i = 0; i < 3; i++) {
		struct component *component = &layout->components[i];

		/* Grey is RGB whose components are all the same. */
		*component = find_component(info, gst_buffer_get_video_meta(buffer), &picture,
					    GST_VIDEO_INFO_IS_GRAY(info) ? 0 : i);
		if (component->start < 0 || component->end > MIN(size, G_MAXINT32 / 2))
			return fail_format(error,
					   "a frame has %" G_GINT64_FORMAT
					   " bytes, but its samples go from %" G_GINT64_FORMAT
					   " to %" G_GINT64_FORMAT,
					   size, component->start, component->end);
	}
	return true;
}
