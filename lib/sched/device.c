// SPDX-License-Identifier: MIT
/* Opens a device through its driver, and frees it after its last reference. */
#include <stdlib.h>

#include "lib/base/thread.h"
#include "lib/sched/buffer.h"
#include "lib/sched/process.h"
#include "lib/sched/queue.h"
#include "lib/sched/stall.h"

static struct sched_device *device_alloc(const struct driver *driver, uint32_t debug)
{
	struct sched_device *sched = calloc(1, sizeof(*sched));

	if (!sched)
		return NULL;
	sched->device.driver = driver;
	sched->device.debug = debug;
	sched->device.generation = fork_generation;
	label_init(&sched->device.label, "device");
	sched->stall_ns = stall_read_limit();
	sched->refs = 1;
	sched->handles = 1;
	list_init(&sched->link);
	list_init(&sched->streams);
	list_init(&sched->currents);
	list_init(&sched->releases);
	cond_init(&sched->changed);
	staging_init(&sched->staging);
	shutdown_init(sched);
	events_init(sched);
	return sched;
}

static void device_free(struct sched_device *sched)
{
	device_free_fallbacks(&sched->device);
	failure_clear(&sched->device.failure);
	pthread_cond_destroy(&sched->changed);
	free(sched->queues);
	free(sched);
}

static void put_workers(void)
{
	sched_lock();
	workers_put();
	sched_unlock();
}

static int open_driver(struct weir_device *device, const char *name,
		       const struct weir_device_opts *opts)
{
	int r;

	sched_lock();
	r = workers_get();
	sched_unlock();
	if (r < 0)
		return r;
	r = device->driver->open(device, name, opts);
	if (r < 0)
		put_workers();
	else if (device->debug & DEBUG_NO_TIMESTAMPS)
		device->info.features &= ~(uint64_t)WEIR_FEATURE_DEVICE_CLOCK;
	return r;
}

int device_open(const struct driver *driver, const char *name, const struct weir_device_opts *opts,
		uint32_t debug, struct weir_device **out)
{
	struct sched_device *sched = device_alloc(driver, debug);
	struct weir_device *device;
	int r;

	if (!sched)
		return fail_memory();
	device = &sched->device;
	r = open_driver(device, name, opts);
	if (r < 0) {
		device_free(sched);
		return r;
	}
	r = queues_start(device) ?: stream_create(device, 0, &sched->default_stream);
	if (r < 0) {
		device_put(device);
		return r;
	}
	label_set(&sched->default_stream->object.label, "default");
	label_set(&device->label, device->info.name);
	process_add_device(device);
	device_count_handle(device, &sched->leak, &device->label, true);
	*out = device;
	return 0;
}

void device_get(struct weir_device *device)
{
	sched_lock();
	sched_of(device)->refs++;
	sched_unlock();
}

static bool is_quiet(struct weir_device *device, int64_t timeout_ns)
{
	return !device->status || !device->driver->quiesce ||
	       device->driver->quiesce(device, deadline_after(timeout_ns));
}

static void device_close(struct weir_device *device)
{
	device->driver->close(device);
	buffers_give_back(device);
	process_remove_device(device);
	device_free(sched_of(device));
	put_workers();
}

/* A hung device's memory cannot be freed under its work, and nobody should wait for that. */
static void close_when_quiet(struct job *job)
{
	struct weir_device *device = &container_of(job, struct sched_device, close_job)->device;

	blocking_begin();
	while (!is_quiet(device, 10 * SEC))
		;
	device_close(device);
	blocking_end();
}

void device_put_locked(struct weir_device *device)
{
	struct sched_device *sched = sched_of(device);
	bool quiet;

	if (--sched->refs) {
		device_changed(device);
		return;
	}
	queues_stop(device);
	blocking_begin();
	quiet = is_quiet(device, 200 * MSEC);
	if (quiet)
		device_close(device);
	blocking_end();
	if (!quiet) {
		job_init(&sched->close_job, close_when_quiet);
		job_post(&sched->close_job, false);
	}
}

void device_put(struct weir_device *device)
{
	sched_lock();
	device_put_locked(device);
	sched_unlock();
}

bool device_wait_change(struct weir_device *device, int64_t deadline)
{
	struct sched_device *sched = sched_of(device);
	bool in_time;

	sched->watchers++;
	in_time = blocking_wait(&sched->changed, deadline);
	sched->watchers--;
	return in_time;
}
