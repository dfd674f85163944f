/* SPDX-License-Identifier: MIT */
/* A fence: a point of a stream, a signal of the host's, a descriptor's readiness, or a release. */
#ifndef WEIR_SCHED_FENCE_H
#define WEIR_SCHED_FENCE_H

#include "lib/base/error.h"
#include "lib/base/list.h"
#include "lib/sched/hooks.h"

enum fence_kind {
	FENCE_STREAM,
	FENCE_HOST,
	FENCE_IMPORTED,
	FENCE_RELEASE, /* of wrapped memory */
};

/* Everything that changes is under the lock.  A fence holds no device. */
struct weir_fence {
	struct driver_fence base;
	enum fence_kind kind;
	unsigned int generation;
	size_t refs, handles;

	bool ended;
	struct failure failure;
	struct list waiters; /* threads */
	struct list held;    /* streams */
	int event_fd;	     /* behind weir_fence_fd(), or -1 */

	/* For diagnostics. */
	struct vclock *clock;
	struct leak *leak;
	struct track ended_on;
	int64_t awaited_since;
	bool stall_reported;

	/* FENCE_STREAM */
	struct weir_stream *stream; /* until it has ended */
	uint64_t point;		    /* it follows this many operations */
	struct list link;	    /* on that stream, which holds no reference to it */

	/* FENCE_RELEASE */
	struct weir_device *device; /* until it has ended */
	bool wanted;		    /* it counts in that device's wanted_releases */

	/* FENCE_IMPORTED */
	int fd;	      /* until it has ended */
	short events; /* that end it */
};

static inline struct weir_fence *fence_of(const struct driver_fence *base)
{
	return container_of(base, struct weir_fence, base);
}

/* For messages, within one expression. */
#define fence_name(fence) label_name(&(fence)->base.label).text

/* One reference, and no handle.  NULL without memory. */
struct weir_fence *fence_create(enum fence_kind kind);
/* The same for one that is not on the heap. */
void fence_init(struct weir_fence *fence, enum fence_kind kind);

/* -EINVAL for NULL, -ECHILD after a fork. */
int fence_check(const struct weir_fence *fence, const char *call);

/* Gives a handle on a fence that ends when @fd polls with @events. */
int fence_import(int fd, short events, struct weir_fence **out);

/* All of these need the lock. */

void fence_fini(struct weir_fence *fence);

static inline void fence_get(struct weir_fence *fence)
{
	fence->refs++;
}

void fence_put(struct weir_fence *fence);
/* Turns one of the library's references into a handle. */
void fence_publish(struct weir_fence *fence);

/* Places @fence after all that is queued on @stream. */
void fence_record(struct weir_fence *fence, struct weir_stream *stream);
/* Wakes what waits for it.  @failure is copied, and may be NULL. */
void fence_end(struct weir_fence *fence, const struct failure *failure);
/* The same, and takes it off its stream's list. */
void fence_end_recorded(struct weir_fence *fence, const struct failure *failure);
/* A new descriptor that polls readable once @fence has ended, or a negative errno. */
int fence_open_descriptor(struct weir_fence *fence);

/* Ends an imported fence if its descriptor is ready. */
void fence_import_poll(struct weir_fence *fence);
/* Stops watching its descriptor. */
void fence_import_close(struct weir_fence *fence);
void fence_import_after_fork(void);

#endif
