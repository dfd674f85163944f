// SPDX-License-Identifier: MIT
/* Bare sockets: the yardstick for the remote workloads. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <unistd.h>
#include <weir-wire.h>

#include "tests/bench/bare.h"

void send_all(int fd, const char *data, size_t size)
{
	for (size_t done = 0; done < size;)
		done += must_sys(send(fd, data + done, size - done, MSG_NOSIGNAL));
}

bool receive_all(int fd, char *data, size_t size)
{
	for (size_t done = 0, n; done < size; done += n) {
		n = must_sys(recv(fd, data + done, size - done, MSG_WAITALL));
		if (!n)
			return false;
	}
	return true;
}

static void *answer(void *arg)
{
	struct bare *bare = arg;

	while (receive_all(bare->far, bare->received, bare->request_size))
		send_all(bare->far, bare->received, bare->reply_size);
	return NULL;
}

/* With as much room as weir asks for. */
static void unix_pair(int fds[2])
{
	const int size = 2 * WEIR_WIRE_MAX_DATA;

	must_sys(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds));
	for (int i = 0; i < 2; i++)
		must_sys(setsockopt(fds[i], SOL_SOCKET, SO_SNDBUF, &size, sizeof(size)));
}

static void tcp_pair(int fds[2])
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = must_sys(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
	socklen_t size = sizeof(address);

	must_sys(bind(listener, (struct sockaddr *)&address, size));
	must_sys(getsockname(listener, (struct sockaddr *)&address, &size));
	must_sys(listen(listener, 1));
	fds[0] = must_sys(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
	must_sys(connect(fds[0], (struct sockaddr *)&address, sizeof(address)));
	fds[1] = must_sys(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
	close(listener);
	for (int i = 0; i < 2; i++)
		must_sys(setsockopt(fds[i], IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)));
}

void bare_open(struct bare *bare, bool tcp, size_t request_size, size_t reply_size)
{
	int fds[2];

	if (tcp)
		tcp_pair(fds);
	else
		unix_pair(fds);
	*bare = (struct bare){
		.near = fds[0],
		.far = fds[1],
		.request_size = request_size,
		.reply_size = reply_size,
		.request = huge_alloc(request_size),
		.reply = huge_alloc(reply_size),
		.received = huge_alloc(request_size),
	};
	if (pthread_create(&bare->thread, NULL, answer, bare))
		die("cannot start a thread");
}

void bare_close(struct bare *bare)
{
	close(bare->near);
	pthread_join(bare->thread, NULL);
	close(bare->far);
	huge_free(bare->received, bare->request_size);
	huge_free(bare->reply, bare->reply_size);
	huge_free(bare->request, bare->request_size);
}

double bare_exchange(struct bare *bare, int count)
{
	int64_t start;
	double time;

	pattern_fill(bare->request, 0, bare->request_size, ++bare->seed);
	start = now_ns();
	for (int i = 0; i < count; i++) {
		send_all(bare->near, bare->request, bare->request_size);
		receive_all(bare->near, bare->reply, bare->reply_size);
	}
	time = since(start);
	pattern_check(bare->received, 0, bare->request_size, bare->seed);
	pattern_check(bare->reply, 0, bare->reply_size, bare->seed);
	return time / count;
}
