// SPDX-License-Identifier: MIT
/* Opens and closes the link, gives objects their ids, and waits for replies. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "drivers/remote/connection.h"
#include "lib/base/thread.h"
#include "lib/op/driver.h"

#define DEFAULT_SILENCE (10 * SEC)

static void close_fd(int fd)
{
	if (fd >= 0)
		close(fd);
}

static void connection_free(struct connection *connection)
{
	/* A child of a fork may still hold the socket, and must not keep the session alive. */
	if (connection->link.in >= 0)
		shutdown(connection->link.in, SHUT_RDWR);
	close_fd(connection->link.in);
	close_fd(connection->sleeper_fd);
	close_fd(connection->watcher_fd);
	ssh_stop(&connection->ssh);
	io_link_fini(&connection->link);
	wire_bytes_free(&connection->ids);
	wire_bytes_free(&connection->control);
	wire_bytes_free(&connection->body);
	failure_clear(&connection->failure);
	pthread_cond_destroy(&connection->changed);
	pthread_mutex_destroy(&connection->mutex);
	free(connection);
}

static int make_eventfd(int *fd)
{
	*fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return *fd < 0 ? fail_errno("cannot make an eventfd") : 0;
}

int connection_open(struct weir_device *device, const char *name,
		    const struct weir_device_opts *opts)
{
	struct connection *connection = calloc(1, sizeof(*connection));
	int r;

	if (!connection)
		return fail_memory();
	connection->device = device;
	connection->silence_ns = opts->silence_timeout_ns ?: DEFAULT_SILENCE;
	connection->sleeper_fd = connection->watcher_fd = connection->ssh.errors = -1;
	pthread_mutex_init(&connection->mutex, NULL);
	cond_init(&connection->changed);
	list_init(&connection->ready);
	io_link_init(&connection->link, -1, -1);
	device->priv = connection;

	r = make_eventfd(&connection->sleeper_fd) ?: make_eventfd(&connection->watcher_fd);
	if (r == 0)
		r = connection_dial(connection, name, opts);
	if (r == 0)
		r = thread_start(&connection->watcher, "weir-link", watch_link, connection);
	if (r < 0) {
		connection_free(connection);
		return fail(r, "%s: %s", name, error_text());
	}
	/* As many pieces of a copy as a quarter of the window holds. */
	device->depth = max_u64(min_u64(connection->window / 4 / WEIR_WIRE_MAX_DATA, 32), 2);
	device->n_queues = 1;
	return 0;
}

void connection_wake_waiters(struct connection *connection)
{
	pthread_cond_broadcast(&connection->changed);
	if (connection->sleeping)
		eventfd_write(connection->sleeper_fd, 1);
}

static void end_link(struct connection *connection, int status, const char *message)
{
	if (connection->failure.status)
		return;
	failure_set(&connection->failure, status, message);
	shutdown(connection->link.in, SHUT_RDWR);
	connection_wake_waiters(connection);
	eventfd_write(connection->watcher_fd, 1);
}

void connection_fail(struct connection *connection, int status)
{
	error_set("%s: %s", connection->device->info.name, error_text());
	end_link(connection, status, error_text());
}

void connection_unlock(struct connection *connection)
{
	const struct failure failure = connection->failure;

	pthread_mutex_unlock(&connection->mutex);
	if (unlikely(failure.status) && failure.status != -ECANCELED)
		connection->device->events->device_lost(connection->device, failure.status,
							failure.message ?:
								"the link to the daemon was lost");
}

void connection_halt(struct weir_device *device)
{
	struct connection *connection = device->priv;

	pthread_mutex_lock(&connection->mutex);
	end_link(connection, -ECANCELED, "the device was aborted");
	pthread_mutex_unlock(&connection->mutex);
}

/* The daemon ends the work.  All that runs here is the watcher, which a halt ends. */
bool connection_quiesce(struct weir_device *device, int64_t deadline UNUSED)
{
	struct connection *connection = device->priv;

	connection_halt(device);
	if (!connection->joined)
		pthread_join(connection->watcher, NULL);
	connection->joined = true;
	return true;
}

void connection_close(struct weir_device *device)
{
	connection_quiesce(device, INT64_MAX);
	connection_free(device->priv);
}

void connection_pump(struct connection *connection)
{
	receive_ready(connection);
	send_ready(connection);
}

static void sleep_on_link(struct connection *connection, int64_t deadline)
{
	struct pollfd fds[] = {
		{ connection->link.in, connection->blocked ? POLLIN | POLLOUT : POLLIN, 0 },
		{ connection->sleeper_fd, POLLIN, 0 },
	};
	eventfd_t count;

	connection->sleeping = true;
	connection->sleeper_sends = connection->blocked;
	pthread_mutex_unlock(&connection->mutex);
	io_poll(fds, ARRAY_SIZE(fds), deadline);
	if (fds[1].revents)
		eventfd_read(connection->sleeper_fd, &count);
	pthread_mutex_lock(&connection->mutex);
	connection->sleeping = false;
	if (fds[0].revents & ~POLLOUT)
		connection->link.readable = true;
}

