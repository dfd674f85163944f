// SPDX-License-Identifier: MIT
/* Creates a client's buffers.  None shows it the bytes that another client left. */
#include <sys/mman.h>
#include <unistd.h>

#include "lib/io/memory.h"
#include "tools/daemon/session.h"

/* The device lets go of memory as soon as no work holds its buffer, unless it has failed. */
#define RELEASE_NS SEC

/* Never written, so it takes no memory. */
static char zeroes[MiB];

static bool has_feature(const struct session *session, enum weir_feature feature)
{
	return session->info.features & feature;
}

/* Where the host writes buffers in place, zeroing waits for no kernel that holds the queue. */
static bool zeroes_by_host(const struct session *session)
{
	return has_feature(session, WEIR_FEATURE_UNIFIED_MEMORY) &&
	       !weir_device_fallback(session->device, WEIR_FALLBACK_STAGED);
}

static int zero(struct session *session, struct weir_buffer *buffer, bool by_host)
{
	struct weir_stream *stream = session->zeroing;
	const uint64_t size = weir_buffer_size(buffer);
	int r = 0;

	if (by_host) {
		for (uint64_t at = 0; r == 0 && at < size; at += sizeof(zeroes))
			r = weir_stream_write(stream, buffer, at, zeroes,
					      min_u64(size - at, sizeof(zeroes)));
	} else {
		r = weir_stream_fill(stream, buffer, 0, 0, size);
	}
	r = from_library(r == 0 ? weir_stream_sync(stream) : r);
	if (r < 0)
		weir_stream_reset(stream);
	return r;
}

/* A shareable one's dma-buf goes to @fd. */
static int create(struct session *session, uint64_t size, uint32_t flags, int *fd, void **out)
{
	const bool shareable = flags & WEIR_BUFFER_SHAREABLE;
	struct weir_buffer *buffer;
	int r;

	if (shareable && !session->link->descriptors.enabled)
		return fail(-EOPNOTSUPP, "only unix: can export dma-bufs");
	r = from_library(weir_buffer_create(session->device, size, flags, &buffer));
	if (r < 0)
		return r;
	r = zero(session, buffer, !shareable && zeroes_by_host(session));
	if (r == 0 && shareable)
		r = from_library(weir_buffer_export(buffer, fd));
	if (r < 0)
		weir_buffer_unref(buffer);
	else
		*out = buffer;
	return r;
}

static int create_plain(struct job *job)
{
	const struct weir_wire_buffer *request = job->body;

	return create(job->session, request->size, request->flags, &job->fd, &job->handle);
}

static int wrap_shared_memory(struct job *job, size_t size)
{
	struct mapping mapping = { .size = size };
	struct weir_buffer *buffer;
	const int fd = io_memory_create("weir-buffer", size, &mapping.memory);
	int r;

	if (fd < 0)
		return fd;
	r = weir_buffer_wrap(job->session->device, mapping.memory, size, 0, &mapping.released,
			     &buffer);
	if (r < 0) {
		munmap(mapping.memory, size);
		close(fd);
		return r;
	}
	job->entry->mapping = mapping;
	job->handle = buffer;
	job->fd = fd;
	return 0;
}

/* The boards' drivers take no memory of the host's, but their own can be mapped as a dma-buf. */
static bool share(struct job *job, uint64_t size)
{
	const uint32_t flags = WEIR_BUFFER_MAPPABLE | WEIR_BUFFER_SHAREABLE;
	struct session *session = job->session;

	return (has_feature(session, WEIR_FEATURE_WRAP) && size <= SIZE_MAX &&
		wrap_shared_memory(job, size) == 0) ||
	       (has_feature(session, WEIR_FEATURE_DMA_BUF_EXPORT) &&
		create(session, size, flags, &job->fd, &job->handle) == 0);
}

/* If it cannot be shared it is made all the same, and the client is told. */
static int create_mapped(struct job *job)
{
	const struct weir_wire_buffer *request = job->body;
	struct weir_wire_passed *passed = wire_grow(&job->result, sizeof(*passed));
	int r = 0;

	if (!passed)
		return -ENOMEM;
	if (request->flags != WEIR_BUFFER_MAPPABLE || !share(job, max_u64(request->size, 1)))
		r = create_plain(job);
	*passed = (struct weir_wire_passed){ .descriptors = job->fd >= 0 };
	return r;
}

static int import(struct job *job)
{
	const struct weir_wire_import *request = job->body;
	struct weir_buffer *buffer;
	const int r = weir_buffer_import(job->session->device, job->fd, request->offset,
					 request->buffer.size, &buffer);

	close(job->fd);
	job->fd = -1;
	job->handle = buffer;
	return from_library(r);
}

static void drop_descriptor(struct session *session)
{
	const int fd = io_link_take_descriptor(session->link);

	if (fd >= 0)
		close(fd);
}

int buffer_take_request(struct session *session)
{
	const struct weir_wire_header *request = &session->header;
	const struct weir_wire_buffer *buffer = session->body;
	const bool is_import = wire_is_import(request);
	const bool is_mapped = buffer->flags & WEIR_BUFFER_MAPPABLE &&
			       io_link_has_rings(session->link);
	const uint64_t least = is_mapped ? (uint64_t)sysconf(_SC_PAGESIZE) : 0;
	struct entry *entry;
	int r = session_check_lane(session, LANE_BUFFERS);

	if (r < 0)
		return r;
	if (buffer->zero || (is_import && buffer->flags))
		return malformed("reserved bits are set");
	r = table_add(&session->table, request->id, OBJECT_BUFFER, max_u64(buffer->size, least),
		      &entry);
	if (r < 0) {
		r = session_refuse(session, r);
		if (r == 0 && is_import)
			drop_descriptor(session);
		return r;
	}
	if (is_import || is_mapped)
		return job_start(session, LANE_BUFFERS, is_import ? import : create_mapped, entry,
				 NULL);
	/* A job that is running has the stream for zeroing. */
	if (buffer->size > sizeof(zeroes) || !zeroes_by_host(session) ||
	    buffer->flags & WEIR_BUFFER_SHAREABLE || jobs_are_pending(&session->jobs, LANE_BUFFERS))
		return job_start(session, LANE_BUFFERS, create_plain, entry, NULL);
	r = create(session, buffer->size, buffer->flags, NULL, &entry->handle);
	return creation_answer(session, request, r, NULL, 0);
}

void buffer_destroy(struct entry *entry)
{
	const struct mapping *mapping = &entry->mapping;

	weir_buffer_unref(entry->buffer);
	if (!mapping->memory)
		return;
	if (weir_fence_wait(mapping->released, entry->destroyed ? RELEASE_NS : 0) == 0) {
		/* A client that kept its mapping would keep pages that are no longer charged. */
		if (entry->destroyed)
			madvise(mapping->memory, mapping->size, MADV_REMOVE);
		munmap(mapping->memory, mapping->size);
	}
	weir_fence_unref(mapping->released);
}
