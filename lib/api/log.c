// SPDX-License-Identifier: MIT
/* The public calls for the version, the last error, the log and the trace. */
#include "lib/base/log.h"
#include "lib/base/error.h"
#include "lib/debug/debug.h"

const char *weir_version(void)
{
	return PACKAGE_VERSION;
}

uint32_t weir_version_number(void)
{
	return WEIR_VERSION;
}

const char *weir_last_error(void)
{
	return error_text();
}

void weir_log_set_handler(void (*fn)(void *user, enum weir_log_level level, const char *message),
			  void *user)
{
	log_set_handler(fn, user);
}

void weir_log_write(enum weir_log_level level, const char *message)
{
	if (message)
		log_message(level, "%s", message);
}

void weir_trace_note(const char *note)
{
	debug_set_note(note);
}

void weir_trace_begin(const char *name)
{
	debug_span_begin(name);
}

void weir_trace_end(void)
{
	debug_span_end();
}
