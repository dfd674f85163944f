/* SPDX-License-Identifier: MIT */
/*
 * One way of a link through shared memory: a ring of bytes with one writer and one reader.
 * The other end may write anything there at any time.  So each end keeps its own count, checks
 * the other's whenever it reads it, and copies bytes out before anything looks at them.
 */
#ifndef WEIR_IO_RING_H
#define WEIR_IO_RING_H

#include <stdbool.h>
#include <sys/types.h>
#include <sys/uio.h>
#include <weir-wire.h>

struct io_ring {
	struct weir_wire_ring *shared;
	uint32_t count; /* of the bytes that this end has written, or taken; it wraps */
};

/* These return the bytes moved, which may be 0, or -EPROTO.  *@wake: the other end is asleep. */
ssize_t io_ring_write(struct io_ring *ring, const struct iovec *iov, size_t count, bool *wake);
ssize_t io_ring_read(struct io_ring *ring, void *dst, size_t size, bool *wake);
bool io_ring_has_input(const struct io_ring *ring);

/* These ask to be woken for input, or for room.  False if that is there already. */
bool io_ring_await_input(struct io_ring *ring);
bool io_ring_await_room(struct io_ring *ring);

#endif
