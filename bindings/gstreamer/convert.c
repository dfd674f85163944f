// SPDX-License-Identifier: MIT
/* The constants and the parameters of frame.glsl, which says what each means. */
#include "convert.h"

#define GROUP_SIDE 8
/* Lavapipe silently leaves the loops of an invocation after 65,535 turns. */
#define MAX_SHRINK 64
/* The most pixels of a frame in one launch, so that a small GPU's watchdog lets it finish. */
#define LAUNCH_PIXELS (1 << 21)

static const uint32_t spirv[] = {
#include "bindings/gstreamer/frame.spv.h"
};

struct parameters {
	int32_t frame_size[2], input_size[2], corner[2], extent[2];
	float chroma_site[2], kr, kb;
	int32_t offsets[3], strides[3];
	float scales[3], biases[3], pad;
	int32_t full_range, first_row;
};

bool convert_create_kernel(const struct model *model, const GstVideoInfo *info,
			   struct weir_kernel **kernel, GError **error)
{
	static const uint32_t types[] = {
		[WEIR_DTYPE_F32] = 0, [WEIR_DTYPE_F16] = 1, [WEIR_DTYPE_U8] = 2, [WEIR_DTYPE_I8] = 3
	};
	const struct input *input = &model->input;
	const GstVideoFormatInfo *format = info->finfo;
	const int chroma = GST_VIDEO_INFO_IS_GRAY(info) ? 0 : 1;
	const struct weir_constant constants[] = {
		{ 0, 4, format->pixel_stride[0] },    { 1, 4, format->pixel_stride[chroma] },
		{ 2, 4, 1 << format->w_sub[chroma] }, { 3, 4, 1 << format->h_sub[chroma] },
		{ 4, 4, types[input->port->dtype] },  { 5, 4, input->channels },
		{ 6, 4, input->channels_first },      { 7, 4, input->bgr },
	};
	const struct weir_kernel_opts opts = {
		.size = sizeof(opts),
		.label = "frame",
		.constants = constants,
		.n_constants = G_N_ELEMENTS(constants),
	};

	return weir_kernel_create(model->device, spirv, sizeof(spirv), &opts, kernel) == 0 ||
	       fail_weir(error);
}

static int nearest_size(double size)
{
	return CLAMP(size + 0.5, 1, 1 << 24);
}

bool convert_place(const struct input *input, const GstVideoInfo *info, const struct layout *layout,
		   GstVideoRectangle *place, GError **error)
{
	/* Pixels need not be square, and it is the picture's shape that is kept. */
	double wide = (double)layout->width * info->par_n,
	       high = (double)layout->height * info->par_d;
	bool is_wider = wide * input->height > high * input->width;

	place->w = input->width;
	place->h = input->height;
	if (input->fit != FIT_STRETCH && is_wider == (input->fit == FIT_LETTERBOX))
		place->h = nearest_size(input->width * high / wide);
	else if (input->fit != FIT_STRETCH)
		place->w = nearest_size(input->height * wide / high);
	place->x = (input->width - place->w) / 2;
	place->y = (input->height - place->h) / 2;

	if (layout->width > MAX_SHRINK * place->w || layout->height > MAX_SHRINK * place->h)
		return fail_format(
			error,
			"cannot shrink %dx%d to %dx%d, more than %d times: scale the video first",
			layout->width, layout->height, place->w, place->h, MAX_SHRINK);
	return true;
}

static void describe_colour(const GstVideoInfo *info, struct parameters *parameters)
{
	double kr, kb;

	parameters->full_range = info->colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255;
	if (!GST_VIDEO_INFO_IS_YUV(info)) {
		parameters->full_range = info->colorimetry.range != GST_VIDEO_COLOR_RANGE_16_235;
		return;
	}
	gst_video_color_matrix_get_Kr_Kb(info->colorimetry.matrix, &kr, &kb);
	parameters->kr = kr;
	parameters->kb = kb;
	if (info->finfo->w_sub[1] && !(info->chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED))
		parameters->chroma_site[0] = 0.5F;
	if (info->finfo->h_sub[1] && !(info->chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED))
		parameters->chroma_site[1] = 0.5F;
}

static uint32_t n_groups(int pixels)
{
	return (pixels + GROUP_SIDE - 1) / GROUP_SIDE;
}

bool convert_queue(struct weir_stream *stream, struct weir_kernel *kernel,
		   const struct input *input, const GstVideoInfo *info, const struct layout *layout,
		   const struct upload *upload, const GstVideoRectangle *place, GError **error)
{
	const int64_t rows = (int64_t)LAUNCH_PIXELS * place->h / layout->width / layout->height;
	const int band = GROUP_SIDE * n_groups(CLAMP(rows, 1, input->height));
	struct weir_slice slices[4] = { [3] = { input->buffer, 0, WEIR_WHOLE } };
	struct parameters parameters = {
		.frame_size = { layout->width, layout->height },
		.input_size = { input->width, input->height },
		.corner = { place->x, place->y },
		.extent = { place->w, place->h },
		.pad = input->pad,
	};

	describe_colour(info, &parameters);
	for (int i = 0; i < 2; i++)
		parameters.chroma_site[i] -= (float)layout->skipped[i];
	for (int i = 0; i < 3; i++) {
		slices[i] = upload->slices[i];
		parameters.offsets[i] = upload->offsets[i];
		parameters.strides[i] = layout->components[i].stride;
		parameters.scales[i] = input->scales[i];
		parameters.biases[i] = input->biases[i];
	}
	for (; parameters.first_row < input->height; parameters.first_row += band) {
		const int left = input->height - parameters.first_row;
		const uint32_t groups[3] = { n_groups(input->width), n_groups(MIN(band, left)), 1 };

		if (weir_stream_launch(stream, kernel, groups, slices, G_N_ELEMENTS(slices),
				       &parameters, sizeof(parameters)) < 0)
			return fail_weir(error);
	}
	return true;
}
