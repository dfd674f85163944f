/* SPDX-License-Identifier: MIT */
/* The daemon's log.  Clients' text in it cannot start a line or drive a terminal. */
#ifndef WEIR_DAEMON_LOG_H
#define WEIR_DAEMON_LOG_H

#include "lib/base/util.h"

/* Logs one line to stderr. */
void log_line(const char *format, ...) PRINTF(1, 2);

#endif
