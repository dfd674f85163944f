// SPDX-License-Identifier: MIT
/* Stands in for this folder in a build with --disable-debug-aids. */
#include <stdlib.h>

#include "lib/base/log.h"
#include "lib/debug/debug.h"
#include "lib/op/device.h"

#define WITHOUT "this libweir was built without its debugging aids"

uint32_t debug_enable(uint32_t flags)
{
	const char *trace = secure_getenv("WEIR_TRACE");

	if (flags & DEBUG_CHECK)
		log_warn("WEIR_DEBUG: nothing is checked: " WITHOUT);
	if (trace && *trace)
		log_warn("WEIR_TRACE: no trace: " WITHOUT);
	return flags & ~DEBUG_CHECK;
}

void debug_device_opened(struct weir_device *device UNUSED)
{
}

void debug_set_note(const char *note UNUSED)
{
}

void debug_span_begin(const char *name UNUSED)
{
}

void debug_span_end(void)
{
}

void debug_span(int64_t start UNUSED, const char *action UNUSED, const struct label *subject UNUSED)
{
}

void debug_span_if_slow(int64_t start UNUSED, const char *action UNUSED)
{
}
