/* SPDX-License-Identifier: MIT */
/*
 * One way of a link through shared memory: a ring of bytes with one writer and one reader.
 * The other end may write anything there at any time.  So each end keeps its own count, checks
 * the other's whenever it reads it, and copies bytes out before anything looks at them.
 */
#ifndef WEIR_IO_RING_H
#define WEIR_IO_RING_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>
#include <weir-wire.h>

struct io_ring {
	struct weir_wire_ring *shared;
	uint32_t count; /* of the bytes that this end has written, or taken; it wraps */
};

/* These return the bytes moved, which may be 0, or -EPROTO.  *@wake: the other end needs a byte. */
ssize_t io_ring_write(struct io_ring *ring, const struct iovec *iov, size_t count, bool *wake);
ssize_t io_ring_read(struct io_ring *ring, void *dst, size_t size, bool *wake);
bool io_ring_has_input(const struct io_ring *ring);

/* These ask to be woken through the socket, for input or for room.  False if that is there already.
 */
bool io_ring_await_input(struct io_ring *ring);
bool io_ring_await_room(struct io_ring *ring);

/*
 * A reader that waits for nothing else sleeps on a futex, which saves a trip a tenth of its time.
 * The first call gives the second its @flag, or 0 if there is input.  From the first call on,
 * any thread can end the sleep with the third.  The link's end does not.
 */
uint32_t io_ring_prepare_sleep(struct io_ring *ring);
void io_ring_sleep(const struct io_ring *ring, uint32_t flag, int64_t deadline);
void io_ring_interrupt(const struct io_ring *ring);

#endif
