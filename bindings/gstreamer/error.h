/* SPDX-License-Identifier: MIT */
/* Failures as GErrors, which the element posts on the bus.  Each fail() is false. */
#ifndef GST_WEIR_ERROR_H
#define GST_WEIR_ERROR_H

#include <gst/gst.h>
#include <stdbool.h>
#include <weir-plan.h>

#define fail(error, domain, code, ...) (g_set_error(error, domain, code, __VA_ARGS__), false)

/* The model, its .modelinfo file or a property is wrong. */
#define fail_settings(error, ...) \
	fail(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS, __VA_ARGS__)
/* The video is not of a kind that can be converted. */
#define fail_format(error, ...) fail(error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, __VA_ARGS__)
/* A call of libweir, or of libweir-plan, has just failed. */
#define fail_weir(error) \
	fail(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED, "%s", weir_last_error())
#define fail_plan(error) \
	fail(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED, "%s", weir_plan_last_error())

#define post_error(element, error)                                                           \
	gst_element_message_full(element, GST_MESSAGE_ERROR, (error)->domain, (error)->code, \
				 g_utf8_make_valid((error)->message, -1), NULL, __FILE__,    \
				 GST_FUNCTION, __LINE__)

#endif
