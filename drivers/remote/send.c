// SPDX-License-Identifier: MIT
/* What goes out next, within the daemon's window. */
#include <string.h>
#include <sys/socket.h>

#include "drivers/remote/connection.h"

/* So much is sent before replies, and other threads, get their turn. */
#define TURN_SIZE MiB
/* Larger batches leave an eighth of the window alone, so that copies never crowd out trips. */
#define SMALL_BATCH (32 * KiB)
/* A kernel's module may have grown the buffer. */
#define KEPT_CAPACITY (64 * KiB)
/* What a stream may have on its way through ssh: until the rate is known, and then. */
#define SSH_START (512 * KiB)
#define SSH_BACKLOG_NS (100 * MSEC)
#define ALL_AREAS ((1u << WEIR_WIRE_AREAS) - 1)

int send_control(struct connection *connection, uint32_t type, uint32_t id, const void *body,
		 size_t size)
{
	const struct weir_wire_header header = { .size = (uint32_t)size, .id = id, .type = type };
	char *frame = wire_grow(&connection->control, sizeof(header) + size);

	if (!frame)
		return -ENOMEM;
	memcpy(frame, &header, sizeof(header));
	if (size)
		memcpy(frame + sizeof(header), body, size);
	if (!connection->blocked)
		send_ready(connection);
	return 0;
}

static bool fits(const struct connection *connection, const struct remote_batch *batch)
{
	const uint32_t reserve = batch->cost > SMALL_BATCH ? connection->window / 8 : 0;

	return (uint64_t)connection->window_used + batch->cost + reserve <= connection->window;
}

static uint32_t data_size(const struct remote_batch *batch)
{
	return batch->write_size + batch->read_size;
}

/* What crosses the link: the cache's batches name their bytes. */
static uint32_t carried_size(const struct remote_batch *batch)
{
	return batch->flags & WEIR_WIRE_BATCH_CACHED ? 0 : data_size(batch);
}

static bool wants_area(const struct connection *connection, const struct remote_batch *batch)
{
	return io_link_has_rings(&connection->link) && data_size(batch) > SMALL_BATCH &&
	       !(batch->flags & (WEIR_WIRE_BATCH_KEEP | WEIR_WIRE_BATCH_CACHED));
}

/* A stream is held back only by its own batches, so that a long kernel stops no other stream. */
static bool is_held_back(const struct connection *connection, const struct remote_batch *batch)
{
	const struct remote_stream *stream = batch->stream;

	if (wants_area(connection, batch))
		return stream->n_areas && connection->areas_taken == ALL_AREAS;
	if (stream->urgent || carried_size(batch) <= SMALL_BATCH)
		return false;
	if (connection->n_urgent)
		return stream->in_flight > pace_allowance(&connection->pace, 0);
	/* The daemon cannot let an urgent stream that is created later pass what ssh has taken. */
	return connection->ssh.child.pid &&
	       stream->in_flight > (pace_allowance(&connection->pace, SSH_BACKLOG_NS) ?: SSH_START);
}

/* Names the batch that this one waits for.  False until that has been sent. */
static bool resolve_wait(const struct connection *connection, struct remote_batch *batch)
{
	const struct remote_batch *awaited = connection_find_batch(connection, batch->awaited);
	struct weir_wire_wait *op = (void *)(batch->frame.data + sizeof(struct frame_start));

	op->batch = awaited ? awaited->number : 0;
	for (size_t i = 0; !awaited && i < min_u64(connection->n_failed, MAX_FAILED); i++) {
		if (connection->failed[i].ticket == batch->awaited)
			op->batch = connection->failed[i].number;
	}
	return !awaited || awaited->number;
}

/* The lowest that is free, which is the likeliest to be in the cache. */
static void move_to_area(struct connection *connection, struct remote_batch *batch)
{
	struct frame_start *start = (struct frame_start *)batch->frame.data;
	char *at;

	batch->area = __builtin_ctz(~connection->areas_taken);
	connection->areas_taken |= 1u << batch->area;
	batch->stream->n_areas++;
	at = connection->link.shared->areas[batch->area];
	for (size_t i = 1; i < batch->n_pieces; i++)
		at = mempcpy(at, batch->pieces[i].iov_base, batch->pieces[i].iov_len);
	batch->pieces[1] = (struct iovec){ &batch->area, sizeof(batch->area) };
	batch->n_pieces = 2;
	start->batch.flags = batch->flags |= WEIR_WIRE_BATCH_SHARED;
	start->header.size = start->header.size - batch->write_size + sizeof(batch->area);
}

