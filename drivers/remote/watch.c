// SPDX-License-Identifier: MIT
/*
 * While anything is pending, even work that a fence holds on the host, a quiet
 * link is pinged.  Otherwise this thread sleeps until the daemon hangs up.
 */
#include <sys/eventfd.h>

#include "drivers/remote/connection.h"
#include "lib/op/driver.h"

/* While traffic flows it looks this often, which spares each trip a system call to wake it. */
#define TICK (20 * MSEC)

void watch_work_begun(struct weir_device *device)
{
	struct connection *connection = device->priv;

	if (connection->work_begun)
		return;
	connection->work_begun = true;
	if (atomic_exchange(&connection->watcher_idle, false))
		eventfd_write(connection->watcher_fd, 1);
}

static bool is_awaited(struct connection *connection)
{
	return connection->device->busy_streams || !list_empty(&connection->requests);
}

/* Returns when to look again. */
static int64_t check_silence(struct connection *connection, int64_t awaited_since)
{
	const int64_t now = now_ns(), before_ping = connection->silence_ns / 4;
	const int64_t quiet = now - (int64_t)max_u64(connection->heard_at, awaited_since);
	int64_t left = before_ping - quiet;

	if (connection->pinged_at <= now - quiet)
		connection->pinged_at = 0;
	if (!connection->pinged_at && left <= 0) {
		connection->pinged_at = now;
		if (send_control(connection, WEIR_WIRE_PING, 0, NULL, 0) < 0)
			connection_fail(connection, -ECONNRESET);
	}
	/* Counted from the ping: a process that was stopped has not given the daemon its chance. */
	if (connection->pinged_at)
		left = connection->silence_ns - before_ping - (now - connection->pinged_at);
	if (left <= 0)
		connection_fail(connection, fail(-ECONNRESET, "the link has been silent for %.3g s",
						 (double)connection->silence_ns / SEC));
	/* Never longer than it has been quiet, so that it soon notices the work's end. */
	return now + (int64_t)min_u64(left > 0 ? left : 0, max_u64(quiet, TICK));
}

static int64_t next_look(struct connection *connection, int64_t *awaited_since)
{
	const bool work_begun = atomic_exchange(&connection->work_begun, false);

	if (is_awaited(connection)) {
		if (!*awaited_since)
			*awaited_since = now_ns();
		return check_silence(connection, *awaited_since);
	}
	*awaited_since = connection->pinged_at = 0;
	connection->watcher_idle = true;
	if (!work_begun && !connection->work_begun)
		return INT64_MAX;
	connection->watcher_idle = false;
	return deadline_after(TICK);
}

/* Sleeps until @deadline at most.  Returns whether the link needs attention. */
static bool look(struct connection *connection, int64_t deadline)
{
	struct io_link *link = &connection->link;
	struct pollfd fds[] = {
		[2] = { link->in, POLLRDHUP, 0 },
		{ connection->watcher_fd, POLLIN, 0 },
		{ connection->ssh.errors, POLLIN, 0 },
	};
	eventfd_t count;

	if (!io_link_prepare_poll(link, connection->pinged_at || connection->watcher_sends,
				  connection->watcher_sends, fds))
		return true;
	/* Preparing may have taken the byte that was to tell the sleeper of room. */
	if (fds[0].fd >= 0 && connection->sleeping && connection->blocked)
		connection_wake_waiters(connection);
	connection_unlock(connection);
	io_poll(fds, ARRAY_SIZE(fds), deadline);
	if (fds[3].revents)
		eventfd_read(connection->watcher_fd, &count);
	if (fds[4].revents)
		ssh_take_errors(&connection->ssh);
	pthread_mutex_lock(&connection->mutex);
	link->readable |= fds[0].revents || fds[2].revents;
	return fds[0].revents || fds[1].revents || fds[2].revents;
}

void *watch_link(void *arg)
{
	struct connection *connection = arg;
	int64_t awaited_since = 0;

	pthread_mutex_lock(&connection->mutex);
	while (!connection->failure.status) {
		const int64_t deadline = next_look(connection, &awaited_since);

		/* Other traffic has its waiters, and need not wake this thread as well. */
		connection->watcher_sends = connection->blocked &&
					    (connection->control.size || !awaited_since);
		if (!connection->failure.status && look(connection, deadline)) {
			connection_pump(connection);
			connection_wake_waiters(connection);
		}
	}
	connection_unlock(connection);
	return NULL;
}
