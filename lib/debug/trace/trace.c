// SPDX-License-Identifier: MIT
/* Turns what the scheduler's hooks report into spans and arrows. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/debug/trace/file.h"
#include "lib/debug/trace/trace.h"
#include "lib/sched/fence.h"
#include "lib/sched/stream.h"

/* Devices and streams go by their labels' ids.  The host's are set apart from those. */
#define HOST_PROCESS 1000000000

/* Times are microseconds, to the nanosecond. */
#define TIME "%" PRId64 ".%03d"
#define time_of(ns) (ns) / USEC, (int)((ns) % USEC)
#define TRACK "\"pid\":%" PRIu64 ",\"tid\":%" PRIu64
#define track_of(track) (track)->process, (track)->thread

/* An event's arguments: a note, a label and some numbers. */
#define ARGS_MAX (sizeof(struct json_string) + 6 * sizeof(struct label_copy) + 256)

static int64_t epoch;
static uint64_t last_flow;
static __thread struct track host_track;
static __thread char thread_note[WEIR_NOTE_MAX + 1];

static void name_track(const struct track *track, const char *what, const char *name)
{
	trace_file_event("\"ph\":\"M\",\"name\":\"%s_name\"," TRACK ",\"args\":{\"name\":%s}", what,
			 track_of(track), json_quote(name).text);
}

static void trace_after_fork(void)
{
	trace_file_after_fork();
	tracer = NULL;
	host_track = (struct track){ 0 };
}

void trace_device(struct weir_device *device)
{
	name_track(&(struct track){ .process = device->label.id }, "process", device->info.name);
}

void trace_set_note(const char *note)
{
	size_t length = note ? strnlen(note, WEIR_NOTE_MAX + 1) : 0;
	const char *mark = length > WEIR_NOTE_MAX ? "..." : "";

	if (*mark) {
		/* Back off to the start of a UTF-8 character. */
		for (length = WEIR_NOTE_MAX - strlen(mark);
		     length && (note[length] & 0xc0) == 0x80;)
			length--;
	}
	snprintf(thread_note, sizeof(thread_note), "%.*s%s", (int)length, note ?: "", mark);
}

static const char *trace_note(void)
{
	return thread_note[0] ? thread_note : NULL;
}

/* The caller's label if there is one, else "stream #7". */
static struct label_copy short_name(const struct label *label)
{
	struct label_copy text = label_text(label);

	return text.text[0] ? text : label_name(label);
}

static struct track *stream_track(struct weir_stream *stream)
{
	struct label_copy name = short_name(&stream->object.label);
	struct stream_trace *trace = &stream->trace;

	trace->track.process = stream->object.device->label.id;
	trace->track.thread = stream->object.label.id;
	if (strcmp(name.text, trace->name.text) != 0) {
		trace->name = name;
		name_track(&trace->track, "thread", name.text);
	}
	return &trace->track;
}

static struct track *thread_track(void)
{
	char name[48];

	if (!host_track.process) {
		long tid = gettid();

		host_track = (struct track){ HOST_PROCESS, HOST_PROCESS + tid, 0 };
		snprintf(name, sizeof(name), "%s %ld", on_worker() ? "weir worker" : "thread", tid);
		name_track(&host_track, "thread", name);
	}
	return &host_track;
}

