/* SPDX-License-Identifier: MIT */
/*
 * One client's session, inside its worker.  One thread runs it, and leaves slow
 * requests to others, so that it serves every stream whatever the device is doing.
 *
 * A function here that returns an error ends the session, unless it says
 * otherwise.  A request that is merely refused has the error in its reply.
 */
#ifndef WEIR_DAEMON_SESSION_H
#define WEIR_DAEMON_SESSION_H

#include "lib/base/list.h"
#include "lib/io/link.h"
#include "tools/daemon/cache.h"
#include "tools/daemon/failed.h"
#include "tools/daemon/job.h"
#include "tools/daemon/monitor.h"
#include "tools/daemon/outbox.h"
#include "tools/daemon/settings.h"
#include "tools/daemon/table.h"

struct session {
	struct io_link *link;
	const struct settings *settings;
	struct weir_device *device;
	struct weir_device_info info;
	struct weir_stream *zeroing, *capturing;
	struct cache *cache; /* NULL without its extension */
	uint64_t extensions; /* that both ends know */
	struct table table;
	struct outbox outbox;
	struct jobs jobs;
	struct monitor monitor;

	/* The frame that is arriving. */
	struct weir_wire_header header;
	size_t header_done, body_done;
	void *body;

	struct list busy_streams; /* those with batches that are not answered */
	struct failed_batches failed;
	uint64_t last_batch; /* its number */
	struct pollfd *fds;
	size_t max_fds;
	struct weir_slice slices[WEIR_WIRE_MAX_BINDING + 1]; /* all zero between launches */
};

/* Whether a client may ask for this device: one of this machine's, and not named by a path. */
bool session_offers(const char *name);
/* Opens the device and queues the reply to WEIR_WIRE_OPEN.  @cache is borrowed, or NULL. */
int session_open(struct io_link *link, const struct settings *settings, struct cache *cache,
		 const struct weir_wire_open *request, struct session **out);
/* Until it ends, and returns why: -ECONNRESET if the client left, else the client is told. */
int session_run(struct session *session);
/* Whether closing it would have to wait for work, which may never end. */
bool session_is_busy(const struct session *session);
void session_close(struct session *session);

/* For the request that has arrived.  These two give -EPROTO unless it is allowed. */
int session_check_extension(const struct session *session, enum weir_wire_extension extension);
int session_check_lane(const struct session *session, enum lane_name lane);
/* Answers it with @status, an error, unless that is one which ends the session. */
int session_refuse(struct session *session, int status);

#endif
