// SPDX-License-Identifier: MIT
/* The two threads, and the events and queries that must keep their place among the frames. */
#include <errno.h>

#include "element.h"
#include "results.h"

/* A failure is said once.  One while flushing is of work that was cancelled. */
void stream_post_error(GstWeirInference *self, GError *error)
{
	bool is_news;

	g_mutex_lock(&self->lock);
	is_news = !self->failed && !self->flushing;
	self->failed = true;
	g_cond_broadcast(&self->changed);
	g_mutex_unlock(&self->lock);

	if (is_news)
		post_error(GST_ELEMENT(self), error);
	g_error_free(error);
}

static void set_flushing(GstWeirInference *self, bool flushing)
{
	g_mutex_lock(&self->lock);
	self->flushing = flushing;
	gst_poll_set_flushing(self->poll, flushing);
	g_cond_broadcast(&self->changed);
	g_mutex_unlock(&self->lock);
}

/* The source pad's task */

/* The oldest frame once it has ended, or NULL if flushing. */
static struct frame *wait_for_frame(GstWeirInference *self)
{
	GstPollFD done = GST_POLL_FD_INIT;
	struct frame *frame;
	int ready;

	g_mutex_lock(&self->lock);
	while (!self->flushing && !self->frames.length)
		g_cond_wait(&self->changed, &self->lock);
	frame = self->flushing ? NULL : g_queue_peek_head(&self->frames);
	g_mutex_unlock(&self->lock);
	if (!frame)
		return NULL;

	done.fd = frame->done_fd;
	gst_poll_add_fd(self->poll, &done);
	gst_poll_fd_ctl_read(self->poll, &done, true);
	do {
		ready = gst_poll_wait(self->poll, GST_CLOCK_TIME_NONE) < 0 ? -errno : 0;
	} while (ready == -EINTR || ready == -EAGAIN);
	gst_poll_remove_fd(self->poll, &done);
	return ready == -EBUSY ? NULL : frame;
}

static GstFlowReturn push_frame(GstWeirInference *self, struct frame *frame)
{
	GstElement *element = GST_ELEMENT(self);
	const GstStructure *results;
	GError *error = NULL;
	bool post;

	if (!frame_finish(frame, &self->engine.model, &error)) {
		stream_post_error(self, error);
		return GST_FLOW_ERROR;
	}
	timing_measure(self, gst_util_get_timestamp() - frame->queued_at);
	results = results_attach(frame, &self->engine.model, element);

	GST_OBJECT_LOCK(self);
	post = self->post_messages;
	GST_OBJECT_UNLOCK(self);
	if (post)
		gst_element_post_message(
			element, results_message(results, frame->buffer, &self->segment, element));
	return gst_pad_push(self->srcpad, g_steal_pointer(&frame->buffer));
}

static void push_next_frame(void *data)
{
	GstWeirInference *self = data;
	struct frame *frame = wait_for_frame(self);
	GstFlowReturn flow;

	if (!frame) {
		gst_pad_pause_task(self->srcpad);
		return;
	}
	g_mutex_lock(&self->lock);
	g_queue_pop_head(&self->frames);
	self->pushing = true;
	g_cond_broadcast(&self->changed);
	g_mutex_unlock(&self->lock);

	flow = push_frame(self, frame);
	frame_free(frame);

	g_mutex_lock(&self->lock);
	self->pushing = false;
	self->flow = flow;
	g_cond_broadcast(&self->changed);
	g_mutex_unlock(&self->lock);
}

static bool start_task(GstWeirInference *self)
{
	gst_segment_init(&self->segment, GST_FORMAT_UNDEFINED);
	timing_reset_qos(self);
	self->after_drop = false;

	g_mutex_lock(&self->lock);
	self->failed = false;
	self->flow = GST_FLOW_OK;
	g_mutex_unlock(&self->lock);
	set_flushing(self, false);
	return gst_pad_start_task(self->srcpad, push_next_frame, self, NULL);
}

/* The streaming thread */

/* Neither thread is running. */
static void discard_frames(GstWeirInference *self)
{
	GQueue frames;

	engine_cancel(&self->engine);
	g_mutex_lock(&self->lock);
	frames = self->frames;
	g_queue_init(&self->frames);
	g_mutex_unlock(&self->lock);
	g_queue_clear_full(&frames, (GDestroyNotify)frame_free);
}

static GstFlowReturn wait_for_room(GstWeirInference *self)
{
	GstFlowReturn flow = GST_FLOW_OK;

	g_mutex_lock(&self->lock);
	while (!self->flushing && !self->failed && self->frames.length >= MAX_IN_FLIGHT)
		g_cond_wait(&self->changed, &self->lock);
	if (self->flushing)
		flow = GST_FLOW_FLUSHING;
	else if (self->failed)
		flow = GST_FLOW_ERROR;
	g_mutex_unlock(&self->lock);
	return flow;
}

