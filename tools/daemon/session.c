// SPDX-License-Identifier: MIT
/* A session's loop: receives frames, hands each to what serves it, and waits for work to end. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/io/memory.h"
#include "tools/daemon/creation.h"
#include "tools/daemon/log.h"
#include "tools/daemon/session.h"
#include "tools/daemon/stream.h"

/* Frames that are received before the loop looks at the streams and the outbox again. */
#define FRAMES_PER_ROUND 16
/* How often to look at a stream when there is no descriptor to wait for it with. */
#define RECHECK_NS (5 * MSEC)

/* The places in a session's array for poll().  The busy streams follow the rest. */
enum {
	FD_IN,
	FD_OUT,
	FD_JOBS,
	FD_STREAMS
};

bool session_offers(const char *name)
{
	const size_t prefix = strlen("vulkan:");

	if (!strncmp(name, "vulkan:", prefix))
		return !name[prefix + strspn(name + prefix, "0123456789")];
	return !strcmp(name, "vulkan") || !strcmp(name, "cpu");
}

static void copy_fallback(char reason[static 256], struct weir_device *device,
			  enum weir_fallback fallback)
{
	const char *text = weir_device_fallback(device, fallback);

	snprintf(reason, 256, "%s", text ? text : "");
}

static int send_welcome(struct session *session)
{
	const struct weir_wire_header open = { .type = WEIR_WIRE_OPEN };
	struct wire_welcome result = { .device = {
					       .extensions = session->extensions,
					       .window = session->settings->max_queued,
					       .max_id = session->settings->max_objects,
				       } };
	struct weir_matrix_shape shape = { .size = sizeof(shape) };
	struct weir_wire_device *wire = &result.device;
	uint32_t n_matrices = 0;

	while (n_matrices < WEIR_WIRE_MAX_MATRICES &&
	       weir_device_query_matrix(session->device, n_matrices, &shape) == 0)
		result.matrices[n_matrices++] = wire_encode_matrix(&shape);
	wire_encode_device(&result, &session->info);
	wire->features = wire_features(wire->features, wire->extensions,
				       session->link->descriptors.enabled);
	copy_fallback(wire->software, session->device, WEIR_FALLBACK_SOFTWARE);
	copy_fallback(wire->host_clock, session->device, WEIR_FALLBACK_HOST_CLOCK);
	copy_fallback(wire->staged, session->device, WEIR_FALLBACK_STAGED);
	if (!weir_device_fallback(session->device, WEIR_FALLBACK_WEAK_BOUNDS))
		wire->extensions &= ~(uint64_t)WEIR_WIRE_EXT_WEAK_BOUNDS;
	return outbox_answer(&session->outbox, &open, 0, &result,
			     wire_welcome_size(wire->extensions, n_matrices));
}

