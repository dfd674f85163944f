// SPDX-License-Identifier: MIT
/* The start of a stream's work: into a batch, onto the host, or skipped after a failure. */
#include "lib/sched/fence.h"
#include "lib/sched/host-op.h"
#include "lib/sched/load.h"
#include "lib/sched/queue.h"
#include "lib/sched/run.h"
#include "lib/sched/timer.h"

#define MAX_SKIPS 4096 /* under the lock at a time */

/* The operations that one step offers to the driver, without the lock, and what came of that. */
struct offer {
	uint64_t issued, limit;
	struct timed_range timed;
	bool admitted; /* the queue has room for a batch */

	struct batch *batch;
	const struct weir_op *op; /* where it stopped: never a replay that the library unrolls */
	enum route route;	  /* of that operation */
	bool skipped;		  /* a replay has ended in operations that are empty */
	int status;
};

/* A batch then takes one operation, and replays are unrolled. */
static bool is_traced(const struct weir_stream *stream)
{
	return stream->object.device->debug & DEBUG_TRACE;
}

static const struct weir_op *next_op(struct weir_stream *stream)
{
	return op_list_peek(&stream->ops, &stream->issue_at);
}

static void finish_op(struct weir_stream *stream, const struct weir_op *op)
{
	op_cursor_advance(&stream->issue_at, op);
	stream->base.replayed = 0;
}

/* Steps over @part, the next operation or one of its graph's.  Whether that was all of it. */
static bool finish_part(struct weir_stream *stream, const struct weir_op *part)
{
	const struct weir_op *op = next_op(stream);

	if (part != op)
		stream->base.replayed++;
	if (op->kind == WEIR_OP_REPLAY && stream->base.replayed < op->graph->n_ops)
		return false;
	finish_op(stream, op);
	return true;
}

static enum route ask_driver(struct weir_stream *stream, const struct weir_op *op)
{
	const struct driver *driver = stream->object.device->driver;

	if (!driver->route || !traits_of(op)->for_driver)
		return ROUTE_HOST;
	return driver->route(&stream->base, op);
}

static enum route route_of(struct weir_stream *stream, const struct offer *offer,
			   const struct weir_op *op)
{
	/* Only the step's first operation can be a wait whose fence is known to be submitted. */
	if (op->kind == WEIR_OP_WAIT && offer->batch)
		return ROUTE_HOST;
	if (op->kind == WEIR_OP_REPLAY && (is_traced(stream) || stream->checked))
		return ROUTE_HOST;
	return ask_driver(stream, op);
}

/* False if it is a replay that has only empty operations left. */
static bool find_next(struct weir_stream *stream, struct offer *offer)
{
	const struct weir_op *op = next_op(stream);

	do {
		offer->op = op;
		offer->route = route_of(stream, offer, op);
		if (op->kind != WEIR_OP_REPLAY || offer->route != ROUTE_HOST)
			return true;
		offer->op = replay_op(op, stream->base.replayed);
		if (!op_is_empty(offer->op)) {
			offer->route = ask_driver(stream, offer->op);
			return true;
		}
	} while (++stream->base.replayed < op->graph->n_ops);
	return false;
}

static void set_timed(struct weir_stream *stream, const struct offer *offer)
{
	const uint64_t next = offer->issued + 1;

	stream->base.timed = offer->timed.first <= next && next <= offer->timed.last;
}

static int open_batch(struct weir_stream *stream, struct offer *offer)
{
	struct batch *batch;
	int r;

	set_timed(stream, offer);
	r = stream->object.device->driver->batch_open(&stream->base, offer->op, &batch);
	if (r < 0)
		return r;
	batch->stream = &stream->base;
	batch->first = offer->issued + 1;
	batch->op = offer->op;
	batch->opened_at = is_traced(stream) ? now_ns() : 0;
	batch->failure = (struct failure){ 0 };
	batch->counted = batch->complete = false;
	offer->batch = batch;
	return 0;
}

static int add_to_batch(struct weir_stream *stream, const struct offer *offer)
{
	if (unlikely(stream->checked) && op_has(offer->op, OPERAND_LAUNCH))
		return checker->add_launch(offer->batch, offer->op, offer->issued + 1);
	return stream->object.device->driver->batch_add(offer->batch, offer->op);
}

