// SPDX-License-Identifier: MIT
/* Queues a client's batches on its stream, and answers each once its fence has ended. */
#include <stdlib.h>
#include <unistd.h>

#include "tools/daemon/ops.h"
#include "tools/daemon/session.h"
#include "tools/daemon/stream.h"

/*
 * How long the session's thread waits for a new batch to end.  Meanwhile it runs the
 * work itself, so a short trip involves no other thread.  A timeout within the
 * kernel's next tick would cost each trip two changes of the hardware timer.
 */
#define INLINE_WAIT_NS (5 * MSEC)
/* Data this large is best moved while it is in the cache, even if more has arrived. */
#define LARGE_DATA (32 * KiB)

/* A batch.  The device borrows its body and its data until the fence has ended. */
struct batch {
	struct list link;
	uint32_t id, cost;
	void *body;
	struct frame *data;
	struct uses uses; /* the stream's own entry among them */
	struct weir_fence *fence;
	bool refused;
	uint32_t n_stops;
	struct weir_timer *stopped[];
};

int stream_create(struct session *session, uint32_t flags, struct stream **out)
{
	struct stream *stream = calloc(1, sizeof(*stream));
	int r;

	if (!stream)
		return fail_memory();
	r = from_library(weir_stream_create(session->device, flags, &stream->handle));
	if (r < 0) {
		free(stream);
		return r;
	}
	list_init(&stream->batches);
	list_init(&stream->busy_link);
	stream->fence_fd = -1;
	stream->urgent = flags & WEIR_STREAM_URGENT;
	session->table.n_urgent += stream->urgent;
	*out = stream;
	return 0;
}

static void destroy_running_timers(struct table *table, struct stream *stream)
{
	const struct running_timer *timers = (const struct running_timer *)stream->timers.data;

	for (size_t i = 0; i < stream->timers.size / sizeof(*timers); i++)
		run_timer_destroy(table, timers[i].timer);
	wire_bytes_free(&stream->timers);
}

void stream_destroy(struct table *table, struct stream *stream)
{
	value_sets_clear(table, stream->value_sets);
	destroy_running_timers(table, stream);
	failure_clear(&stream->refusal);
	table->n_urgent -= stream->urgent;
	weir_stream_unref(stream->handle);
	free(stream);
}

/* Returns whether another batch follows.  If none does, the stream may be gone. */
static bool drop_first(struct session *session, struct stream *stream)
{
	struct batch *batch = list_first(&stream->batches, struct batch, link);
	bool more;

	if (stream->fence_fd >= 0)
		close(stream->fence_fd);
	stream->fence_fd = -1;
	list_remove_first(&stream->batches);
	more = !list_empty(&stream->batches);
	if (!more)
		list_remove(&stream->busy_link);

	for (uint32_t i = 0; i < batch->n_stops; i++)
		run_timer_destroy(&session->table, batch->stopped[i]);
	weir_fence_unref(batch->fence);
	uses_fini(&session->table, &batch->uses);
	free(batch->data);
	free(batch->body);
	free(batch);
	return more;
}

void stream_abandon(struct session *session, struct stream *stream)
{
	while (drop_first(session, stream))
		continue;
}

static int read_timers(const struct batch *batch, struct wire_bytes *times)
{
	for (uint32_t i = 0; i < batch->n_stops; i++) {
		uint64_t *ns = wire_grow(times, sizeof(*ns));
		int r;

		if (!ns)
			return -ENOMEM;
		*ns = WEIR_WIRE_NO_TIME;
		if (!batch->stopped[i])
			continue;
		r = from_library(weir_timer_elapsed(batch->stopped[i], ns));
		if (r < 0)
			return r;
	}
	return 0;
}

static int answer(struct session *session, struct stream *stream, struct batch *batch, int status)
{
	struct wire_bytes times = { 0 };
	struct wire_reply reply;
	int r;

	if (status == 0 && batch->refused)
		status = failure_raise(&stream->refusal);
	else if (status == 0)
		status = read_timers(batch, &times);
	if (status == 0 && batch->data) {
		outbox_post(&session->outbox, batch->data);
		batch->data = NULL;
	}
	reply = (struct wire_reply){ status, times.data, times.size, error_text() };
	r = outbox_reply(&session->outbox, WEIR_WIRE_BATCH, batch->id, &reply, batch->cost);
	wire_bytes_free(&times);
	return r;
}

