// SPDX-License-Identifier: MIT
/*
 * Syncobjs.  The shims give them all one handle, and leave a timeline's value and a sync_file's
 * descriptor unset.  Here work ends just when somebody waits for it, and a sync_file is an eventfd.
 */
#include <errno.h>
#include <linux/sync_file.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "tests/shims/tap/internal.h"

#define SYNCOBJ_CREATE 0xbf
#define SYNCOBJ_HANDLE_TO_FD 0xc1
#define SYNCOBJ_WAIT 0xc3
#define SYNCOBJ_SIGNAL 0xc5
#define SYNCOBJ_TIMELINE_WAIT 0xca
#define SYNCOBJ_QUERY 0xcb
#define SYNCOBJ_TIMELINE_SIGNAL 0xcd

/* For the work's submission, and not for its end. */
#define WAIT_AVAILABLE (1 << 2)

struct binary_wait {
	uint64_t handles;
	int64_t deadline;
	uint32_t count, flags;
};

struct timeline_wait {
	uint64_t handles, points;
	int64_t deadline;
	uint32_t count, flags;
};

struct timeline_array {
	uint64_t handles, points;
	uint32_t count, flags;
};

struct syncobj_handle {
	uint32_t handle, flags;
	int32_t fd;
};

static atomic_bool is_paused;
/* By handle.  Handles start from 1, and are never reused. */
static uint64_t *values;
static uint32_t n_handles;

void tap_set_paused(bool paused)
{
	is_paused = paused;
}

static int await_resumption(int64_t deadline)
{
	while (is_paused) {
		if (now_ns() >= deadline)
			return -ETIME;
		usleep(1000);
	}
	return 0;
}

int fences_await(unsigned long request, const void *argument)
{
	const struct timeline_wait *timeline = argument;
	const struct binary_wait *binary = argument;

	if (_IOC_TYPE(request) != DRM_TYPE)
		return 0;
	if (_IOC_NR(request) == SYNCOBJ_WAIT)
		return await_resumption(binary->deadline);
	if (_IOC_NR(request) == SYNCOBJ_TIMELINE_WAIT && !(timeline->flags & WAIT_AVAILABLE))
		return await_resumption(timeline->deadline);
	return 0;
}

static int create(uint32_t *handle)
{
	uint64_t *grown = reallocarray(values, n_handles + 2, sizeof(*values));

	if (!grown)
		return -ENOMEM;
	values = grown;
	*handle = ++n_handles;
	values[*handle] = 0;
	return 0;
}

static bool all_exist(const uint32_t *handles, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (!handles[i] || handles[i] > n_handles)
			return false;
	return true;
}

static int reach(const uint32_t *handles, const uint64_t *points, uint32_t count)
{
	if (!all_exist(handles, count))
		return -ENOENT;
	for (uint32_t i = 0; i < count; i++)
		values[handles[i]] = max_u64(values[handles[i]], points[i]);
	return 0;
}

static int query(const uint32_t *handles, uint64_t *points, uint32_t count)
{
	if (!all_exist(handles, count))
		return -ENOENT;
	for (uint32_t i = 0; i < count; i++)
		points[i] = values[handles[i]];
	return 0;
}

int sync_file_create(int32_t *out)
{
	*out = eventfd(1, EFD_CLOEXEC);
	return *out < 0 ? -errno : 0;
}

int fences_answer(unsigned long request, void *argument)
{
	const struct timeline_array *array = argument;
	const struct timeline_wait *wait = argument;

	if (request == SYNC_IOC_MERGE)
		return sync_file_create(&((struct sync_merge_data *)argument)->fence);
	if (_IOC_TYPE(request) != DRM_TYPE)
		return PASS_ON;
	switch (_IOC_NR(request)) {
	case SYNCOBJ_CREATE:
		return create(argument);
	case SYNCOBJ_HANDLE_TO_FD:
		return sync_file_create(&((struct syncobj_handle *)argument)->fd);
	case SYNCOBJ_SIGNAL:
		return 0;
	case SYNCOBJ_TIMELINE_WAIT:
		if (wait->flags & WAIT_AVAILABLE)
			return 0;
		return reach(user_pointer(wait->handles), user_pointer(wait->points), wait->count);
	case SYNCOBJ_TIMELINE_SIGNAL:
		return reach(user_pointer(array->handles), user_pointer(array->points),
			     array->count);
	case SYNCOBJ_QUERY:
		return query(user_pointer(array->handles), user_pointer(array->points),
			     array->count);
	default:
		return PASS_ON;
	}
}