/* Until something may have changed. */
static void await_change(struct connection *connection, int64_t deadline)
{
	if (connection->sleeping) {
		cond_wait_until(&connection->changed, &connection->mutex, deadline);
		return;
	}
	if (!connection->link.readable)
		sleep_on_link(connection, deadline);
	connection_pump(connection);
	pthread_cond_broadcast(&connection->changed);
}

void connection_poll(struct weir_device *device, uint32_t queue UNUSED, int64_t timeout_ns)
{
	struct connection *connection = device->priv;
	const int64_t deadline = deadline_after(timeout_ns);

	pthread_mutex_lock(&connection->mutex);
	while (!connection->batch_ended && !connection->failure.status) {
		await_change(connection, deadline);
		if (connection->batch_ended || now_ns() >= deadline)
			break;
	}
	connection->batch_ended = false;
	connection_unlock(connection);
}

static int send_request(struct connection *connection, const struct request *request)
{
	struct io_descriptors *descriptors = &connection->link.descriptors;
	int r;

	if (request->lend) {
		r = fcntl(*request->lend, F_DUPFD_CLOEXEC, 0);
		if (r < 0)
			return fail_errno("import: dup");
		io_descriptor_give(descriptors, r);
	}
	r = send_control(connection, request->type, request->id, request->body, request->size);
	if (r < 0 && request->lend)
		io_descriptor_give(descriptors, -1);
	return r;
}

static int ask(struct connection *connection, struct request *request)
{
	struct request **slot = &connection->requests[request->type];
	int r;

	while (*slot && !connection->failure.status)
		pthread_cond_wait(&connection->changed, &connection->mutex);
	r = failure_raise(&connection->failure) ?: send_request(connection, request);
	if (r < 0)
		return r;

	*slot = request;
	connection->n_requests++;
	watch_work_begun(connection->device);
	while (!request->answered && !connection->failure.status)
		await_change(connection, INT64_MAX);
	connection->n_requests--;
	*slot = NULL;
	pthread_cond_broadcast(&connection->changed);

	r = failure_raise(request->answered ? &request->failure : &connection->failure);
	failure_clear(&request->failure);
	if (r == 0 && request->obtain)
		*request->obtain = io_descriptor_take(&connection->link.descriptors);
	return r;
}

int connection_ask(struct connection *connection, struct request *request)
{
	int r;

	pthread_mutex_lock(&connection->mutex);
	r = ask(connection, request);
	connection_unlock(connection);
	return r;
}

/* Ids start at 1. */
static struct id_slot *slot_of(struct connection *connection, uint32_t id)
{
	return (struct id_slot *)connection->ids.data + (id - 1);
}

static int take_id(struct connection *connection, uint32_t *id)
{
	*id = connection->free_id;
	if (*id) {
		connection->free_id = slot_of(connection, *id)->next_free;
		return 0;
	}
	*id = (uint32_t)(connection->ids.size / sizeof(struct id_slot)) + 1;
	if (*id > connection->max_id)
		return fail(-ENOMEM, "%s: the daemon allows a client %u objects (--max-objects)",
			    connection->device->info.name, connection->max_id);
	return wire_grow(&connection->ids, sizeof(struct id_slot)) ? 0 : -ENOMEM;
}

static void put_id(struct connection *connection, uint32_t id)
{
	*slot_of(connection, id) = (struct id_slot){ .next_free = connection->free_id };
	connection->free_id = id;
}

int connection_create_object(struct connection *connection, struct request *request,
			     struct remote_stream *stream)
{
	int r;

	pthread_mutex_lock(&connection->mutex);
	r = take_id(connection, &request->id);
	if (r == 0) {
		slot_of(connection, request->id)->stream = stream;
		r = ask(connection, request);
		if (r < 0)
			put_id(connection, request->id);
	}
	connection_unlock(connection);
	return r;
}

void connection_destroy_object(struct connection *connection, uint32_t id)
{
	pthread_mutex_lock(&connection->mutex);
	slot_of(connection, id)->stream = NULL;
	/* Without memory for the frame the daemon keeps the object, so its id stays taken. */
	if (!connection->failure.status &&
	    send_control(connection, WEIR_WIRE_DESTROY, id, NULL, 0) == 0)
		put_id(connection, id);
	/* Nobody waits for this frame, so nobody else may come to send the rest. */
	if (connection->blocked && !connection->watcher_sends) {
		connection->watcher_sends = true;
		eventfd_write(connection->watcher_fd, 1);
	}
	connection_unlock(connection);
}

int connection_submit(struct connection *connection, struct remote_batch *batch)
{
	struct remote_stream *stream = batch->stream;
	int r;

	pthread_mutex_lock(&connection->mutex);
	r = failure_raise(&connection->failure);
	if (r == 0) {
		if (list_empty(&stream->unsent) && stream->urgent)
			list_prepend(&connection->ready, &stream->ready_link);
		else if (list_empty(&stream->unsent))
			list_append(&connection->ready, &stream->ready_link);
		list_append(&stream->unsent, &batch->link);
		send_ready(connection);
	}
	connection_unlock(connection);
	return r;
}

void connection_forget(struct connection *connection, struct remote_batch *batch)
{
	pthread_mutex_lock(&connection->mutex);
	list_remove(&batch->link);
	list_remove(&batch->stream->ready_link);
	pthread_mutex_unlock(&connection->mutex);
}
