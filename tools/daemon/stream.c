// SPDX-License-Identifier: MIT
/* Queues a client's batches on its stream, and answers each once its fence has ended. */
#include <stdlib.h>
#include <unistd.h>

#include "tools/daemon/batch.h"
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
#define PREFETCH_DEPTH 16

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
	free(stream->fetched);
	free(stream);
}

/* NULL once it has been answered. */
static struct batch *find_batch(const struct session *session, uint64_t number)
{
	const struct stream *stream;
	struct batch *batch;

	list_for_each(stream, &session->busy_streams, busy_link) {
		list_for_each(batch, &stream->batches, link) {
			if (batch->number == number)
				return batch;
		}
	}
	return NULL;
}

/*
 * A batch's time counts from when it is its stream's first, and waits for no other's.  One for
 * the cache has no limit: it runs no kernel, and the disk's delays are not its client's fault.
 */
static void set_deadline(struct session *session)
{
	const int64_t limit = session->settings->max_batch_ns;
	int64_t deadline = INT64_MAX;
	struct stream *stream;

	if (!limit)
		return;
	list_for_each(stream, &session->busy_streams, busy_link) {
		const struct batch *first = list_first(&stream->batches, struct batch, link);

		if (!stream->begun_at && !first->cache &&
		    !(first->awaits && find_batch(session, first->awaits)))
			stream->begun_at = now_ns();
		if (stream->begun_at)
			deadline = (int64_t)min_u64(deadline, stream->begun_at + limit);
	}
	session->monitor.batch_deadline = deadline;
}

static void prefetch(struct stream *stream)
{
	struct batch *batch = list_first(&stream->batches, struct batch, link);

	for (int i = 0; stream->fetched && batch && i < PREFETCH_DEPTH; i++) {
		batch_prefetch(batch);
		batch = list_next(&stream->batches, batch, link);
	}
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
	prefetch(stream);
	stream->begun_at = 0;
	set_deadline(session);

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
	struct frame *data = NULL;
	struct wire_reply reply;
	int r;

	if (status == 0 && batch->refused)
		status = failure_raise(batch->refused);
	else if (status == 0)
		status = batch->lacked ? cache_refuse() : read_timers(batch, &times);
	if (status == 0) {
		data = batch->data;
		batch->data = NULL;
	}
	if (status < 0 && !batch->cache)
		failed_add(&session->failed, batch->number, status);
	reply = (struct wire_reply){ status, times.data, times.size, error_text() };
	r = outbox_answer_batch(&session->outbox, batch->id, &reply, data, batch->cost,
				stream->urgent);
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

int stream_export_batch(struct session *session)
{
	const struct batch *batch = find_batch(session, *(const uint64_t *)session->body);
	struct weir_wire_passed passed = { 0 };
	int fd = -1;
	const int r = batch ? from_library(weir_fence_export(batch->fence, &fd)) : 0;

	passed.descriptors = fd >= 0;
	if (fd >= 0)
		outbox_give_descriptor(&session->outbox, session->link, fd);
	return outbox_answer(&session->outbox, &session->header, r, &passed, sizeof(passed));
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
	const struct weir_wire_batch *head = session->body;
	const uint32_t cost = wire_batch_cost(head->flags, head->ops_size,
					      totals->written + totals->read, totals->replayed);
	struct stream *stream = entry->stream;
	struct batch *batch;

	if (session->outbox.window_used + cost > session->settings->max_queued)
		return malformed("more work is queued than the window of %u bytes holds",
				 session->settings->max_queued);
	batch = calloc(1, sizeof(*batch) + totals->timer_stops * sizeof(struct weir_timer *));
	if (!batch)
		return fail_memory();
	batch->id = session->header.id;
	batch->number = ++session->last_batch;
	batch->cost = cost;
	batch->write_size = totals->written;
	batch->n_stops = totals->timer_stops;
	batch->body = session->body;
	session->body = NULL;
	session->outbox.window_used += cost;
	if (list_empty(&stream->batches))
		list_append(&session->busy_streams, &stream->busy_link);
	list_append(&stream->batches, &batch->link);
	*out = batch;

	uses_init(&session->table, &batch->uses);
	return uses_add(&batch->uses, entry) ?: batch_place_data(session, entry, batch);
}

/* If the other stream's batch has failed, so does this one, without running. */
static int find_awaited(struct session *session, struct stream *stream, struct batch *batch,
			struct weir_fence **out)
{
	const struct weir_wire_batch *head = batch->body;
	const struct weir_wire_wait *op = (const void *)(head + 1);
	const struct failure *failure;
	const struct batch *awaited;

	if (!head->ops_size || op->op.kind != WEIR_WIRE_OP_WAIT)
		return 0;
	if (!(session->extensions & WEIR_WIRE_EXT_WAIT) || op->batch >= batch->number)
		return malformed("a batch may wait only for an earlier one, with that extension");
	awaited = find_batch(session, op->batch);
	failure = awaited ? awaited->refused : failed_find(&session->failed, op->batch);
	if (failure)
		failure_copy(&stream->refusal, failure);
	if (!awaited)
		return 0;
	batch->awaits = op->batch;
	*out = awaited->fence;
	return 0;
}

static int queue_batch(struct session *session, struct stream *stream, struct batch *batch)
{
	struct run run = {
		.device = session->device,
		.extensions = session->extensions,
		.table = &session->table,
		.slices = session->slices,
		.stream = stream->handle,
		.uses = &batch->uses,
		.written = batch->written,
		.read = batch->read,
		.timers = &stream->timers,
		.value_sets = stream->value_sets,
		.stopped = batch->stopped,
	};
	int r = find_awaited(session, stream, batch, &run.awaited);

	prefetch(stream);
	set_deadline(session);
	if (r == 0 && !stream->refusal.status)
		r = batch_run(&run, batch);
	if (r == -EPROTO)
		return r;
	failure_catch(&stream->refusal, r);
	batch->refused = stream->refusal.status ? &stream->refusal : NULL;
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
