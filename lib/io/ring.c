// SPDX-License-Identifier: MIT
/*
 * Moves bytes through a ring.  An end sets its flag and then reads the other's count, and the
 * other sets its count and then reads the flag, so one of the two always sees the other's move.
 */
#include <limits.h>
#include <linux/futex.h>
#include <linux/time_types.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/io/ring.h"

#define SIZE WEIR_WIRE_RING_SIZE

#define load(word) __atomic_load_n(&(word), __ATOMIC_SEQ_CST)
#define store(word, value) __atomic_store_n(&(word), value, __ATOMIC_SEQ_CST)
#define set_bit(word, bit) __atomic_or_fetch(&(word), bit, __ATOMIC_SEQ_CST)

/* Returns whether the sleeper still needs its byte on the socket. */
static bool take_flag(uint32_t *flag)
{
	const uint32_t sleep = load(*flag) ? __atomic_exchange_n(flag, 0, __ATOMIC_SEQ_CST) : 0;

	if (sleep & WEIR_WIRE_SLEEP_FUTEX)
		syscall(SYS_futex, flag, FUTEX_WAKE, INT_MAX);
	return sleep & WEIR_WIRE_SLEEP_SOCKET;
}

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
	*wake = take_flag(&shared->reader_sleeps);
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
	*wake = take_flag(&shared->writer_sleeps);
	return (ssize_t)size;
}

bool io_ring_has_input(const struct io_ring *ring)
{
	return load(ring->shared->written) != ring->count;
}

bool io_ring_await_input(struct io_ring *ring)
{
	set_bit(ring->shared->reader_sleeps, WEIR_WIRE_SLEEP_SOCKET);
	return !io_ring_has_input(ring);
}

bool io_ring_await_room(struct io_ring *ring)
{
	set_bit(ring->shared->writer_sleeps, WEIR_WIRE_SLEEP_SOCKET);
	return ring->count - load(ring->shared->taken) == SIZE;
}

uint32_t io_ring_prepare_sleep(struct io_ring *ring)
{
	const uint32_t flag = set_bit(ring->shared->reader_sleeps, WEIR_WIRE_SLEEP_FUTEX);

	return io_ring_has_input(ring) ? 0 : flag;
}

void io_ring_sleep(const struct io_ring *ring, uint32_t flag, int64_t deadline)
{
	/* A deadline that is further off only makes this return early. */
	const uint32_t left = min_u64(remainder_of(deadline, now_ns()), SEC - 1);
	const struct __kernel_old_timespec timeout = { .tv_nsec = (int32_t)left };

	syscall(SYS_futex, &ring->shared->reader_sleeps, FUTEX_WAIT, flag,
		deadline == INT64_MAX ? NULL : &timeout);
}

void io_ring_interrupt(const struct io_ring *ring)
{
	uint32_t *flag = &ring->shared->reader_sleeps;

	__atomic_and_fetch(flag, ~WEIR_WIRE_SLEEP_FUTEX, __ATOMIC_SEQ_CST);
	syscall(SYS_futex, flag, FUTEX_WAKE, INT_MAX);
}
