// SPDX-License-Identifier: MIT
/* A device of weir-daemon's: the driver's table, and objects that live on the far side. */
#include <stdlib.h>

#include "drivers/remote/batch.h"
#include "drivers/remote/connection.h"
#include "drivers/remote/encode.h"
#include "drivers/remote/graph.h"
#include "drivers/remote/timers.h"
#include "lib/op/buffer.h"
#include "lib/op/driver.h"
#include "lib/op/kernel.h"

#define connection_of(owner) ((struct connection *)(owner)->object.device->priv)

static bool remote_claims(const char *name)
{
	return io_scheme_of(name) != IO_NO_SCHEME;
}

static int need_extension(const struct connection *connection, enum weir_wire_extension extension,
			  const char *refusal)
{
	if (connection->extensions & extension)
		return 0;
	return fail(-EOPNOTSUPP, "%s %s: its weir-daemon is too old", connection->device->info.name,
		    refusal);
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
	const int r = connection_ask(connection, &request);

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

static void remote_buffer_destroy(struct weir_buffer *buffer)
{
	connection_destroy_object(connection_of(buffer), id_of(buffer));
}

static int remote_buffer_create(struct weir_buffer *buffer)
{
	const bool imported = buffer->flags & BUFFER_IMPORTED;
	const struct weir_wire_import wire = {
		.buffer = { .size = buffer->size, .flags = buffer->flags & ~BUFFER_IMPORTED },
		.offset = buffer->dma_buf.offset,
	};
	struct request request = {
		.type = WEIR_WIRE_BUFFER,
		.body = &wire,
		.size = imported ? sizeof(wire) : sizeof(wire.buffer),
		.lend = imported ? &buffer->dma_buf.fd : NULL,
		.obtain = buffer->flags & WEIR_BUFFER_SHAREABLE ? &buffer->dma_buf.fd : NULL,
	};
	const int r = connection_create_object(connection_of(buffer), &request, NULL);

	buffer->priv = (void *)(uintptr_t)request.id;
	if (r < 0 || !request.obtain || *request.obtain >= 0)
		return r;
	remote_buffer_destroy(buffer);
	return *request.obtain;
}

static int encode_kernel(struct wire_bytes *body, const struct weir_kernel *kernel,
			 const uint32_t *words, size_t n_words, const struct weir_kernel_opts *opts)
{
	const struct connection *connection = connection_of(kernel);
	const struct label_copy label = label_text(&kernel->object.label);
	struct wire_kernel wire = { *opts, words, n_words * sizeof(*words) };

	if (opts->flags && need_extension(connection, WEIR_WIRE_EXT_KERNEL_FLAGS,
					  "cannot require full subgroups") < 0)
		return -EOPNOTSUPP;
	if (kernel->info.n_matrices &&
	    need_extension(connection, WEIR_WIRE_EXT_MATRICES, "has no cooperative matrices") < 0)
		return -EOPNOTSUPP;
	wire.opts.entry = kernel->info.entry;
	wire.opts.label = label.text;
	return wire_encode_kernel(body, &wire);
}

static int remote_kernel_create(struct weir_kernel *kernel, const uint32_t *words, size_t n_words,
				const struct weir_kernel_opts *opts)
{
	struct wire_bytes body = { 0 };
	int r = encode_kernel(&body, kernel, words, n_words, opts);

	if (r == 0) {
		struct request request = { .type = WEIR_WIRE_KERNEL,
					   .body = body.data,
					   .size = body.size };

		r = connection_create_object(connection_of(kernel), &request, NULL);
		kernel->priv = (void *)(uintptr_t)request.id;
	}
	wire_bytes_free(&body);
	return r;
}

static int ask_statistics(struct connection *connection, const struct wire_bytes *body,
			  struct statistics *out)
{
	struct request request = {
		.type = WEIR_WIRE_INSPECT,
		.body = body->data,
		.size = body->size,
		.result_size = WEIR_WIRE_MAX_STATISTICS * sizeof(struct weir_wire_statistic),
		.may_be_shorter = true,
	};
	int r;

	static_assert(sizeof(out->items) / sizeof(*out->items) >= WEIR_WIRE_MAX_STATISTICS,
		      "they fit");
	request.result = malloc(request.result_size);
	if (!request.result)
		return fail_memory();
	r = connection_ask(connection, &request);
	if (r == 0)
		r = wire_decode_statistics(request.result, request.result_size, out->items);
	free(request.result);
	if (r < 0)
		return r;
	out->count = r;
	return 0;
}

static int remote_kernel_inspect(struct weir_kernel *kernel, const uint32_t *words, size_t n_words,
				 const struct weir_kernel_opts *opts, struct statistics *out)
{
	struct connection *connection = connection_of(kernel);
	struct wire_bytes body = { 0 };
	int r;

	r = need_extension(connection, WEIR_WIRE_EXT_INSPECT, "gives no statistics");
	if (r < 0)
		return r;
	r = encode_kernel(&body, kernel, words, n_words, opts) ?:
		    ask_statistics(connection, &body, out);
	wire_bytes_free(&body);
	return r;
}

static void remote_kernel_destroy(struct weir_kernel *kernel)
{
	connection_destroy_object(connection_of(kernel), id_of(kernel));
}

static int remote_prepare_indirect(struct weir_device *device)
{
	return need_extension(device->priv, WEIR_WIRE_EXT_INDIRECT, "has no indirect launches");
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
	r = connection_create_object(base->device->priv, &request, stream);
	if (r < 0) {
		free(stream);
		return r;
	}
	stream->id = request.id;
	base->priv = stream;
	base->reported_queue = queue.queue;
	return 0;
}

static void remote_stream_destroy(struct driver_stream *base)
{
	struct remote_stream *stream = base->priv;

	values_clear(&stream->values);
	connection_destroy_object(base->device->priv, stream->id);
	timers_forget(base->device->priv, stream);
	free(stream);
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
	.route = remote_route,
	.batch_open = remote_batch_open,
	.batch_add = remote_batch_add,
	.batch_submit = remote_batch_submit,
	.batch_retire = remote_batch_retire,
	.poll = connection_poll,
};
