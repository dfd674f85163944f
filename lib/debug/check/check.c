// SPDX-License-Identifier: MIT
/* The checker's table of hooks. */
#include "lib/debug/check/check.h"
#include "lib/debug/check/internal.h"

static void check_after_fork(void)
{
	buffers_after_fork();
	races_after_fork();
	borrows_after_fork();
	leaks_after_fork();
}

static const struct checker_hooks hooks = {
	.stream_created = check_stream_created,
	.stream_destroyed = check_stream_destroyed,
	.buffer_created = check_buffer_created,
	.buffer_mapped = check_buffer_mapped,
	.buffer_destroyed = check_buffer_destroyed,
	.kernel_created = check_kernel_created,
	.kernel_destroyed = check_kernel_destroyed,
	.extra_params = check_extra_params,
	.handle_counted = check_count_handle,
	.queueing = check_queueing,
	.op_queued = check_queued,
	.issuing = check_issuing,
	.add_launch = check_add_launch,
	.op_retired = check_retired,
	.fence_ended = check_fence_ended,
	.fence_destroyed = check_fence_destroyed,
	.fence_seen = check_fence_seen,
	.calling_back = check_calling_back,
	.device_done = check_device_done,
	.wait_lasts = check_deadlock,
	.device_ending = check_device_deadlocks,
	.after_fork = check_after_fork,
};

void check_install(bool fatal)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, sites_init);
	if (fatal)
		report_make_fatal();
	checker = &hooks;
}