int stream_collect(struct session *session, struct stream *stream, int64_t timeout_ns)
{
	do {
		struct batch *batch = list_first(&stream->batches, struct batch, link);
		int r = weir_fence_wait(batch->fence, timeout_ns);

		if (r == -ETIMEDOUT)
			break;
		r = answer(session, stream, batch, from_library(r));
		if (r < 0)
			return r;
		timeout_ns = 0;
	} while (drop_first(session, stream));
	return 0;
}

int stream_fd(struct stream *stream)
{
	if (stream->fence_fd < 0)
		weir_fence_fd(list_first(&stream->batches, struct batch, link)->fence,
			      &stream->fence_fd);
	return stream->fence_fd;
}

static int reset(struct table *table, struct stream *stream)
{
	if (!list_empty(&stream->batches))
		return malformed("a stream is reset before its batches are answered");
	value_sets_clear(table, stream->value_sets);
	destroy_running_timers(table, stream);
	failure_clear(&stream->refusal);
	return from_library(weir_stream_reset(stream->handle));
}

static int add_batch(struct session *session, struct entry *entry, const struct wire_totals *totals,
		     struct batch **out)
{
	const uint32_t cost = wire_batch_cost(session->header.size, totals->read, totals->replayed);
	struct stream *stream = entry->stream;
	struct batch *batch;

	if (session->outbox.window_used + cost > session->settings->max_queued)
		return malformed("more work is queued than the window of %u bytes holds",
				 session->settings->max_queued);
	batch = calloc(1, sizeof(*batch) + totals->timer_stops * sizeof(struct weir_timer *));
	if (!batch)
		return fail_memory();
	batch->id = session->header.id;
	batch->cost = cost;
	batch->n_stops = totals->timer_stops;
	batch->body = session->body;
	session->body = NULL;
	session->outbox.window_used += cost;
	if (list_empty(&stream->batches))
		list_append(&session->busy_streams, &stream->busy_link);
	list_append(&stream->batches, &batch->link);
	*out = batch;

	uses_init(&session->table, &batch->uses);
	if (totals->read) {
		batch->data = frame_alloc_data(batch->id, (uint32_t)totals->read);
		if (!batch->data)
			return fail_memory();
	}
	return uses_add(&batch->uses, entry);
}

static int queue_batch(struct session *session, struct stream *stream, struct batch *batch)
{
	const struct weir_wire_batch *head = batch->body;
	struct run run = {
		.device = session->device,
		.extensions = session->extensions,
		.table = &session->table,
		.slices = session->slices,
		.stream = stream->handle,
		.uses = &batch->uses,
		.written = (const char *)(head + 1) + head->ops_size,
		.read = batch->data ? batch->data->bytes + sizeof(struct weir_wire_header) : NULL,
		.timers = &stream->timers,
		.value_sets = stream->value_sets,
		.stopped = batch->stopped,
	};
	const int r = stream->refusal.status ? 0 : run_ops(&run, head + 1, head->ops_size);

	if (r == -EPROTO)
		return r;
	failure_catch(&stream->refusal, r);
	batch->refused = stream->refusal.status != 0;
	return from_library(weir_stream_record(stream->handle, &batch->fence));
}

int stream_take_batch(struct session *session)
{
	struct entry *entry = table_find(&session->table, session->header.id, OBJECT_STREAM);
	const struct weir_wire_batch *head = session->body;
	struct wire_totals totals;
	struct batch *batch;
	bool may_wait;
	int r;

	if (!entry)
		return -EPROTO;
	/* While this thread waits for a batch it reads nothing, not even urgent work. */
	may_wait = list_empty(&entry->stream->batches) &&
		   (entry->stream->urgent || !session->table.n_urgent);
	r = wire_check_batch(head, session->header.size, &totals);
	if (r == 0 && (head->flags & WEIR_WIRE_BATCH_RESET))
		r = reset(&session->table, entry->stream);
	if (r == 0)
		r = add_batch(session, entry, &totals, &batch);
	if (r == 0)
		r = queue_batch(session, entry->stream, batch);
	if (r != 0)
		return r;

	if (may_wait && (!session->link->readable || totals.written + totals.read >= LARGE_DATA))
		return stream_collect(session, entry->stream, INLINE_WAIT_NS);
	return from_library(weir_stream_flush(entry->stream->handle));
}
