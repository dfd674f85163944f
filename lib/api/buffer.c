// SPDX-License-Identifier: MIT
/* The public calls of a buffer, but for its copies and its sharing. */
#include "lib/sched/buffer.h"
#include "lib/api/creation.h"
#include "lib/base/pages.h"
#include "lib/debug/debug.h"
#include "lib/sched/device.h"
#include "lib/sched/fence.h"
#include "lib/sched/object.h"

int api_create_buffer(struct weir_device *device, uint64_t size, uint32_t flags,
		      struct creation *deferred, struct weir_buffer **out)
{
	const int64_t start = now_ns();
	int r = clear_out(out, NULL, "create buffer");

	if (r == 0)
		r = device_check_alive(device, "create buffer");
	if (r < 0)
		return r;
	if (flags & ~(WEIR_BUFFER_MAPPABLE | WEIR_BUFFER_SHAREABLE))
		return fail(-EINVAL, "create buffer: unknown flags %#x", flags);
	if (flags & WEIR_BUFFER_SHAREABLE && !(device->info.features & WEIR_FEATURE_DMA_BUF_EXPORT))
		return fail(-EOPNOTSUPP, "create buffer: %s (%s) cannot export dma-bufs",
			    device->info.name, device->info.driver);
	r = buffer_check_size(device, size, "create buffer");
	if (r == 0)
		r = buffer_create(device, size, deferred ? BUFFER_DEFERRED : flags, out);
	debug_span_if_slow(start, "create buffer");
	if (r != 0)
		return r;
	object_publish(&(*out)->object);
	if (deferred)
		*deferred = (struct creation){ &(*out)->object, .kind = WEIR_CREATE_BUFFER };
	return 0;
}

int weir_buffer_create(struct weir_device *device, uint64_t size, uint32_t flags,
		       struct weir_buffer **out)
{
	return api_create_buffer(device, size, flags, NULL, out);
}

static int check_wrap(const struct weir_device *device, void *memory, size_t size, uint32_t flags)
{
	const struct weir_device_info *info = &device->info;

	if (flags & ~WEIR_WRAP_READ_ONLY)
		return fail(-EINVAL, "wrap: unknown flags %#x", flags);
	if (!memory || !size)
		return fail(-EINVAL, "wrap: the memory is %s", memory ? "empty" : "NULL");
	if (info->features & WEIR_FEATURE_REMOTE)
		return fail(-EOPNOTSUPP,
			    "wrap: %s is remote, and cannot reach this process's memory",
			    info->name);
	if (!(info->features & WEIR_FEATURE_WRAP))
		return fail(
			-EOPNOTSUPP,
			"wrap: %s (%s) cannot import host pointers (VK_EXT_external_memory_host)",
			info->name, info->driver);
	if (buffer_check_size(device, size, "wrap") < 0)
		return -E2BIG;
	if ((uintptr_t)memory > UINTPTR_MAX - size || !pages_are_mapped(memory, size))
		return fail(-EFAULT, "wrap: not all of the %zu bytes at %p are mapped", size,
			    memory);
	return 0;
}

int weir_buffer_wrap(struct weir_device *device, void *memory, size_t size, uint32_t flags,
		     struct weir_fence **released, struct weir_buffer **out)
{
	int r;

	if (released)
		*released = NULL;
	r = clear_out(out, NULL, "wrap");
	if (r == 0)
		r = device_check_alive(device, "wrap");
	if (r == 0)
		r = check_wrap(device, memory, size, flags);
	if (r == 0)
		r = buffer_wrap(device, memory, size, flags & WEIR_WRAP_READ_ONLY, out);
	if (r != 0)
		return r;
	object_publish(&(*out)->object);
	if (device->debug & DEBUG_CHECK)
		checker->buffer_mapped(*out);
	if (released)
		*released = weir_fence_ref(fence_of((*out)->released));
	return 0;
}

struct weir_buffer *weir_buffer_ref(struct weir_buffer *buffer)
{
	if (buffer)
		object_ref(&buffer->object);
	return buffer;
}

void weir_buffer_unref(struct weir_buffer *buffer)
{
	if (buffer)
		object_unref(&buffer->object);
}

uint64_t weir_buffer_size(const struct weir_buffer *buffer)
{
	return buffer ? buffer->size : 0;
}

int weir_buffer_set_label(struct weir_buffer *buffer, const char *label)
{
	return object_set_label(object_of(buffer), label);
}

int weir_buffer_map(struct weir_buffer *buffer, void **out)
{
	int r = clear_out(out, NULL, "map") ?: object_check(object_of(buffer), "map");

	if (r < 0)
		return r;
	if (!(buffer->flags & WEIR_BUFFER_MAPPABLE))
		return fail(-EINVAL, "map: %s was not created with WEIR_BUFFER_MAPPABLE",
			    name_of(buffer));
	if (!buffer->host)
		return fail(-EOPNOTSUPP, "map: the memory of %s is not in this process",
			    buffer->object.device->info.name);
	if (buffer->object.device->debug & DEBUG_CHECK)
		checker->buffer_mapped(buffer);
	*out = buffer->host;
	return 0;
}
