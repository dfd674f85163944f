// SPDX-License-Identifier: MIT
/* Finds a batch's bytes.  The cache is read and written by callbacks, in the stream's order. */
#include <stdlib.h>

#include "tools/daemon/batch.h"
#include "tools/daemon/stream.h"

/* What follows the operations. */
static const void *tail_of(const struct batch *batch)
{
	const struct weir_wire_batch *head = batch->body;

	return (const char *)(head + 1) + head->ops_size;
}

/* The client may change an area at any time.  Those bytes are only ever its own buffers' data. */
static int place_in_area(struct session *session, struct batch *batch)
{
	const uint64_t area = *(const uint64_t *)tail_of(batch);

	if (!io_link_has_rings(session->link) || area >= WEIR_WIRE_AREAS)
		return malformed("a batch names an area that is not shared");
	batch->written = session->link->shared->areas[area];
	batch->read = session->link->shared->areas[area] + batch->write_size;
	return 0;
}

/* One for each stream will do, since each write has ended before the next fetch begins. */
static char *fetch_buffer_of(struct session *session, struct entry *entry)
{
	struct stream *stream = entry->stream;

	if (!stream->fetched && table_charge_more(&session->table, entry, WEIR_WIRE_MAX_DATA) == 0)
		stream->fetched = malloc(WEIR_WIRE_MAX_DATA);
	return stream->fetched;
}

static int place_in_cache(struct session *session, struct entry *stream, struct batch *batch)
{
	const struct weir_wire_batch *head = batch->body;

	if (!(session->extensions & WEIR_WIRE_EXT_CACHE) || !batch->write_size ||
	    head->ops_size != sizeof(struct weir_wire_transfer))
		return malformed("a batch for the cache needs its extension, and is one write");
	batch->cache = session->cache;
	if (head->flags & WEIR_WIRE_BATCH_KEEP)
		return 0;
	if (cache_find(batch->cache, tail_of(batch), CACHE_DATA) == batch->write_size)
		batch->written = batch->fetched = fetch_buffer_of(session, stream);
	batch->lacked = !batch->fetched;
	return 0;
}

void batch_prefetch(struct batch *batch)
{
	if (batch->fetched && !batch->prefetched)
		cache_prefetch(batch->cache, tail_of(batch), CACHE_DATA);
	batch->prefetched = true;
}

int batch_place_data(struct session *session, struct entry *stream, struct batch *batch)
{
	const struct weir_wire_batch *head = batch->body;

	if (head->flags & WEIR_WIRE_BATCH_SHARED)
		return place_in_area(session, batch);
	batch->written = tail_of(batch);
	if (head->read_size) {
		batch->data = frame_alloc_data(batch->id, head->read_size);
		if (!batch->data)
			return fail_memory();
		batch->read = batch->data->bytes + sizeof(struct weir_wire_header);
	}
	if (head->flags & (WEIR_WIRE_BATCH_KEEP | WEIR_WIRE_BATCH_CACHED))
		return place_in_cache(session, stream, batch);
	return 0;
}

/* After a failure the batch may be gone. */
static int fetch(void *user, int status)
{
	struct batch *batch = user;

	if (status == 0)
		batch->lacked = !cache_read(batch->cache, tail_of(batch), CACHE_DATA,
					    batch->fetched, batch->write_size);
	return 0;
}

static int keep(void *user, int status)
{
	const struct batch *batch = user;

	if (status == 0)
		cache_keep(batch->cache, CACHE_DATA, batch->written, batch->write_size);
	return 0;
}

int batch_run(struct run *run, struct batch *batch)
{
	const struct weir_wire_batch *head = batch->body;
	int r = 0;

	if (batch->lacked)
		return 0;
	if (batch->fetched)
		r = from_library(weir_stream_call(run->stream, fetch, batch));
	if (r == 0)
		r = run_ops(run, head + 1, head->ops_size);
	if (r == 0 && head->flags & WEIR_WIRE_BATCH_KEEP)
		r = from_library(weir_stream_call(run->stream, keep, batch));
	return r;
}
