// SPDX-License-Identifier: MIT
/* The end of a stream's work: batches, then their operations' objects, then the fences. */
#include "lib/sched/fence.h"
#include "lib/sched/queue.h"
#include "lib/sched/run.h"
#include "lib/sched/timer.h"

static struct batch *oldest_batch(const struct weir_stream *stream)
{
	return list_first(&stream->batches, struct batch, link);
}

static bool batch_is_over(const struct batch *batch)
{
	return batch && (batch->complete || sched_of(batch->stream->device)->halt == HALT_DONE);
}

/* The last operation that is issued and has no part in a batch. */
static uint64_t completed(const struct weir_stream *stream)
{
	return oldest_batch(stream) ? oldest_batch(stream)->first - 1 : stream->issued;
}

static bool has_failed(const struct weir_stream *stream, uint64_t number)
{
	return stream->failure.status && stream->failed_at <= number;
}

bool stream_can_retire(const struct weir_stream *stream)
{
	return stream->retired < completed(stream) || batch_is_over(oldest_batch(stream));
}

static void retire_batch(struct weir_stream *stream, struct batch *batch)
{
	struct weir_device *device = stream->object.device;
	const struct batch before = *batch;
	uint64_t first = batch->first;
	bool ran;
	int r;

	queue_uncount(batch);
	list_remove(&batch->link);
	stream->n_batches--;
	stream_fail(stream, first, &batch->failure);
	stream_fail(stream, first, &device->failure);
	failure_clear(&batch->failure);
	ran = !has_failed(stream, first);

	stream_enter(stream, STREAM_IN_DRIVER);
	r = device->driver->batch_retire(batch, ran);
	stream_resume(stream);
	if (r < 0)
		stream_fail_here(stream, first, r);
	else if (ran && device->debug & DEBUG_TRACE)
		tracer->op_ran(stream, before.op, before.opened_at, before.completed_at);
}

/* A wait that the device kept is over only once the other stream has retired its side too. */
static bool wait_is_over(struct weir_stream *stream, struct weir_fence *fence, uint64_t number)
{
	if (!has_failed(stream, number))
		return stream_pass_fence(stream, number, fence);
	if (stream_held_by(stream) == fence)
		list_remove(&stream->fence_link); /* the fence may outlive the stream */
	return true;
}

static bool may_release(struct weir_stream *stream, const struct weir_op *op, uint64_t number)
{
	bool may;

	if (op->kind != WEIR_OP_WAIT && !stream->checked)
		return true;
	sched_lock();
	may = op->kind != WEIR_OP_WAIT || wait_is_over(stream, fence_of(op->fence), number);
	if (may && stream->checked)
		checker->op_retired(stream, op, number, !has_failed(stream, number));
	sched_unlock();
	return may;
}

/* Drops the references of completed operations.  False if a wait among them is not over. */
static bool release_ops(struct weir_stream *stream)
{
	struct weir_fence *next = list_first(&stream->fences, struct weir_fence, link);
	uint64_t number = stream->released, last = completed(stream);
	bool held = false;

	/* Stop at a fence: the checker orders it after all that has retired when it ends. */
	if (stream->checked && next)
		last = min_u64(last, next->point);
	if (number >= last)
		return true;
	sched_unlock();
	for (; number < last && !stream->garbage.file; number++) {
		const struct weir_op *op = op_list_peek(&stream->ops, &stream->release_at);

		held = !may_release(stream, op, number + 1);
		if (held)
			break;
		if (op_has(op, OPERAND_GRAPH))
			stream->replay_bytes -= op->graph->open_size;
		op_put(op, &stream->garbage);
		op_cursor_advance(&stream->release_at, op);
	}
	sched_lock();
	stream->released = number;
	op_list_trim(&stream->ops, &stream->release_at);
	return !held;
}

static void end_reset(struct weir_stream *stream)
{
	stream->reset_at = NO_RESET;
	stream->base.resets++;
	if (stream->failure.status)
		stream->failures_cleared++;
	failure_clear(&stream->failure);
	timers_clear_marks(stream);
	device_changed(stream->object.device);
}

void stream_end_fences(struct weir_stream *stream)
{
	struct weir_fence *fence;

	list_for_each(fence, &stream->fences, link) {
		if (fence->point > stream->retired)
			break;
		fence_end_recorded(fence,
				   has_failed(stream, fence->point) ? &stream->failure : NULL);
	}
	if (stream->retired == stream->reset_at)
		end_reset(stream);
}

bool stream_retire(struct weir_stream *stream, const struct waiter *waiter)
{
	bool released;

	if (batch_is_over(oldest_batch(stream)))
		retire_batch(stream, oldest_batch(stream));
	released = release_ops(stream);

	/* Before any fence ends, so that a waiter finds the memory and descriptors given back. */
	if (!garbage_is_empty(&stream->garbage)) {
		if (!has_time(waiter)) {
			stream_leave_to_worker(stream);
			return true;
		}
		queue_leave_line(stream);
		queue_watch(queue_of(stream));
		blocking_begin();
		garbage_destroy(&stream->garbage);
		blocking_end();
	}
	stream->retired = stream->released;
	stream_end_fences(stream);
	if (!released)
		queue_leave_line(stream);
	return released;
}
