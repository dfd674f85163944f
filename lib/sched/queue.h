/* SPDX-License-Identifier: MIT */
/*
 * A device's queues: which stream runs on which, who may submit next, and who
 * waits for the device.  All but queues_start() need the lock.
 */
#ifndef WEIR_QUEUE_H
#define WEIR_QUEUE_H

#include "lib/sched/stream.h"

struct queue {
	struct weir_device *device;
	uint32_t n_streams, n_urgent;
	uint32_t in_flight;
	int64_t cost_ns;  /* of the batches in flight */
	struct list line; /* streams that wait for room */
	struct job poll_job;
	bool polling;
};

int queues_start(struct weir_device *device);
void queues_stop(struct weir_device *device);

static inline struct queue *queue_of(const struct weir_stream *stream)
{
	return &sched_of(stream->object.device)->queues[stream->base.queue];
}

void queue_attach(struct weir_stream *stream);
void queue_detach(struct weir_stream *stream);

/* Whether @stream may submit a batch now. */
bool queue_admits(const struct weir_stream *stream);
/* Has @stream woken when it may. */
void queue_join_line(struct weir_stream *stream);
void queue_leave_line(struct weir_stream *stream);
void queue_count(struct batch *batch);
void queue_uncount(struct batch *batch);

/* Whether there are batches to wait for, and nobody does. */
bool queue_needs_poll(const struct queue *queue);
/* Waits for a batch, but never for long, without the lock.  The caller holds the device. */
void queue_poll(struct queue *queue, int64_t deadline);
/* Has a worker do that, if it is needed. */
void queue_watch(struct queue *queue);

#endif
