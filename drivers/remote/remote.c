// SPDX-License-Identifier: MIT
/* A device of weir-daemon's: the driver's table, and its streams. */
#include <stdlib.h>

#include "drivers/remote/batch.h"
#include "drivers/remote/buffer.h"
#include "drivers/remote/graph.h"
#include "drivers/remote/kernel.h"
#include "drivers/remote/load.h"
#include "drivers/remote/many.h"
#include "drivers/remote/timers.h"

static bool remote_claims(const char *name)
{
	return io_scheme_of(name) != IO_NO_SCHEME;
}

static int remote_memory(struct weir_device *device, struct weir_memory_info *info)
{
	struct connection *connection = device->priv;
	struct wire_usage usage = { 0 };
	struct request request = {
		.type = WEIR_WIRE_MEMORY,
		.result = &usage,
		.result_size = wire_usage_size(connection->extensions),
	};
	const int r = request_ask(connection, &request);

	if (!(connection->extensions & WEIR_WIRE_EXT_BUDGET)) {
		usage.budget.available = remainder_of(device->info.memory_size,
						      usage.memory.reserved);
		usage.budget.flags = WEIR_MEMORY_ESTIMATED;
	}
	info->reserved = usage.memory.reserved;
	info->allocations = usage.memory.allocations;
	info->available = usage.budget.available;
	info->flags = usage.budget.flags & WEIR_MEMORY_ESTIMATED;
	return r;
}

static int remote_prepare_indirect(struct weir_device *device)
{
	return connection_need(device->priv, WEIR_WIRE_EXT_INDIRECT, "has no indirect launches");
}

static void count_urgent(struct driver_stream *base, int change)
{
	struct connection *connection = base->device->priv;

	if (!(base->flags & WEIR_STREAM_URGENT))
		return;
	pthread_mutex_lock(&connection->mutex);
	connection->n_urgent += change;
	pthread_mutex_unlock(&connection->mutex);
}

static int remote_stream_create(struct driver_stream *base)
{
	const struct weir_wire_stream wire = { .flags = base->flags & WEIR_STREAM_URGENT };
	struct remote_stream *stream = calloc(1, sizeof(*stream));
	struct weir_wire_queue queue;
	struct request request = {
		.type = WEIR_WIRE_STREAM,
		.body = &wire,
		.size = sizeof(wire),
		.result = &queue,
		.result_size = sizeof(queue),
		.creates = true,
		.stream = stream,
	};
	int r;

	if (!stream)
		return fail_memory();
	stream->urgent = wire.flags & WEIR_STREAM_URGENT;
	list_init(&stream->unsent);
	list_init(&stream->sent);
	list_init(&stream->ready_link);
	list_init(&stream->reading);
	list_init(&stream->started_timers);
	list_init(&stream->released_timers);
	r = request_ask(base->device->priv, &request);
	if (r < 0) {
		free(stream);
		return r;
	}
	stream->id = request.id;
	base->priv = stream;
	base->reported_queue = queue.queue;
	count_urgent(base, 1);
	return 0;
}

static void remote_stream_destroy(struct driver_stream *base)
{
	struct remote_stream *stream = base->priv;

	values_clear(&stream->values);
	count_urgent(base, -1);
	request_destroy(base->device->priv, stream->id);
	timers_forget(base->device->priv, stream);
	free(stream);
}

/* Gives the number on the wire of the batch that has @ticket, or 0 if that has ended. */
static int find_number(struct connection *connection, uint64_t ticket, uint64_t *number)
{
	const struct remote_batch *batch;
	int r = 0;

	pthread_mutex_lock(&connection->mutex);
	connection_pump(connection);
	connection_wake_waiters(connection);
	batch = connection_find_batch(connection, ticket);
	*number = batch ? batch->number : 0;
	if (batch && !batch->number)
		r = fail(-EAGAIN, "export: work before the fence has not reached the daemon yet");
	connection_unlock(connection);
	return r;
}

static int remote_export_sync_file(struct driver_stream *base, uint64_t ticket, int *out)
{
	struct weir_wire_passed passed;
	uint64_t number;
	int fd = -ENOENT;
	struct request request = {
		.type = WEIR_WIRE_SYNC_FILE,
		.body = &number,
		.size = sizeof(number),
		.result = &passed,
		.result_size = sizeof(passed),
		.obtain = &fd,
	};
	int r = find_number(base->device->priv, ticket, &number);

	if (r == 0 && number)
		r = request_ask(base->device->priv, &request);
	*out = fd < 0 ? -1 : fd;
	return r == 0 && fd < 0 && fd != -ENOENT ? fd : r;
}

const struct driver remote_driver = {
	.claims = remote_claims,
	.open = connection_open,
	.close = connection_close,
	.halt = connection_halt,
	.quiesce = connection_quiesce,
	.busy = watch_work_begun,
	.memory = remote_memory,
	.buffer_create = remote_buffer_create,
	.buffer_destroy = remote_buffer_destroy,
	.kernel_create = remote_kernel_create,
	.kernel_destroy = remote_kernel_destroy,
	.kernel_inspect = remote_kernel_inspect,
	.prepare_indirect = remote_prepare_indirect,
	.stream_create = remote_stream_create,
	.stream_destroy = remote_stream_destroy,
	.graph_create = remote_graph_create,
	.graph_destroy = remote_graph_destroy,
	.timer_destroy = remote_timer_destroy,
	.create_many = remote_create_many,
	.load_start = remote_load_start,
	.load_finish = remote_load_finish,
	.route = remote_route,
	.batch_open = remote_batch_open,
	.batch_add = remote_batch_add,
	.batch_submit = remote_batch_submit,
	.batch_retire = remote_batch_retire,
	.poll = connection_poll,
	.export_sync_file = remote_export_sync_file,
};
