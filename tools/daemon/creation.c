// SPDX-License-Identifier: MIT
/* Serves the requests that create a graph or a stream. */
#include "tools/daemon/creation.h"
#include "tools/daemon/ops.h"
#include "tools/daemon/session.h"
#include "tools/daemon/stream.h"

/* For its slots, and for the copies of its operations that the library keeps for replays. */
#define OPEN_GRAPH_FACTOR ((uint64_t)16)

static int create_graph(struct session *session, struct entry *entry)
{
	struct capture capture = { .form = &entry->form };
	struct run run = {
		.extensions = session->extensions,
		.table = &session->table,
		.slices = session->slices,
		.stream = session->capturing,
		.uses = &entry->uses,
		.capture = &capture,
	};
	struct wire_totals totals;
	int r, ended;

	r = wire_check_ops(session->body, session->header.size, &totals);
	if (r < 0)
		return r;
	if (!totals.fit_for_graph)
		return malformed("a graph holds only copies, fills and launches");
	r = from_library(weir_stream_capture_begin(run.stream));
	if (r < 0)
		return r;
	uses_init(&session->table, &entry->uses);
	entry->form.size = session->header.size;
	r = run_ops(&run, session->body, session->header.size);
	if (r == 0 && entry->form.values_size)
		r = table_charge_more(&session->table, entry, OPEN_GRAPH_FACTOR * entry->form.size);
	ended = weir_stream_capture_end(run.stream, &entry->graph);
	capture_fini(&capture);
	return r < 0 ? r : from_library(ended);
}

static int create_stream(struct session *session, struct entry *entry,
			 struct weir_wire_queue *result)
{
	const struct weir_wire_stream *request = session->body;
	struct weir_stream_info info = { .size = sizeof(info) };
	int r;

	if (request->zero)
		return malformed("reserved bits are set");
	r = stream_create(session, request->flags, &entry->stream);
	if (r == 0)
		r = from_library(weir_stream_query(entry->stream->handle, &info));
	result->queue = (uint32_t)info.queue;
	return r;
}

static int add_entry(struct session *session, enum object_kind kind, struct entry **out)
{
	const struct weir_wire_header *request = &session->header;

	return table_add(&session->table, request->id, kind, ENTRY_COST + request->size, out);
}

int creation_take_graph(struct session *session)
{
	struct entry *entry;
	const int r = add_entry(session, OBJECT_GRAPH, &entry);

	if (r < 0)
		return session_refuse(session, r);
	return creation_answer(session, &session->header, create_graph(session, entry), NULL, 0);
}

int creation_take_stream(struct session *session)
{
	struct weir_wire_queue queue = { 0 };
	struct entry *entry;
	int r = add_entry(session, OBJECT_STREAM, &entry);

	if (r < 0)
		return session_refuse(session, r);
	r = create_stream(session, entry, &queue);
	return creation_answer(session, &session->header, r, &queue, sizeof(queue));
}
