// SPDX-License-Identifier: MIT
/* Sends and receives a descriptor as ancillary data (SCM_RIGHTS). */
#include <string.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/io/descriptor.h"

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

static void replace(int *held, int fd)
{
	if (*held >= 0)
		close(*held);
	*held = fd;
}

void io_descriptor_give(struct io_descriptors *descriptors, int fd)
{
	replace(&descriptors->outgoing, fd);
}

int io_descriptor_take(struct io_descriptors *descriptors)
{
	const int fd = descriptors->incoming;

	descriptors->incoming = -1;
	if (fd < 0)
		return fail(-EOPNOTSUPP, "a descriptor did not arrive: the socket is "
					 "forwarded, or the receiver has too many files open");
	return fd;
}

void io_descriptors_fini(struct io_descriptors *descriptors)
{
	replace(&descriptors->outgoing, -1);
	replace(&descriptors->incoming, -1);
}

ssize_t io_descriptor_send(struct io_descriptors *descriptors, int socket, struct msghdr message)
{
	union control control = { .bytes = { 0 } };
	ssize_t n;

	if (descriptors->outgoing >= 0) {
		control.header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(int)),
						   .cmsg_level = SOL_SOCKET,
						   .cmsg_type = SCM_RIGHTS };
		memcpy(control.bytes + CMSG_LEN(0), &descriptors->outgoing, sizeof(int));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	n = sendmsg(socket, &message, MSG_NOSIGNAL);
	if (n > 0)
		replace(&descriptors->outgoing, -1);
	return n;
}

/* However many a peer sends, one is kept: the kernel closes those that find no room. */
ssize_t io_descriptor_receive(struct io_descriptors *descriptors, int socket, struct msghdr message)
{
	union control control = { .bytes = { 0 } };
	ssize_t n;
	int fd;

	message.msg_control = &control;
	message.msg_controllen = CMSG_LEN(sizeof(int));
	n = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
	if (n >= 0 && control.header.cmsg_len == CMSG_LEN(sizeof(int)) &&
	    control.header.cmsg_level == SOL_SOCKET && control.header.cmsg_type == SCM_RIGHTS) {
		memcpy(&fd, control.bytes + CMSG_LEN(0), sizeof(fd));
		replace(&descriptors->incoming, fd);
	}
	return n;
}
