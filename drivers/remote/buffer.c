// SPDX-License-Identifier: MIT
/* Creates buffers in the daemon, passes their dma-bufs, and maps those that it shares. */
#include <sys/mman.h>
#include <unistd.h>

#include "drivers/remote/buffer.h"
#include "drivers/remote/encode.h"
#include "lib/base/log.h"
#include "lib/io/memory.h"

/* An empty buffer has an address too. */
static size_t mapped_size(const struct weir_buffer *buffer)
{
	return max_u64(buffer->size, 1);
}

void remote_buffer_destroy(struct weir_buffer *buffer)
{
	if (buffer->host)
		munmap(buffer->host, mapped_size(buffer));
	request_destroy(connection_of(buffer), id_of(buffer));
}

/* Without its mapping the buffer still serves, as it does over a network. */
static void map(struct weir_buffer *buffer, int fd)
{
	void *memory;

	if (fd >= 0 && buffer->size <= SIZE_MAX &&
	    io_memory_map(fd, mapped_size(buffer), &memory) == 0)
		buffer->host = memory;
	else
		log_warn("%s cannot be mapped: %s", name_of(buffer),
			 fd == -ENOENT ? "the daemon's device cannot share it" : error_text());
}

int remote_buffer_create(struct weir_buffer *buffer)
{
	struct connection *connection = connection_of(buffer);
	const bool imported = buffer->flags & BUFFER_IMPORTED;
	const bool shareable = buffer->flags & WEIR_BUFFER_SHAREABLE;
	const bool mappable = buffer->flags & connection->exposed & WEIR_BUFFER_MAPPABLE;
	const struct weir_wire_import wire = {
		.buffer = { .size = buffer->size, .flags = buffer->flags & ~BUFFER_IMPORTED },
		.offset = buffer->dma_buf.offset,
	};
	struct weir_wire_passed passed;
	int fd = -1;
	struct request request = {
		.type = WEIR_WIRE_BUFFER,
		.body = &wire,
		.size = imported ? sizeof(wire) : sizeof(wire.buffer),
		.result = mappable ? &passed : NULL,
		.result_size = mappable ? sizeof(passed) : 0,
		.lend = imported ? &buffer->dma_buf.fd : NULL,
		.obtain = shareable || mappable ? &fd : NULL,
		.creates = true,
	};
	const int r = request_ask(connection, &request);

	set_id(buffer, request.id);
	if (r < 0)
		return r;
	if (shareable && fd < 0) {
		remote_buffer_destroy(buffer);
		return fd;
	}
	if (mappable)
		map(buffer, fd);
	if (shareable)
		buffer->dma_buf.fd = fd;
	else if (fd >= 0)
		close(fd);
	return 0;
}

void remote_buffer_post(struct weir_buffer *buffer, struct request *request)
{
	const struct weir_wire_buffer wire = { .size = buffer->size };

	*request = (struct request){
		.type = WEIR_WIRE_BUFFER, .body = &wire, .size = sizeof(wire), .creates = true
	};
	request_post(connection_of(buffer), request);
	request->body = NULL;
}
