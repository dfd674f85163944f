// SPDX-License-Identifier: MIT
/* Opens a plan, and works out what kind of picture its input is. */
#include <inttypes.h>
#include <math.h>

#include "model.h"
#include "modelinfo.h"

#define MAX_SIDE 8192 /* which keeps the kernel's indices within 31 bits */
#define MIN_LEVELS 8

const char *dtype_name(enum weir_dtype dtype)
{
	static const char *const names[] = {
		[WEIR_DTYPE_F16] = "float16", [WEIR_DTYPE_BF16] = "bfloat16",
		[WEIR_DTYPE_F32] = "float32", [WEIR_DTYPE_F64] = "float64",
		[WEIR_DTYPE_I8] = "int8",     [WEIR_DTYPE_I16] = "int16",
		[WEIR_DTYPE_I32] = "int32",   [WEIR_DTYPE_I64] = "int64",
		[WEIR_DTYPE_U8] = "uint8",    [WEIR_DTYPE_U16] = "uint16",
		[WEIR_DTYPE_U32] = "uint32",  [WEIR_DTYPE_U64] = "uint64",
		[WEIR_DTYPE_BOOL] = "bool",
	};

	return names[dtype];
}

static bool is_channels(uint64_t size)
{
	return size == 1 || size == 3;
}

static bool takes_frames(struct weir_plan *plan)
{
	const struct weir_dimension *dimension;

	for (size_t i = 0; (dimension = weir_plan_dimension(plan, i)); i++) {
		if (!strcmp(dimension->name, "frame.fourcc"))
			return true;
	}
	return false;
}

/* Sizes that vary are at their largest, but a batch is one frame. */
static bool choose_shape(struct model *model, GError **error)
{
	struct input *input = &model->input;
	const struct weir_port *port = input->port;
	uint64_t shape[4] = { 1 }, *picture = shape + 1;
	bool batched = port->rank == 4, first, last;

	if (takes_frames(model->plan))
		return fail_settings(error, "the plan converts frames itself: "
					    "import the model without --frame");
	if (port->rank != 3 && !batched)
		return fail_settings(
			error, "the input \"%s\" is not a picture: it has %u axes, not 3 or 4",
			port->name, port->rank);
	if (batched && port->shape[0] != 1 && !port->axes[0])
		return fail_settings(error, "the input \"%s\" is a batch of %" PRIu64 ", not of 1",
				     port->name, port->shape[0]);
	memcpy(picture, port->shape + batched, 3 * sizeof(*picture));

	first = is_channels(picture[0]);
	last = is_channels(picture[2]);
	if (!first && !last)
		return fail_settings(error,
				     "the input \"%s\" is not a picture: "
				     "it has neither 1 nor 3 channels, first or last",
				     port->name);
	input->channels_first = first && (!last || picture[0] >= picture[2]);
	input->channels = picture[input->channels_first ? 0 : 2];
	picture += input->channels_first;
	if (!picture[0] || !picture[1] || MAX(picture[0], picture[1]) > MAX_SIDE)
		return fail_settings(error, "the sides of the input \"%s\" are not from 1 to %d",
				     port->name, MAX_SIDE);
	input->height = picture[0];
	input->width = picture[1];

	if (weir_instance_set_shape(model->instance, port->name, shape + !batched, port->rank) < 0)
		return fail_plan(error);
	return true;
}

/* Floats go from 0 to 1, and integers over their whole range. */
static bool choose_range(struct input *input, GError **error)
{
	enum weir_dtype dtype = input->port->dtype;
	bool is_float = dtype == WEIR_DTYPE_F32 || dtype == WEIR_DTYPE_F16;

	if (!is_float && dtype != WEIR_DTYPE_U8 && dtype != WEIR_DTYPE_I8)
		return fail_settings(error,
				     "the input \"%s\" is %s, not float32, float16, uint8 or int8",
				     input->port->name, dtype_name(dtype));
	for (int i = 0; i < 3; i++) {
		input->scales[i] = is_float ? 1 : 255;
		input->biases[i] = dtype == WEIR_DTYPE_I8 ? -128 : 0;
	}
	return true;
}

static bool set_input_up(struct model *model, GError **error)
{
	const struct weir_port *second = weir_plan_port(model->plan, NULL, WEIR_ROLE_INPUT, 1);
	struct input *input = &model->input;
	struct weir_slice slice = { .size = WEIR_WHOLE };

	input->port = weir_plan_port(model->plan, NULL, WEIR_ROLE_INPUT, 0);
	if (!input->port)
		return fail_settings(error, "the model has no input");
	if (second)
		return fail_settings(error, "the model has a second input, \"%s\"", second->name);
	if (!choose_shape(model, error) || !choose_range(input, error))
		return false;

	/* The kernel stores whole words. */
	if (weir_buffer_create(model->device, (input->port->capacity + 3) / 4 * 4, 0,
			       &input->buffer) < 0)
		return fail_weir(error);
	slice.buffer = input->buffer;
	if (weir_instance_bind(model->instance, WEIR_ROLE_INPUT, input->port->name, &slice) < 0)
		return fail_plan(error);
	return true;
}

