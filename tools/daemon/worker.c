// SPDX-License-Identifier: MIT
/* A worker's life: the handshake, admission by the supervisor, and then the session. */
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/io/digest.h"
#include "tools/daemon/log.h"
#include "tools/daemon/quota.h"
#include "tools/daemon/session.h"
#include "tools/daemon/worker.h"

/* The supervisor ends a worker whose handshake takes too long. */
#define NEVER INT64_MAX

struct worker {
	const struct peer *peer;
	char owner[64]; /* its folder in the cache */
	struct io_link link;
	struct cache *cache;
	struct session *session;
};

static int greet(struct io_link *link)
{
	const struct weir_wire_greeting ours = wire_greeting();
	struct weir_wire_greeting theirs;
	int r = io_link_receive_all(link, &theirs, sizeof(theirs), NEVER);

	if (r == 0)
		r = io_link_send_all(link, &ours, sizeof(ours), NEVER);
	return r < 0 ? r : wire_check_greeting(&theirs, "the client");
}

static int receive_open(struct io_link *link, struct weir_wire_open *open)
{
	struct weir_wire_header header;
	int r = io_link_receive_all(link, &header, sizeof(header), NEVER);

	if (r == 0 && header.type != WEIR_WIRE_OPEN)
		r = malformed("the first request must be to open");
	if (r == 0)
		r = wire_check_request(&header);
	if (r == 0)
		r = io_link_receive_all(link, open, sizeof(*open), NEVER);
	if (r == 0 && !memchr(open->device, 0, sizeof(open->device)))
		r = malformed("the device's name has no end");
	return r;
}

static int ask_for_room(const struct settings *settings, int supervisor)
{
	char admitted = 0;

	if (write(supervisor, "?", 1) != 1 || read(supervisor, &admitted, 1) != 1)
		return fail(-EIO, "the daemon is stopping");
	if (!admitted)
		return fail(-EUSERS, "the daemon is full: it serves %u at a time (--max-clients)",
			    settings->max_clients);
	return 0;
}

/* A key's folder is named by a digest of it, which tells nothing of use about the key. */
static int name_owner(struct worker *worker, const struct io_key *key)
{
	static const char purpose[] = "weir cache owner";
	char input[sizeof(purpose) + sizeof(key->bytes)];
	struct weir_wire_digest digest = { 0 };
	uint64_t words[2];
	int r;

	if (!worker->peer->secure) {
		snprintf(worker->owner, sizeof(worker->owner), OWNER_PREFIX "user-%u",
			 worker->peer->user);
		return 0;
	}
	memcpy(mempcpy(input, purpose, sizeof(purpose)), key->bytes, sizeof(key->bytes));
	r = io_digest(input, sizeof(input), &digest);
	explicit_bzero(input, sizeof(input));
	memcpy(words, digest.bytes, sizeof(words));
	snprintf(worker->owner, sizeof(worker->owner), OWNER_PREFIX "key-%016" PRIx64 "%016" PRIx64,
		 words[0], words[1]);
	return r;
}

/* A cache that cannot be used costs only time, so the client is served all the same. */
static void open_cache(struct worker *worker, const struct settings *settings)
{
	if (cache_open(settings->cache, settings->cache_size, worker->owner, &worker->cache) < 0)
		log_line("warning: %s is served without the cache: %s", worker->peer->name,
			 error_text());
}

static int admit(struct worker *worker, const struct settings *settings, int supervisor)
{
	struct weir_wire_open open;
	struct outbox outbox;
	int r = receive_open(&worker->link, &open);

	if (r == 0)
		r = ask_for_room(settings, supervisor);
	if (r == 0 && settings->cache && open.extensions & WEIR_WIRE_EXT_CACHE)
		open_cache(worker, settings);
	if (r == 0)
		r = session_open(&worker->link, settings, worker->cache, &open, &worker->session);
	if (r == 0)
		r = monitor_start(worker->session, worker->peer->name);
	if (r < 0) {
		outbox_init(&outbox);
		outbox_say_goodbye(&outbox, &worker->link, r, false);
		outbox_fini(&outbox);
	}
	return r;
}

/* Batches come and go by the thousand: their memory must not be mapped anew for each. */
static void keep_heap_warm(void)
{
#ifdef M_MMAP_THRESHOLD
	mallopt(M_MMAP_THRESHOLD, 2 * WEIR_WIRE_MAX_DATA);
	mallopt(M_TRIM_THRESHOLD, 16 * WEIR_WIRE_MAX_DATA);
#endif
}

void worker_main(struct settings *settings, const struct peer *peer, int supervisor)
{
	static struct worker worker;
	struct session *session;
	int r;

	keep_heap_warm();
	worker.peer = peer;
	io_link_init(&worker.link, peer->in, peer->out);
	r = peer->secure ? io_link_secure(&worker.link, &settings->key, true, NEVER) : 0;
	if (r == 0)
		r = name_owner(&worker, &settings->key);
	io_key_wipe(&settings->key);
	if (r == 0)
		r = greet(&worker.link);
	if (r == 0)
		r = admit(&worker, settings, supervisor);
	close(supervisor);
	session = worker.session;
	if (r == 0)
		r = session_run(session);
	if (r != -ECONNRESET)
		log_line("%s: %s", peer->name, error_text());

	/* Only the end of the process stops a kernel that hangs. */
	if (session && session_is_busy(session))
		_exit(EXIT_SUCCESS);
	if (session) {
		monitor_stop(&session->monitor);
		session_close(session);
	}
	cache_close(worker.cache);
	io_link_fini(&worker.link);
	exit(EXIT_SUCCESS);
}
