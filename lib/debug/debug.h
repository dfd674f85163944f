/* SPDX-License-Identifier: MIT */
/* Switches on the debugging aids, which then observe the scheduler through its hooks. */
#ifndef WEIR_DEBUG_DEBUG_H
#define WEIR_DEBUG_DEBUG_H

#include <weir.h>

#include "lib/base/label.h"

/*
 * Before a device opens with these enum debug_flags.  Gives the flags that are in
 * effect: DEBUG_TRACE is added if there is a trace.
 */
uint32_t debug_enable(uint32_t flags);
void debug_device_opened(struct weir_device *device);
/* As weir_trace_note(). */
void debug_set_note(const char *note);
/* As weir_trace_begin() and weir_trace_end(). */
void debug_span_begin(const char *name);
void debug_span_end(void);
/* Traces what this thread has done since @start: an @action, on a @subject or NULL. */
void debug_span(int64_t start, const char *action, const struct label *subject);
/* The same for an action that is frequent and mostly quick: only if it was not. */
void debug_span_if_slow(int64_t start, const char *action);

#endif
