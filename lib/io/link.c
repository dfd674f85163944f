// SPDX-License-Identifier: MIT
/* Moves a link's bytes without blocking, and passes them through TLS where it has that. */
#include <string.h>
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
	char *space;
	const size_t size = tls_input_space(link->tls, &space);
	const ssize_t n = read_raw(link, space, size, 0);

	if (n > 0)
		tls_input_added(link->tls, n);
	return n;
}

static ssize_t write_ciphertext(struct io_link *link)
{
	char *bytes;
	size_t size;

	while ((size = tls_output(link->tls, &bytes))) {
		const ssize_t n = write_raw(link, &(struct iovec){ bytes, size }, 1);

		if (n <= 0)
			return n;
		tls_output_sent(link->tls, n);
	}
	return 0;
}

static ssize_t receive_secure(struct io_link *link, void *dst, size_t size)
{
	ssize_t n = tls_has_input(link->tls) ? tls_decrypt(link->tls, dst, size) : 0;

	if (!n) {
		n = read_ciphertext(link);
		if (n > 0)
			n = tls_decrypt(link->tls, dst, size);
	}
	if (n > 0)
		link->readable = tls_has_input(link->tls);
	return n;
}

/* The next record's bytes from @skip on: in place if they are there in one piece. */
static struct iovec next_record(struct io_link *link, const struct iovec *iov, size_t count,
				size_t skip)
{
	size_t size = 0;

	for (size_t i = 0; i < count && size < TLS_RECORD_SIZE; i++) {
		size_t part;

		if (skip >= iov[i].iov_len) {
			skip -= iov[i].iov_len;
			continue;
		}
		part = min_u64(iov[i].iov_len - skip, TLS_RECORD_SIZE - size);
		if (!size && (part == TLS_RECORD_SIZE || i + 1 == count))
			return (struct iovec){ (char *)iov[i].iov_base + skip, part };
		memcpy(link->buffer + size, (char *)iov[i].iov_base + skip, part);
		size += part;
		skip = 0;
	}
	return (struct iovec){ link->buffer, size };
}

static ssize_t send_secure(struct io_link *link, const struct iovec *iov, size_t count)
{
	ssize_t n = write_ciphertext(link), taken = 0;

	if (n < 0 || io_link_has_unsent(link))
		return n;
	for (;;) {
		const struct iovec record = next_record(link, iov, count, taken);

		if (!record.iov_len)
			break;
		n = tls_encrypt(link->tls, record.iov_base, record.iov_len);
		if (n < 0)
			return n;
		if (!n)
			break;
		taken += n;
	}
	n = write_ciphertext(link);
	return n < 0 ? n : taken;
}

bool io_link_has_unsent(struct io_link *link)
{
	char *bytes;

	return link->tls && tls_output(link->tls, &bytes);
}

int io_link_probe_tls(void)
{
	return tls_load();
}

int io_link_secure(struct io_link *link, const struct io_key *key, bool server, int64_t deadline)
{
	int r = tls_create(key, server, &link->tls);

	while (r >= 0) {
		r = tls_handshake(link->tls);
		if (r != -EAGAIN) {
			/* The end of our handshake, or the alert that tells the peer why it failed.
			 */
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

void io_link_init(struct io_link *link, int in, int out)
{
	*link = (struct io_link){ .in = in, .out = out, .descriptors = { false, -1, -1 } };
}

void io_link_fini(struct io_link *link)
{
#ifdef HAVE_OPENSSL
	if (link->tls)
		tls_destroy(link->tls);
#endif
	link->tls = NULL;
	io_descriptors_fini(&link->descriptors);
}

static ssize_t receive(struct io_link *link, void *dst, size_t size)
{
#ifdef HAVE_OPENSSL
	if (link->tls)
		return receive_secure(link, dst, size);
#endif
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
