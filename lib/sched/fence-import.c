// SPDX-License-Identifier: MIT
/* Fences made from descriptors.  One worker watches them all, while there are any. */
#include <fcntl.h>
#include <linux/sync_file.h>
#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/io/held-fd.h"
#include "lib/sched/fence.h"
#include "lib/sched/process.h"
#include "lib/sched/worker.h"

static void run_watch(struct job *job);

static struct job watch_job = { .link = LIST_INIT(watch_job.link), .run = run_watch };
static int epoll_fd = -1;
static int stop_fd = -1; /* readable when the last fence has gone */
static size_t n_watched;

/* The error that a sync_file was signalled with; other descriptors have none. */
static int sync_file_status(int fd)
{
	struct sync_file_info info = { 0 };

	return ioctl(fd, SYNC_IOC_FILE_INFO, &info) == 0 && info.status < 0 ? info.status : 0;
}

/* 1 while it is pending. */
static int descriptor_status(int fd, short events)
{
	struct pollfd request = { .fd = fd, .events = events };

	if (poll(&request, 1, 0) <= 0)
		return 1;
	if (request.revents & events)
		return sync_file_status(fd);
	/* It will never be readable: a pipe whose writer left, say. */
	return request.revents & POLLHUP ? -ECANCELED : -EIO;
}

static void end_imported(struct weir_fence *fence, int status)
{
	char message[ERROR_MAX];

	snprintf(message, sizeof(message), "the work behind imported %s failed (status %d)",
		 fence_name(fence), status);
	fence_end(fence, status ? &(struct failure){ error_from_outside(status), message } : NULL);
}

void fence_import_close(struct weir_fence *fence)
{
	epoll_ctl(epoll_fd, EPOLL_CTL_DEL, fence->fd, NULL);
	io_held_fd_close(fence->fd);
	fence->fd = -1;
	if (--n_watched == 0)
		eventfd_write(stop_fd, 1);
}

void fence_import_poll(struct weir_fence *fence)
{
	int status = descriptor_status(fence->fd, fence->events);

	if (status > 0)
		return;
	fence_import_close(fence);
	end_imported(fence, status);
}

static void close_watch(void)
{
	if (epoll_fd >= 0)
		close(epoll_fd);
	if (stop_fd >= 0)
		close(stop_fd);
	epoll_fd = stop_fd = -1;
}

/* Events are fetched under the lock, so none can name a fence that is gone. */
static void run_watch(struct job *job UNUSED)
{
	struct pollfd any = { .fd = epoll_fd, .events = POLLIN };
	struct epoll_event event;
	eventfd_t stops;

	while (n_watched) {
		blocking_begin();
		poll(&any, 1, -1);
		blocking_end();
		if (epoll_wait(epoll_fd, &event, 1, 0) != 1)
			continue;
		if (event.data.ptr)
			fence_import_poll(event.data.ptr);
		else
			eventfd_read(stop_fd, &stops);
	}
	close_watch();
	workers_put();
}

static int watch_descriptor(int fd, struct weir_fence *fence)
{
	struct epoll_event event = { .events = fence ? fence->events : EPOLLIN, .data.ptr = fence };

	if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event) < 0)
		return fail_errno("import fence: epoll");
	return 0;
}

static int open_watch(void)
{
	int r;

	epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (epoll_fd >= 0)
		stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (stop_fd < 0)
		r = fail_errno("import fence");
	else
		r = watch_descriptor(stop_fd, NULL) ?: workers_get();
	if (r < 0)
		close_watch();
	else
		job_post(&watch_job, false);
	return r;
}

static int watch(struct weir_fence *fence, int their_fd)
{
	int fd = io_held_fd_open(their_fd), r;

	if (fd < 0)
		return fail(fd, "import fence: %s", error_text());
	r = epoll_fd < 0 ? open_watch() : 0;
	if (r == 0)
		r = watch_descriptor(fd, fence);
	if (r < 0) {
		io_held_fd_close(fd);
		return r;
	}
	fence->fd = fd;
	n_watched++;
	return 0;
}

int fence_import(int fd, short events, struct weir_fence **out)
{
	struct weir_fence *fence;
	int status, r = clear_out(out, NULL, "import fence");

	if (r < 0)
		return r;
	if (fcntl(fd, F_GETFD) < 0)
		return fail_errno("import fence: descriptor %d", fd);
	process_init();
	fence = fence_create(FENCE_IMPORTED);
	if (!fence)
		return fail_memory();
	fence->events = events;
	status = descriptor_status(fd, events);

	sched_lock();
	if (status > 0)
		r = watch(fence, fd);
	else
		end_imported(fence, status);
	if (r < 0) {
		fence_put(fence);
	} else {
		fence_publish(fence);
		*out = fence;
	}
	sched_unlock();
	return r;
}

void fence_import_after_fork(void)
{
	close_watch();
	n_watched = 0;
	job_init(&watch_job, run_watch);
}
