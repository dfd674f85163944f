/* SPDX-License-Identifier: MIT */
/* Starts a worker for each client, and cleans up after it.  It reads nothing that a client sends.
 */
#ifndef WEIR_DAEMON_SUPERVISOR_H
#define WEIR_DAEMON_SUPERVISOR_H

#include "tools/daemon/listener.h"

/* Until SIGTERM, SIGINT or SIGHUP, or, with @only, until that one client has left. */
int supervise(struct settings *settings, const struct listeners *listeners,
	      const struct peer *only);

#endif
