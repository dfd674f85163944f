// SPDX-License-Identifier: MIT
/* A custom meta, which needs no header and which every version has, and tensor meta from 1.28. */
#ifdef HAVE_TENSOR_META
#include <gst/analytics/analytics.h>
#endif

#include "results.h"

#define META_NAME "GstWeirMeta"

void results_register_meta(void)
{
	/* Without tags it stays on a frame that is converted or scaled. */
	static const char *tags[] = { NULL };

	gst_meta_register_custom(META_NAME, tags, NULL, NULL, NULL);
}

static void set_dims(GstStructure *tensor, const int *dims, uint32_t rank)
{
	GValue array = G_VALUE_INIT, size = G_VALUE_INIT;

	gst_value_array_init(&array, rank);
	g_value_init(&size, G_TYPE_INT);
	for (uint32_t axis = 0; axis < rank; axis++) {
		g_value_set_int(&size, dims[axis]);
		gst_value_array_append_value(&array, &size);
	}
	gst_structure_take_value(tensor, "dims", &array);
}

#ifdef HAVE_TENSOR_META
static GstTensor *new_tensor(const struct output *output, const struct weir_tensor_info *info,
			     GstBuffer *data)
{
	static const GstTensorDataType types[] = {
		[WEIR_DTYPE_F16] = GST_TENSOR_DATA_TYPE_FLOAT16,
		[WEIR_DTYPE_BF16] = GST_TENSOR_DATA_TYPE_BFLOAT16,
		[WEIR_DTYPE_F32] = GST_TENSOR_DATA_TYPE_FLOAT32,
		[WEIR_DTYPE_F64] = GST_TENSOR_DATA_TYPE_FLOAT64,
		[WEIR_DTYPE_I8] = GST_TENSOR_DATA_TYPE_INT8,
		[WEIR_DTYPE_I16] = GST_TENSOR_DATA_TYPE_INT16,
		[WEIR_DTYPE_I32] = GST_TENSOR_DATA_TYPE_INT32,
		[WEIR_DTYPE_I64] = GST_TENSOR_DATA_TYPE_INT64,
		[WEIR_DTYPE_U8] = GST_TENSOR_DATA_TYPE_UINT8,
		[WEIR_DTYPE_U16] = GST_TENSOR_DATA_TYPE_UINT16,
		[WEIR_DTYPE_U32] = GST_TENSOR_DATA_TYPE_UINT32,
		[WEIR_DTYPE_U64] = GST_TENSOR_DATA_TYPE_UINT64,
		[WEIR_DTYPE_BOOL] = GST_TENSOR_DATA_TYPE_BOOL,
	};
	GstTensor *tensor = gst_tensor_alloc(info->rank);

	tensor->id = output->id;
	tensor->layout = GST_TENSOR_LAYOUT_CONTIGUOUS;
	tensor->data_type = types[info->dtype];
	tensor->data = gst_buffer_ref(data);
	tensor->dims_order = output->column_major ? GST_TENSOR_DIM_ORDER_COL_MAJOR :
						    GST_TENSOR_DIM_ORDER_ROW_MAJOR;
	for (uint32_t axis = 0; axis < info->rank; axis++)
		tensor->dims[axis] = info->shape[axis];
	return tensor;
}

static void add_tensor_meta(struct frame *frame, const struct model *model, GstBuffer **data)
{
	GstTensor **tensors = g_new(GstTensor *, frame->n_results);

	for (size_t i = 0; i < frame->n_results; i++)
		tensors[i] = new_tensor(&model->outputs[i], &frame->results[i].info, data[i]);
	gst_tensor_meta_set(gst_buffer_add_tensor_meta(frame->buffer), frame->n_results, tensors);
}

GstStructure *results_groups(const struct model *model)
{
	GValue group = G_VALUE_INIT;
	GstStructure *groups;

	if (!model->group)
		return NULL;
	g_value_init(&group, GST_TYPE_UNIQUE_LIST);
	for (size_t i = 0; i < model->n_outputs; i++) {
		const struct output *output = &model->outputs[i];
		GValue caps = G_VALUE_INIT;
		GstStructure *tensor;

		/* A decoder takes a group only if it knows every tensor of it. */
		if (!output->has_id)
			continue;
		tensor = gst_structure_new("tensor/strided", "tensor-id", G_TYPE_STRING,
					   g_quark_to_string(output->id), "dims-order",
					   G_TYPE_STRING,
					   output->column_major ? "col-major" : "row-major", "type",
					   G_TYPE_STRING, dtype_name(output->port->dtype), NULL);
		set_dims(tensor, output->dims, output->port->rank);
		g_value_init(&caps, GST_TYPE_CAPS);
		g_value_take_boxed(&caps, gst_caps_new_full(tensor, NULL));
		gst_value_unique_list_append_and_take_value(&group, &caps);
	}
	groups = gst_structure_new_empty("tensorgroups");
	gst_structure_take_value(groups, g_quark_to_string(model->group), &group);
	return groups;
}
#else
#define add_tensor_meta(frame, model, data)

