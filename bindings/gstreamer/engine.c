// SPDX-License-Identifier: MIT
/* Queues a frame's upload, its conversion, the model's run and the reading of the results. */
#include <errno.h>
#include <unistd.h>

#include "boxes.h"
#include "convert.h"
#include "engine.h"

bool engine_open(struct engine *engine, GstElement *element, const struct settings *settings,
		 GError **error)
{
	struct weir_buffer *input;

	if (!model_open(&engine->model, settings, error))
		return false;
	input = engine->model.input.buffer;
	if (weir_stream_create(engine->model.device, 0, &engine->stream) < 0)
		return fail_weir(error);
	weir_stream_set_label(engine->stream, GST_ELEMENT_NAME(element));
	/* The kernel reads a word to store a part of it, which the checker would report. */
	if (weir_stream_fill(engine->stream, input, 0, 0, weir_buffer_size(input)) < 0)
		return fail_weir(error);
	return uploader_open(&engine->uploader, element, engine->model.device, error);
}

void engine_close(struct engine *engine)
{
	g_clear_pointer(&engine->convert, weir_kernel_unref);
	g_clear_pointer(&engine->stream, weir_stream_unref);
	uploader_close(&engine->uploader);
	model_close(&engine->model);
}

bool engine_set_caps(struct engine *engine, GstCaps *caps, GError **error)
{
	g_clear_pointer(&engine->convert, weir_kernel_unref);
	uploader_forget(&engine->uploader);
	return video_parse_caps(caps, &engine->info, error) &&
	       convert_create_kernel(&engine->model, &engine->info, &engine->convert, error);
}

static bool queue_run(struct engine *engine, struct frame *frame, GError **error)
{
	const struct model *model = &engine->model;

	if (weir_instance_run(model->instance, NULL, engine->stream, &frame->run) < 0)
		return fail_plan(error);
	for (size_t i = 0; i < frame->n_results; i++) {
		const struct weir_slice *slice = &model->outputs[i].slice;

		if (!slice->size)
			continue;
		frame->results[i].data = g_malloc(slice->size);
		if (weir_stream_read(engine->stream, slice->buffer, slice->offset,
				     frame->results[i].data, slice->size) < 0)
			return fail_weir(error);
	}
	if (weir_stream_record(engine->stream, &frame->done) < 0 ||
	    weir_fence_fd(frame->done, &frame->done_fd) < 0 ||
	    weir_stream_flush(engine->stream) < 0)
		return fail_weir(error);
	return true;
}

static bool queue_frame(struct engine *engine, struct frame *frame, GError **error)
{
	const struct model *model = &engine->model;
	struct layout layout;

	if (!video_find_layout(&engine->info, frame->buffer, &layout, error) ||
	    !convert_place(&model->input, &engine->info, &layout, &frame->place, error))
		return false;
	frame->width = layout.width;
	frame->height = layout.height;

	return boxes_check(model, frame, error) &&
	       upload_queue(&engine->uploader, frame->buffer, &layout, engine->stream,
			    &frame->upload, error) &&
	       convert_queue(engine->stream, engine->convert, &model->input, &engine->info, &layout,
			     &frame->upload, &frame->place, error) &&
	       queue_run(engine, frame, error);
}

struct frame *engine_queue(struct engine *engine, GstBuffer *buffer, GError **error)
{
	size_t n_results = engine->model.n_outputs;
	struct frame *frame = g_malloc0(sizeof(*frame) + n_results * sizeof(*frame->results));

	frame->buffer = buffer;
	frame->done_fd = -1;
	frame->queued_at = gst_util_get_timestamp();
	frame->n_results = n_results;
	if (queue_frame(engine, frame, error))
		return frame;

	/* What was queued before the failure still borrows the frame's memory. */
	weir_stream_sync(engine->uploader.stream);
	weir_stream_sync(engine->stream);
	frame_free(frame);
	return NULL;
}

/* If the device is lost, the next frame says so. */
void engine_cancel(struct engine *engine)
{
	weir_stream_reset(engine->stream);
	weir_stream_reset(engine->uploader.stream);
	weir_instance_clear_state(engine->model.instance, engine->stream);
}

bool frame_finish(struct frame *frame, const struct model *model, GError **error)
{
	int status = weir_fence_wait(frame->done, WEIR_FOREVER);

	upload_release(&frame->upload);
	/* Only the run knows which of its results was out of bounds. */
	if (status == -ERANGE && weir_run_status(frame->run) < 0)
		return fail_plan(error);
	if (status < 0)
		return fail_weir(error);

	for (size_t i = 0; i < frame->n_results; i++) {
		struct weir_tensor_info *info = &frame->results[i].info;

		info->size = sizeof(*info);
		if (weir_run_query(frame->run, WEIR_ROLE_OUTPUT, model->outputs[i].port->name,
				   info) < 0)
			return fail_plan(error);
	}
	boxes_move_to_frame(model, frame);
	return true;
}

void frame_free(struct frame *frame)
{
	upload_release(&frame->upload);
	for (size_t i = 0; i < frame->n_results; i++)
		g_free(frame->results[i].data);
	if (frame->done_fd >= 0)
		close(frame->done_fd);
	weir_fence_unref(frame->done);
	weir_run_unref(frame->run);
	gst_clear_buffer(&frame->buffer);
	g_free(frame);
}
