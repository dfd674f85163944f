// SPDX-License-Identifier: MIT
/* The public calls that capture a graph, and those of the graph itself. */
#include "lib/api/creation.h"
#include "lib/debug/debug.h"
#include "lib/sched/capture.h"

int weir_stream_capture_begin(struct weir_stream *stream)
{
	return stream_check(stream, "begin capture") ?: capture_begin(stream);
}

int api_end_capture(struct weir_stream *stream, struct creation *deferred, struct weir_graph **out)
{
	const int64_t start = now_ns();
	int r = clear_out(out, NULL, "end capture") ?: stream_check(stream, "end capture");

	if (r < 0)
		return stream_refuse(stream, r);
	r = capture_end(stream, deferred, out);
	debug_span(start, "end capture", NULL);
	if (r != 0)
		return r;
	object_publish(&(*out)->object);
	if (deferred)
		*deferred = (struct creation){ &(*out)->object, .kind = WEIR_CREATE_GRAPH };
	return 0;
}

int weir_stream_capture_end(struct weir_stream *stream, struct weir_graph **out)
{
	return api_end_capture(stream, NULL, out);
}

int weir_stream_capture_slot(struct weir_stream *stream, struct weir_buffer **out)
{
	int r = clear_out(out, NULL, "add slot") ?: stream_check(stream, "add slot");

	if (r < 0)
		return stream_refuse(stream, r);
	r = capture_add_slot(stream, out);
	if (r == 0)
		object_publish(&(*out)->object);
	return r;
}

int weir_stream_capture_open_launch(struct weir_stream *stream)
{
	return stream_check(stream, "open launch") ?: capture_open_launch(stream);
}

struct weir_graph *weir_graph_ref(struct weir_graph *graph)
{
	if (graph)
		object_ref(&graph->object);
	return graph;
}

void weir_graph_unref(struct weir_graph *graph)
{
	if (graph)
		object_unref(&graph->object);
}

int weir_graph_set_label(struct weir_graph *graph, const char *label)
{
	return object_set_label(object_of(graph), label);
}
