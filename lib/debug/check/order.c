// SPDX-License-Identifier: MIT
/* Follows the order that fences, syncs and waits establish, and checks work as it retires. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/debug/check/internal.h"
#include "lib/op/graph.h"
#include "lib/sched/fence.h"

static struct checked_stream *slots[MAX_SLOTS];
static uint32_t n_slots;
static struct vclock *host; /* the work that the program knows to be done */
static uint64_t last_serial;
static bool given_up;

void check_give_up(void)
{
	if (!given_up)
		log_warn("check: stopped: out of memory, or over %d streams", MAX_SLOTS);
	given_up = true;
	borrows_stop();
}

static void join(struct vclock **clock, const struct vclock *other)
{
	if (!vclock_join(clock, other))
		check_give_up();
}

struct checked_stream *stream_in_slot(uint32_t slot)
{
	return slots[slot];
}

bool host_has_seen(const struct stamp *stamp)
{
	return clock_includes(host, stamp);
}

struct description describe_part(const struct part *part)
{
	const struct weir_op *op = part->op;
	char kernel[sizeof(struct label_copy) + 4] = "", graph[sizeof(kernel)] = "";
	struct description out;

	if (op_has(op, OPERAND_LAUNCH))
		snprintf(kernel, sizeof(kernel), " of %s", name_of(op->launch.kernel));
	if (part->graph)
		snprintf(graph, sizeof(graph), " in %s", name_of(part->graph));
	snprintf(out.text, sizeof(out.text), "%s%s%s%s", part->pending->blocking ? "blocking " : "",
		 op_name(op), kernel, graph);
	return out;
}

struct label_copy slot_name(uint32_t slot)
{
	const struct checked_stream *checked = slots[slot];

	return checked->stream ? label_name(&checked->stream->object.label) : checked->name;
}

/*
 * A stream that reuses a slot counts as ordered after the slot's last stream.  That
 * hides no race if the host has seen that stream end, so such slots come first.
 */
static struct checked_stream *find_free_slot(void)
{
	struct checked_stream *unseen = NULL;

	for (uint32_t slot = 0; slot < n_slots; slot++) {
		if (slots[slot]->stream)
			continue;
		if (vclock_at(host, slot) >= slots[slot]->base)
			return slots[slot];
		unseen = slots[slot];
	}
	if (n_slots == MAX_SLOTS)
		return unseen;
	slots[n_slots] = calloc(1, sizeof(struct checked_stream));
	if (!slots[n_slots])
		return NULL;
	slots[n_slots]->slot = n_slots;
	return slots[n_slots++];
}

void check_stream_created(struct weir_stream *stream)
{
	struct checked_stream *checked = find_free_slot();

	if (!checked) {
		check_give_up();
		return;
	}
	vclock_put(checked->clock);
	*checked = (struct checked_stream){ .stream = stream,
					    .slot = checked->slot,
					    .base = checked->base };
	list_init(&checked->pending);
	list_init(&checked->launches);
	stream->checked = checked;
}

void check_stream_destroyed(struct weir_stream *stream)
{
	struct checked_stream *checked = stream->checked;

	if (checked->results)
		object_put(&checked->results->object);
	sched_lock();
	checked->name = slot_name(checked->slot);
	checked->base += stream->queued;
	checked->stream = NULL;
	sched_unlock();
}

/* Whether the program's own code may run, in order, between @op and the work after it. */
static bool lets_host_run(const struct weir_op *op)
{
	const struct weir_stream *source;

	if (op->kind != WEIR_OP_WAIT)
		return op->kind == WEIR_OP_CALL;
	source = fence_of(op->fence)->stream;
	return !fence_of(op->fence)->ended &&
	       (!source || !source->checked ||
		source->retired < source->checked->host_access_until);
}

/* The operations that @op stands for: itself, or its graph's. */
struct parts {
	const struct weir_op *op;
	size_t index;
};

static const struct weir_op *next_part(struct parts *parts)
{
	if (parts->op->kind == WEIR_OP_REPLAY)
		return replay_next(parts->op, &parts->index);
	return parts->index++ ? NULL : parts->op;
}

