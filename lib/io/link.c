// SPDX-License-Identifier: MIT
/* Moves a link's bytes without blocking, through TLS or shared memory where it has those. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/io/link.h"

/* The most input to drop.  It is more than a socket holds, but a peer may keep sending. */
#define SKIP_LIMIT (16 * MiB)

int io_poll(struct pollfd *fds, size_t count, int64_t deadline)
{
	struct timespec timeout = { 0 };
	int n;

	if (deadline != INT64_MAX) {
		const int64_t left = deadline - now_ns();

		if (left > 0)
			timeout = (struct timespec){ (time_t)min_u64(left / SEC, INT32_MAX),
						     (long)(left % SEC) };
	}
	n = ppoll(fds, count, deadline == INT64_MAX ? NULL : &timeout, NULL);
	for (size_t i = 0; n < 0 && i < count; i++)
		fds[i].revents = 0;
	return n < 0 ? 0 : n;
}

int io_wait(int fd, short events, int64_t deadline)
{
	struct pollfd entry = { .fd = fd, .events = events };

	while (now_ns() < deadline) {
		if (io_poll(&entry, 1, deadline))
			return 0;
	}
	return fail(-ETIMEDOUT, "no answer in time");
}

size_t io_advance(struct iovec **iov, size_t count, size_t size)
{
	struct iovec *first = *iov;

	for (; count && size >= first->iov_len; first++, count--)
		size -= first->iov_len;
	if (count) {
		first->iov_base = (char *)first->iov_base + size;
		first->iov_len -= size;
	}
	*iov = first;
	return count;
}

static ssize_t result_of(ssize_t n)
{
	if (n >= 0)
		return n;
	if (errno == EAGAIN || errno == EINTR)
		return 0;
	return fail(-ECONNRESET, "the link failed: %m");
}

static void note_tail(struct io_link *link, const char *bytes, size_t size)
{
	const size_t fresh = min_u64(size, IO_LINK_TAIL);

	memmove(link->tail, link->tail + fresh, IO_LINK_TAIL - fresh);
	memcpy(link->tail + IO_LINK_TAIL - fresh, bytes + size - fresh, fresh);
}

/* Fills @dst, and then @ahead bytes of the link's buffer. */
static ssize_t read_raw(struct io_link *link, void *dst, size_t size, size_t ahead)
{
	struct iovec iov[] = { { dst, size }, { link->buffer, ahead } };
	const struct msghdr message = { .msg_iov = iov, .msg_iovlen = ahead ? 2 : 1 };
	ssize_t n;

	if (link->descriptors.enabled)
		n = io_descriptor_receive(&link->descriptors, link->in, message);
	else
		n = readv(link->in, iov, (int)message.msg_iovlen);
	link->readable = n == (ssize_t)(size + ahead);
	if (!n)
		return fail(-ECONNRESET, "the link was closed");
	if (n < 0)
		return result_of(n);
	note_tail(link, dst, min_u64(n, size));
	if ((size_t)n <= size)
		return n;
	link->start = 0;
	link->end = n - size;
	link->readable = true;
	note_tail(link, link->buffer, link->end);
	return (ssize_t)size;
}

static ssize_t write_raw(struct io_link *link, const struct iovec *iov, size_t count)
{
	const struct msghdr message = { .msg_iov = (struct iovec *)iov, .msg_iovlen = count };

	if (!count)
		return 0;
	if (link->in != link->out)
		return result_of(writev(link->out, iov, (int)count));
	return result_of(io_descriptor_send(&link->descriptors, link->out, message));
}

#ifdef HAVE_OPENSSL

static ssize_t read_ciphertext(struct io_link *link)
{
	struct tls_direction *in = &link->tls->in;
	const size_t room = records_make_room(link->tls);
	const ssize_t n = read_raw(link, in->bytes + in->end, room, 0);

	if (n > 0)
		in->end += n;
	return n;
}

static ssize_t write_ciphertext(struct io_link *link)
{
	struct tls_direction *out = &link->tls->out;

	while (out->start < out->end) {
		const struct iovec rest = { out->bytes + out->start, out->end - out->start };
		const ssize_t n = write_raw(link, &rest, 1);

		if (n <= 0)
			return n;
		out->start += n;
	}
	return 0;
}

