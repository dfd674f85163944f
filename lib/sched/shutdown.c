// SPDX-License-Identifier: MIT
/* How a device ends: lost, aborted, or closed by its last handle. */
#include "lib/base/log.h"
#include "lib/sched/current.h"
#include "lib/sched/fence.h"
#include "lib/sched/host-op.h"
#include "lib/sched/run.h"

#define CLOSE_TIMEOUT (10 * SEC)
/* For cancelled callbacks to be called before the fences behind them end regardless. */
#define ABORT_GRACE (500 * MSEC)

static bool is_in_driver(const struct weir_stream *stream)
{
	return stream->state == STREAM_IN_DRIVER;
}

static bool uses_borrowed_memory(const struct weir_stream *stream)
{
	return stream->host_op && op_has(stream->host_op, OPERAND_MEMORY);
}

static bool any_stream(struct weir_device *device, bool (*test)(const struct weir_stream *stream))
{
	struct weir_stream *stream;

	list_for_each(stream, &sched_of(device)->streams, link) {
		if (test(stream))
			return true;
	}
	return false;
}

static void wait_while_any(struct weir_device *device,
			   bool (*test)(const struct weir_stream *stream), int64_t deadline)
{
	while (any_stream(device, test) && device_wait_change(device, deadline))
		;
}

/* What DEBUG_LAZY has held back is to end as well. */
static void wake_streams(struct weir_device *device)
{
	struct weir_stream *stream;

	list_for_each(stream, &sched_of(device)->streams, link) {
		stream->wanted = stream->queued;
		stream_wake(stream);
	}
}

static void set_failure(struct weir_device *device, int status, const char *message)
{
	if (device->status)
		return;
	failure_set(&device->failure, status, message);
	device->status = status;
	staging_wake(&sched_of(device)->staging);
}

/* Takes the batches in flight away from the driver, so that the streams can fail them. */
static void halt(struct weir_device *device, int64_t deadline)
{
	struct sched_device *sched = sched_of(device);

	if (sched->halt != HALT_NONE) {
		while (sched->halt != HALT_DONE && device_wait_change(device, deadline))
			;
		return;
	}
	sched->halt = HALT_BEGUN;
	wait_while_any(device, is_in_driver, deadline);
	if (device->driver->halt) {
		blocking_begin();
		device->driver->halt(device);
		blocking_end();
	}
	sched->halt = HALT_DONE;
	device_changed(device);
	wake_streams(device);
}

static void run_halt(struct job *job)
{
	struct weir_device *device = &container_of(job, struct sched_device, halt_job)->device;

	halt(device, INT64_MAX);
	device_put_locked(device);
}

void device_lose(struct weir_device *device, int status, const char *message)
{
	struct sched_device *sched = sched_of(device);
	bool first;

	sched_lock();
	/* Without references, or before it has streams, there is nothing left to fail. */
	first = !device->status && sched->refs;
	set_failure(device, status, message);
	if (first && sched->default_stream) {
		sched->refs++;
		job_post(&sched->halt_job, true);
	} else if (first) {
		sched->halt = HALT_DONE;
	}
	sched_unlock();
	if (first)
		log_error("%s", message);
}

/* A callback that aborts its own device keeps its stream busy. */
static bool others_are_busy(struct weir_device *device)
{
	const struct weir_stream *own = calling_stream();
	const size_t n_own = own && own->object.device == device;

	return device->busy_streams > n_own;
}

static void abandon_streams(struct weir_device *device)
{
	struct weir_stream *stream;
	struct weir_fence *fence;

	list_for_each(stream, &sched_of(device)->streams, link) {
		stream->abandoned = stream->state != STREAM_IDLE;
		list_for_each(fence, &stream->fences, link)
			fence_end_recorded(fence, &device->failure);
	}
}

void device_abort(struct weir_device *device, const char *message, int64_t deadline)
{
	struct sched_device *sched = sched_of(device);
	int64_t grace;

	sched_lock();
	if (device->debug & DEBUG_CHECK)
		checker->device_ending(device);
	set_failure(device, -ECANCELED, message);
	halt(device, deadline);
	wait_while_any(device, uses_borrowed_memory, deadline);

	grace = sched->aborted ? 0 : deadline_after(ABORT_GRACE);
	while (others_are_busy(device) && device_wait_change(device, grace))
		;
	sched->aborted = true;
	if (device->debug & DEBUG_CHECK)
		checker->device_done(device);
	abandon_streams(device);
	sched_unlock();
}

/* Whether all queued work ended in time. */
static bool finish_work(struct weir_device *device)
{
	int64_t deadline = deadline_after(sched_of(device)->aborted ? 0 : CLOSE_TIMEOUT);

	wake_streams(device);
	while (device->busy_streams && device_wait_change(device, deadline))
		;
	return !device->busy_streams || sched_of(device)->aborted;
}

static void put_own_streams(struct weir_device *device)
{
	struct weir_stream *stream;

	staging_close(device);
	do {
		sched_lock();
		stream = current_take(device);
		if (!stream) {
			stream = sched_of(device)->default_stream;
			sched_of(device)->default_stream = NULL;
		}
		sched_unlock();
		if (stream)
			object_put(&stream->object);
	} while (stream);
}

static void shut_down(struct weir_device *device)
{
	int64_t deadline;
	bool finished;

	sched_lock();
	finished = finish_work(device);
	if (finished && device->debug & DEBUG_CHECK)
		checker->device_done(device);
	sched_unlock();
	if (!finished) {
		log_warn("%s: aborting work that is still running 10 s after the last release",
			 device->info.name);
		device_abort(device, "the device was released while its work hung", INT64_MAX);
	}
	put_own_streams(device);

	/* Let the workers drop theirs, so that the device is gone when the last release returns. */
	sched_lock();
	deadline = deadline_after(device->busy_streams ? 0 : CLOSE_TIMEOUT);
	while (sched_of(device)->refs > 1 && device_wait_change(device, deadline))
		;
	device_put_locked(device);
	sched_unlock();
}

static void run_shut_down(struct job *job)
{
	blocking_begin();
	shut_down(&container_of(job, struct sched_device, close_job)->device);
	blocking_end();
}

void device_ref(struct weir_device *device)
{
	atomic_fetch_add_explicit(&sched_of(device)->handles, 1, memory_order_relaxed);
}

void device_unref(struct weir_device *device, bool wait)
{
	struct sched_device *sched = sched_of(device);
	bool first;

	if (atomic_fetch_sub_explicit(&sched->handles, 1, memory_order_acq_rel) != 1)
		return;
	wait = wait && !on_worker();

	/* A callback can make new handles while the device closes. */
	sched_lock();
	if (device->debug & DEBUG_CHECK)
		checker->device_ending(device);
	first = !sched->closing;
	sched->closing = true;
	if (first && !wait)
		job_post(&sched->close_job, false);
	sched_unlock();
	if (first && wait)
		shut_down(device);
}

void shutdown_init(struct sched_device *sched)
{
	job_init(&sched->halt_job, run_halt);
	job_init(&sched->close_job, run_shut_down);
}
