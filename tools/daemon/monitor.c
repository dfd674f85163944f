// SPDX-License-Identifier: MIT
/* Looks at a session now and then while it is at work, and sleeps while it is idle. */
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/base/thread.h"
#include "tools/daemon/log.h"
#include "tools/daemon/session.h"

#define TICK (200 * MSEC)

void monitor_mark_asleep(struct monitor *monitor)
{
	monitor->marks++;
}

void monitor_mark_awake(struct monitor *monitor)
{
	monitor->marks++;
	if (monitor->idle && atomic_exchange(&monitor->idle, false))
		eventfd_write(monitor->wake_fd, 1);
}

/* Only the end of the process stops a kernel that hangs. */
static void end_if_over(struct session *session, int64_t deadline, const char *what,
			int64_t limit_ns)
{
	if (now_ns() < deadline)
		return;
	error_set("the %s has reached the daemon's limit of %g s (--max-%s-time)", what,
		  (double)limit_ns / SEC, what);
	log_line("%s: %s", session->monitor.client, error_text());
	outbox_say_goodbye(&session->outbox, session->link, -ECANCELED, true);
	_exit(EXIT_SUCCESS);
}

static void beat(struct session *session)
{
	const struct weir_wire_header ping = { .type = WEIR_WIRE_PING };

	if (!outbox_has_unsent(&session->outbox, session->link))
		outbox_answer(&session->outbox, &ping, 0, NULL, 0);
	outbox_flush(&session->outbox, session->link);
}

/* When to look again.  @seen is the count of marks at the last look. */
static int64_t look(struct session *session, unsigned int *seen)
{
	struct monitor *monitor = &session->monitor;
	const unsigned int marks = monitor->marks;
	const bool unchanged = marks == *seen;

	*seen = marks;
	if (unchanged && marks % 2) {
		monitor->idle = true;
		if (monitor->marks == marks)
			return INT64_MAX;
		monitor->idle = false;
	} else if (unchanged && session->extensions & WEIR_WIRE_EXT_HEARTBEAT) {
		beat(session);
	}
	return deadline_after(TICK);
}

static void *run_monitor(void *arg)
{
	struct session *session = arg;
	struct monitor *monitor = &session->monitor;
	struct pollfd fds[] = { { monitor->wake_fd, POLLIN, 0 }, { -1, POLLRDHUP, 0 } };
	int64_t next = deadline_after(TICK);
	unsigned int seen = 0;
	eventfd_t count;

	for (;;) {
		const int64_t limit = (int64_t)min_u64(monitor->session_deadline,
						       monitor->batch_deadline);

		fds[1].fd = monitor->watches_socket ? session->link->in : -1;
		io_poll(fds, ARRAY_SIZE(fds), (int64_t)min_u64(next, limit));
		if (fds[0].revents)
			eventfd_read(monitor->wake_fd, &count);
		if (fds[1].revents) {
			monitor->watches_socket = false;
			io_ring_interrupt(&(struct io_ring){ &session->link->shared->requests, 0 });
		}
		if (monitor->stopping)
			return NULL;
		end_if_over(session, monitor->session_deadline, "session",
			    session->settings->max_session_ns);
		end_if_over(session, monitor->batch_deadline, "batch",
			    session->settings->max_batch_ns);
		next = look(session, &seen);
	}
}

int monitor_start(struct session *session, const char *client)
{
	struct monitor *monitor = &session->monitor;
	int r;

	monitor->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (monitor->wake_fd < 0)
		return fail_errno("cannot make an eventfd");
	monitor->client = client;
	monitor->watches_socket = session->link->shared;
	monitor->session_deadline = deadline_after(session->settings->max_session_ns ?: INT64_MAX);
	monitor->batch_deadline = INT64_MAX;
	r = thread_start(&monitor->thread, "weir-monitor", run_monitor, session);
	if (r < 0) {
		close(monitor->wake_fd);
		monitor->client = NULL;
	}
	return r;
}

void monitor_stop(struct monitor *monitor)
{
	if (!monitor->client)
		return;
	monitor->stopping = true;
	eventfd_write(monitor->wake_fd, 1);
	pthread_join(monitor->thread, NULL);
	close(monitor->wake_fd);
	monitor->client = NULL;
	monitor->idle = false;
}