static void begin_sending(struct connection *connection, struct remote_batch *batch)
{
	if (wants_area(connection, batch) && connection->areas_taken != ALL_AREAS)
		move_to_area(connection, batch);
	if (carried_size(batch) > SMALL_BATCH)
		batch->sent_at = pace_mark(&connection->pace);
	batch->number = ++connection->last_number;
	batch->stream->in_flight += carried_size(batch);
	connection->window_used += batch->cost;
	connection->sending = batch;
	connection->piece = batch->pieces;
}

void send_answered(struct connection *connection, struct remote_batch *batch, bool failed)
{
	if (failed && !batch->is_load) {
		const size_t at = connection->n_failed++ % MAX_FAILED;

		connection->failed[at].ticket = batch->batch.ticket;
		connection->failed[at].number = batch->number;
	}
	if (batch->flags & WEIR_WIRE_BATCH_SHARED) {
		connection->areas_taken &= ~(1u << batch->area);
		batch->stream->n_areas--;
	}
	if (batch->sent_at.time)
		pace_answered(&connection->pace, batch->sent_at, carried_size(batch));
	batch->stream->in_flight -= carried_size(batch);
	connection->window_used -= batch->cost;
}

static void choose_batch(struct connection *connection)
{
	struct remote_stream *stream;

	list_for_each(stream, &connection->ready, ready_link) {
		struct remote_batch *batch = list_first(&stream->unsent, struct remote_batch, link);

		if (!fits(connection, batch) || is_held_back(connection, batch) ||
		    (batch->awaited && !resolve_wait(connection, batch)))
			continue;
		list_remove(&batch->link);
		list_append(&stream->sent, &batch->link);
		if (!stream->urgent || list_empty(&stream->unsent))
			list_remove(&stream->ready_link);
		if (!stream->urgent && !list_empty(&stream->unsent))
			list_append(&connection->ready, &stream->ready_link);
		begin_sending(connection, batch);
		return;
	}
}

static ssize_t send_batch(struct connection *connection)
{
	struct remote_batch *batch = connection->sending;
	const ssize_t n = io_link_send(&connection->link, connection->piece, batch->n_pieces);

	if (n > 0)
		batch->n_pieces = io_advance(&connection->piece, batch->n_pieces, n);
	if (!batch->n_pieces)
		connection->sending = NULL;
	return n;
}

static ssize_t send_frames(struct connection *connection)
{
	struct wire_bytes *control = &connection->control;
	const struct iovec rest = { control->data + connection->control_sent,
				    control->size - connection->control_sent };
	const ssize_t n = io_link_send(&connection->link, &rest, 1);

	if (n > 0)
		connection->control_sent += n;
	if (connection->control_sent == control->size) {
		connection->control_sent = control->size = 0;
		if (control->capacity > KEPT_CAPACITY)
			wire_bytes_free(control);
	}
	return n;
}

/* Whether there is a frame that may be sent. */
static bool find_frame(struct connection *connection)
{
	if (!connection->sending && !connection->control.size)
		choose_batch(connection);
	return connection->sending || connection->control.size;
}

void send_ready(struct connection *connection)
{
	size_t total = 0;
	ssize_t n = 0;

	if (connection->failure.status || connection->broken)
		return;
	if (io_link_has_unsent(&connection->link))
		n = io_link_send(&connection->link, NULL, 0);
	while (n >= 0 && total < TURN_SIZE && find_frame(connection)) {
		n = connection->sending ? send_batch(connection) : send_frames(connection);
		if (n <= 0)
			break;
		total += n;
	}
	/* Only the peer empties a full socket: a slow link is not a silent one. */
	if (connection->blocked && total)
		connection->heard_at = now_ns();
	connection->broken = n < 0;
	if (connection->broken)
		shutdown(connection->link.out, SHUT_WR);
	connection->blocked = n >= 0 &&
			      (find_frame(connection) || io_link_has_unsent(&connection->link));
	if (connection->blocked && connection->sleeping && !connection->sleeper_sends) {
		connection->sleeper_sends = true;
		connection_wake_sleeper(connection);
	}
}