static bool set_outputs_up(struct model *model, GError **error)
{
	while (weir_plan_port(model->plan, NULL, WEIR_ROLE_OUTPUT, model->n_outputs))
		model->n_outputs++;
	model->outputs = g_new0(struct output, model->n_outputs);

	for (size_t i = 0; i < model->n_outputs; i++) {
		const struct weir_port *port = weir_plan_port(model->plan, NULL, WEIR_ROLE_OUTPUT,
							      i);
		struct weir_tensor_info info = { .size = sizeof(info) };
		struct output *output = &model->outputs[i];

		if (weir_instance_query(model->instance, WEIR_ROLE_OUTPUT, port->name, &info) < 0)
			return fail_plan(error);
		output->port = port;
		output->slice = info.slice;
		output->id = g_quark_from_string(port->name);
		for (uint32_t axis = 0; axis < info.rank; axis++)
			output->dims[axis] = info.shape[axis] > G_MAXINT ? 0 : info.shape[axis];
	}
	return true;
}

/* One number for all channels, or one for each.  NULL leaves @values alone. */
static bool parse_channels(const char *name, const char *text, int channels, double values[3],
			   GError **error)
{
	double parsed[3];
	int count;

	if (!text)
		return true;
	count = parse_numbers(text, parsed, channels);
	if (count != 1 && count != channels)
		return fail_settings(error, "%s is \"%s\", not one number%s", name, text,
				     channels == 3 ? ", or three with commas between them" : "");
	for (int i = 0; i < channels; i++)
		values[i] = parsed[i % count];
	return true;
}

static bool apply_settings(struct input *input, const struct settings *settings, GError **error)
{
	double mean[3] = { 0, 0, 0 }, std[3] = { 1, 1, 1 };

	input->fit = settings->fit;
	input->pad = settings->pad / 255.0F;
	input->bgr |= settings->bgr;
	if (!settings->mean && !settings->std)
		return true;

	if (!parse_channels("mean", settings->mean, input->channels, mean, error) ||
	    !parse_channels("std", settings->std, input->channels, std, error))
		return false;
	for (int i = 0; i < 3; i++) {
		input->scales[i] = 1 / std[i];
		input->biases[i] = -mean[i] / std[i];
		if (!isfinite(input->scales[i]) || !isfinite(input->biases[i]))
			return fail_settings(error, "cannot divide by a std of %g", std[i]);
	}
	return true;
}

/* A float model's mean and std would round all of a quantised model's input to a few levels. */
static bool check_levels(const struct input *input, GError **error)
{
	const enum weir_dtype dtype = input->port->dtype;
	const float least = dtype == WEIR_DTYPE_I8 ? -128 : 0;

	if (dtype != WEIR_DTYPE_U8 && dtype != WEIR_DTYPE_I8)
		return true;
	for (int i = 0; i < input->channels; i++) {
		const float black = input->biases[i], white = black + input->scales[i];

		if (ABS(CLAMP(white, least, least + 255) - CLAMP(black, least, least + 255)) <
		    MIN_LEVELS)
			return fail_settings(error,
					     "black and white would become %g and %g, which leaves "
					     "the %s input \"%s\" fewer than %d levels: "
					     "leave out mean, std and ranges",
					     black, white, dtype_name(dtype), input->port->name,
					     MIN_LEVELS);
	}
	return true;
}

bool model_open(struct model *model, const struct settings *settings, GError **error)
{
	const struct weir_plan_opts opts = { .size = sizeof(opts), .flags = WEIR_PLAN_NO_INSTANCE };

	if (!settings->model_file)
		return fail_settings(error, "the property model-file is not set");
	if (weir_device_open(settings->device, &model->device) < 0)
		return fail_weir(error);
	if (weir_plan_open(model->device, settings->model_file, &opts, &model->plan) < 0 ||
	    weir_instance_create(model->plan, WEIR_INSTANCE_NO_INPUTS, &model->instance) < 0)
		return fail_plan(error);

	return set_input_up(model, error) && set_outputs_up(model, error) &&
	       modelinfo_apply(model, settings->model_file, error) &&
	       apply_settings(&model->input, settings, error) && check_levels(&model->input, error);
}

void model_close(struct model *model)
{
	g_free(model->outputs);
	weir_buffer_unref(model->input.buffer);
	weir_instance_unref(model->instance);
	weir_plan_unref(model->plan);
	weir_device_unref(model->device);
	*model = (struct model){};
}
