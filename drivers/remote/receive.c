// SPDX-License-Identifier: MIT
/* Replies, and data straight into the caller's memory.  The daemon is not trusted to be sound. */
#include <string.h>

#include "drivers/remote/request.h"

/* So many frames are taken before other threads get their turn. */
#define TURN 8

static_assert(sizeof(struct weir_wire_epitaph) == IO_LINK_TAIL, "the tail holds an epitaph");

int receive_diagnose(struct connection *connection, int status)
{
	struct weir_wire_epitaph epitaph;
	int signal;

	io_link_skip_input(&connection->link);
	memcpy(&epitaph, connection->link.tail, sizeof(epitaph));
	if (memcmp(epitaph.text, WEIR_WIRE_EPITAPH, sizeof(epitaph.text)) != 0)
		return status;
	signal = epitaph.signal & 0x7f;
	return fail(-ENODEV, "its worker in the daemon crashed: %s",
		    signal ? strsignal(signal) : "it exited");
}

/* The batch that the arriving frame is about: its stream's oldest, once that has been sent. */
static struct remote_batch *find_batch(struct connection *connection)
{
	const uint32_t id = connection->header.id;
	const struct remote_stream *stream = request_find_stream(connection, id);
	struct remote_batch *batch = NULL;

	if (stream)
		batch = list_first(&stream->sent, struct remote_batch, link);
	if (batch && batch != connection->sending)
		return batch;
	(void)malformed("stream %u has no batch to answer", id);
	return NULL;
}

static int receive_data(struct connection *connection)
{
	struct remote_batch *batch = find_batch(connection);

	if (!batch)
		return -EPROTO;
	if (batch->has_data || connection->header.size != batch->read_size)
		return malformed("%u bytes of data that were not asked for",
				 connection->header.size);
	for (; connection->read_index < batch->n_reads; connection->read_index++) {
		const struct iovec *read = &batch->reads[connection->read_index];
		const int r = io_link_fill(&connection->link, read->iov_base, read->iov_len,
					   &connection->done);

		if (r <= 0)
			return r;
		connection->done = 0;
	}
	batch->has_data = true;
	return 1;
}

static void report_times(struct remote_batch *batch, const uint64_t *times)
{
	struct driver_stream *stream = batch->batch.stream;

	for (size_t i = 0; i < batch->n_stops; i++) {
		const uint64_t ns = times[i] == WEIR_WIRE_NO_TIME ? TIMER_CANCELLED : times[i];

		if (batch->stops[i])
			stream->device->events->timer_measured(stream, batch->stops[i], ns);
		else if (times[i] <= INT64_MAX)
			batch->traced_ns = times[i] ?: 1;
	}
}

static void take_from_area(const struct connection *connection, struct remote_batch *batch)
{
	const char *at = connection->link.shared->areas[batch->area] + batch->write_size;

	for (size_t i = 0; i < batch->n_reads; at += batch->reads[i++].iov_len)
		memcpy(batch->reads[i].iov_base, at, batch->reads[i].iov_len);
	batch->has_data = batch->read_size > 0;
}

static int take_batch_reply(struct connection *connection, const struct wire_reply *reply)
{
	struct remote_batch *batch = find_batch(connection);
	const uint64_t *times = reply->result;

	if (!batch)
		return -EPROTO;
	if (reply->status == 0) {
		if (batch->flags & WEIR_WIRE_BATCH_SHARED)
			take_from_area(connection, batch);
		if (reply->result_size != (batch->n_stops + batch->n_discarded) * sizeof(*times) ||
		    batch->has_data != (batch->read_size > 0))
			return malformed("a batch's results are incomplete");
		report_times(batch, times);
	}
	list_remove(&batch->link);
	batch->answered = true;
	list_remove(&batch->pending_link);
	send_answered(connection, batch, reply->status);
	if (batch->is_load) {
		failure_set(&batch->batch.failure, reply->status, reply->message);
		return 0;
	}
	connection->batch_ended = true;
	connection->device->events->batch_ended(&batch->batch, reply->status, reply->message);
	return 0;
}

static bool result_fits(const struct request *request, size_t size)
{
	return request->may_be_shorter ? size <= request->result_size :
					 size == request->result_size;
}

static int take_request_reply(struct connection *connection, const struct wire_reply *reply)
{
	const struct weir_wire_header *header = &connection->header;
	struct request *request;

	list_for_each(request, &connection->requests, link) {
		if (request->type == header->type && request->id == header->id)
			break;
	}
	if (!request || (reply->status == 0 && !result_fits(request, reply->result_size)))
		return malformed("a reply of type %u that was not asked for", header->type);
	failure_set(&request->failure, reply->status, reply->message);
	request->result_size = reply->result_size;
	if (reply->status == 0 && request->result_size)
		memcpy(request->result, reply->result, request->result_size);
	list_remove(&request->link);
	request->answered = true;
	pace_answered(&connection->pace, request->sent_at, 0);
	return 0;
}

static int take_reply(struct connection *connection)
{
	const uint32_t type = connection->header.type;
	struct wire_reply reply;
	const int r = wire_decode_reply(connection->body.data, connection->header.size, &reply);

	if (r < 0)
		return r;
	if (reply.status == -ENODEV)
		return fail(-ENODEV, "%s", reply.message);
	if (type == WEIR_WIRE_GOODBYE)
		return fail(-EPIPE, "the daemon ended the session: %s", reply.message);
	if (type == WEIR_WIRE_PING)
		return 0;
	return type == WEIR_WIRE_BATCH ? take_batch_reply(connection, &reply) :
					 take_request_reply(connection, &reply);
}

static int receive_reply(struct connection *connection)
{
	struct wire_bytes *body = &connection->body;
	int r;

	if (!body->size && !wire_grow(body, connection->header.size))
		return -ENOMEM;
	r = io_link_fill(&connection->link, body->data, body->size, &connection->done);
	if (r <= 0)
		return r;
	return take_reply(connection) ?: 1;
}

/* 1 once a whole frame is dealt with, 0, or an error. */
static int receive_frame(struct connection *connection)
{
	struct weir_wire_header *header = &connection->header;
	int r = io_link_fill(&connection->link, header, sizeof(*header), &connection->header_done);

	if (r <= 0)
		return r;
	r = wire_check_reply(header);
	if (r < 0)
		return r;
	r = header->type == WEIR_WIRE_DATA ? receive_data(connection) : receive_reply(connection);
	if (r > 0)
		connection->header_done = connection->done = connection->read_index =
			connection->body.size = 0;
	return r;
}

void receive_ready(struct connection *connection)
{
	int r = 1;

	if (connection->failure.status || !connection->link.readable)
		return;
	for (int i = 0; r > 0 && i < TURN && connection->link.readable; i++)
		r = receive_frame(connection);
	connection->heard_at = now_ns();
	if (r == -ECONNRESET)
		error_set("the daemon is gone: %s", error_text());
	if (r < 0)
		connection_fail(connection,
				receive_diagnose(connection, r == -ENODEV ? r : -ECONNRESET));
}