static void fill_batch(struct weir_stream *stream, struct offer *offer)
{
	int r = 0;

	while (r == 0 && offer->issued < offer->limit) {
		offer->skipped = !find_next(stream, offer);
		if (offer->skipped) {
			finish_op(stream, next_op(stream));
			offer->issued++;
			break;
		}
		if (offer->route != ROUTE_DEVICE || !offer->admitted)
			break;
		r = offer->batch ? 0 : open_batch(stream, offer);
		if (r == 0)
			r = add_to_batch(stream, offer);
		if (r == 0 && finish_part(stream, offer->op))
			offer->issued++;
		if (is_traced(stream))
			break;
	}
	offer->status = r < 0 ? r : 0;
}

/* Streams that wait for a fence may now leave the waiting to the device. */
static void announce_submitted(struct weir_stream *stream, uint64_t before)
{
	struct weir_stream *held;
	struct weir_fence *fence;

	list_for_each(fence, &stream->fences, link) {
		if (fence->point > stream->issued)
			break;
		if (fence->point <= before)
			continue;
		fence->base.ticket = stream->ticket;
		list_for_each(held, &fence->held, fence_link)
			stream_wake(held);
	}
}

static void set_issued(struct weir_stream *stream, uint64_t issued)
{
	uint64_t before = stream->issued;

	stream->issued = issued;
	if (stream->n_batches)
		announce_submitted(stream, before);
}

static void adopt_batch(struct weir_stream *stream, struct batch *batch, int status)
{
	list_append(&stream->batches, &batch->link);
	stream->n_batches++;
	if (status < 0) {
		stream_fail_here(stream, batch->first, status);
		batch->complete = true;
		return;
	}
	stream->ticket = batch->ticket;
	if (!batch->complete)
		queue_count(batch);
}

/* Offers the driver what comes next, and submits what it takes. */
static void submit(struct weir_stream *stream, struct offer *offer)
{
	struct failure failure = { 0 };
	int r = 0;

	stream_enter(stream, STREAM_IN_DRIVER);
	fill_batch(stream, offer);
	if (offer->status < 0)
		failure_catch(&failure, offer->status);
	if (offer->batch) {
		set_timed(stream, offer);
		r = stream->object.device->driver->batch_submit(offer->batch);
	}
	stream_resume(stream);

	if (failure.status) {
		stream_fail(stream, offer->issued + 1, &failure);
		failure_clear(&failure);
	}
	if (offer->batch)
		adopt_batch(stream, offer->batch, r);
	set_issued(stream, offer->issued);
}

static void carry_out(struct weir_stream *stream, const struct weir_op *op, enum host_need need,
		      uint64_t limit)
{
	const bool in_pieces = op->kind == WEIR_OP_LOAD &&
			       stream->object.device->driver->load_start;
	const uint64_t most = is_traced(stream) ? 1 : limit - stream->issued;
	size_t count = 1;
	int64_t start = is_traced(stream) ? now_ns() : 0;
	int r = failure_raise(&stream->failure);

	if (op->kind == WEIR_OP_CALL && stream->checked)
		checker->calling_back(stream);
	/* Nobody else may be waiting for the device on the other streams' behalf. */
	if (need != HOST_BRIEF)
		queue_watch(queue_of(stream));

	stream->host_op = op;
	stream_enter(stream, need == HOST_BRIEF ? STREAM_ON_HOST : STREAM_BLOCKED);
	if (in_pieces)
		count = loads_count(stream, most);
	r = in_pieces ? loads_run(stream, count) : host_op_run(stream, op, r);
	stream_resume(stream);
	stream->host_op = NULL;

	if (start)
		tracer->op_ran(stream, op, start, now_ns());
	if (r < 0)
		stream_fail_here(stream, stream->issued + 1, r);
	stream->issued += finish_part(stream, op);
	while (--count)
		stream->issued += finish_part(stream, next_op(stream));
}

static bool run_on_host(struct weir_stream *stream, const struct weir_op *op, uint64_t limit,
			const struct waiter *waiter)
{
	const enum host_need need = host_op_need(op);

	if (stream->n_batches)
		return false;
	/* The next step takes up the device's failure. */
	if (stream->object.device->status && !stream->failure.status)
		return true;
	if ((need == HOST_WORKER && waiter) || (need == HOST_LONG && !has_time(waiter)))
		stream_leave_to_worker(stream);
	else
		carry_out(stream, op, need, limit);
	return true;
}

