// SPDX-License-Identifier: MIT
/* Opens and closes the link, sleeps on it, and keeps the batches that are not answered. */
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
	list_init(&connection->requests);
	list_init(&connection->pending);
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

void connection_wake_sleeper(struct connection *connection)
{
	if (connection->sleeping == SLEEPING_ON_RING)
		io_ring_interrupt(&connection->link.input);
	else if (connection->sleeping)
		eventfd_write(connection->sleeper_fd, 1);
}

void connection_wake_waiters(struct connection *connection)
{
	pthread_cond_broadcast(&connection->changed);
	connection_wake_sleeper(connection);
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

/* The watcher sees the socket's end.  A faulty daemon could undo an interruption, hence the limit.
 */
static void sleep_on_ring(struct connection *connection, int64_t deadline)
{
	struct io_link *link = &connection->link;
	const uint32_t flag = io_ring_prepare_sleep(&link->input);

	if (flag) {
		connection->sleeping = SLEEPING_ON_RING;
		connection->sleeper_sends = false;
		pthread_mutex_unlock(&connection->mutex);
		io_ring_sleep(&link->input, flag, (int64_t)min_u64(deadline, INT64_MAX - 1));
		pthread_mutex_lock(&connection->mutex);
		connection->sleeping = NOT_SLEEPING;
	}
	link->readable |= io_ring_has_input(&link->input);
}

static void sleep_on_link(struct connection *connection, int64_t deadline)
{
	struct pollfd fds[3] = { [2] = { connection->sleeper_fd, POLLIN, 0 } };
	eventfd_t count;

	if (!io_link_prepare_poll(&connection->link, true, connection->blocked, fds))
		return;
	connection->sleeping = SLEEPING_IN_POLL;
	connection->sleeper_sends = connection->blocked;
	pthread_mutex_unlock(&connection->mutex);
	io_poll(fds, ARRAY_SIZE(fds), deadline);
	if (fds[2].revents)
		eventfd_read(connection->sleeper_fd, &count);
	pthread_mutex_lock(&connection->mutex);
	connection->sleeping = NOT_SLEEPING;
	if (fds[0].revents)
		connection->link.readable = true;
}

void connection_await_change(struct connection *connection, int64_t deadline)
{
	if (connection->sleeping) {
		cond_wait_until(&connection->changed, &connection->mutex, deadline);
		return;
	}
	if (io_link_has_rings(&connection->link) && !connection->blocked &&
	    !connection->link.readable)
		sleep_on_ring(connection, deadline);
	else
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
		connection_await_change(connection, deadline);
		if (connection->batch_ended || now_ns() >= deadline)
			break;
	}
	connection->batch_ended = false;
	connection_unlock(connection);
}

int connection_need(const struct connection *connection, enum weir_wire_extension extension,
		    const char *refusal)
{
	if (connection->extensions & extension)
		return 0;
	return fail(-EOPNOTSUPP, "%s %s: its weir-daemon is too old", connection->device->info.name,
		    refusal);
}

struct remote_batch *connection_find_batch(const struct connection *connection, uint64_t ticket)
{
	struct remote_batch *batch;

	list_for_each(batch, &connection->pending, pending_link) {
		if (batch->batch.ticket >= ticket)
			return batch->batch.ticket == ticket ? batch : NULL;
	}
	return NULL;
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
		list_append(&connection->pending, &batch->pending_link);
		batch->batch.ticket = ++connection->last_ticket;
		send_ready(connection);
	}
	connection_unlock(connection);
	return r;
}

void connection_forget(struct connection *connection, struct remote_batch *batch)
{
	pthread_mutex_lock(&connection->mutex);
	list_remove(&batch->link);
	list_remove(&batch->pending_link);
	list_remove(&batch->stream->ready_link);
	pthread_mutex_unlock(&connection->mutex);
}
