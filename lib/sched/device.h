/* SPDX-License-Identifier: MIT */
/* What the scheduler keeps for a device, and the device's life from open to close. */
#ifndef WEIR_SCHED_DEVICE_H
#define WEIR_SCHED_DEVICE_H

#include "lib/op/driver.h"
#include "lib/sched/hooks.h"
#include "lib/sched/staging.h"
#include "lib/sched/worker.h"

/* How far the driver's halt() has come. */
enum halt_state {
	HALT_NONE,
	HALT_BEGUN,
	HALT_DONE,
};

struct sched_device {
	struct weir_device device;
	int64_t stall_ns;  /* a wait that lasts this long is logged */
	struct leak *leak; /* the checker's */
	atomic_size_t handles;
	atomic_size_t load_memory; /* that pieces of loads hold */

	/* Under the lock. */
	size_t refs;
	struct list link; /* among the process's devices */
	struct list streams, currents;
	struct list releases;	/* fences of wrapped memory, which end when the device closes */
	size_t wanted_releases; /* pending release fences that something has asked for */
	struct queue *queues;
	struct weir_stream *default_stream;
	struct staging staging;
	enum halt_state halt;
	bool aborted;		/* fences no longer wait for stuck callbacks */
	bool closing;		/* the last handle is gone */
	size_t n_upkeeps;	/* posted or running */
	size_t watchers;	/* threads that sleep on changed */
	pthread_cond_t changed; /* a stream's state has changed, or the device's */
	struct job halt_job, close_job, upkeep_job;
};

static inline struct sched_device *sched_of(const struct weir_device *device)
{
	return container_of(device, struct sched_device, device);
}

/* device.c */

/* Gives a device with one handle.  @debug holds enum debug_flags. */
int device_open(const struct driver *driver, const char *name, const struct weir_device_opts *opts,
		uint32_t debug, struct weir_device **out);
/* The library's own references, which are not handles.  Both take the lock. */
void device_get(struct weir_device *device);
void device_put(struct weir_device *device);
/* For a job that holds a reference: drops the lock around device_put(). */
void device_put_locked(struct weir_device *device);

/* With the lock.  The wait is false once @deadline has passed. */
bool device_wait_change(struct weir_device *device, int64_t deadline);

static inline void device_changed(struct weir_device *device)
{
	if (unlikely(sched_of(device)->watchers))
		pthread_cond_broadcast(&sched_of(device)->changed);
}

/* Tells the checker that a handle on @device or one of its objects was @taken, or released. */
static inline void device_count_handle(struct weir_device *device, struct leak **leak,
				       const struct label *label, bool taken)
{
	if (unlikely(device->debug & DEBUG_CHECK)) {
		sched_lock();
		checker->handle_counted(leak, label, taken);
		sched_unlock();
	}
}

/* shutdown.c */

/* Handles share one reference.  The last one closes the device, here or, unless @wait, later. */
void device_ref(struct weir_device *device);
void device_unref(struct weir_device *device, bool wait);
/* weir_device_abort(), with a reason, giving up at @deadline. */
void device_abort(struct weir_device *device, const char *message, int64_t deadline);
/* The driver's device_lost(). */
void device_lose(struct weir_device *device, int status, const char *message);
void shutdown_init(struct sched_device *sched);

/* events.c */

void events_init(struct sched_device *sched);

#endif