/* A failed stream's work is skipped, but its callbacks are still called, in order. */
static bool skip(struct weir_stream *stream, uint64_t limit, const struct waiter *waiter)
{
	const struct weir_op *op = next_op(stream);

	queue_leave_line(stream);
	list_remove(&stream->fence_link);
	if (stream->n_batches)
		return false;
	if (op->kind == WEIR_OP_CALL)
		return run_on_host(stream, op, limit, waiter);

	limit = min_u64(limit, stream->issued + MAX_SKIPS);
	while (stream->issued < limit && (op = next_op(stream))->kind != WEIR_OP_CALL) {
		if (op_has(op, OPERAND_FILE))
			stream->file_done += op_slice(op)->size;
		finish_op(stream, op);
		stream->issued++;
	}
	return true;
}

static void cancel(struct weir_stream *stream, char *message)
{
	stream_fail(stream, stream->issued + 1, &(struct failure){ -ECANCELED, message });
}

/* Holds the wait on the host: in a queue it would block the streams that share that queue. */
static bool hold(struct weir_stream *stream, const struct weir_op *op)
{
	struct weir_device *device = stream->object.device;
	struct weir_fence *fence = fence_of(op->fence);

	queue_leave_line(stream);
	if (is_traced(stream)) {
		/* In a trace, a wait begins when the work before it has ended. */
		if (stream->n_batches)
			return false;
		tracer->stream_waits(stream, fence);
	}
	if (stream_pass_fence(stream, stream->issued + 1, fence)) {
		finish_op(stream, op);
		set_issued(stream, stream->issued + 1);
		return true;
	}
	if (!sched_of(device)->closing || (fence->stream && fence->stream->object.device == device))
		return false;
	cancel(stream, "the device was released while a fence held this work");
	return true;
}

/* Whether all the work before @fence is submitted to @stream's device, and some is in flight. */
static bool device_can_wait(const struct weir_stream *stream, const struct weir_fence *fence)
{
	const struct weir_stream *source = fence->stream;

	return !is_traced(stream) && source && source->object.device == stream->object.device &&
	       source->issued >= fence->point && source->n_batches && !source->failure.status;
}

static bool offer_to_driver(struct weir_stream *stream, uint64_t limit, const struct waiter *waiter)
{
	struct offer offer = {
		.issued = stream->issued,
		.limit = limit,
		.timed = timers_range(stream),
		.admitted = queue_admits(stream),
	};

	submit(stream, &offer);
	if (offer.route == ROUTE_DEVICE && !offer.admitted) {
		queue_join_line(stream);
		return false;
	}
	queue_leave_line(stream);
	if (offer.batch || offer.status < 0 || offer.skipped)
		return true;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): something is always offered */
	if (offer.op->kind == WEIR_OP_WAIT)
		return hold(stream, offer.op);
	return offer.route == ROUTE_HOST && run_on_host(stream, offer.op, limit, waiter);
}

static bool start_next(struct weir_stream *stream, uint64_t limit, const struct waiter *waiter)
{
	const struct weir_op *op = next_op(stream);

	if (op->kind == WEIR_OP_WAIT && !device_can_wait(stream, fence_of(op->fence)))
		return hold(stream, op);
	if (stream->n_batches && stream->n_batches >= stream->object.device->depth)
		return false;
	return offer_to_driver(stream, limit, waiter);
}

/* Batches end at fences, which then wait for no later work and share no later failure. */
static uint64_t issue_limit(const struct weir_stream *stream)
{
	uint64_t limit = min_u64(stream->reset_at, stream->wanted);
	struct weir_fence *fence;

	list_for_each(fence, &stream->fences, link) {
		if (fence->point > stream->issued)
			return min_u64(limit, fence->point);
	}
	return limit;
}

bool stream_issue(struct weir_stream *stream, const struct waiter *waiter)
{
	uint64_t limit = issue_limit(stream);

	if (stream->issued == limit)
		return false;
	stream_fail(stream, stream->issued + 1, &stream->object.device->failure);
	if (stream->reset_at != NO_RESET)
		cancel(stream, "the stream was reset");
	if (unlikely(stream->checked) && !stream->failure.status)
		stream_fail_here(stream, stream->issued + 1, checker->issuing(stream, &limit));
	if (stream->failure.status)
		return skip(stream, limit, waiter);
	return start_next(stream, limit, waiter);
}
