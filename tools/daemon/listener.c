// SPDX-License-Identifier: MIT
/* Opens, inherits and closes the listening sockets, and accepts clients on them. */
#include <fcntl.h>
#include <libgen.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <weir-wire.h>

#include "lib/base/error.h"
#include "tools/daemon/listener.h"
#include "tools/daemon/log.h"

#define SOCKET_MODE 0660
#define FIRST_INHERITED 3

union any_address {
	struct sockaddr any;
	struct sockaddr_un local;
	struct sockaddr_storage storage;
};

static void describe(const union any_address *address, socklen_t size, char *text, size_t room)
{
	char host[INET6_ADDRSTRLEN + 16] = "?", port[8] = "?";

	if (address->any.sa_family == AF_UNIX) {
		snprintf(text, room, "unix:%.*s", (int)sizeof(address->local.sun_path),
			 address->local.sun_path);
		return;
	}
	getnameinfo(&address->any, size, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	snprintf(text, room, strchr(host, ':') ? "tcp://[%s]:%s" : "tcp://%s:%s", host, port);
}

static int append(struct listeners *listeners, int fd)
{
	if (listeners->count == MAX_LISTENERS) {
		close(fd);
		return fail(-E2BIG, "more than %d sockets to listen on", MAX_LISTENERS);
	}
	io_set_nonblocking(fd);
	listeners->at[listeners->count++] =
		(struct listener){ .fd = fd, .secure = io_socket_family(fd) != AF_UNIX };
	return 0;
}

static int listen_on(const struct sockaddr *address, socklen_t size)
{
	const int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;
	int r;

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (bind(fd, address, size) == 0 && listen(fd, SOMAXCONN) == 0)
		return fd;
	r = -errno;
	close(fd);
	return r;
}

/* Only a socket that nobody listens on: what a daemon that was killed leaves behind. */
static void remove_if_stale(const struct io_address *address)
{
	struct stat st;
	int fd;

	if (lstat(address->local.sun_path, &st) < 0 || !S_ISSOCK(st.st_mode))
		return;
	fd = io_connect(address, 0);
	if (fd >= 0)
		close(fd);
	else if (fd == -ECONNREFUSED)
		unlink(address->local.sun_path);
}

/* Nothing else makes it on a system without systemd.  If this fails, so does bind(). */
static void make_default_folder(void)
{
	char path[] = WEIR_WIRE_SOCKET;

	mkdir(dirname(path), 0755);
}

static int add_unix(struct listeners *listeners, const struct io_address *address)
{
	const char *path = address->local.sun_path;
	struct listener *listener = &listeners->at[listeners->count];
	mode_t mask;
	int r;

	if (!strcmp(path, WEIR_WIRE_SOCKET))
		make_default_folder();
	remove_if_stale(address);
	/* Not chmod(): the socket must never be more open than this. */
	mask = umask(0777 & ~SOCKET_MODE);
	r = listen_on((const struct sockaddr *)&address->local, sizeof(address->local));
	umask(mask);
	if (r < 0)
		return fail_system(r, "cannot listen on unix:%s", path);
	r = append(listeners, r);
	if (r < 0)
		unlink(path);
	else if (lstat(path, &listener->identity) == 0)
		listener->made = address->local;
	return r;
}

/* A name may stand for an address of a family that this machine has turned off. */
static bool is_unusable(int status)
{
	return status == -EAFNOSUPPORT || status == -EADDRNOTAVAIL;
}

static int add_tcp(struct listeners *listeners, const struct io_address *address)
{
	const size_t before = listeners->count;
	struct addrinfo *list;
	int r = io_address_resolve(address, &list);

	if (r < 0)
		return r;
	for (struct addrinfo *at = list; at && (r == 0 || is_unusable(r)); at = at->ai_next) {
		r = listen_on(at->ai_addr, at->ai_addrlen);
		if (r >= 0)
			r = append(listeners, r);
	}
	freeaddrinfo(list);
	if (r == 0 || (is_unusable(r) && listeners->count > before))
		return 0;
	return fail_system(r, "cannot listen on %s, port %s", address->host, address->port);
}

int listeners_add(struct listeners *listeners, const struct io_address *address)
{
	return address->scheme == IO_UNIX ? add_unix(listeners, address) :
					    add_tcp(listeners, address);
}

static bool has_option(int fd, int name, int expected)
{
	socklen_t size = sizeof(int);
	int value;

	return getsockopt(fd, SOL_SOCKET, name, &value, &size) == 0 && value == expected;
}

int listeners_inherit(struct listeners *listeners)
{
	const char *pid = getenv("LISTEN_PID"), *count = getenv("LISTEN_FDS");
	long n;

	if (!pid || !count || strtol(pid, NULL, 10) != getpid())
		return 0;
	n = strtol(count, NULL, 10);
	for (int fd = FIRST_INHERITED; fd - FIRST_INHERITED < n; fd++) {
		int r;

		if (!has_option(fd, SO_TYPE, SOCK_STREAM) || !has_option(fd, SO_ACCEPTCONN, 1))
			return fail(-EINVAL,
				    "descriptor %d is not listening: use ListenStream=, Accept=no",
				    fd);
		fcntl(fd, F_SETFD, FD_CLOEXEC);
		r = append(listeners, fd);
		if (r < 0)
			return r;
	}
	return 0;
}

void listeners_announce(const struct listeners *listeners)
{
	for (size_t i = 0; i < listeners->count; i++) {
		union any_address address = { 0 };
		socklen_t size = sizeof(address);
		char name[128];

		getsockname(listeners->at[i].fd, &address.any, &size);
		describe(&address, size, name, sizeof(name));
		log_line("listening on %s", name);
	}
}

void listeners_close(struct listeners *listeners)
{
	while (listeners->count) {
		const struct listener *listener = &listeners->at[--listeners->count];
		const char *path = listener->made.sun_path;
		struct stat st;

		/* Another daemon may have taken over the name. */
		if (*path && lstat(path, &st) == 0 && st.st_ino == listener->identity.st_ino &&
		    st.st_dev == listener->identity.st_dev)
			unlink(path);
		close(listener->fd);
	}
}

int listener_accept(const struct listener *listener, struct peer *peer)
{
	union any_address address = { 0 };
	socklen_t size = sizeof(address);
	const int fd = accept4(listener->fd, &address.any, &size, SOCK_CLOEXEC);
	struct ucred credentials = { .uid = (uid_t)-1 };

	if (fd < 0)
		return -errno;
	io_socket_tune(fd);
	*peer = (struct peer){ .in = fd, .out = fd, .secure = listener->secure };
	if (listener->secure) {
		describe(&address, size, peer->name, sizeof(peer->name));
		return 0;
	}
	size = sizeof(credentials);
	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size);
	peer->user = credentials.uid;
	snprintf(peer->name, sizeof(peer->name), "process %d of user %u", credentials.pid,
		 credentials.uid);
	return 0;
}
