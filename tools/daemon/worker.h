/* SPDX-License-Identifier: MIT */
/* The process that serves one client. */
#ifndef WEIR_DAEMON_WORKER_H
#define WEIR_DAEMON_WORKER_H

#include <sys/types.h>

#include "tools/daemon/settings.h"

struct peer {
	int in, out;
	bool secure; /* it must show the key */
	uid_t user;  /* unless it is secure */
	char name[80];
};

/*
 * Once the client has shaken hands, the worker sends a byte on @supervisor and
 * gets back one that says whether there is room.  Exits with 0 unless it crashes.
 */
__attribute__((noreturn)) void worker_main(struct settings *settings, const struct peer *peer,
					   int supervisor);

#endif