GstStructure *results_groups(const struct model *model G_GNUC_UNUSED)
{
	return NULL;
}
#endif

static GstBuffer *take_data(struct result *result)
{
	if (!result->info.slice.size)
		return gst_buffer_new();
	return gst_buffer_new_wrapped(g_steal_pointer(&result->data), result->info.slice.size);
}

static void append_tensor(GValue *tensors, const struct output *output,
			  const struct weir_tensor_info *info, GstBuffer *data)
{
	GstStructure *tensor = gst_structure_new("tensor", "name", G_TYPE_STRING,
						 output->port->name, "id", G_TYPE_STRING,
						 g_quark_to_string(output->id), "type",
						 G_TYPE_STRING, dtype_name(info->dtype), NULL);
	GValue value = G_VALUE_INIT;
	int dims[WEIR_MAX_RANK];

	for (uint32_t axis = 0; axis < info->rank; axis++)
		dims[axis] = info->shape[axis];
	set_dims(tensor, dims, info->rank);
	gst_structure_set(tensor, "data", GST_TYPE_BUFFER, data, NULL);
	g_value_init(&value, GST_TYPE_STRUCTURE);
	g_value_take_boxed(&value, tensor);
	gst_value_array_append_and_take_value(tensors, &value);
}

const GstStructure *results_attach(struct frame *frame, const struct model *model,
				   GstElement *element)
{
	GstBuffer **data = g_new(GstBuffer *, frame->n_results);
	const GstVideoRectangle *place = &frame->place;
	GValue tensors = G_VALUE_INIT;
	GstStructure *results;

	frame->buffer = gst_buffer_make_writable(frame->buffer);
	gst_value_array_init(&tensors, frame->n_results);
	for (size_t i = 0; i < frame->n_results; i++) {
		data[i] = take_data(&frame->results[i]);
		append_tensor(&tensors, &model->outputs[i], &frame->results[i].info, data[i]);
	}
	add_tensor_meta(frame, model, data);
	for (size_t i = 0; i < frame->n_results; i++)
		gst_buffer_unref(data[i]);
	g_free(data);

	results =
		gst_custom_meta_get_structure(gst_buffer_add_custom_meta(frame->buffer, META_NAME));
	gst_structure_set(results, "element", G_TYPE_STRING, GST_ELEMENT_NAME(element), NULL);
	gst_structure_set(results, "input-width", G_TYPE_INT, model->input.width, "input-height",
			  G_TYPE_INT, model->input.height, NULL);
	gst_structure_set(results, "x", G_TYPE_INT, place->x, "y", G_TYPE_INT, place->y, "width",
			  G_TYPE_INT, place->w, "height", G_TYPE_INT, place->h, NULL);
	gst_structure_take_value(results, "tensors", &tensors);
	return results;
}

GstMessage *results_message(const GstStructure *results, GstBuffer *buffer,
			    const GstSegment *segment, GstElement *element)
{
	GstClockTime time = GST_BUFFER_PTS(buffer);
	GstClockTime stream_time = GST_CLOCK_TIME_NONE, running_time = GST_CLOCK_TIME_NONE;
	GstStructure *copy = gst_structure_copy(results);

	if (segment->format == GST_FORMAT_TIME) {
		stream_time = gst_segment_to_stream_time(segment, GST_FORMAT_TIME, time);
		running_time = gst_segment_to_running_time(segment, GST_FORMAT_TIME, time);
	}
	gst_structure_set_name(copy, "weir-inference");
	gst_structure_set(copy, "timestamp", G_TYPE_UINT64, time, "duration", G_TYPE_UINT64,
			  GST_BUFFER_DURATION(buffer), "stream-time", G_TYPE_UINT64, stream_time,
			  "running-time", G_TYPE_UINT64, running_time, NULL);
	return gst_message_new_element(GST_OBJECT(element), copy);
}
