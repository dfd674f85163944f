/* SPDX-License-Identifier: MIT */
/*
 * A stream of bytes to a peer: a socket or two pipes, plain or under TLS, or rings in shared
 * memory beside a Unix socket.  One thread at a time sends, and one does the rest.  A link that
 * has ended gives -ECONNRESET.
 */
#ifndef WEIR_IO_LINK_H
#define WEIR_IO_LINK_H

#include <poll.h>
#include <sys/uio.h>

#include "lib/io/descriptor.h"
#include "lib/io/ring.h"
#include "lib/io/tls.h"

#define IO_LINK_TAIL 16

struct io_link {
	int in, out; /* borrowed, non-blocking, and the same if they are a socket */
	struct tls_records *tls;
	struct io_descriptors descriptors; /* for its owner to enable on a plain Unix socket */
	bool readable; /* receive again before polling: there may be more, and poll may not say */
	char tail[IO_LINK_TAIL]; /* the last bytes that arrived, before any decryption */

	struct weir_wire_shared *shared; /* for its owner to map; the link unmaps it */
	struct io_ring input, output;
	atomic_bool ended; /* the socket beside the rings has */

	char buffer[16 * KiB]; /* input that was read ahead */
	size_t start, end;
};

void io_link_init(struct io_link *link, int in, int out);
void io_link_fini(struct io_link *link);
/* Whether this build, and this machine, can secure a link. */
int io_link_probe_tls(void);
/* Does the TLS handshake, and encrypts from then on. */
int io_link_secure(struct io_link *link, const struct io_key *key, bool server, int64_t deadline);

/* From now on the bytes go through its shared memory, both ways. */
void io_link_use_rings(struct io_link *link, bool server);

static inline bool io_link_has_rings(const struct io_link *link)
{
	return link->input.shared;
}

/* These never wait.  The first returns the bytes sent, which may be 0, or an error. */
ssize_t io_link_send(struct io_link *link, const struct iovec *iov, size_t count);
/* Whether bytes that a send took have yet to leave.  Another send, even of nothing, moves them. */
bool io_link_has_unsent(struct io_link *link);
/* Goes on filling @dst, of which *@done bytes are there.  1 once it is full, 0, or an error. */
int io_link_fill(struct io_link *link, void *dst, size_t size, size_t *done);
/* The descriptor that came with the frame that has just arrived, or an error. */
int io_link_take_descriptor(struct io_link *link);
/*
 * Sets @fds to poll for input, for room to send, or for both.  False if there is no need to wait.
 * After the poll, an event in the first makes the link readable.
 */
bool io_link_prepare_poll(struct io_link *link, bool receiving, bool sending, struct pollfd fds[2]);
/* After a failure: drops the input that has arrived, so that @tail has its last bytes. */
void io_link_skip_input(struct io_link *link);

/* These wait, and give -ETIMEDOUT at @deadline. */
int io_link_receive_all(struct io_link *link, void *dst, size_t size, int64_t deadline);
int io_link_send_all(struct io_link *link, const void *src, size_t size, int64_t deadline);

/* poll() with a deadline on now_ns()'s clock.  Returns how many are ready; a signal gives 0. */
int io_poll(struct pollfd *fds, size_t count, int64_t deadline);
/* Waits for @events on @fd: 0, or -ETIMEDOUT. */
int io_wait(int fd, short events, int64_t deadline);
/* Drops @size bytes from the front of an array, and returns the count of what is left. */
size_t io_advance(struct iovec **iov, size_t count, size_t size);

#endif