static bool is_plain_unix_socket(const struct io_link *link)
{
	socklen_t size = sizeof(int);
	int domain;

	return !link->tls && link->in == link->out &&
	       getsockopt(link->in, SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 &&
	       domain == AF_UNIX;
}

/* Without it the session goes on through the socket. */
static bool offer_memory(struct session *session)
{
	struct io_link *link = session->link;
	void *memory;
	const int fd = io_memory_create("weir-link", sizeof(*link->shared), &memory);

	if (fd < 0) {
		log_line("warning: %s", error_text());
		return false;
	}
	link->shared = memory;
	outbox_give_descriptor(&session->outbox, link, fd);
	return true;
}

static void choose_extensions(struct session *session, uint64_t asked)
{
	uint64_t agreed = asked & WIRE_EXTENSIONS;

	if (!session->link->descriptors.enabled)
		agreed &= ~WIRE_LOCAL_EXTENSIONS;
	if (agreed & WEIR_WIRE_EXT_SHARED && !offer_memory(session))
		agreed &= ~(uint64_t)WEIR_WIRE_EXT_SHARED;
	if (!session->cache || !(agreed & WEIR_WIRE_EXT_MANY))
		agreed &= ~(uint64_t)WEIR_WIRE_EXT_CACHE;
	session->extensions = agreed;
}

static int prepare_device(struct session *session)
{
	int r;

	session->info.size = sizeof(session->info);
	r = weir_device_query(session->device, &session->info);
	if (r == 0)
		r = weir_stream_create(session->device, 0, &session->zeroing);
	if (r == 0)
		r = weir_stream_create(session->device, 0, &session->capturing);
	return from_library(r);
}

int session_open(struct io_link *link, const struct settings *settings, struct cache *cache,
		 const struct weir_wire_open *request, struct session **out)
{
	const char *name = request->device;
	const struct weir_device_opts opts = { .size = sizeof(opts), .flags = WEIR_DEVICE_ROBUST };
	struct weir_device *device;
	struct session *session;
	int r;

	if (*name && !session_offers(name))
		return fail(-ENOENT, "no device '%s': a daemon offers vulkan:N and cpu", name);
	r = from_library(weir_device_open_with(*name ? name : NULL, &opts, &device));
	if (r < 0)
		return r;
	session = calloc(1, sizeof(*session));
	if (!session) {
		weir_device_unref(device);
		return fail_memory();
	}
	session->link = link;
	link->descriptors.enabled = is_plain_unix_socket(link);
	session->settings = settings;
	session->device = device;
	session->cache = cache;
	outbox_init(&session->outbox);
	choose_extensions(session, request->extensions);
	list_init(&session->busy_streams);

	r = jobs_init(&session->jobs) ?: prepare_device(session);
	session->table.max_objects = settings->max_objects;
	session->table.max_memory = settings->max_memory ? settings->max_memory :
							   session->info.memory_size / 2;
	if (r == 0)
		r = send_welcome(session);
	if (r < 0) {
		session_close(session);
		return r;
	}
	*out = session;
	return 0;
}

bool session_is_busy(const struct session *session)
{
	for (size_t lane = 0; lane < N_LANES; lane++) {
		if (jobs_are_pending(&session->jobs, lane))
			return true;
	}
	return !list_empty(&session->busy_streams);
}

void session_close(struct session *session)
{
	struct stream *stream;

	if (session_is_busy(session))
		weir_device_abort(session->device);
	list_for_each(stream, &session->busy_streams, busy_link)
		stream_abandon(session, stream);
	jobs_fini(session);
	weir_stream_unref(session->zeroing);
	weir_stream_unref(session->capturing);
	table_fini(&session->table);
	outbox_fini(&session->outbox);
	weir_device_unref(session->device);
	failed_fini(&session->failed);
	free(session->fds);
	free(session->body);
	free(session);
}

int session_check_extension(const struct session *session, enum weir_wire_extension extension)
{
	if (session->extensions & extension)
		return 0;
	return malformed("no request has type %u without its extension", session->header.type);
}

int session_check_lane(const struct session *session, enum lane_name lane)
{
	if (!jobs_are_pending(&session->jobs, lane) ||
	    (lane != LANE_INSPECTIONS && session->extensions & WEIR_WIRE_EXT_MANY))
		return 0;
	return malformed("two requests of type %u are unanswered", session->header.type);
}

int session_refuse(struct session *session, int status)
{
	if (status == -EPROTO)
		return status;
	return outbox_answer(&session->outbox, &session->header, status, NULL, 0);
}

static int share_memory(struct session *session)
{
	if (io_link_has_rings(session->link))
		return malformed("the memory is shared already");
	if (session_is_busy(session))
		return malformed("the memory is shared while requests are unanswered");
	outbox_use_rings(&session->outbox, session->link);
	return 0;
}

static int report_memory(struct session *session)
{
	struct weir_memory_info info = { .size = sizeof(info) };
	const int r = from_library(weir_device_memory(session->device, &info));
	const uint64_t allowed = remainder_of(session->table.max_memory, session->table.memory);
	const struct wire_usage result = {
		.memory = { info.reserved, info.allocations },
		.budget = { min_u64(info.available, allowed), info.flags },
	};

	return outbox_answer(&session->outbox, &session->header, r, &result,
			     wire_usage_size(session->extensions));
}

static int serve_frame(struct session *session)
{
	const struct weir_wire_header *header = &session->header;

	switch ((enum weir_wire_type)header->type) {
	case WEIR_WIRE_OPEN:
		return malformed("the device is open already");
	case WEIR_WIRE_PING:
		return outbox_answer(&session->outbox, header, 0, NULL, 0);
	case WEIR_WIRE_MEMORY:
		return report_memory(session);
	case WEIR_WIRE_BUFFER:
		return buffer_take_request(session);
	case WEIR_WIRE_MODULE:
	case WEIR_WIRE_CACHED_MODULE:
		return kernel_take_module(session);
	case WEIR_WIRE_KERNEL:
	case WEIR_WIRE_KERNEL_OF:
		return kernel_take_request(session);
	case WEIR_WIRE_STREAM:
		return creation_take_stream(session);
	case WEIR_WIRE_GRAPH:
		return creation_take_graph(session);
	case WEIR_WIRE_INSPECT:
		return kernel_take_inspection(session);
	case WEIR_WIRE_SHARE:
		return session_check_extension(session, WEIR_WIRE_EXT_SHARED) ?:
										share_memory(session);
	case WEIR_WIRE_SYNC_FILE:
		return session_check_extension(session, WEIR_WIRE_EXT_SYNC_FILE) ?:
			       stream_export_batch(session);
	case WEIR_WIRE_DESTROY:
		return table_destroy_object(&session->table, header->id);
	case WEIR_WIRE_BATCH:
		return stream_take_batch(session);
	case WEIR_WIRE_DATA:
	case WEIR_WIRE_GOODBYE:
		break;
	}
	return malformed("no request has type %u", header->type);
}

/* 1 once a whole frame is there, 0, or an error. */
static int receive_frame(struct session *session)
{
	struct weir_wire_header *header = &session->header;
	int r = io_link_fill(session->link, header, sizeof(*header), &session->header_done);

	if (r <= 0)
		return r;
	if (!session->body) {
		r = wire_check_request(header);
		if (r < 0)
			return r;
		session->body = malloc(max_u64(header->size, 1));
		if (!session->body)
			return fail_memory();
	}
	return io_link_fill(session->link, session->body, header->size, &session->body_done);
}

static bool can_receive(const struct session *session)
{
	return session->link->readable && !outbox_is_full(&session->outbox);
}

static int receive(struct session *session)
{
	for (int i = 0; i < FRAMES_PER_ROUND && can_receive(session); i++) {
		int r = receive_frame(session);

		if (r <= 0)
			return r;
		r = serve_frame(session);
		free(session->body);
		session->body = NULL;
		session->header_done = session->body_done = 0;
		if (r == 0)
			r = outbox_flush(&session->outbox, session->link);
		if (r < 0)
			return r;
	}
	return 0;
}

static int reserve_fds(struct session *session, size_t count)
{
	struct pollfd *fds;

	if (count <= session->max_fds)
		return 0;
	fds = reallocarray(session->fds, 2 * count, sizeof(*fds));
	if (!fds)
		return fail_memory();
	session->fds = fds;
	session->max_fds = 2 * count;
	return 0;
}

/* Sleeps until there is something to do, and collects what has ended. */
static int wait_and_collect(struct session *session)
{
	struct io_link *link = session->link;
	int64_t deadline = INT64_MAX;
	size_t count = FD_STREAMS;
	struct pollfd *fds;
	struct stream *stream;
	int r = reserve_fds(session, count);

	list_for_each(stream, &session->busy_streams, busy_link) {
		if (r == 0)
			r = reserve_fds(session, count + 1);
		if (r == 0 && stream_fd(stream) >= 0)
			session->fds[count++] = (struct pollfd){ stream->fence_fd, POLLIN, 0 };
		else if (deadline == INT64_MAX)
			deadline = deadline_after(RECHECK_NS);
	}
	if (r < 0)
		return r;
	fds = session->fds;
	if (!io_link_prepare_poll(link, !outbox_is_full(&session->outbox),
				  outbox_has_unsent(&session->outbox, link), &fds[FD_IN]))
		deadline = 0;
	fds[FD_JOBS] = (struct pollfd){ session->jobs.done_fd, POLLIN, 0 };
	monitor_mark_asleep(&session->monitor);
	io_poll(fds, count, deadline);
	monitor_mark_awake(&session->monitor);

	link->readable |= fds[FD_IN].revents != 0;
	if (fds[FD_JOBS].revents)
		r = jobs_collect(session);
	count = FD_STREAMS;
	list_for_each(stream, &session->busy_streams, busy_link) {
		if (r == 0 && (stream->fence_fd < 0 || fds[count++].revents))
			r = stream_collect(session, stream, 0);
	}
	return r;
}

static bool awaits_only_ring(struct session *session)
{
	struct io_link *link = session->link;

	return io_link_has_rings(link) && !link->readable && session->monitor.watches_socket &&
	       !session_is_busy(session) && !outbox_has_unsent(&session->outbox, link);
}

static void sleep_on_ring(struct session *session)
{
	struct io_link *link = session->link;
	const uint32_t flag = io_ring_prepare_sleep(&link->input);

	monitor_mark_asleep(&session->monitor);
	if (flag && session->monitor.watches_socket)
		io_ring_sleep(&link->input, flag, INT64_MAX);
	monitor_mark_awake(&session->monitor);
	link->readable = true;
}

int session_run(struct session *session)
{
	int r;

	do {
		r = outbox_flush(&session->outbox, session->link);
		if (r == 0)
			r = receive(session);
		if (r == 0 && awaits_only_ring(session))
			sleep_on_ring(session);
		else if (r == 0)
			r = wait_and_collect(session);
	} while (r == 0);
	if (r != -ECONNRESET)
		outbox_say_goodbye(&session->outbox, session->link, r, false);
	return r;
}
