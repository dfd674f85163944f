// SPDX-License-Identifier: MIT
/* Serves the requests that create a buffer, a kernel, a graph or a stream, or inspect a kernel. */
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/base/thread.h"
#include "tools/daemon/ops.h"
#include "tools/daemon/session.h"
#include "tools/daemon/stream.h"
#include "tools/daemon/validate.h"

/* For its slots, and for the copies of its operations that the library keeps for replays. */
#define OPEN_GRAPH_FACTOR ((uint64_t)16)

/* Never written, so it takes no memory. */
static char zeroes[MiB];

int creator_init(struct creator *creator, struct weir_device *device)
{
	int r;

	creator->info.size = sizeof(creator->info);
	creator->buffer.fd = -1;
	creator->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (creator->done_fd < 0)
		return fail_errno("cannot make an eventfd");
	r = weir_device_query(device, &creator->info);
	if (r == 0)
		r = weir_stream_create(device, 0, &creator->zeroing);
	if (r == 0)
		r = weir_stream_create(device, 0, &creator->capturing);
	return from_library(r);
}

static void join_thread(struct creation *creation)
{
	if (!creation->running)
		return;
	pthread_join(creation->thread, NULL);
	creation->running = false;
	if (creation->entry)
		creation->entry->handle = creation->handle;
	free(creation->body);
}

void creator_fini(struct creator *creator)
{
	join_thread(&creator->buffer);
	join_thread(&creator->kernel);
	join_thread(&creator->inspection);
	if (creator->buffer.fd >= 0)
		close(creator->buffer.fd);
	failure_clear(&creator->buffer.failure);
	failure_clear(&creator->kernel.failure);
	failure_clear(&creator->inspection.failure);
	wire_bytes_free(&creator->inspection.result);
	weir_stream_unref(creator->zeroing);
	weir_stream_unref(creator->capturing);
	if (creator->done_fd >= 0)
		close(creator->done_fd);
}

/* Where the host writes buffers in place, zeroing waits for no kernel that holds the queue. */
static bool zeroes_by_host(const struct session *session)
{
	return (session->creator.info.features & WEIR_FEATURE_UNIFIED_MEMORY) &&
	       !weir_device_fallback(session->device, WEIR_FALLBACK_STAGED);
}

