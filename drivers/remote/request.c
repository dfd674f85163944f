// SPDX-License-Identifier: MIT
/* Gives objects their ids, sends requests, and waits for their replies. */
#include <fcntl.h>
#include <sys/eventfd.h>

#include "drivers/remote/request.h"

struct id_slot {
	struct remote_stream *stream; /* if it names one */
	uint32_t next_free;
};

/* Ids start at 1. */
static struct id_slot *slot_of(const struct connection *connection, uint32_t id)
{
	return (struct id_slot *)connection->ids.data + (id - 1);
}

static uint32_t count_ids(const struct connection *connection)
{
	return connection->ids.size / sizeof(struct id_slot);
}

struct remote_stream *request_find_stream(const struct connection *connection, uint32_t id)
{
	return id && id <= count_ids(connection) ? slot_of(connection, id)->stream : NULL;
}

static int take_id(struct connection *connection, struct request *request)
{
	if (connection->free_id) {
		request->id = connection->free_id;
		connection->free_id = slot_of(connection, request->id)->next_free;
	} else if (count_ids(connection) == connection->max_id) {
		return fail(-ENOMEM, "%s: the daemon allows a client %u objects (--max-objects)",
			    connection->device->info.name, connection->max_id);
	} else if (wire_grow(&connection->ids, sizeof(struct id_slot))) {
		request->id = count_ids(connection);
	} else {
		return -ENOMEM;
	}
	slot_of(connection, request->id)->stream = request->stream;
	return 0;
}

static void put_id(struct connection *connection, uint32_t id)
{
	*slot_of(connection, id) = (struct id_slot){ .next_free = connection->free_id };
	connection->free_id = id;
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

static void post(struct connection *connection, struct request *request)
{
	int r = failure_raise(&request->failure) ?: failure_raise(&connection->failure);

	request->sent_at = pace_mark(&connection->pace);
	if (r == 0 && request->creates)
		r = take_id(connection, request);
	if (r == 0)
		r = send_request(connection, request);
	failure_catch(&request->failure, r);
	request->answered = r < 0;
	list_init(&request->link);
	if (r == 0)
		list_append(&connection->requests, &request->link);
	watch_work_begun(connection->device);
}

static int await(struct connection *connection, struct request *request)
{
	int r;

	while (!request->answered && !connection->failure.status)
		connection_await_change(connection, INT64_MAX);
	list_remove(&request->link);
	r = failure_raise(request->answered ? &request->failure : &connection->failure);
	failure_clear(&request->failure);
	if (r < 0 && request->creates && request->id) {
		put_id(connection, request->id);
		request->id = 0;
	}
	return r;
}

void request_post(struct connection *connection, struct request *request)
{
	pthread_mutex_lock(&connection->mutex);
	post(connection, request);
	connection_unlock(connection);
}

int request_await(struct connection *connection, struct request *request)
{
	int r;

	pthread_mutex_lock(&connection->mutex);
	r = await(connection, request);
	connection_unlock(connection);
	return r;
}

static void obtain(struct connection *connection, const struct request *request)
{
	const struct weir_wire_passed *passed = request->result;

	*request->obtain = !passed || passed->descriptors ?
				   io_link_take_descriptor(&connection->link) :
				   -ENOENT;
	connection_pump(connection);
	connection_wake_waiters(connection);
}

int request_ask(struct connection *connection, struct request *request)
{
	/* The link carries one descriptor at a time, and a released daemon one of each type. */
	const uint32_t turn = 1u << (request->obtain ? WEIR_WIRE_BUFFER : request->type);
	int r;

	pthread_mutex_lock(&connection->mutex);
	while (connection->turns_taken & turn)
		pthread_cond_wait(&connection->changed, &connection->mutex);
	connection->turns_taken |= turn;
	post(connection, request);
	r = await(connection, request);
	if (r == 0 && request->obtain)
		obtain(connection, request);
	connection->turns_taken &= ~turn;
	pthread_cond_broadcast(&connection->changed);
	connection_unlock(connection);
	return r;
}

void request_destroy(struct connection *connection, uint32_t id)
{
	if (!id)
		return;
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
