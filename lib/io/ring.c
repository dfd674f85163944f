// SPDX-License-Identifier: MIT
/*
 * Moves bytes through a ring.  An end sets its flag and then reads the other's count, and the
 * other sets its count and then reads the flag, so one of the two always sees the other's move.
 */
#include <string.h>

#include "lib/base/error.h"
#include "lib/io/ring.h"

#define SIZE WEIR_WIRE_RING_SIZE

#define load(word) __atomic_load_n(&(word), __ATOMIC_SEQ_CST)
#define store(word, value) __atomic_store_n(&(word), value, __ATOMIC_SEQ_CST)
#define take_flag(word) (load(word) && __atomic_exchange_n(&(word), 0, __ATOMIC_SEQ_CST))

static int refuse_count(void)
{
	return fail(-EPROTO, "the counts in the shared memory are damaged");
}

ssize_t io_ring_write(struct io_ring *ring, const struct iovec *iov, size_t count, bool *wake)
{
	struct weir_wire_ring *shared = ring->shared;
	const uint32_t used = ring->count - load(shared->taken);
	size_t total = 0;

	*wake = false;
	if (used > SIZE)
		return refuse_count();
	for (size_t i = 0; i < count && used + total < SIZE; i++) {
		const size_t size = min_u64(iov[i].iov_len, SIZE - used - total);
		const size_t at = (ring->count + total) % SIZE, first = min_u64(size, SIZE - at);

		memcpy(shared->bytes + at, iov[i].iov_base, first);
		memcpy(shared->bytes, (const char *)iov[i].iov_base + first, size - first);
		total += size;
	}
	if (!total)
		return 0;
	ring->count += total;
	store(shared->written, ring->count);
	*wake = take_flag(shared->reader_sleeps);
	return (ssize_t)total;
}

ssize_t io_ring_read(struct io_ring *ring, void *dst, size_t size, bool *wake)
{
	struct weir_wire_ring *shared = ring->shared;
	const uint32_t used = load(shared->written) - ring->count;
	const size_t at = ring->count % SIZE;
	size_t first;

	*wake = false;
	if (!used || used > SIZE)
		return used ? refuse_count() : 0;
	size = min_u64(size, used);
	first = min_u64(size, SIZE - at);
	memcpy(dst, shared->bytes + at, first);
	memcpy((char *)dst + first, shared->bytes, size - first);
	ring->count += size;
	store(shared->taken, ring->count);
	*wake = take_flag(shared->writer_sleeps);
	return (ssize_t)size;
}

bool io_ring_has_input(const struct io_ring *ring)
{
	return load(ring->shared->written) != ring->count;
}

bool io_ring_await_input(struct io_ring *ring)
{
	store(ring->shared->reader_sleeps, 1);
	return !io_ring_has_input(ring);
}

bool io_ring_await_room(struct io_ring *ring)
{
	store(ring->shared->writer_sleeps, 1);
	return ring->count - load(ring->shared->taken) == SIZE;
}