static int zero(struct session *session, struct weir_buffer *buffer, bool by_host)
{
	struct weir_stream *stream = session->creator.zeroing;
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

/* Zeroed, so that no client sees another's bytes.  A shareable one's dma-buf goes to @fd. */
static int create_buffer(struct session *session, const struct weir_wire_buffer *request, int *fd,
			 void **out)
{
	const bool shareable = request->flags & WEIR_BUFFER_SHAREABLE;
	struct weir_buffer *buffer;
	int r;

	if (shareable && !session->link->descriptors.enabled)
		return fail(-EOPNOTSUPP, "only unix: can export dma-bufs");
	r = from_library(
		weir_buffer_create(session->device, request->size, request->flags, &buffer));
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

static int create_slow_buffer(struct creation *creation)
{
	return create_buffer(creation->session, creation->body, &creation->fd, &creation->handle);
}

static int import_buffer(struct creation *creation)
{
	const struct weir_wire_import *request = creation->body;
	struct weir_buffer *buffer;
	const int r = weir_buffer_import(creation->session->device, creation->fd, request->offset,
					 request->buffer.size, &buffer);

	close(creation->fd);
	creation->fd = -1;
	creation->handle = buffer;
	return from_library(r);
}

static int read_kernel(const struct creation *creation, struct wire_kernel *request)
{
	const struct session *session = creation->session;
	const int r = wire_decode_kernel(creation->body, creation->request.size, request);

	if (r == 0 && request->opts.flags && !(session->extensions & WEIR_WIRE_EXT_KERNEL_FLAGS))
		return malformed("a kernel has no flags without their extension");
	if (r < 0 || !session->settings->validator)
		return r;
	return validate_module(session->settings->validator, request->module, request->module_size,
			       session->creator.info.spirv_version);
}

static int create_kernel(struct creation *creation)
{
	struct weir_kernel *kernel = NULL;
	struct wire_kernel request;
	int r = read_kernel(creation, &request);

	if (r == 0)
		r = from_library(weir_kernel_create(creation->session->device, request.module,
						    request.module_size, &request.opts, &kernel));
	creation->handle = kernel;
	return r;
}

/* Fails with a positive errno, so that from_library() leaves its message alone. */
static int add_statistic(void *result, const struct weir_statistic *statistic)
{
	return -wire_encode_statistic(result, statistic);
}

static int inspect_kernel(struct creation *creation)
{
	struct wire_kernel request;
	int r = read_kernel(creation, &request);

	if (r == 0)
		r = from_library(weir_kernel_inspect(creation->session->device, request.module,
						     request.module_size, &request.opts,
						     add_statistic, &creation->result));
	return r > 0 ? -r : r;
}

static int create_graph(struct session *session, struct entry *entry)
{
	struct capture capture = { .form = &entry->form };
	struct run run = {
		.extensions = session->extensions,
		.table = &session->table,
		.slices = session->slices,
		.stream = session->creator.capturing,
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

/* Answers for an entry that table_add() made, or an inspection that table_charge() admitted. */
static int answer(struct session *session, const struct weir_wire_header *request, int status,
		  const void *result, size_t size)
{
	if (request->type == WEIR_WIRE_INSPECT)
		table_refund(&session->table, ENTRY_COST + request->size);
	else if (status < 0)
		table_remove(&session->table, request->id);
	if (status == -EPROTO)
		return status;
	return outbox_answer(&session->outbox, request, status, result, size);
}

static void *creation_thread(void *arg)
{
	struct creation *creation = arg;

	failure_catch(&creation->failure, creation->work(creation));
	creation->done = true;
	eventfd_write(creation->session->creator.done_fd, 1);
	return NULL;
}

static int start_thread(struct session *session, struct creation *creation, struct entry *entry,
			int (*work)(struct creation *creation))
{
	int r = 0;

	*creation = (struct creation){
		.work = work,
		.session = session,
		.request = session->header,
		.entry = entry,
		.body = session->body,
		.fd = -1,
	};
	if (wire_is_import(&creation->request))
		r = creation->fd = io_descriptor_take(&session->link->descriptors);
	if (r >= 0)
		r = thread_start(&creation->thread, "weir-create", creation_thread, creation);
	if (r < 0) {
		if (creation->fd >= 0)
			close(creation->fd);
		creation->fd = -1;
		return answer(session, &session->header, r, NULL, 0);
	}
	creation->running = true;
	session->body = NULL;
	return 0;
}

static int collect(struct session *session, struct creation *creation)
{
	int status;

	if (!creation->running || !creation->done)
		return 0;
	join_thread(creation);
	if (creation->fd >= 0)
		io_descriptor_give(&session->link->descriptors, creation->fd);
	creation->fd = -1;
	status = failure_raise(&creation->failure);
	failure_clear(&creation->failure);
	status = answer(session, &creation->request, status, creation->result.data,
			creation->result.size);
	wire_bytes_free(&creation->result);
	return status;
}

int creator_collect(struct session *session)
{
	eventfd_t count;
	int r;

	eventfd_read(session->creator.done_fd, &count);
	r = collect(session, &session->creator.buffer);
	if (r == 0)
		r = collect(session, &session->creator.kernel);
	return r < 0 ? r : collect(session, &session->creator.inspection);
}

static int refuse_second(const struct session *session)
{
	return malformed("two requests of type %u are unanswered", session->header.type);
}

/* Answers a request that the table had no place for. */
static int refuse(struct session *session, int status)
{
	if (status == -EPROTO)
		return status;
	return outbox_answer(&session->outbox, &session->header, status, NULL, 0);
}

/* For any object but a buffer, which is charged by its own size. */
static int add_entry(struct session *session, enum object_kind kind, struct entry **out)
{
	const struct weir_wire_header *request = &session->header;

	return table_add(&session->table, request->id, kind, ENTRY_COST + request->size, out);
}

int creator_take_buffer(struct session *session)
{
	const struct weir_wire_header *request = &session->header;
	const struct weir_wire_buffer *buffer = session->body;
	struct creation *creation = &session->creator.buffer;
	const bool is_import = wire_is_import(request);
	struct entry *entry;
	int r;

	if (creation->running)
		return refuse_second(session);
	if (buffer->zero || (is_import && buffer->flags))
		return malformed("reserved bits are set");
	r = table_add(&session->table, request->id, OBJECT_BUFFER, buffer->size, &entry);
	if (r < 0 && is_import)
		io_descriptors_fini(&session->link->descriptors);
	if (r < 0)
		return refuse(session, r);

	if (is_import)
		return start_thread(session, creation, entry, import_buffer);
	if (buffer->size > sizeof(zeroes) || !zeroes_by_host(session) ||
	    (buffer->flags & WEIR_BUFFER_SHAREABLE))
		return start_thread(session, creation, entry, create_slow_buffer);
	r = create_buffer(session, buffer, NULL, &entry->handle);
	return answer(session, request, r, NULL, 0);
}

int creator_take_kernel(struct session *session)
{
	struct entry *entry;
	int r;

	if (session->creator.kernel.running)
		return refuse_second(session);
	r = add_entry(session, OBJECT_KERNEL, &entry);
	if (r < 0)
		return refuse(session, r);
	return start_thread(session, &session->creator.kernel, entry, create_kernel);
}

int creator_take_graph(struct session *session)
{
	struct entry *entry;
	const int r = add_entry(session, OBJECT_GRAPH, &entry);

	if (r < 0)
		return refuse(session, r);
	return answer(session, &session->header, create_graph(session, entry), NULL, 0);
}

int creator_take_stream(struct session *session)
{
	struct weir_wire_queue queue = { 0 };
	struct entry *entry;
	int r = add_entry(session, OBJECT_STREAM, &entry);

	if (r < 0)
		return refuse(session, r);
	r = create_stream(session, entry, &queue);
	return answer(session, &session->header, r, &queue, sizeof(queue));
}

int creator_take_inspection(struct session *session)
{
	const struct weir_wire_header *request = &session->header;
	int r;

	if (!(session->extensions & WEIR_WIRE_EXT_INSPECT))
		return malformed("no request has type %u without its extension", request->type);
	if (request->id)
		return malformed("an inspection has no id");
	if (session->creator.inspection.running)
		return refuse_second(session);
	r = table_charge(&session->table, ENTRY_COST + request->size);
	if (r < 0)
		return refuse(session, r);
	return start_thread(session, &session->creator.inspection, NULL, inspect_kernel);
}
