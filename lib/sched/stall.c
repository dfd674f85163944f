// SPDX-License-Identifier: MIT
/* Reports a wait that has lasted too long, with the chain of streams that it depends on. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/log.h"
#include "lib/sched/fence.h"
#include "lib/sched/stall.h"
#include "lib/sched/stream.h"

#define DEFAULT_LIMIT (30 * SEC)
/* By then the streams of a circle have all come to rest. */
#define CIRCLE_DELAY (500 * MSEC)
#define MAX_CHAIN 8

struct report {
	char text[2048];
	size_t length;
};

int64_t stall_read_limit(void)
{
	const char *text = secure_getenv("WEIR_STALL_MS");
	long long ms;
	char *end;

	if (!text || !*text)
		return DEFAULT_LIMIT;
	ms = strtoll(text, &end, 10);
	if (*end || ms < 0) {
		log_warn("WEIR_STALL_MS: ignoring '%.32s', which is not a number of milliseconds",
			 text);
		return DEFAULT_LIMIT;
	}
	return ms && ms < INT32_MAX ? ms * MSEC : INT64_MAX;
}

PRINTF(2, 3) static void append(struct report *report, const char *format, ...)
{
	va_list args;

	if (report->length >= sizeof(report->text))
		return;
	va_start(args, format);
	report->length += vsnprintf(report->text + report->length,
				    sizeof(report->text) - report->length, format, args);
	va_end(args);
}

static void describe_op(struct report *report, const struct weir_op *op)
{
	const struct label *subject = op_subject(op);

	append(report, "%s %s", article_for(op_name(op)), op_name(op));
	if (subject)
		append(report, " of %s", label_name(subject).text);
}

/* Returns the stream that @stream waits for in turn, if any. */
static const struct weir_stream *describe_stream(struct report *report,
						 const struct weir_stream *stream)
{
	const struct batch *batch = list_first(&stream->batches, struct batch, link);
	const struct weir_fence *fence = stream_held_by(stream) ?: stream->callback_awaits;

	append(report, "%s ", name_of(stream));
	if (batch) {
		append(report, "waits for %s to finish a batch that begins with ",
		       stream->object.device->info.name);
		describe_op(report, batch->op);
	} else if (fence) {
		append(report, "%s %s, ",
		       stream_held_by(stream) ? "is held by" : "is in a callback that waits for",
		       fence_name(fence));
		if (fence->stream)
			append(report, "and ");
		else if (fence->kind == FENCE_HOST)
			append(report, "which the host has not signalled");
		else if (fence->kind == FENCE_RELEASE)
			append(report, "whose wrapped buffer is still held");
		else
			append(report, "whose descriptor is not ready");
		return fence->stream;
	} else if (stream->host_op && stream->host_op->kind == WEIR_OP_CALL) {
		append(report, "is in a callback that has not returned");
	} else if (stream->host_op) {
		append(report, "is in ");
		describe_op(report, stream->host_op);
	} else {
		append(report, "waits for its turn behind other streams' work");
	}
	return NULL;
}

static void log_stall(const struct weir_stream *stream, int64_t waited_ns)
{
	uint64_t pending = stream->queued - stream->retired;
	struct report report;

	report.length = 0;
	for (int i = 0; stream && i < MAX_CHAIN; i++)
		stream = describe_stream(&report, stream);
	sched_unlock();
	log_warn("stalled: a wait has lasted %" PRId64 " ms, with %" PRIu64
		 " operation%s pending: %s%s",
		 waited_ns / MSEC, pending, pending == 1 ? "" : "s", report.text,
		 stream ? "so on" : "");
	sched_lock();
}

int64_t stall_check(struct weir_fence *fence, int64_t now)
{
	struct weir_stream *stream = fence->stream;
	int64_t limit, next = INT64_MAX, waited;

	/* A worker's wait for a stage goes unreported: whoever waits for the copy reports it. */
	if (!stream || (stream_is_staging(stream) && on_worker()))
		return INT64_MAX;
	/* Kept with the fence, so that a loop of short waits counts as one. */
	if (!fence->awaited_since)
		fence->awaited_since = now;
	waited = now - fence->awaited_since;
	limit = sched_of(stream->object.device)->stall_ns;

	if (stream->checked && waited >= CIRCLE_DELAY)
		checker->wait_lasts(stream);
	if (stream->checked)
		next = now + CIRCLE_DELAY;
	if (fence->stall_reported || limit == INT64_MAX)
		return next;
	if (waited < limit)
		return (int64_t)min_u64(next, fence->awaited_since + limit);
	fence->stall_reported = true;
	log_stall(stream, waited);
	return next;
}
