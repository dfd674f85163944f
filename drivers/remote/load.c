// SPDX-License-Identifier: MIT
/* Sends each piece of a load as a batch with one write, which the scheduler never sees. */
#include "drivers/remote/load.h"
#include "drivers/remote/batch.h"
#include "drivers/remote/connection.h"
#include "lib/io/digest.h"

static_assert(LOAD_PIECE_SIZE <= WEIR_WIRE_MAX_DATA, "a piece fits a batch");

static int fill(struct remote_batch *batch, const struct load_piece *piece)
{
	const struct weir_op op = { WEIR_OP_WRITE, .dst = piece->dst, .memory = piece->bytes };
	const int r = remote_batch_add(&batch->batch, &op);

	if (piece->way == LOAD_KEEP)
		batch->flags = WEIR_WIRE_BATCH_KEEP;
	if (r < 0 || piece->way != LOAD_OFFER)
		return r;
	batch->flags = WEIR_WIRE_BATCH_CACHED;
	batch->pieces[1] = (struct iovec){ &batch->digest, sizeof(batch->digest) };
	return io_digest(piece->bytes, piece->dst.size, &batch->digest);
}

/* This thread is busy with the file, and no other may be there to make room in the window. */
static void take_replies(struct connection *connection)
{
	pthread_mutex_lock(&connection->mutex);
	if (!connection->sleeping) {
		connection->link.readable = true;
		connection_pump(connection);
		connection_wake_waiters(connection);
	}
	connection_unlock(connection);
}

int remote_load_start(struct driver_stream *base, struct load_piece *piece)
{
	struct remote_batch *batch;
	struct batch *opened;
	int r = remote_batch_open(base, NULL, &opened);

	if (r != 0)
		return r;
	opened->stream = base;
	piece->priv = batch = container_of(opened, struct remote_batch, batch);
	batch->is_load = true;
	r = fill(batch, piece) ?: remote_batch_submit(opened);
	if (r < 0)
		remote_batch_retire(opened, false);
	else
		take_replies(base->device->priv);
	return r;
}

int remote_load_finish(struct driver_stream *base, struct load_piece *piece)
{
	struct connection *connection = base->device->priv;
	struct remote_batch *batch = piece->priv;
	struct failure *failure = &batch->batch.failure;
	int r;

	pthread_mutex_lock(&connection->mutex);
	while (!batch->answered && !connection->failure.status)
		connection_await_change(connection, INT64_MAX);
	if (failure->status == -ENOENT && piece->way == LOAD_OFFER)
		r = LOAD_LACKED;
	else
		r = failure_raise(batch->answered ? failure : &connection->failure);
	connection_unlock(connection);
	failure_clear(failure);
	remote_batch_retire(&batch->batch, false);
	return r;
}
