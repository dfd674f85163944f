// SPDX-License-Identifier: MIT
/*
 * Posts all the requests, and only then waits for them.  Modules go first, each once: by their
 * digests if the daemon has a cache, and then whole where it lacked them.
 */
#include <stdlib.h>
#include <string.h>

#include "drivers/remote/buffer.h"
#include "drivers/remote/encode.h"
#include "drivers/remote/graph.h"
#include "drivers/remote/kernel.h"
#include "drivers/remote/many.h"
#include "lib/io/digest.h"

struct job {
	const struct creation *creation;
	struct request request;
	/* Of a kernel: the job that sends its module, or NULL if that goes with the kernel. */
	struct job *sender;
	struct request module;
	struct failure module_failure;
};

static int by_module(const void *a, const void *b)
{
	const struct creation *x = (*(struct job *const *)a)->creation;
	const struct creation *y = (*(struct job *const *)b)->creation;

	if (x->size != y->size)
		return x->size < y->size ? -1 : 1;
	return x->spirv == y->spirv ? 0 : memcmp(x->spirv, y->spirv, x->size);
}

/* @kernels has room for all.  A module that one kernel uses, and no cache keeps, goes with it. */
static void choose_senders(struct job *jobs, size_t count, struct job **kernels, bool cached)
{
	size_t n = 0;

	for (size_t i = 0; i < count; i++) {
		if (jobs[i].creation->kind == WEIR_CREATE_KERNEL)
			kernels[n++] = &jobs[i];
	}
	qsort(kernels, n, sizeof(struct job *), by_module);
	for (size_t i = 0; i < n; i++) {
		if (i && !by_module(&kernels[i - 1], &kernels[i]))
			kernels[i]->sender = kernels[i - 1]->sender;
		else if (cached || (i + 1 < n && !by_module(&kernels[i], &kernels[i + 1])))
			kernels[i]->sender = kernels[i];
	}
}

static void post_module(struct connection *connection, struct job *job, uint32_t type)
{
	const struct creation *creation = job->creation;
	struct weir_wire_digest digest;

	job->module = (struct request){
		.type = type, .body = creation->spirv, .size = creation->size, .creates = true
	};
	if (type == WEIR_WIRE_CACHED_MODULE) {
		failure_catch(&job->module.failure,
			      io_digest(creation->spirv, creation->size, &digest));
		job->module.body = &digest;
		job->module.size = sizeof(digest);
	}
	request_post(connection, &job->module);
	job->module.body = NULL;
}

/* Asks with a request of @type for each module that the daemon has not got yet. */
static void send_modules(struct connection *connection, struct job *jobs, size_t count,
			 uint32_t type)
{
	for (struct job *job = jobs; job < jobs + count; job++) {
		if (job->sender == job && !job->module.id)
			post_module(connection, job, type);
	}
	for (struct job *job = jobs; job < jobs + count; job++) {
		if (job->module.type != type)
			continue;
		failure_clear(&job->module_failure);
		failure_catch(&job->module_failure, request_await(connection, &job->module));
	}
}

static void post(struct job *job)
{
	struct object *object = job->creation->object;

	switch (job->creation->kind) {
	case WEIR_CREATE_BUFFER:
		remote_buffer_post(container_of(object, struct weir_buffer, object), &job->request);
		break;
	case WEIR_CREATE_KERNEL:
		if (!job->sender || job->sender->module.id)
			remote_kernel_post(job->creation, job->sender ? job->sender->module.id : 0,
					   &job->request);
		break;
	case WEIR_CREATE_GRAPH:
		remote_graph_post(container_of(object, struct weir_graph, object));
		break;
	}
}

static int await(struct connection *connection, struct job *job)
{
	struct object *object = job->creation->object;
	int r;

	if (job->creation->kind == WEIR_CREATE_GRAPH)
		return remote_graph_await(container_of(object, struct weir_graph, object));
	if (!job->request.type)
		return failure_raise(&job->sender->module_failure);
	r = request_await(connection, &job->request);
	if (job->creation->kind == WEIR_CREATE_BUFFER)
		set_id(container_of(object, struct weir_buffer, object), job->request.id);
	else
		set_id(container_of(object, struct weir_kernel, object), job->request.id);
	return r;
}

static void send_all(struct connection *connection, struct job *jobs, size_t count,
		     struct job **spare)
{
	const bool cached = connection->device->keeps_loads;

	choose_senders(jobs, count, spare, cached);
	if (cached)
		send_modules(connection, jobs, count, WEIR_WIRE_CACHED_MODULE);
	send_modules(connection, jobs, count, WEIR_WIRE_MODULE);
	for (size_t i = 0; i < count; i++)
		post(&jobs[i]);
	/* The daemon holds a module for the kernels that are waiting for it. */
	for (size_t i = 0; i < count; i++)
		request_destroy(connection, jobs[i].module.id);
}

void remote_create_many(struct weir_device *device, const struct creation *creations, size_t count,
			creation_ended_fn *ended, void *user)
{
	struct job *jobs = calloc(count, sizeof(*jobs));
	struct job **spare = calloc(count, sizeof(struct job *));
	size_t n = 0;

	for (size_t i = 0; i < count; i++) {
		if (creations[i].object && jobs && spare)
			jobs[n++].creation = &creations[i];
		else if (creations[i].object)
			ended(user, i, fail_memory());
	}
	if (n)
		send_all(device->priv, jobs, n, spare);
	for (size_t i = 0; i < n; i++)
		ended(user, jobs[i].creation - creations, await(device->priv, &jobs[i]));
	for (size_t i = 0; i < n; i++)
		failure_clear(&jobs[i].module_failure);
	free(spare);
	free(jobs);
}