/* Waits until every frame has been pushed.  False if flushing. */
static bool drain(GstWeirInference *self)
{
	bool drained;

	g_mutex_lock(&self->lock);
	while (!self->flushing && (self->frames.length || self->pushing))
		g_cond_wait(&self->changed, &self->lock);
	drained = !self->flushing;
	g_mutex_unlock(&self->lock);
	return drained;
}

/* Adds @frame, unless it is NULL.  Upstream hears what downstream said of an earlier one. */
static GstFlowReturn hand_over(GstWeirInference *self, struct frame *frame)
{
	GstFlowReturn flow;

	g_mutex_lock(&self->lock);
	if (frame)
		g_queue_push_tail(&self->frames, frame);
	g_cond_broadcast(&self->changed);
	flow = self->flushing ? GST_FLOW_FLUSHING : self->flow;
	g_mutex_unlock(&self->lock);
	return flow;
}

static GstFlowReturn chain(GstPad *pad G_GNUC_UNUSED, GstObject *parent, GstBuffer *given)
{
	GstWeirInference *self = GST_WEIR_INFERENCE(parent);
	GstFlowReturn flow = wait_for_room(self);
	g_autoptr(GstBuffer) buffer = given;
	GError *error = NULL;
	struct frame *frame;

	if (flow != GST_FLOW_OK)
		return flow;
	if (!self->engine.convert)
		return GST_FLOW_NOT_NEGOTIATED;
	if (timing_is_late(self, buffer)) {
		self->after_drop = true;
		return hand_over(self, NULL);
	}
	if (self->after_drop) {
		buffer = gst_buffer_make_writable(buffer);
		GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
		self->after_drop = false;
	}

	frame = engine_queue(&self->engine, g_steal_pointer(&buffer), &error);
	if (frame)
		return hand_over(self, frame);
	/* The frames before a bad one come out before its error. */
	flow = drain(self) ? GST_FLOW_ERROR : GST_FLOW_FLUSHING;
	stream_post_error(self, error);
	return flow;
}

/* Downstream may take frames again after it has said @flow. */
static void forget_flow(GstWeirInference *self, GstFlowReturn flow)
{
	g_mutex_lock(&self->lock);
	if (self->flow == flow)
		self->flow = GST_FLOW_OK;
	g_mutex_unlock(&self->lock);
}

/* No later frame can tell upstream that the last ones were refused. */
static void report_last_flow(GstWeirInference *self)
{
	GstFlowReturn flow = hand_over(self, NULL);

	if (flow == GST_FLOW_NOT_LINKED || flow == GST_FLOW_NOT_NEGOTIATED)
		GST_ELEMENT_FLOW_ERROR(self, flow);
}

static gboolean serialized_event(GstWeirInference *self, GstEvent *given)
{
	g_autoptr(GstEvent) event = given;
	GstCaps *caps;

	if (!drain(self))
		return false;
	switch (GST_EVENT_TYPE(event)) {
	case GST_EVENT_CAPS:
		gst_event_parse_caps(event, &caps);
		forget_flow(self, GST_FLOW_NOT_NEGOTIATED);
		return negotiate_set_caps(self, caps);
	case GST_EVENT_SEGMENT:
		gst_event_copy_segment(event, &self->segment);
		forget_flow(self, GST_FLOW_EOS);
		break;
	case GST_EVENT_EOS:
		report_last_flow(self);
		break;
	default:
		break;
	}
	return gst_pad_push_event(self->srcpad, g_steal_pointer(&event));
}

static bool handle_event(GstWeirInference *self, GstEvent *event)
{
	bool pushed;

	switch (GST_EVENT_TYPE(event)) {
	case GST_EVENT_FLUSH_START:
		set_flushing(self, true);
		return gst_pad_push_event(self->srcpad, event);
	case GST_EVENT_FLUSH_STOP:
		/* It need not follow a start. */
		set_flushing(self, true);
		gst_pad_pause_task(self->srcpad);
		discard_frames(self);
		pushed = gst_pad_push_event(self->srcpad, event);
		return gst_pad_is_active(self->srcpad) && start_task(self) && pushed;
	default:
		if (GST_EVENT_IS_SERIALIZED(event))
			return serialized_event(self, event);
		return gst_pad_push_event(self->srcpad, event);
	}
}

