// SPDX-License-Identifier: MIT
/* The short tests that every run of weir doctor makes on its device. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "tools/weir/common/xorshift.h"
#include "tools/weir/doctor/self-test.h"

/* Odd, so that every edge is ragged, and larger than a piece of staging. */
#define SIZE (MiB + 13)
#define XORSHIFT_LAUNCHES 32
#define XORSHIFT_ROUNDS 100

/* Static, so that they outlive whatever a failed test leaves queued. */
static uint8_t pattern[SIZE], seen[SIZE];

/* Also makes the pattern, and wipes what an earlier test saw. */
static int create_buffer(const struct target *target, uint64_t size, struct weir_buffer **out)
{
	uint32_t state = 1;

	for (size_t i = 0; i < SIZE; i++) {
		state = xorshift_on_host(state, 1);
		pattern[i] = state;
	}
	memset(seen, 0, SIZE);
	return weir_buffer_create(target->device, size, 0, out);
}

static int expect_pattern(const char *otherwise)
{
	return memcmp(seen, pattern, SIZE) ? fail(-EIO, "%s", otherwise) : 0;
}

static int copy_around(const struct target *target, struct weir_buffer *buffer)
{
	if (weir_buffer_write(buffer, 1, pattern, SIZE) ||
	    weir_buffer_copy(buffer, SIZE + 2, buffer, 1, SIZE) ||
	    weir_buffer_read(buffer, SIZE + 2, seen, SIZE))
		return from_library(-EIO);
	if (memcmp(seen, pattern, SIZE))
		return fail(-EIO, "what was written, copied and read back has changed");

	memset(pattern + 2, 0xa5, SIZE - 5);
	if (weir_stream_fill(target->stream, buffer, 3, 0xa5, SIZE - 5) ||
	    weir_stream_read(target->stream, buffer, 1, seen, SIZE) ||
	    weir_stream_sync(target->stream))
		return from_library(-EIO);
	return expect_pattern("a fill did not set exactly its bytes");
}

int self_test_copies(const struct target *target)
{
	struct weir_buffer *buffer;
	int r = from_library(create_buffer(target, 2 * SIZE + 2, &buffer));

	if (r == 0)
		r = copy_around(target, buffer);
	weir_buffer_unref(buffer);
	return r;
}

struct held {
	struct weir_buffer *buffer;
	struct weir_fence *gate, *done;
	struct pollfd poll; /* on done */
};

/* The target's stream waits to read what the current stream has yet to write. */
static int hold_and_release(const struct target *target, struct held *held)
{
	struct weir_stream *stream = target->stream;

	if (create_buffer(target, SIZE, &held->buffer) || weir_fence_create(&held->gate) ||
	    weir_stream_wait(stream, held->gate) ||
	    weir_stream_read(stream, held->buffer, 0, seen, SIZE) ||
	    weir_stream_record(stream, &held->done) || weir_fence_fd(held->done, &held->poll.fd) ||
	    weir_stream_flush(stream) || weir_buffer_write(held->buffer, 0, pattern, SIZE))
		return from_library(-EIO);
	if (weir_fence_wait(held->done, 0) != -ETIMEDOUT || poll(&held->poll, 1, 0))
		return fail(-EIO, "a stream ran ahead of the fence that it waits for");

	if (weir_fence_signal(held->gate, 0))
		return from_library(-EIO);
	if (poll(&held->poll, 1, -1) != 1)
		return fail(-EIO, "a fence's descriptor cannot be polled");
	if (weir_fence_wait(held->done, 0))
		return from_library(-EIO);
	return expect_pattern("a stream missed what came before its fence");
}

int self_test_fences(const struct target *target)
{
	struct held held = { .poll = { .fd = -1, .events = POLLIN } };
	int r = hold_and_release(target, &held);

	if (held.poll.fd >= 0)
		close(held.poll.fd);
	weir_fence_unref(held.done);
	weir_fence_unref(held.gate);
	weir_buffer_unref(held.buffer);
	return r;
}

static int store_and_load(struct weir_stream *stream, struct weir_buffer *buffer, int fd)
{
	if (weir_stream_write(stream, buffer, 0, pattern, SIZE) ||
	    weir_stream_store(stream, buffer, 0, fd, 7, SIZE) ||
	    weir_stream_load(stream, buffer, SIZE, fd, 7, SIZE) ||
	    weir_stream_read(stream, buffer, SIZE, seen, SIZE) || weir_stream_sync(stream))
		return from_library(-EIO);
	return expect_pattern("what was stored and loaded has changed");
}

int self_test_files(const struct target *target)
{
	int fd = memfd_create("weir-doctor", MFD_CLOEXEC);
	struct weir_buffer *buffer;
	int r;

	if (fd < 0)
		return fail(-EIO, "memfd_create() gives no file to test with");
	r = from_library(create_buffer(target, 2 * SIZE, &buffer));
	if (r == 0)
		r = store_and_load(target->stream, buffer, fd);
	weir_buffer_unref(buffer);
	close(fd);
	return r;
}

/* Each launch needs the result of the one before, so a missing barrier shows. */
static int launch_chain(struct weir_stream *stream, const struct xorshift *xorshift)
{
	static const uint32_t seed = 1;
	static uint32_t result;
	int r = weir_stream_write(stream, xorshift->state, 0, &seed, sizeof(seed));

	for (int i = 0; r == 0 && i < XORSHIFT_LAUNCHES; i++)
		r = xorshift_launch(xorshift, stream, XORSHIFT_ROUNDS);
	if (r || weir_stream_read(stream, xorshift->state, 0, &result, sizeof(result)) ||
	    weir_stream_sync(stream))
		return from_library(-EIO);
	if (result != xorshift_on_host(seed, XORSHIFT_LAUNCHES * XORSHIFT_ROUNDS))
		return fail(-EIO, "a chain of launches gave another result than the host's");
	return 0;
}

int self_test_kernels(const struct target *target)
{
	struct xorshift xorshift;
	int r = from_library(xorshift_init(&xorshift, target->device));

	if (r == 0)
		r = launch_chain(target->stream, &xorshift);
	xorshift_fini(&xorshift);
	return r;
}
