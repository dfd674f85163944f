// SPDX-License-Identifier: MIT
/* A buffer's life: made by its driver, counted by its device. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/io/held-fd.h"
#include "lib/op/dma-buf.h"
#include "lib/sched/buffer.h"
#include "lib/sched/device.h"
#include "lib/sched/fence.h"
#include "lib/sched/object.h"

static void count(struct weir_buffer *buffer, int change)
{
	struct weir_device *device = buffer->object.device;

	if (buffer->flags & BUFFER_STAGING || buffer->uncounted)
		return;
	device->n_buffers += change;
	device->buffer_bytes += change * buffer->size;
}

void buffer_stop_counting(struct weir_buffer *buffer)
{
	count(buffer, -1);
	buffer->uncounted = true;
}

static void close_dma_buf(const struct dma_buf *dma_buf)
{
	if (dma_buf->fd >= 0)
		io_held_fd_close(dma_buf->fd);
}

/* With the lock. */
static void end_release(struct weir_fence *fence)
{
	sched_of(fence->device)->wanted_releases -= fence->wanted;
	fence->device = NULL;
	list_remove(&fence->link);
	fence_end(fence, NULL);
	fence_put(fence);
}

/* A failed device's operations are retired at once, though its kernels may still be running. */
static void give_back(struct weir_device *device, struct weir_fence *released)
{
	sched_lock();
	if (device->status && device->driver->quiesce)
		list_append(&sched_of(device)->releases, &released->link);
	else
		end_release(released);
	sched_unlock();
}

void buffers_give_back(struct weir_device *device)
{
	struct weir_fence *released;

	sched_lock();
	list_for_each(released, &sched_of(device)->releases, link)
		end_release(released);
	sched_unlock();
}

static void buffer_destroy(struct object *object)
{
	struct weir_buffer *buffer = container_of(object, struct weir_buffer, object);

	if (buffer->checked)
		checker->buffer_destroyed(buffer);
	object->device->driver->buffer_destroy(buffer);
	close_dma_buf(&buffer->dma_buf);
	count(buffer, -1);
	if (buffer->released)
		give_back(object->device, fence_of(buffer->released));
	free(buffer);
}

/* The driver has set a shareable buffer's descriptor.  It is held from now on, like an import's. */
static int hold_dma_buf(struct dma_buf *dma_buf)
{
	const int fd = io_held_fd_open(dma_buf->fd);

	close(dma_buf->fd);
	dma_buf->fd = -1;
	if (fd < 0)
		return fail(fd, "create buffer: %s", error_text());
	dma_buf->fd = fd;
	dma_buf->inode = dma_buf_inode(fd);
	return 0;
}

static int create_in_driver(struct weir_buffer *buffer)
{
	struct weir_device *device = buffer->object.device;
	int r = buffer->flags & BUFFER_DEFERRED ? 0 : device->driver->buffer_create(buffer);

	buffer->flags &= ~BUFFER_DEFERRED;
	if (!(buffer->flags & WEIR_BUFFER_SHAREABLE))
		return r;
	if (r < 0) {
		if (buffer->dma_buf.fd >= 0)
			close(buffer->dma_buf.fd);
		buffer->dma_buf.fd = -1;
		return r;
	}
	r = hold_dma_buf(&buffer->dma_buf);
	if (r < 0)
		device->driver->buffer_destroy(buffer);
	return r;
}

/* @model has the members that are neither the object's head nor the driver's to set. */
static int create(struct weir_device *device, const struct weir_buffer *model,
		  struct weir_buffer **out)
{
	struct weir_buffer *buffer = malloc(sizeof(*buffer));
	struct saved_error before;
	int r;

	if (!buffer) {
		close_dma_buf(&model->dma_buf);
		return fail_memory();
	}
	memcpy(buffer, model, sizeof(*buffer));
	object_init(&buffer->object, device, "buffer", buffer_destroy);
	error_save(&before);
	r = error_restore(&before, create_in_driver(buffer));
	if (r < 0) {
		close_dma_buf(&buffer->dma_buf);
		object_fini(&buffer->object);
		free(buffer);
		return r;
	}
	if (device->debug & DEBUG_CHECK)
		checker->buffer_created(buffer);
	count(buffer, 1);
	*out = buffer;
	return 0;
}

int buffer_create_in(struct weir_device *device, const struct dma_buf *dma_buf, uint64_t size,
		     uint32_t flags, struct weir_buffer **out)
{
	const struct weir_buffer model = { .size = size, .flags = flags, .dma_buf = *dma_buf };

	return create(device, &model, out);
}

int buffer_wrap(struct weir_device *device, void *memory, size_t size, bool read_only,
		struct weir_buffer **out)
{
	struct weir_fence *released = fence_create(FENCE_RELEASE);
	struct weir_buffer model = {
		.size = size,
		.flags = BUFFER_WRAPPED | WEIR_BUFFER_MAPPABLE | (read_only ? BUFFER_READ_ONLY : 0),
		.dma_buf.fd = -1,
		.host = memory,
	};
	int r;

	if (!released)
		return fail_memory();
	released->device = device;
	model.released = &released->base;
	r = create(device, &model, out);
	if (r < 0) {
		sched_lock();
		fence_put(released);
		sched_unlock();
	}
	return r;
}

int buffer_create(struct weir_device *device, uint64_t size, uint32_t flags,
		  struct weir_buffer **out)
{
	return buffer_create_in(device, &(struct dma_buf){ .fd = -1 }, size, flags, out);
}

int buffer_check_size(const struct weir_device *device, uint64_t size, const char *call)
{
	if (size > device->info.max_buffer_size)
		return fail(-E2BIG, "%s: %" PRIu64 " bytes, but max_buffer_size of %s is %" PRIu64,
			    call, size, device->info.name, device->info.max_buffer_size);
	return 0;
}

int slice_refuse_range(const struct weir_slice *slice, const char *call)
{
	return fail(-ERANGE, "%s: %" PRIu64 " bytes at %" PRIu64 " overrun %s (%" PRIu64 " bytes)",
		    call, slice->size, slice->offset, name_of(slice->buffer), slice->buffer->size);
}
