/* SPDX-License-Identifier: MIT */
/*
 * A thread that speaks for a session while a Vulkan call holds the session's own.  It tells the
 * client that the worker is alive, and ends the process at a limit on time.
 */
#ifndef WEIR_DAEMON_MONITOR_H
#define WEIR_DAEMON_MONITOR_H

#include <pthread.h>
#include <stdatomic.h>

#include "lib/base/util.h"

struct session;

/* All zero is one that has not started, for which the marks do nothing. */
struct monitor {
	const char *client; /* for the log; NULL unless it has started */
	pthread_t thread;
	int wake_fd;
	atomic_bool idle, stopping;
	atomic_bool watches_socket; /* for its end, and then interrupts a sleep on the ring */
	atomic_uint marks;	    /* odd while the session's thread sleeps */
	int64_t session_deadline;
	_Atomic int64_t batch_deadline;
};

int monitor_start(struct session *session, const char *client);
void monitor_stop(struct monitor *monitor);
/* The session's thread brackets its sleep with these. */
void monitor_mark_asleep(struct monitor *monitor);
void monitor_mark_awake(struct monitor *monitor);

#endif