static ssize_t receive_secure(struct io_link *link, void *dst, size_t size)
{
	ssize_t n = records_open(link->tls, dst, size);

	if (!n) {
		n = read_ciphertext(link);
		if (n > 0)
			n = records_open(link->tls, dst, size);
	}
	if (n > 0)
		link->readable = records_have_input(link->tls);
	return n;
}

static ssize_t send_secure(struct io_link *link, const struct iovec *iov, size_t count)
{
	ssize_t n = write_ciphertext(link), taken;

	if (n < 0 || io_link_has_unsent(link))
		return n;
	taken = records_seal(link->tls, iov, count);
	n = taken > 0 ? write_ciphertext(link) : 0;
	return n < 0 ? n : taken;
}

bool io_link_has_unsent(struct io_link *link)
{
	return link->tls && link->tls->out.start < link->tls->out.end;
}

int io_link_probe_tls(void)
{
	return tls_probe();
}

static int shake_hands(struct io_link *link, struct tls_handshake *handshake, int64_t deadline)
{
	int r = 0;

	while (r >= 0) {
		r = tls_handshake_advance(handshake);
		if (r != -EAGAIN) {
			/* The end of our handshake, or the alert that says why it failed. */
			const int sent = io_link_send_all(link, NULL, 0, deadline);

			link->readable = true;
			return r < 0 ? r : sent;
		}
		r = io_link_send_all(link, NULL, 0, deadline);
		if (r >= 0)
			r = io_wait(link->in, POLLIN, deadline);
		if (r >= 0)
			r = (int)read_ciphertext(link);
	}
	return r;
}

int io_link_secure(struct io_link *link, const struct io_key *key, bool server, int64_t deadline)
{
	struct tls_handshake *handshake;
	int r = tls_probe();

	if (r < 0)
		return r;
	link->tls = calloc(1, sizeof(*link->tls));
	if (!link->tls)
		return fail_memory();
	r = tls_handshake_create(key, server, link->tls, &handshake);
	if (r != 0)
		return r;
	r = shake_hands(link, handshake, deadline);
	tls_handshake_destroy(handshake);
	return r;
}

#else

bool io_link_has_unsent(struct io_link *link UNUSED)
{
	return false;
}

int io_link_probe_tls(void)
{
	return fail(-EOPNOTSUPP, "tcp:// needs OpenSSL, and weir was built without it");
}

int io_link_secure(struct io_link *link UNUSED, const struct io_key *key UNUSED, bool server UNUSED,
		   int64_t deadline UNUSED)
{
	return io_link_probe_tls();
}

#endif

/* With shared memory the socket carries only bytes that wake, descriptors, and the end. */
static int wake_peer(struct io_link *link)
{
	const ssize_t n = write_raw(link, &(struct iovec){ "", 1 }, 1);

	return n < 0 ? (int)n : 0;
}

/* A read ends at a byte that has a descriptor, so one that brought any is not the last. */
static int empty_socket(struct io_link *link)
{
	const int before = link->descriptors.incoming;
	ssize_t n = read_raw(link, link->buffer, sizeof(link->buffer), 0);

	if (n > 0 && link->descriptors.incoming != before)
		n = read_raw(link, link->buffer, sizeof(link->buffer), 0);
	if (n >= 0)
		return 0;
	link->ended = true;
	return (int)n;
}

static ssize_t receive_shared(struct io_link *link, void *dst, size_t size)
{
	/* The socket first: the peer may have said its last words in the ring, and then left. */
	const int r = io_ring_has_input(&link->input) ? 0 : empty_socket(link);
	bool wake;
	const ssize_t n = io_ring_read(&link->input, dst, size, &wake);

	/* If this fails the peer has gone, which is found once the ring is empty. */
	if (wake)
		send(link->out, "", 1, MSG_NOSIGNAL);
	link->readable = link->ended || io_ring_has_input(&link->input);
	return n ?: r;
}

static ssize_t send_shared(struct io_link *link, const struct iovec *iov, size_t count)
{
	bool wake;
	ssize_t n;

	if (link->ended)
		return fail(-ECONNRESET, "the link was closed");
	if (link->descriptors.outgoing >= 0 && wake_peer(link) < 0)
		return -ECONNRESET;
	n = io_ring_write(&link->output, iov, count, &wake);
	return wake && wake_peer(link) < 0 ? -ECONNRESET : n;
}

