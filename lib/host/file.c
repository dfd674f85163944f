// SPDX-License-Identifier: MIT
/* Joins a load or a store to lib/io's transfers. */
#include "lib/host/file.h"
#include "lib/host/copy.h"
#include "lib/op/device.h"

static struct file_end *file_of(struct host_end *end)
{
	return container_of(end, struct file_end, end);
}

static void start_piece(struct host_end *end, void *piece, uint64_t position, size_t size)
{
	io_transfer_add(file_of(end)->transfer, piece, file_of(end)->offset + position, size);
}

static int finish_piece(struct host_end *end)
{
	return io_transfer_wait(file_of(end)->transfer);
}

static void cancel_pieces(struct host_end *end)
{
	file_end_close(file_of(end));
}

static void fell_back(void *device, enum weir_fallback fallback, const char *reason)
{
	device_fall_back(device, fallback, reason);
}

static int open_end(struct file_end *file, const struct weir_op *op, bool urgent, bool fork_unsafe,
		    _Atomic uint64_t *progress)
{
	struct weir_device *device = op_slice(op)->buffer->object.device;
	const struct io_transfer_opts opts = {
		.offset = op->file_offset,
		.size = op_slice(op)->size,
		.uring = !device->fallbacks[WEIR_FALLBACK_NO_URING],
		.urgent = urgent,
		.fork_unsafe = fork_unsafe,
		.cancel = &device->status,
		.progress = progress,
		.fell_back = fell_back,
		.user = device,
	};

	*file = (struct file_end){
		.end = { start_piece, finish_piece, cancel_pieces },
		.offset = op->file_offset,
	};
	return io_transfer_open(op->file, &opts, &file->transfer);
}

int file_end_open(struct file_end *file, const struct weir_op *op, bool urgent,
		  _Atomic uint64_t *progress)
{
	return open_end(file, op, urgent, op_slice(op)->buffer->flags & BUFFER_WRAPPED, progress);
}

int file_end_open_for_heap(struct file_end *file, const struct weir_op *op, bool urgent)
{
	return open_end(file, op, urgent, true, &file->moved);
}

void file_end_close(struct file_end *file)
{
	if (file->transfer)
		io_transfer_close(file->transfer);
	file->transfer = NULL;
}

int file_move_in_place(struct file_end *file, const struct weir_op *op)
{
	const struct weir_slice *slice = op_slice(op);
	const bool load = traits_of(op)->writes_dst;
	int r = host_access_begin(slice, load);

	if (r < 0)
		return r;
	start_piece(&file->end, host_address(slice), 0, slice->size);
	r = finish_piece(&file->end);
	if (r < 0)
		cancel_pieces(&file->end);
	return host_access_end(slice, load, r);
}
