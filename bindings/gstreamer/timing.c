// SPDX-License-Identifier: MIT
/* Tells the pipeline how long a frame takes, and drops those that would come too late. */
#include "element.h"

/* Only running a model shows how long it takes.  The margin keeps the latency from changing often.
 */
void timing_measure(GstWeirInference *self, GstClockTime taken)
{
	struct timing *timing = &self->timing;
	bool changed;

	GST_OBJECT_LOCK(self);
	timing->usual = timing->usual ? (3 * timing->usual + taken) / 4 : taken;
	changed = timing->latency < timing->usual * 9 / 8 || timing->latency > 3 * timing->usual;
	if (changed)
		timing->latency = timing->usual * 3 / 2;
	GST_OBJECT_UNLOCK(self);

	if (changed)
		gst_element_post_message(GST_ELEMENT(self),
					 gst_message_new_latency(GST_OBJECT(self)));
}

bool timing_query_latency(GstWeirInference *self, GstQuery *query)
{
	GstClockTime min, max, latency;
	gboolean live;

	if (!gst_pad_peer_query(self->sinkpad, query))
		return false;
	GST_OBJECT_LOCK(self);
	latency = self->timing.latency;
	GST_OBJECT_UNLOCK(self);

	gst_query_parse_latency(query, &live, &min, &max);
	gst_query_set_latency(query, live, min + latency,
			      GST_CLOCK_TIME_IS_VALID(max) ? max + latency : max);
	return true;
}

void timing_note_qos(GstWeirInference *self, GstEvent *event)
{
	GstClockTimeDiff lateness;
	GstClockTime time;

	GST_OBJECT_LOCK(self);
	gst_event_parse_qos(event, NULL, &self->timing.proportion, &lateness, &time);
	self->timing.earliest = GST_CLOCK_TIME_IS_VALID(time) ? time + lateness : time;
	/* To catch up, the next frame must still be in time once the device has done it. */
	if (GST_CLOCK_TIME_IS_VALID(time) && lateness > 0)
		self->timing.earliest += self->timing.usual;
	GST_OBJECT_UNLOCK(self);
}

void timing_reset_qos(GstWeirInference *self)
{
	GST_OBJECT_LOCK(self);
	self->timing.earliest = GST_CLOCK_TIME_NONE;
	self->timing.processed = 0;
	self->timing.dropped = 0;
	GST_OBJECT_UNLOCK(self);
}

bool timing_is_late(GstWeirInference *self, GstBuffer *buffer)
{
	const GstSegment *segment = &self->segment;
	GstClockTime time = GST_BUFFER_PTS(buffer), running_time;
	struct timing timing;
	GstMessage *message;
	bool late;

	if (segment->format != GST_FORMAT_TIME)
		return false;
	running_time = gst_segment_to_running_time(segment, GST_FORMAT_TIME, time);

	GST_OBJECT_LOCK(self);
	late = self->qos && GST_CLOCK_TIME_IS_VALID(self->timing.earliest) &&
	       GST_CLOCK_TIME_IS_VALID(running_time) && running_time <= self->timing.earliest;
	self->timing.dropped += late;
	self->timing.processed += !late;
	timing = self->timing;
	GST_OBJECT_UNLOCK(self);
	if (!late)
		return false;

	message = gst_message_new_qos(GST_OBJECT(self), false, running_time,
				      gst_segment_to_stream_time(segment, GST_FORMAT_TIME, time),
				      time, GST_BUFFER_DURATION(buffer));
	gst_message_set_qos_values(message, GST_CLOCK_DIFF(running_time, timing.earliest),
				   timing.proportion, 1000000);
	gst_message_set_qos_stats(message, GST_FORMAT_BUFFERS, timing.processed, timing.dropped);
	gst_element_post_message(GST_ELEMENT(self), message);
	return true;
}