void io_link_use_rings(struct io_link *link, bool server)
{
	link->input.shared = server ? &link->shared->requests : &link->shared->replies;
	link->output.shared = server ? &link->shared->replies : &link->shared->requests;
	link->start = link->end = 0;
	link->readable = true;
}

int io_link_take_descriptor(struct io_link *link)
{
	if (io_link_has_rings(link)) {
		empty_socket(link);
		/* That may have taken the byte that would have woken this end. */
		link->readable = true;
	}
	return io_descriptor_take(&link->descriptors);
}

bool io_link_prepare_poll(struct io_link *link, bool receiving, bool sending, struct pollfd fds[2])
{
	fds[0] = (struct pollfd){ receiving ? link->in : -1, POLLIN, 0 };
	fds[1] = (struct pollfd){ sending ? link->out : -1, POLLOUT, 0 };
	if (receiving && link->readable)
		return false;
	if (!io_link_has_rings(link) || !(receiving || sending))
		return true;
	fds[0].fd = link->in;
	fds[1].fd = -1;
	empty_socket(link);
	link->readable = link->ended || !io_ring_await_input(&link->input);
	if (link->ended || (receiving && link->readable))
		return false;
	return !sending || io_ring_await_room(&link->output);
}

void io_link_init(struct io_link *link, int in, int out)
{
	*link = (struct io_link){ .in = in, .out = out, .descriptors = { false, -1, -1 } };
}

void io_link_fini(struct io_link *link)
{
#ifdef HAVE_OPENSSL
	if (link->tls)
		records_stop(link->tls);
#endif
	free(link->tls);
	link->tls = NULL;
	if (link->shared)
		munmap(link->shared, sizeof(*link->shared));
	link->shared = NULL;
	io_descriptors_fini(&link->descriptors);
}

static ssize_t receive(struct io_link *link, void *dst, size_t size)
{
#ifdef HAVE_OPENSSL
	if (link->tls)
		return receive_secure(link, dst, size);
#endif
	if (io_link_has_rings(link))
		return receive_shared(link, dst, size);
	if (link->start == link->end)
		return read_raw(link, dst, size, sizeof(link->buffer));
	size = min_u64(size, link->end - link->start);
	memcpy(dst, link->buffer + link->start, size);
	link->start += size;
	link->readable = link->start < link->end || link->end == sizeof(link->buffer);
	return (ssize_t)size;
}

ssize_t io_link_send(struct io_link *link, const struct iovec *iov, size_t count)
{
#ifdef HAVE_OPENSSL
	if (link->tls)
		return send_secure(link, iov, count);
#endif
	if (io_link_has_rings(link))
		return send_shared(link, iov, count);
	return write_raw(link, iov, count);
}

int io_link_fill(struct io_link *link, void *dst, size_t size, size_t *done)
{
	while (*done < size) {
		const ssize_t n = receive(link, (char *)dst + *done, size - *done);

		if (n <= 0)
			return (int)n;
		*done += n;
	}
	return 1;
}

void io_link_skip_input(struct io_link *link)
{
	for (size_t skipped = 0; skipped < SKIP_LIMIT;) {
		const ssize_t n = read(link->in, link->buffer, sizeof(link->buffer));

		if (n <= 0)
			break;
		note_tail(link, link->buffer, n);
		skipped += n;
	}
	link->start = link->end = 0;
}

int io_link_receive_all(struct io_link *link, void *dst, size_t size, int64_t deadline)
{
	size_t done = 0;
	int r;

	do {
		r = io_link_fill(link, dst, size, &done);
		if (r == 0 && !link->readable)
			r = io_wait(link->in, POLLIN, deadline);
	} while (r == 0);
	return r < 0 ? r : 0;
}

int io_link_send_all(struct io_link *link, const void *src, size_t size, int64_t deadline)
{
	struct iovec whole = { (void *)src, size }, *iov = &whole;
	size_t count = size ? 1 : 0;

	for (;;) {
		const ssize_t n = io_link_send(link, iov, count);
		int r;

		if (n < 0)
			return (int)n;
		count = io_advance(&iov, count, n);
		if (!count && !io_link_has_unsent(link))
			return 0;
		r = io_wait(link->out, POLLOUT, deadline);
		if (r < 0)
			return r;
	}
}
