// SPDX-License-Identifier: MIT
/* The scheduler's end of struct driver_events.  Those that need the lock take it. */
#include "lib/sched/process.h"
#include "lib/sched/queue.h"
#include "lib/sched/run.h"
#include "lib/sched/timer.h"

static void batch_ended(struct batch *batch, int status, const char *message)
{
	sched_lock();
	failure_set(&batch->failure, status, message);
	batch->complete = true;
	if (unlikely(tracer))
		batch->completed_at = now_ns();
	stream_wake(stream_of(batch->stream));
	queue_uncount(batch);
	sched_unlock();
}

static void batch_timed(struct batch *batch, int64_t ns, int64_t end)
{
	struct stream_trace *trace = &stream_of(batch->stream)->trace;

	trace->device_ns = ns > 0 ? ns : 1;
	trace->device_end = end;
}

static int timer_reached(struct driver_stream *stream, const struct weir_op *op, uint64_t ns)
{
	return timer_mark(stream_of(stream), op, ns);
}

static void timer_measured(struct driver_stream *stream, struct driver_timer *timer, uint64_t ns)
{
	sched_lock();
	timer_set_elapsed(timer_of(timer), stream_of(stream), ns);
	sched_unlock();
}

static void run_upkeep(struct job *job)
{
	struct sched_device *sched = container_of(job, struct sched_device, upkeep_job);

	blocking_begin();
	sched->device.driver->upkeep(&sched->device);
	blocking_end();
	sched->n_upkeeps--;
	process_device_changed();
	device_put_locked(&sched->device);
}

static void upkeep_wanted(struct weir_device *device)
{
	struct sched_device *sched = sched_of(device);

	sched_lock();
	if (sched->refs && !sched->upkeep_job.due && !process_is_exiting()) {
		sched->refs++;
		sched->n_upkeeps++;
		job_post(&sched->upkeep_job, false);
	}
	sched_unlock();
}

static const struct driver_events events = {
	.batch_ended = batch_ended,
	.batch_timed = batch_timed,
	.device_lost = device_lose,
	.timer_reached = timer_reached,
	.timer_measured = timer_measured,
	.upkeep_wanted = upkeep_wanted,
};

void events_init(struct sched_device *sched)
{
	sched->device.events = &events;
	job_init(&sched->upkeep_job, run_upkeep);
}
