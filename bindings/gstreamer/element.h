/* SPDX-License-Identifier: MIT */
/*
 * The element.  The streaming thread queues each frame on the device and returns.  The source pad's
 * task waits for the oldest, and pushes it on with its results.  So a frame comes out when it is
 * done, whether or not another follows.  A base transform could push it only with the next one.
 */
#ifndef GST_WEIR_ELEMENT_H
#define GST_WEIR_ELEMENT_H

#include "engine.h"

G_DECLARE_FINAL_TYPE(GstWeirInference, gst_weir_inference, GST, WEIR_INFERENCE, GstElement)

struct timing {
	GstClockTime usual;    /* that a frame spends on the device, smoothed; 0 before the first */
	GstClockTime latency;  /* that the pipeline is told */
	GstClockTime earliest; /* running time that downstream still wants, or none */
	double proportion;
	uint64_t processed, dropped;
};

struct _GstWeirInference {
	GstElement parent;
	GstPad *sinkpad, *srcpad;

	/* Under the object's lock. */
	struct settings settings;
	bool post_messages, qos;
	struct timing timing;
	GstStructure *groups; /* from results_groups() */

	/* The streaming thread's, which changes the segment only while no frame is in the element.
	 */
	struct engine engine;
	GstSegment segment;
	bool after_drop;

	GstPoll *poll; /* where the task waits for the device */
	GMutex lock;   /* for the rest */
	GCond changed;
	GQueue frames; /* in flight, the oldest first */
	bool pushing;  /* the task has a frame that is no longer among them */
	bool flushing, failed;
	GstFlowReturn flow; /* of the latest push */
};

/* stream.c: frames and events */
void stream_init(GstWeirInference *self);
void stream_finalize(GstWeirInference *self);
/* Makes every wait end soon, even on a device that hangs.  It is of no use after that. */
void stream_abort(GstWeirInference *self);
/* Drops the frames that are left, once the pads are inactive. */
void stream_stop(GstWeirInference *self);
/* Takes @error. */
void stream_post_error(GstWeirInference *self, GError *error);

/* negotiate.c: caps and allocation */
bool negotiate_query_caps(GstWeirInference *self, GstPad *pad, GstQuery *query);
bool negotiate_set_caps(GstWeirInference *self, GstCaps *caps);
bool negotiate_allocation(GstWeirInference *self, GstQuery *query);

/* timing.c: latency and quality of service */
void timing_measure(GstWeirInference *self, GstClockTime taken);
bool timing_query_latency(GstWeirInference *self, GstQuery *query);
void timing_note_qos(GstWeirInference *self, GstEvent *event);
void timing_reset_qos(GstWeirInference *self);
/* If so, it has told the application that the frame is dropped. */
bool timing_is_late(GstWeirInference *self, GstBuffer *buffer);

#endif
