/* SPDX-License-Identifier: MIT */
/* Tells a service manager when the daemon is ready and when it stops. */
#ifndef WEIR_DAEMON_NOTIFY_H
#define WEIR_DAEMON_NOTIFY_H

/* Tells a service manager, if one listens: "READY=1". */
void notify_manager(const char *state);

#endif