static int64_t later(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

/* At least 2 ns long, so that an arrow can point inside it. */
static void span(struct track *track, const char *category, const char *name, int64_t start,
		 int64_t end, const char *args)
{
	start = later(later(start, epoch), track->end);
	track->end = later(end, start + 2);
	trace_file_event("\"ph\":\"X\",\"cat\":\"%s\",\"name\":%s," TRACK ",\"ts\":" TIME
			 ",\"dur\":" TIME ",\"args\":{%s}",
			 category, json_quote(name).text, track_of(track), time_of(start - epoch),
			 time_of(track->end - start), args);
}

void trace_host_span(const char *name, int64_t start)
{
	struct track *track = thread_track();
	const int64_t end = later(now_ns(), track->end);

	/* Unlike other spans, it may enclose those that were written before it. */
	track->end = start;
	span(track, "host", name, start, end, "");
}

static const char *category_of(const struct weir_stream *stream, const struct weir_op *op)
{
	uint64_t features = stream->object.device->info.features;

	if (stream_is_staging(stream))
		return "staging";
	if (op->kind == WEIR_OP_CALL)
		return "callback";
	if (op_has(op, OPERAND_FILE))
		return "file";
	if (op_has(op, OPERAND_PEER))
		features |= op->peer->info.features;
	else if (!op_has(op, OPERAND_MEMORY))
		return "copy";
	return features & WEIR_FEATURE_REMOTE ? "network" : "copy";
}

static void add_note(char args[ARGS_MAX], const struct weir_op *op)
{
	size_t used = strlen(args);

	if (op->note)
		snprintf(args + used, ARGS_MAX - used, "%s\"note\":%s", used ? "," : "",
			 json_quote(op->note).text);
}

static void trace_op(struct weir_stream *stream, const struct weir_op *op, int64_t start,
		     int64_t end)
{
	const struct label *subject = op_subject(op);
	struct stream_trace *trace = &stream->trace;
	char clock[64] = "\"clock\":\"host\"";
	char args[ARGS_MAX] = "";

	/*
	 * Where the clocks cannot be compared, it ended when the host saw it end.  The
	 * span may then be cut short by the one before, so the time is also given whole.
	 */
	if (trace->device_ns) {
		if (trace->device_end - start >= trace->device_ns && trace->device_end < end)
			end = trace->device_end;
		start = later(start, end - trace->device_ns);
		snprintf(clock, sizeof(clock), "\"clock\":\"device\",\"device_ns\":%" PRId64,
			 trace->device_ns);
		trace->device_ns = 0;
	}
	if (op_has(op, OPERAND_TIMER))
		return;
	if (op->kind == WEIR_OP_LAUNCH_INDIRECT) {
		snprintf(args, sizeof(args), "%s,\"groups_from\":%s", clock,
			 json_quote(short_name(&op->launch.counts.buffer->object.label).text).text);
		add_note(args, op);
		span(stream_track(stream), "kernel", short_name(subject).text, start, end, args);
		return;
	}
	if (op->kind == WEIR_OP_LAUNCH) {
		snprintf(args, sizeof(args), "%s,\"groups\":[%u,%u,%u]", clock,
			 op->launch.groups[0], op->launch.groups[1], op->launch.groups[2]);
		add_note(args, op);
		span(stream_track(stream), "kernel", short_name(subject).text, start, end, args);
		return;
	}
	if (traits_of(op)->reads_src || traits_of(op)->writes_dst)
		snprintf(args, sizeof(args), "%s,\"buffer\":%s,\"bytes\":%" PRIu64, clock,
			 json_quote(short_name(subject).text).text, op_slice(op)->size);
	add_note(args, op);
	span(stream_track(stream), category_of(stream, op), op_name(op), start, end, args);
}

static void trace_fence_ended(struct weir_fence *fence, struct weir_stream *stream)
{
	struct track *track = stream ? stream_track(stream) : thread_track();
	int64_t now = now_ns();
	char args[32];

	snprintf(args, sizeof(args), "\"status\":%d", fence->failure.status);
	span(track, "fence", short_name(&fence->base.label).text, now, now, args);
	fence->ended_on = *track;
}

static void flow_end(const char *phase, const struct track *track)
{
	trace_file_event("\"ph\":%s,\"cat\":\"fence\",\"name\":\"signal\",\"id\":%" PRIu64 "," TRACK
			 ",\"ts\":" TIME,
			 phase, last_flow, track_of(track), time_of(track->end - 1 - epoch));
}

static void wait_span(struct track *track, const struct weir_fence *fence, int64_t start)
{
	char args[ARGS_MAX];

	snprintf(args, sizeof(args), "\"fence\":%s",
		 json_quote(short_name(&fence->base.label).text).text);
	span(track, "wait", "wait", start, later(now_ns(), fence->ended_on.end + 1), args);
	if (!fence->ended_on.process)
		return;
	last_flow++;
	flow_end("\"s\"", &fence->ended_on);
	flow_end("\"f\",\"bp\":\"e\"", track);
}

static void trace_stream_wait(struct weir_stream *stream, const struct weir_fence *fence)
{
	struct stream_trace *trace = &stream->trace;

	if (trace->held_at != stream->issued + 1) {
		trace->held_at = stream->issued + 1;
		trace->held_since = now_ns();
	}
	if (fence->ended)
		wait_span(stream_track(stream), fence, trace->held_since);
}

static void trace_host_wait(const struct weir_fence *fence, int64_t start)
{
	wait_span(thread_track(), fence, start);
}

static const struct tracer_hooks hooks = {
	.note = trace_note,
	.op_ran = trace_op,
	.fence_ended = trace_fence_ended,
	.stream_waits = trace_stream_wait,
	.host_waited = trace_host_wait,
	.after_fork = trace_after_fork,
};

bool trace_install(void)
{
	if (!trace_file_open())
		return false;
	if (!tracer) {
		epoch = now_ns();
		name_track(&(struct track){ .process = HOST_PROCESS }, "process", "host");
	}
	tracer = &hooks;
	return true;
}
