/* SPDX-License-Identifier: MIT */
/* Descriptors that travel with the bytes of a Unix socket, one at a time each way. */
#ifndef WEIR_IO_DESCRIPTOR_H
#define WEIR_IO_DESCRIPTOR_H

#include <stdbool.h>
#include <sys/socket.h>

struct io_descriptors {
	bool enabled;
	int outgoing; /* leaves with the next bytes, or -1 */
	int incoming; /* has arrived and is yet to be taken, or -1 */
};

/* Takes @fd, which may be -1, and closes one that has not left. */
void io_descriptor_give(struct io_descriptors *descriptors, int fd);
/* The one that has arrived, now the caller's, or an error. */
int io_descriptor_take(struct io_descriptors *descriptors);
void io_descriptors_fini(struct io_descriptors *descriptors);

/* As sendmsg() and recvmsg(). */
ssize_t io_descriptor_send(struct io_descriptors *descriptors, int socket, struct msghdr message);
ssize_t io_descriptor_receive(struct io_descriptors *descriptors, int socket,
			      struct msghdr message);

#endif
