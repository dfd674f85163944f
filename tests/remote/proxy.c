// SPDX-License-Identifier: MIT
/* A relay between a client and its daemon, with which tests disturb the link. */
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "tests/remote/remote.h"

struct chunk {
	struct chunk *next;
	int64_t due;
	uint64_t trips;
	ssize_t size; /* 0 or less at the end of the link */
	char bytes[64 * KiB];
};

struct relay {
	struct flow *flow;
	int from, to;
	struct chunk *first, *last;
};

struct flow upstream, downstream;
uint64_t hidden_extensions;
_Atomic uid_t proxy_user;

static struct relay up = { .flow = &upstream };
static struct relay down = { .flow = &downstream };
static int64_t delay;
static int listener;

/* @chunk begins at byte @start of all that the client sends. */
static void hide_extensions(struct chunk *chunk, uint64_t start)
{
	const uint64_t first = sizeof(struct weir_wire_greeting) + sizeof(struct weir_wire_header);

	for (uint64_t i = 0; i < sizeof(hidden_extensions); i++) {
		if (first + i >= start && first + i < start + chunk->size)
			chunk->bytes[first + i - start] &= (char)~(hidden_extensions >> 8 * i);
	}
}

static bool take_chunk(struct relay *relay)
{
	struct chunk *chunk = malloc(sizeof(*chunk));

	ck_assert_ptr_nonnull(chunk);
	chunk->size = read(relay->from, chunk->bytes, sizeof(chunk->bytes));
	chunk->due = now_ns() + delay;
	chunk->trips = relay == &up ? downstream.trips + 1 : upstream.trips;
	chunk->next = NULL;
	*(relay->first ? &relay->last->next : &relay->first) = chunk;
	relay->last = chunk;
	if (chunk->size > 0 && relay == &up)
		hide_extensions(chunk, upstream.arrived);
	if (chunk->size > 0)
		relay->flow->arrived += chunk->size;
	return chunk->size > 0;
}

static bool pass_on(const struct relay *relay, const struct chunk *chunk)
{
	const uint64_t rate = relay->flow->bytes_per_second;

	if (chunk->size <= 0)
		return false;
	if (rate)
		sleep_ns((int64_t)(chunk->size * SEC / rate));
	relay->flow->trips = chunk->trips;
	relay->flow->passed += chunk->size;
	return send(relay->to, chunk->bytes, chunk->size, MSG_NOSIGNAL) >= 0;
}

static void drop_first(struct relay *relay)
{
	struct chunk *chunk = relay->first;

	relay->first = chunk->next;
	free(chunk);
}

static void *run_relay(void *argument)
{
	struct relay *relay = argument;
	struct pollfd input = { relay->from, POLLIN, 0 };

	for (;;) {
		struct chunk *chunk = relay->first;

		if (!chunk || relay->flow->held || chunk->due > now_ns()) {
			if (poll(&input, 1, chunk ? 1 : -1) > 0 && !take_chunk(relay))
				input.fd = -1;
			continue;
		}
		if (!pass_on(relay, chunk))
			break;
		drop_first(relay);
	}
	shutdown(relay->to, SHUT_WR);
	while (relay->first)
		drop_first(relay);
	return NULL;
}

static pthread_t start_thread(void *(*fn)(void *argument), void *argument)
{
	pthread_t thread;

	ck_assert_int_eq(pthread_create(&thread, NULL, fn, argument), 0);
	return thread;
}

static void relay_connection(int client)
{
	pthread_t other;

	upstream.arrived = upstream.passed = upstream.trips = 0;
	downstream.arrived = downstream.passed = downstream.trips = 0;
	/* Not seteuid(), which would change every thread. */
	if (proxy_user)
		assert_sys(syscall(SYS_setresuid, -1, proxy_user, -1));
	up.from = down.to = client;
	up.to = down.from = raw_connect();
	other = start_thread(run_relay, &down);
	run_relay(&up);
	pthread_join(other, NULL);
	close(up.from);
	close(up.to);
}

static void *run_proxy(void *argument UNUSED)
{
	int client;

	while ((client = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0)
		relay_connection(client);
	return NULL;
}

const char *start_proxy(int64_t delay_ns)
{
	delay = delay_ns;
	listener = raw_listen("proxy");
	pthread_detach(start_thread(run_proxy, NULL));
	return "unix:proxy";
}
