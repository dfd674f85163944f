/* SPDX-License-Identifier: MIT */
/* Addresses of daemons, and stream sockets to them.  Descriptors come back non-blocking. */
#ifndef WEIR_IO_SOCKET_H
#define WEIR_IO_SOCKET_H

#include <netdb.h>
#include <sys/un.h>

#include "lib/base/util.h"

enum io_scheme {
	IO_NO_SCHEME,
	IO_UNIX,
	IO_TCP,
	IO_SSH,
};

struct io_address {
	enum io_scheme scheme;
	struct sockaddr_un local; /* IO_UNIX */
	char user[64];		  /* IO_SSH, or empty */
	char host[256];
	char port[6]; /* empty for ssh's own choice */
};

enum io_scheme io_scheme_of(const char *text);
/*
 * "unix:[PATH]", "tcp://HOST[:PORT]" or "ssh://[USER@]HOST[:PORT]", with an IPv6
 * host in brackets.  No user or host has a character that is special to a shell,
 * or begins like an option.
 */
int io_address_parse(const char *text, struct io_address *address);
/* For IO_TCP.  Release the list with freeaddrinfo(). */
int io_address_resolve(const struct io_address *address, struct addrinfo **out);

/* For IO_UNIX and IO_TCP.  Returns the socket. */
int io_connect(const struct io_address *address, int64_t deadline);
/* Sets up a connected socket for short round trips and long copies. */
void io_socket_tune(int fd);
int io_socket_family(int fd);
void io_set_nonblocking(int fd);

#endif
