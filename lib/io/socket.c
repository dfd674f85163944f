// SPDX-License-Identifier: MIT
/* Parses a daemon's address, connects to it, and sets a socket's options. */
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <weir-wire.h>

#include "lib/base/error.h"
#include "lib/io/link.h"
#include "lib/io/socket.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "._-"

static const char *const prefixes[] = {
	[IO_UNIX] = "unix:", [IO_TCP] = "tcp://", [IO_SSH] = "ssh://"
};

enum io_scheme io_scheme_of(const char *text)
{
	for (size_t i = IO_UNIX; i < ARRAY_SIZE(prefixes); i++) {
		if (!strncmp(text, prefixes[i], strlen(prefixes[i])))
			return i;
	}
	return IO_NO_SCHEME;
}

/* Moves the run of @allowed characters at *@text to @word. */
static bool take_word(const char **text, const char *allowed, char *word, size_t size)
{
	const size_t length = strspn(*text, allowed);

	if (!length || length >= size || **text == '-')
		return false;
	memcpy(word, *text, length);
	word[length] = '\0';
	*text += length;
	return true;
}

static bool take(const char **text, char c)
{
	if (**text != c)
		return false;
	++*text;
	return true;
}

static bool take_user(const char **text, struct io_address *address)
{
	return take_word(text, NAME_CHARACTERS, address->user, sizeof(address->user)) &&
	       take(text, '@');
}

static bool take_host(const char **text, struct io_address *address)
{
	if (!take(text, '['))
		return take_word(text, NAME_CHARACTERS, address->host, sizeof(address->host));
	return take_word(text, NAME_CHARACTERS ":%", address->host, sizeof(address->host)) &&
	       take(text, ']');
}

static bool take_port(const char **text, struct io_address *address)
{
	return take_word(text, DIGITS, address->port, sizeof(address->port)) &&
	       strtoul(address->port, NULL, 10) <= UINT16_MAX;
}

/* [USER@]HOST[:PORT] */
static bool parse_authority(const char *text, struct io_address *address)
{
	if (address->scheme == IO_SSH && strchr(text, '@') && !take_user(&text, address))
		return false;
	if (!take_host(&text, address))
		return false;
	if (take(&text, ':') && !take_port(&text, address))
		return false;
	return !*text;
}

int io_address_parse(const char *text, struct io_address *address)
{
	const enum io_scheme scheme = io_scheme_of(text);
	const char *rest;

	*address = (struct io_address){ .scheme = scheme };
	if (!scheme)
		return fail(-EINVAL, "an address begins with unix:, tcp:// or ssh://");
	rest = text + strlen(prefixes[scheme]);
	if (scheme == IO_UNIX) {
		if (!*rest)
			rest = WEIR_WIRE_SOCKET;
		if (strlen(rest) >= sizeof(address->local.sun_path))
			return fail(-EINVAL, "a socket's path may have %zu bytes at most",
				    sizeof(address->local.sun_path) - 1);
		address->local.sun_family = AF_UNIX;
		memcpy(address->local.sun_path, rest, strlen(rest));
		return 0;
	}
	if (scheme == IO_TCP)
		memcpy(address->port, WEIR_WIRE_PORT, sizeof(WEIR_WIRE_PORT));
	if (!parse_authority(rest, address))
		return fail(-EINVAL,
			    "expected %s%sHOST[:PORT], with names of letters, digits, '.', '_' "
			    "and '-' that do not begin with '-', or an IPv6 address in brackets",
			    prefixes[scheme], scheme == IO_SSH ? "[USER@]" : "");
	return 0;
}

int io_address_resolve(const struct io_address *address, struct addrinfo **out)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	const int r = getaddrinfo(address->host, address->port, &hints, out);

	if (r)
		return fail(-ENOENT, "cannot find the host '%s': %s", address->host,
			    gai_strerror(r));
	return 0;
}

static void set_option(int fd, int level, int name, int value)
{
	setsockopt(fd, level, name, &value, sizeof(value));
}

static int get_option(int fd, int name)
{
	socklen_t size = sizeof(int);
	int value;

	return getsockopt(fd, SOL_SOCKET, name, &value, &size) < 0 ? -errno : value;
}

int io_socket_family(int fd)
{
	return get_option(fd, SO_DOMAIN);
}

void io_set_nonblocking(int fd)
{
	fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
}

void io_socket_tune(int fd)
{
	io_set_nonblocking(fd);
	if (io_socket_family(fd) == AF_UNIX) {
		/* Room for the next piece of a copy while the peer works on the last. */
		set_option(fd, SOL_SOCKET, SO_SNDBUF, 2 * WEIR_WIRE_MAX_DATA);
		return;
	}
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	/* What waits in the socket cannot be overtaken by another stream's work. */
	set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, WEIR_WIRE_MAX_DATA);
	/* The kernel notices within two minutes that an idle peer has vanished. */
	set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 60);
	set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 10);
	set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 6);
}

static int connect_to(const struct sockaddr *peer, socklen_t size, int64_t deadline)
{
	const int fd = socket(peer->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int r;

	if (fd < 0)
		return fail_errno("cannot make a socket");
	r = connect(fd, peer, size) < 0 ? -errno : 0;
	if (r == -EINPROGRESS)
		r = io_wait(fd, POLLOUT, deadline) < 0 ? -ETIMEDOUT : -get_option(fd, SO_ERROR);
	if (!r) {
		io_socket_tune(fd);
		return fd;
	}
	close(fd);
	if (r == -EAGAIN)
		return fail(-EUSERS, "the daemon is full: too many clients are waiting for it");
	if (r == -ETIMEDOUT)
		return fail(-EHOSTUNREACH, "cannot connect: no answer in time");
	return fail_system(r, "cannot connect to weir-daemon");
}

int io_connect(const struct io_address *address, int64_t deadline)
{
	struct saved_error before;
	struct addrinfo *list;
	int r, left = 0;

	if (address->scheme == IO_UNIX)
		return connect_to((const struct sockaddr *)&address->local, sizeof(address->local),
				  deadline);
	r = io_address_resolve(address, &list);
	if (r < 0)
		return r;
	for (const struct addrinfo *entry = list; entry; entry = entry->ai_next)
		left++;
	error_save(&before);
	/* Each address gets its share of the time, so a dead first one hides no other. */
	for (const struct addrinfo *entry = list; left > 0 && entry; entry = entry->ai_next) {
		const int64_t now = now_ns();

		r = connect_to(entry->ai_addr, entry->ai_addrlen, now + (deadline - now) / left);
		left--;
		if (r >= 0)
			break;
	}
	freeaddrinfo(list);
	return error_restore(&before, r);
}
