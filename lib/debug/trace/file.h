/* SPDX-License-Identifier: MIT */
/* The trace file: a JSON array of events that is complete after every one of them. */
#ifndef WEIR_DEBUG_TRACE_FILE_H
#define WEIR_DEBUG_TRACE_FILE_H

#include "lib/base/util.h"

#define JSON_STRING_MAX 512

struct json_string {
	char text[6 * JSON_STRING_MAX + 3];
};

/* All of these need the lock. */

/* Opens $WEIR_TRACE, if that is set and not open yet.  Whether there is a trace. */
bool trace_file_open(void);
void trace_file_after_fork(void);
/* Adds an event, given its members. */
void trace_file_event(const char *format, ...) PRINTF(1, 2);

/* The first JSON_STRING_MAX bytes of @text, quoted.  Bytes that are not UTF-8 become U+FFFD. */
struct json_string json_quote(const char *text);

#endif
