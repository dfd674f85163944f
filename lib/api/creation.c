// SPDX-License-Identifier: MIT
/* The public call that creates many objects, and tells the caller of each. */
#include <stdlib.h>

#include "lib/api/creation.h"
#include "lib/base/sized.h"
#include "lib/debug/debug.h"
#include "lib/sched/stream.h"

static const char call[] = "create many";

struct many {
	struct weir_device *device;
	char *items; /* the caller's */
	size_t item_size;
	int (*fn)(void *user, size_t index, int status);
	void *user;

	struct creation *deferred; /* by index; NULL where the driver takes one at a time */
	struct failure first;
	bool stopped;
};

static struct weir_creation *item_at(const struct many *many, size_t index)
{
	return (struct weir_creation *)(many->items + index * many->item_size);
}

static void clear_results(struct weir_creation *item)
{
	item->buffer = NULL;
	item->kernel = NULL;
	item->graph = NULL;
}

static void ended(void *user, size_t index, int status)
{
	struct many *many = user;
	struct weir_creation *item = item_at(many, index);

	item->status = status;
	if (status < 0) {
		failure_catch(&many->first, status);
		weir_buffer_unref(item->buffer);
		weir_kernel_unref(item->kernel);
		weir_graph_unref(item->graph);
		clear_results(item);
	}
	if (many->fn && !many->stopped)
		many->stopped = many->fn(many->user, index, status);
}

static int create_graph(struct many *many, size_t index, struct creation *deferred)
{
	struct weir_creation *item = item_at(many, index);
	int r = stream_check(item->stream, call);

	if (r < 0)
		return r;
	if (item->stream->object.device != many->device)
		return fail(-EXDEV, "%s: %s belongs to another device", call,
			    name_of(item->stream));
	if (!item->capture)
		return fail(-EINVAL, "%s: a graph's function is NULL", call);
	r = weir_stream_capture_begin(item->stream);
	if (r < 0)
		return r;
	r = item->capture(many->user, index, item->stream);
	if (r >= 0)
		return api_end_capture(item->stream, deferred, &item->graph);
	/* A call that the stream has refused stays the reason. */
	stream_refuse(item->stream, fail(r, "its function gave up"));
	api_end_capture(item->stream, NULL, &item->graph);
	weir_graph_unref(item->graph);
	item->graph = NULL;
	return r;
}

static int create(struct many *many, size_t index)
{
	struct creation *deferred = many->deferred ? &many->deferred[index] : NULL;
	struct weir_creation *item = item_at(many, index);

	switch (item->kind) {
	case WEIR_CREATE_BUFFER:
		/* One that the host can reach brings a descriptor, and those come one by one. */
		return api_create_buffer(many->device, item->bytes, item->flags,
					 item->flags ? NULL : deferred, &item->buffer);
	case WEIR_CREATE_KERNEL:
		return api_create_kernel(many->device, item->spirv, min_u64(item->bytes, SIZE_MAX),
					 item->opts, deferred, &item->kernel);
	case WEIR_CREATE_GRAPH:
		return create_graph(many, index, deferred);
	default:
		return fail(-EINVAL, "%s: unknown kind %u", call, item->kind);
	}
}

static int check_items(struct many *many, size_t count)
{
	struct weir_creation known;

	if (count && !many->items)
		return fail(-EINVAL, "%s: the array is NULL", call);
	for (size_t i = 0; i < count; i++) {
		struct weir_creation *item = item_at(many, i);

		if (!i)
			many->item_size = item->size;
		if (item->size != many->item_size || item->size < sizeof(known))
			return fail(-EINVAL,
				    "%s: the size of item %zu is %zu; set it to its sizeof", call,
				    i, item->size);
		if (sized_read(&known, sizeof(known), item, call) < 0)
			return -EINVAL;
		if (item->flags && item->kind != WEIR_CREATE_BUFFER)
			return fail(-EINVAL, "%s: item %zu has flags, and is no buffer", call, i);
	}
	return 0;
}

static void create_each(struct many *many, size_t count, bool graphs)
{
	for (size_t i = 0; i < count && !many->stopped; i++) {
		int r;

		if ((item_at(many, i)->kind == WEIR_CREATE_GRAPH) != graphs)
			continue;
		r = create(many, i);
		if (r < 0 || !many->deferred || !many->deferred[i].object)
			ended(many, i, r);
	}
}

static void create_all(struct many *many, size_t count)
{
	const int64_t start = now_ns();
	struct saved_error before;

	/* Graphs first, so that none can use an object which the driver has yet to see. */
	create_each(many, count, true);
	create_each(many, count, false);
	if (!many->deferred)
		return;
	error_save(&before);
	many->device->driver->create_many(many->device, many->deferred, count, ended, many);
	error_restore(&before, 0);
	debug_span(start, call, NULL);
}

int weir_device_create_many(struct weir_device *device, struct weir_creation *items, size_t count,
			    int (*fn)(void *user, size_t index, int status), void *user)
{
	struct many many = { .device = device, .items = (char *)items, .fn = fn, .user = user };
	int r = check_items(&many, count);

	if (r < 0)
		return r;
	r = device_check(device, call);
	if (r == 0 && count && device->creates_many) {
		many.deferred = calloc(count, sizeof(*many.deferred));
		r = many.deferred ? 0 : fail_memory();
	}
	for (size_t i = 0; i < count; i++) {
		clear_results(item_at(&many, i));
		item_at(&many, i)->status = r ?: -ECANCELED;
	}
	if (r < 0)
		return r;
	create_all(&many, count);
	free(many.deferred);
	r = failure_raise(&many.first);
	failure_clear(&many.first);
	return r == 0 && many.stopped ? fail(-ECANCELED, "%s: the caller stopped it", call) : r;
}
