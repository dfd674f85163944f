// SPDX-License-Identifier: MIT
/* Copies and fills by the CPU. */
#include <string.h>

#include "lib/host/copy.h"
#include "lib/op/driver.h"

/* Between looks for an abort.  Large, since memcpy() picks its method by the size. */
#define DIRECT_PIECE (64 * MiB)

int host_access_begin(const struct weir_slice *slice, bool write)
{
	const struct driver *driver = slice->buffer->object.device->driver;

	return driver->access_begin ? driver->access_begin(slice, write) : 0;
}

int host_access_end(const struct weir_slice *slice, bool write, int status)
{
	const struct driver *driver = slice->buffer->object.device->driver;
	int r = driver->access_end ? driver->access_end(slice, write) : 0;

	return status ?: r;
}

static int copy_bytes(struct weir_device *device, char *dst, const char *src, uint64_t size)
{
	for (uint64_t done = 0; done < size; done += DIRECT_PIECE) {
		if (device->status)
			return failure_raise(&device->failure);
		/* Borrowed memory may be the buffer's own mapping. */
		memmove(dst + done, src + done, min_u64(size - done, DIRECT_PIECE));
	}
	return 0;
}

static int fill_bytes(struct weir_device *device, char *dst, uint8_t value, uint64_t size)
{
	for (uint64_t done = 0; done < size; done += DIRECT_PIECE) {
		if (device->status)
			return failure_raise(&device->failure);
		memset(dst + done, value, min_u64(size - done, DIRECT_PIECE));
	}
	return 0;
}

int host_write(const struct weir_slice *dst, const void *src)
{
	int r = host_access_begin(dst, true);

	if (r < 0)
		return r;
	r = copy_bytes(dst->buffer->object.device, host_address(dst), src, dst->size);
	return host_access_end(dst, true, r);
}

int host_read(const struct weir_slice *src, void *dst)
{
	int r = host_access_begin(src, false);

	if (r < 0)
		return r;
	r = copy_bytes(src->buffer->object.device, dst, host_address(src), src->size);
	return host_access_end(src, false, r);
}

int host_fill(const struct weir_slice *dst, uint8_t value)
{
	int r = host_access_begin(dst, true);

	if (r < 0)
		return r;
	r = fill_bytes(dst->buffer->object.device, host_address(dst), value, dst->size);
	return host_access_end(dst, true, r);
}

static int copy_rows(const struct weir_op *op)
{
	const size_t dst_pitch = op_pitch(op, &op->dst), src_pitch = op_pitch(op, &op->src);
	int r = host_access_begin(&op->dst, true);

	if (r < 0)
		return r;
	for (size_t y = 0; y < op->height && r == 0; y++)
		r = copy_bytes(op->dst.buffer->object.device,
			       host_address(&op->dst) + y * dst_pitch,
			       host_address(&op->src) + y * src_pitch, op->width);
	return host_access_end(&op->dst, true, r);
}

int host_copy_2d(const struct weir_op *op)
{
	int r = host_access_begin(&op->src, false);

	return r < 0 ? r : host_access_end(&op->src, false, copy_rows(op));
}

static char *memory_of(struct host_end *end)
{
	return container_of(end, struct memory_end, end)->memory;
}

static void fill_piece(struct host_end *end, void *piece, uint64_t position, size_t size)
{
	memcpy(piece, memory_of(end) + position, size);
}

static void empty_piece(struct host_end *end, void *piece, uint64_t position, size_t size)
{
	memcpy(memory_of(end) + position, piece, size);
}

struct memory_end memory_source(const void *memory)
{
	return (struct memory_end){ { .start = fill_piece }, (char *)memory };
}

struct memory_end memory_sink(void *memory)
{
	return (struct memory_end){ { .start = empty_piece }, memory };
}