/* A plain "no" to an event that a flush cut short would be an error upstream. */
static GstFlowReturn sink_event(GstPad *pad G_GNUC_UNUSED, GstObject *parent, GstEvent *event)
{
	GstWeirInference *self = GST_WEIR_INFERENCE(parent);
	bool is_caps = GST_EVENT_TYPE(event) == GST_EVENT_CAPS;

	if (handle_event(self, event))
		return GST_FLOW_OK;
	if (hand_over(self, NULL) == GST_FLOW_FLUSHING)
		return GST_FLOW_FLUSHING;
	return is_caps ? GST_FLOW_NOT_NEGOTIATED : GST_FLOW_ERROR;
}

static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
	GstWeirInference *self = GST_WEIR_INFERENCE(parent);

	if (GST_QUERY_IS_SERIALIZED(query) && !drain(self))
		return false;
	switch (GST_QUERY_TYPE(query)) {
	case GST_QUERY_CAPS:
		return negotiate_query_caps(self, pad, query);
	case GST_QUERY_ALLOCATION:
		uploader_forget(&self->engine.uploader);
		return negotiate_allocation(self, query);
	case GST_QUERY_DRAIN:
		uploader_forget(&self->engine.uploader);
		gst_pad_peer_query(self->srcpad, query);
		return true;
	default:
		return gst_pad_query_default(pad, parent, query);
	}
}

static gboolean src_event(GstPad *pad G_GNUC_UNUSED, GstObject *parent, GstEvent *event)
{
	GstWeirInference *self = GST_WEIR_INFERENCE(parent);

	if (GST_EVENT_TYPE(event) == GST_EVENT_QOS)
		timing_note_qos(self, event);
	if (GST_EVENT_TYPE(event) == GST_EVENT_RECONFIGURE)
		forget_flow(self, GST_FLOW_NOT_LINKED);
	return gst_pad_push_event(self->sinkpad, event);
}

static gboolean src_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
	GstWeirInference *self = GST_WEIR_INFERENCE(parent);

	switch (GST_QUERY_TYPE(query)) {
	case GST_QUERY_CAPS:
		return negotiate_query_caps(self, pad, query);
	case GST_QUERY_LATENCY:
		return timing_query_latency(self, query);
	default:
		return gst_pad_query_default(pad, parent, query);
	}
}

/* Starting and stopping */

void stream_abort(GstWeirInference *self)
{
	bool busy;

	set_flushing(self, true);
	/* With no frame in flight, the streaming thread may be waiting for a buffer or a kernel. */
	busy = !GST_PAD_STREAM_TRYLOCK(self->sinkpad);
	if (!busy)
		GST_PAD_STREAM_UNLOCK(self->sinkpad);
	g_mutex_lock(&self->lock);
	busy |= self->frames.length > 0;
	g_mutex_unlock(&self->lock);
	if (busy)
		weir_device_abort(self->engine.model.device);
}

static gboolean activate_src(GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
	GstWeirInference *self = GST_WEIR_INFERENCE(parent);

	if (mode != GST_PAD_MODE_PUSH)
		return false;
	if (active)
		return self->engine.stream && start_task(self);
	set_flushing(self, true);
	return gst_pad_stop_task(pad);
}

void stream_stop(GstWeirInference *self)
{
	/* A flush may have restarted the task while the pads were being deactivated. */
	set_flushing(self, true);
	gst_pad_stop_task(self->srcpad);
	if (self->frames.length)
		discard_frames(self);
}

static GstPad *add_pad(GstWeirInference *self, const char *name)
{
	GstElement *element = GST_ELEMENT(self);
	GstPad *pad = gst_pad_new_from_template(gst_element_get_pad_template(element, name), name);

	gst_element_add_pad(element, pad);
	return pad;
}

void stream_init(GstWeirInference *self)
{
	g_mutex_init(&self->lock);
	g_cond_init(&self->changed);
	self->poll = gst_poll_new(true);

	self->sinkpad = add_pad(self, "sink");
	GST_PAD_SET_ACCEPT_INTERSECT(self->sinkpad);
	gst_pad_set_chain_function(self->sinkpad, chain);
	gst_pad_set_event_full_function(self->sinkpad, sink_event);
	gst_pad_set_query_function(self->sinkpad, sink_query);

	self->srcpad = add_pad(self, "src");
	gst_pad_set_activatemode_function(self->srcpad, activate_src);
	gst_pad_set_event_function(self->srcpad, src_event);
	gst_pad_set_query_function(self->srcpad, src_query);
}

void stream_finalize(GstWeirInference *self)
{
	gst_poll_free(self->poll);
	g_cond_clear(&self->changed);
	g_mutex_clear(&self->lock);
}
