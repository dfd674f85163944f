// SPDX-License-Identifier: MIT
/* Switches on the checker and the tracer, and passes the host's spans to the tracer. */
#include <stdio.h>

#include "lib/debug/check/check.h"
#include "lib/debug/debug.h"
#include "lib/debug/trace/trace.h"
#include "lib/sched/device.h"

#define MAX_DEPTH 8
#define SLOW (100 * USEC)

/* Kept even without a trace, since one starts only when a device opens. */
static __thread struct open_span {
	int64_t start;
	struct label name;
} open_spans[MAX_DEPTH];
static __thread size_t depth;

uint32_t debug_enable(uint32_t flags)
{
	if (flags & DEBUG_CHECK)
		check_install(flags & DEBUG_FATAL);
	sched_lock();
	if (trace_install())
		flags |= DEBUG_TRACE;
	sched_unlock();
	return flags;
}

void debug_device_opened(struct weir_device *device)
{
	if (!(device->debug & DEBUG_TRACE))
		return;
	sched_lock();
	trace_device(device);
	sched_unlock();
}

void debug_set_note(const char *note)
{
	trace_set_note(note);
}

void debug_span(int64_t start, const char *action, const struct label *subject)
{
	char name[2 * sizeof(struct label_copy)];

	if (!tracer)
		return;
	if (subject)
		snprintf(name, sizeof(name), "%s %s", action, label_name(subject).text);
	sched_lock();
	trace_host_span(subject ? name : action, start);
	sched_unlock();
}

void debug_span_if_slow(int64_t start, const char *action)
{
	if (tracer && now_ns() - start >= SLOW)
		debug_span(start, action, NULL);
}

void debug_span_begin(const char *name)
{
	if (depth < MAX_DEPTH) {
		label_set(&open_spans[depth].name, name);
		open_spans[depth].start = now_ns();
	}
	depth++;
}

void debug_span_end(void)
{
	if (!depth)
		return;
	depth--;
	if (depth < MAX_DEPTH)
		debug_span(open_spans[depth].start, open_spans[depth].name.text, NULL);
}
