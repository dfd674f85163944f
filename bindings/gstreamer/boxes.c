// SPDX-License-Identifier: MIT
/*
 * GStreamer's decoders take it that the model saw the very frame that they get, since its own
 * inference elements do not scale.  This one does, so it moves the boxes of each tensor id that
 * those decoders read.
 */
#include "boxes.h"

enum encoding {
	NO_BOXES,
	CENTRES,    /* [1, 4 + classes, boxes]: x, y, width and height, in pixels */
	CORNERS_YX, /* [1, boxes, 4]: top, left, bottom and right, from 0 to 1 */
	CORNERS_XY, /* the same, with left first */
	WITH_MASKS, /* which cannot be moved */
};

/* The first that matches counts. */
static const struct {
	const char *group, *id;
	enum encoding encoding;
} encodings[] = {
	{ NULL, "yolo-v8-out", CENTRES },
	{ NULL, "yolo-v8-segmentation-out-detections", WITH_MASKS },
	{ "ultra-lightweight-face-detection-rfb-320-v1-variant-1-out",
	  "ssd-mobilenet-v1-variant-1-out-boxes", CORNERS_XY },
	{ NULL, "ssd-mobilenet-v1-variant-1-out-boxes", CORNERS_YX },
};

static enum encoding encoding_of(const struct model *model, const struct output *output)
{
	for (size_t i = 0; i < G_N_ELEMENTS(encodings); i++) {
		const char *group = encodings[i].group;

		if (!strcmp(encodings[i].id, g_quark_to_string(output->id)) &&
		    (!group || !g_strcmp0(group, g_quark_to_string(model->group))))
			return encodings[i].encoding;
	}
	return NO_BOXES;
}

static bool is_unmoved(const struct input *input, const struct frame *frame)
{
	return frame->width == input->width && frame->height == input->height &&
	       frame->place.w == input->width && frame->place.h == input->height;
}

static bool can_move(const struct output *output, enum encoding encoding)
{
	const struct weir_port *port = output->port;

	if (encoding == WITH_MASKS || port->dtype != WEIR_DTYPE_F32 || port->rank != 3)
		return false;
	if (encoding == CENTRES)
		return output->dims[0] <= 1 && !port->axes[1] && port->shape[1] >= 4;
	return !port->axes[2] && port->shape[2] == 4;
}

bool boxes_check(const struct model *model, const struct frame *frame, GError **error)
{
	const struct input *input = &model->input;

	for (size_t i = 0; i < model->n_outputs && !is_unmoved(input, frame); i++) {
		const struct output *output = &model->outputs[i];
		enum encoding encoding = encoding_of(model, output);

		if (encoding != NO_BOXES && !can_move(output, encoding))
			return fail_format(
				error,
				"cannot move the boxes of \"%s\" (%s) to a frame of another "
				"size: scale the video to %dx%d first",
				output->port->name, g_quark_to_string(output->id), input->width,
				input->height);
	}
	return true;
}

static void move_centres(float *rows, size_t count, const struct frame *frame)
{
	const GstVideoRectangle *place = &frame->place;
	const float across = (float)frame->width / place->w, down = (float)frame->height / place->h;

	for (size_t i = 0; i < count; i++) {
		rows[i] = (rows[i] - place->x) * across;
		rows[count + i] = (rows[count + i] - place->y) * down;
		rows[2 * count + i] *= across;
		rows[3 * count + i] *= down;
	}
}

static void move_corners(float *values, size_t count, bool x_first, const struct input *input,
			 const GstVideoRectangle *place)
{
	for (size_t i = 0; i < count; i++) {
		if (i % 2 != x_first)
			values[i] = (values[i] * input->width - place->x) / place->w;
		else
			values[i] = (values[i] * input->height - place->y) / place->h;
		/* The decoders have no negative coordinates for a box that reaches into the bars.
		 */
		values[i] = CLAMP(values[i], 0, 1);
	}
}

void boxes_move_to_frame(const struct model *model, struct frame *frame)
{
	for (size_t i = 0; i < model->n_outputs && !is_unmoved(&model->input, frame); i++) {
		enum encoding encoding = encoding_of(model, &model->outputs[i]);
		const struct result *result = &frame->results[i];

		if (encoding == NO_BOXES || !result->info.slice.size)
			continue;
		if (encoding == CENTRES)
			move_centres(result->data, result->info.shape[2], frame);
		else
			move_corners(result->data, result->info.slice.size / sizeof(float),
				     encoding == CORNERS_XY, &model->input, &frame->place);
	}
}
