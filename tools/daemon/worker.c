// SPDX-License-Identifier: MIT
/* A worker's life: the handshake, admission by the supervisor, and then the session. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/daemon/log.h"
#include "tools/daemon/session.h"
#include "tools/daemon/worker.h"

/* The supervisor ends a worker whose handshake takes too long. */
#define NEVER INT64_MAX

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

static int admit(struct io_link *link, const struct settings *settings, int supervisor,
		 struct session **out)
{
	struct weir_wire_open open;
	struct outbox outbox;
	int r = receive_open(link, &open);

	if (r == 0)
		r = ask_for_room(settings, supervisor);
	if (r == 0)
		r = session_open(link, settings, &open, out);
	if (r < 0) {
		outbox_init(&outbox);
		outbox_say_goodbye(&outbox, link, r);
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
	static struct io_link link;
	struct session *session = NULL;
	int r;

	keep_heap_warm();
	io_link_init(&link, peer->in, peer->out);
	r = peer->secure ? io_link_secure(&link, &settings->key, true, NEVER) : 0;
	io_key_wipe(&settings->key);
	if (r == 0)
		r = greet(&link);
	if (r == 0)
		r = admit(&link, settings, supervisor, &session);
	close(supervisor);
	if (r == 0)
		r = session_run(session);
	if (r != -ECONNRESET)
		log_line("%s: %s", peer->name, error_text());

	/* Only the end of the process stops a kernel that hangs. */
	if (session && session_is_busy(session))
		_exit(EXIT_SUCCESS);
	if (session)
		session_close(session);
	io_link_fini(&link);
	exit(EXIT_SUCCESS);
}
