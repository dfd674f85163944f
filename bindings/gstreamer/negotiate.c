// SPDX-License-Identifier: MIT
/* Frames pass through as they are, so caps do too, but for the tensors that they gain. */
#include "element.h"

#define TENSORS "tensors"
#define FRAMES_HELD (MAX_IN_FLIGHT + 1) /* and the one that is being pushed */

/* An inference element upstream may have added groups already.  Takes @caps. */
static GstCaps *with_tensors(GstWeirInference *self, GstCaps *caps)
{
	caps = gst_caps_make_writable(caps);
	GST_OBJECT_LOCK(self);
	for (unsigned int i = 0; self->groups && i < gst_caps_get_size(caps); i++) {
		GstStructure *video = gst_caps_get_structure(caps, i);
		const char *name = gst_structure_nth_field_name(self->groups, 0);
		g_autoptr(GstStructure) groups = NULL;

		if (!gst_structure_get(video, TENSORS, GST_TYPE_STRUCTURE, &groups, NULL))
			groups = gst_structure_copy(self->groups);
		gst_structure_set_value(groups, name, gst_structure_get_value(self->groups, name));
		gst_structure_set(video, TENSORS, GST_TYPE_STRUCTURE, groups, NULL);
	}
	GST_OBJECT_UNLOCK(self);
	return caps;
}

/* Takes @caps. */
static GstCaps *without_tensors(GstCaps *caps)
{
	caps = gst_caps_make_writable(caps);
	for (unsigned int i = 0; i < gst_caps_get_size(caps); i++)
		gst_structure_remove_field(gst_caps_get_structure(caps, i), TENSORS);
	return caps;
}

bool negotiate_query_caps(GstWeirInference *self, GstPad *pad, GstQuery *query)
{
	GstPad *other = pad == self->sinkpad ? self->srcpad : self->sinkpad;
	g_autoptr(GstCaps) template = gst_pad_get_pad_template_caps(pad);
	g_autoptr(GstCaps) peer = gst_pad_peer_query_caps(other, template);
	g_autoptr(GstCaps) caps = gst_caps_intersect_full(peer, template, GST_CAPS_INTERSECT_FIRST);
	g_autoptr(GstCaps) filtered = NULL;
	GstCaps *filter;

	caps = pad == self->sinkpad ? without_tensors(caps) : with_tensors(self, caps);
	gst_query_parse_caps(query, &filter);
	if (filter)
		filtered = gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST);
	gst_query_set_caps_result(query, filter ? filtered : caps);
	return true;
}

static bool has_tensors(const GstCaps *caps)
{
	for (unsigned int i = 0; i < gst_caps_get_size(caps); i++) {
		if (!gst_structure_has_field(gst_caps_get_structure(caps, i), TENSORS))
			return false;
	}
	return !gst_caps_is_any(caps) && !gst_caps_is_empty(caps);
}

/* A decoder that finds no tensors says nothing, and of the wrong ones only "not negotiated". */
static bool check_decoder(GstWeirInference *self, GstCaps *caps, GError **error)
{
	g_autoptr(GstCaps) wanted = gst_pad_peer_query_caps(self->srcpad, NULL);
	g_autofree char *text = NULL;

	if (!has_tensors(wanted) ||
	    (has_tensors(caps) && gst_pad_peer_query_accept_caps(self->srcpad, caps)))
		return true;
	if (!has_tensors(caps))
		return fail_settings(
			error, "a tensor decoder needs a group-id in the model's .modelinfo file, "
			       "and this element built with gstreamer-analytics");
	text = gst_caps_to_string(caps);
	return fail_settings(error,
			     "the decoder does not take the tensors that "
			     "the model's .modelinfo file describes: %s",
			     text);
}

bool negotiate_set_caps(GstWeirInference *self, GstCaps *caps)
{
	g_autoptr(GstCaps) outgoing = with_tensors(self, gst_caps_ref(caps));
	GError *error = NULL;

	if (!engine_set_caps(&self->engine, caps, &error) ||
	    !check_decoder(self, outgoing, &error)) {
		stream_post_error(self, error);
		return false;
	}
	return gst_pad_push_event(self->srcpad, gst_event_new_caps(outgoing));
}

/* Downstream gets the same buffers, so only it can allow video meta.  Pools must grow, though. */
bool negotiate_allocation(GstWeirInference *self, GstQuery *query)
{
	gst_pad_peer_query(self->srcpad, query);
	if (!gst_query_get_n_allocation_pools(query))
		gst_query_add_allocation_pool(query, NULL, self->engine.info.size, 0, 0);

	for (unsigned int i = 0; i < gst_query_get_n_allocation_pools(query); i++) {
		g_autoptr(GstBufferPool) pool = NULL;
		unsigned int size, min, max;

		gst_query_parse_nth_allocation_pool(query, i, &pool, &size, &min, &max);
		min += FRAMES_HELD;
		gst_query_set_nth_allocation_pool(query, i, pool, size, max ? MIN(min, max) : min,
						  max);
	}
	return true;
}
