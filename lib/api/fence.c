// SPDX-License-Identifier: MIT
/* The public calls of a fence, but for those that lib/share has. */
#include <poll.h>
#include <stdio.h>

#include "lib/sched/fence.h"
#include "lib/sched/process.h"
#include "lib/sched/run.h"

int weir_fence_create(struct weir_fence **out)
{
	int r = clear_out(out, NULL, "create fence");

	if (r < 0)
		return r;
	process_init();
	*out = fence_create(FENCE_HOST);
	if (!*out)
		return fail_memory();
	sched_lock();
	fence_publish(*out);
	sched_unlock();
	return 0;
}

int weir_fence_import(int fd, struct weir_fence **out)
{
	return fence_import(fd, POLLIN, out);
}

/* Leaves the thread's own message alone. */
static void end_by_host(struct weir_fence *fence, int status, const char *how)
{
	char message[ERROR_MAX];

	snprintf(message, sizeof(message), "%s was %s (status %d)", fence_name(fence), how, status);
	fence_end(fence, &(struct failure){ error_from_outside(status), message });
}

int weir_fence_signal(struct weir_fence *fence, int status)
{
	int r = fence_check(fence, "signal");

	if (r < 0)
		return r;
	if (status > 0 || status < -MAX_ERRNO)
		return fail(-EINVAL, "signal: the status is %d, not 0 or a negative errno", status);
	if (fence->kind != FENCE_HOST)
		return fail(-EINVAL, "signal: %s is not from weir_fence_create()",
			    fence_name(fence));

	sched_lock();
	if (fence->ended)
		r = fail(-EINVAL, "signal: %s is already signalled", fence_name(fence));
	else if (status)
		end_by_host(fence, status, "signalled with an error");
	else
		fence_end(fence, NULL);
	sched_unlock();
	return r;
}

struct weir_fence *weir_fence_ref(struct weir_fence *fence)
{
	if (!fence)
		return NULL;
	sched_lock();
	fence_get(fence);
	fence_publish(fence);
	sched_unlock();
	return fence;
}

void weir_fence_unref(struct weir_fence *fence)
{
	if (!fence || is_inherited(fence->generation))
		return;
	sched_lock();
	if (unlikely(fence->leak))
		checker->handle_counted(&fence->leak, &fence->base.label, false);
	if (--fence->handles == 0 && fence->kind == FENCE_HOST && !fence->ended)
		end_by_host(fence, -ECANCELED, "released without a signal");
	fence_put(fence);
	sched_unlock();
}

int weir_fence_wait(struct weir_fence *fence, int64_t timeout_ns)
{
	int64_t deadline = timeout_ns > 0 ? deadline_after(timeout_ns) : 0;
	int r = fence_check(fence, "wait");

	if (r < 0)
		return r;
	sched_lock();
	fence_get(fence);
	r = fence_await(fence, deadline);
	fence_put(fence);
	sched_unlock();
	return r;
}

int weir_fence_fd(struct weir_fence *fence, int *out)
{
	int r = clear_out(out, -1, "fence descriptor") ?: fence_check(fence, "fence descriptor");

	if (r < 0)
		return r;
	sched_lock();
	r = fence_open_descriptor(fence);
	release_hurry(fence);
	if (fence->stream)
		stream_hurry(fence->stream, fence->point);
	sched_unlock();
	if (r < 0)
		return r;
	*out = r;
	return 0;
}

int weir_fence_set_label(struct weir_fence *fence, const char *label)
{
	int r = fence_check(fence, "set label");

	if (r == 0)
		label_set(&fence->base.label, label);
	return r;
}