void check_queued(struct weir_stream *stream, const struct weir_op *op, bool blocking)
{
	struct pending_op *pending = given_up ? NULL : malloc(sizeof(*pending));
	struct checked_stream *checked = stream->checked;
	struct parts parts = { .op = op };
	const struct weir_op *part;

	if (!pending) {
		check_give_up();
		return;
	}
	*pending = (struct pending_op){
		.stamp = { checked->slot, checked->base + stream->queued, ++last_serial,
			   site_here() },
		.host = vclock_get(host),
		.user = op->kind == WEIR_OP_CALL ? op->call.user : NULL,
		.blocking = blocking,
		.after_failure = stream->failure.status || stream->object.device->status,
	};
	list_init(&pending->writes);
	list_append(&checked->pending, &pending->link);
	if (lets_host_run(op))
		checked->host_access_until = stream->queued;
	while ((part = next_part(&parts))) {
		borrows_add(checked, part, &pending->stamp, blocking);
		unwritten_queued(pending, part);
	}
}

/*
 * Work that did not run is still checked for races if in another run it would: a
 * reset, an abort or the exit cancelled it, or a write's source was gone too soon.
 */
static bool could_have_run(struct checked_stream *checked, const struct weir_op *op,
			   const struct pending_op *pending, bool ran)
{
	const int status = checked->stream->failure.status;

	if (ran || op->kind == WEIR_OP_CALL || op->kind == WEIR_OP_WAIT)
		checked->order_lost = !ran;
	if (ran)
		return true;
	if (checked->order_lost || pending->after_failure)
		return false;
	return status == -ECANCELED || status == -EFAULT;
}

static void advance_clock(struct checked_stream *checked, const struct weir_op *op,
			  const struct pending_op *pending)
{
	join(&checked->clock, pending->host);
	if (op->kind == WEIR_OP_WAIT)
		join(&checked->clock, fence_of(op->fence)->clock);
	/* A callback may have waited for any thread, by any means. */
	if (op->kind == WEIR_OP_CALL)
		join(&checked->clock, host);
	if (!vclock_raise(&checked->clock, checked->slot, pending->stamp.tick))
		check_give_up();
}

static void check_parts(struct checked_stream *checked, const struct weir_op *op,
			const struct pending_op *pending, uint64_t number, bool ran)
{
	const bool may_race = could_have_run(checked, op, pending, ran);
	struct part part = { checked, pending,
			     .graph = op_has(op, OPERAND_GRAPH) ? op->graph : NULL };
	struct parts parts = { .op = op };

	while (!given_up && (part.op = next_part(&parts))) {
		if (may_race)
			races_check(&part);
		if (!ran || !launches_check(&part, number))
			unwritten_check_part(&part, ran);
	}
}

void check_retired(struct weir_stream *stream, const struct weir_op *op, uint64_t number, bool ran)
{
	struct checked_stream *checked = stream->checked;
	struct pending_op *pending = list_first(&checked->pending, struct pending_op, link);

	/* What was queued after the checker gave up has none. */
	if (pending && pending->stamp.tick == checked->base + number) {
		advance_clock(checked, op, pending);
		check_parts(checked, op, pending, number, ran);
		borrows_retired(&pending->stamp, ran);
		unwritten_retired(pending);
		list_remove(&pending->link);
		vclock_put(pending->host);
		free(pending);
	}
	launches_retired(checked, number);
}

static void host_learns(const struct vclock *clock)
{
	join(&host, clock);
	borrows_give_back(NULL);
}

void check_fence_ended(struct weir_fence *fence, struct weir_stream *stream)
{
	if (!stream)
		fence->clock = vclock_get(host);
	else if (stream->checked)
		fence->clock = vclock_get(stream->checked->clock);
}

void check_fence_destroyed(struct weir_fence *fence)
{
	vclock_put(fence->clock);
}

void check_fence_seen(const struct weir_fence *fence)
{
	host_learns(fence->clock);
}

/* The callback may tell any thread, by any means. */
void check_calling_back(struct weir_stream *stream)
{
	host_learns(stream->checked->clock);
}

void check_device_done(struct weir_device *device)
{
	struct weir_stream *stream;

	list_for_each(stream, &sched_of(device)->streams, link) {
		if (stream->checked)
			join(&host, stream->checked->clock);
	}
	borrows_give_back(device);
}
