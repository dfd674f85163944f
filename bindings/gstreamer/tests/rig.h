/* SPDX-License-Identifier: MIT */
/*
 * What the element's tests share.  They use GLib's framework, since the library that has GstHarness
 * also has a copy of Check.
 */
#ifndef GST_WEIR_TESTS_RIG_H
#define GST_WEIR_TESTS_RIG_H

#include <gst/check/gstharness.h>

#include "oracle.h"

/* How long to wait for what must happen.  Only a failing test waits that long. */
#define PATIENCE (60 * GST_SECOND)

void add_convert_tests(void);
void add_decoder_tests(void);
void add_model_tests(void);
void add_stream_tests(void);

/* An empty folder, which is removed after the test. */
const char *test_folder(void);
/* Returns its path, which is valid until the test ends. */
const char *test_write(const char *name, const char *text);
const char *test_copying_plan(const char *dtype, const char *shape);

/* An element with a bus of its own.  @properties are as gst-launch-1.0 takes them. */
GstElement *element_new(const char *plan, const char *properties);
/* The same, playing in a harness. */
GstHarness *harness_new(const char *plan, const char *properties);
/* As a seek does, with a new segment afterwards. */
void flush(GstHarness *harness);
/* A pipeline, which is stopped and released after the test. */
GstElement *pipeline_new(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* The next message of @type, which must come.  An error that is not asked for fails the test. */
GstMessage *wait_for_message(GstElement *element, GstMessageType type);
/* The next message of @type, an error or a warning, has @words. */
void assert_says(GstElement *element, GstMessageType type, const char *words);
/* The element has posted no message of @types. */
void assert_silent(GstElement *element, GstMessageType types);

/* A frame for @caps, all of whose bytes are @level. */
GstBuffer *flat_frame(const char *caps, int level);

#endif
