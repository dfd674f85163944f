// SPDX-License-Identifier: MIT
/* Builds a graph from a stream's calls, and destroys it. */
#include <stdlib.h>

#include "lib/sched/capture.h"
#include "lib/sched/replay.h"

static void graph_destroy(struct object *object)
{
	struct weir_graph *graph = container_of(object, struct weir_graph, object);
	struct garbage garbage = { 0 };

	if (graph->created && object->device->driver->graph_destroy)
		object->device->driver->graph_destroy(graph);
	for (size_t i = 0; i < graph->n_ops; i++)
		op_put(graph->nodes[i].op, &garbage);
	garbage_destroy(&garbage);
	sched_lock();
	op_list_clear(&graph->ops);
	sched_unlock();
	replays_free_spares(graph);
	free(graph->slot_used);
	free(graph->open);
	free(graph->nodes);
	free(graph->timers);
	free(graph);
}

/* From the end, where a stop's start usually is. */
static struct graph_timer *find_timer(struct weir_graph *graph, const struct driver_timer *timer)
{
	for (size_t i = graph->n_timers; i > 0; i--) {
		if (graph->timers[i - 1].timer == timer)
			return &graph->timers[i - 1];
	}
	return NULL;
}

static int note_timer(struct weir_graph *graph, const struct weir_op *op)
{
	struct graph_timer *entry = find_timer(graph, op->timer), *timers;

	if (op->kind == WEIR_OP_TIMER_STOP && !(entry && entry->running))
		return fail(-EINVAL, "timer stop: %s was not started in this capture",
			    name_of(op->timer));
	if (!entry) {
		timers = reallocarray(graph->timers, graph->n_timers + 1, sizeof(*timers));
		if (!timers)
			return fail_memory();
		graph->timers = timers;
		entry = &timers[graph->n_timers++];
		entry->timer = op->timer;
	}
	entry->running = op->kind == WEIR_OP_TIMER_START;
	return 0;
}

/* @array, or a larger one, with room for an item after its @count.  NULL without memory. */
static void *make_room(void *array, size_t count, size_t size)
{
	const bool full = (count & (count - 1)) == 0; /* it doubles */

	return full ? reallocarray(array, max_u64(2 * count, 1), size) : array;
}

static int make_room_for_node(struct weir_graph *graph)
{
	struct graph_node *nodes = make_room(graph->nodes, graph->n_ops, sizeof(*nodes));
	uint32_t *open;

	if (!nodes)
		return fail_memory();
	graph->nodes = nodes;
	open = make_room(graph->open, graph->n_open, sizeof(*open));
	if (!open)
		return fail_memory();
	graph->open = open;
	return 0;
}

int slot_refuse(const char *what)
{
	return fail(-EINVAL,
		    "%s: a slot has no memory, and serves only in the capture that added it", what);
}

static bool is_slot_of(const struct weir_graph *graph, const struct weir_buffer *slot)
{
	return graph && graph_slot_of(slot)->graph_id == graph->object.label.id;
}

bool capture_has_slot(const struct weir_stream *stream, const struct weir_buffer *slot)
{
	bool has;

	sched_lock();
	has = is_slot_of(stream->capture, slot);
	sched_unlock();
	return has;
}

/* An unsized copy has one such side, and one byte stands for the other. */
static bool may_be_unsized(const struct weir_op *op)
{
	if (op->kind == WEIR_OP_COPY)
		return op->dst.size == 1 || op->src.size == 1;
	return op->kind == WEIR_OP_FILL || op_has(op, OPERAND_LAUNCH);
}

static int note_slots(struct weir_graph *graph, const struct weir_op *op, bool *open)
{
	struct op_access access;

	op_for_each_access(access, op) {
		const struct weir_buffer *buffer = access.slice->buffer;

		if (!buffer_is_slot(buffer))
			continue;
		if (!is_slot_of(graph, buffer))
			return slot_refuse(op_name(op));
		if (slice_is_unsized(access.slice) && !may_be_unsized(op))
			return fail(-EINVAL, "%s: it needs a size, and cannot take all of slot %u",
				    op_name(op), graph_slot_of(buffer)->number);
		graph->slot_used[graph_slot_of(buffer)->number] = true;
		*open = true;
	}
	return 0;
}

static int add_op(struct weir_graph *graph, const struct weir_op *op, bool open_launch)
{
	struct graph_node node = { .open = open_launch, .open_launch = open_launch };
	int r = op_has(op, OPERAND_TIMER) ? note_timer(graph, op) :
					    note_slots(graph, op, &node.open);

	if (r == 0)
		r = make_room_for_node(graph);
	if (r == 0)
		r = op_list_append(&graph->ops, op);
	if (r < 0)
		return r;
	op_get(op);
	node.op = op_list_peek(&graph->ops, &graph->end);
	op_cursor_advance(&graph->end, node.op);
	if (node.open) {
		node.offset = graph->open_size;
		graph->open_size += node.op->length;
		graph->open[graph->n_open++] = graph->n_ops;
	}
	graph->n_open_launches += open_launch;
	if (op_buffer_flags(op) & BUFFER_WRAPPED)
		graph->uses_wrapped = true;
	graph->nodes[graph->n_ops++] = node;
	return 0;
}

static int add_replay(struct weir_graph *graph, const struct weir_op *replay)
{
	const struct weir_op *op;
	size_t index = 0;
	int r = 0;

	while (r == 0 && (op = replay_next(replay, &index)))
		r = add_op(graph, op, false);
	return r;
}

int capture_add(struct weir_stream *stream, const struct weir_op *op)
{
	struct weir_graph *graph = stream->capture;
	bool replay = op->kind == WEIR_OP_REPLAY, open_launch;

	if (!traits_of(op)->capturable)
		return capture_refuse(stream, op_name(op));
	if (graph->n_ops + (replay ? op->graph->n_ops : 1) > GRAPH_MAX_OPS)
		return fail(-E2BIG, "%s: a graph holds at most %u operations", op_name(op),
			    GRAPH_MAX_OPS);
	if (replay)
		return add_replay(graph, op);
	open_launch = op_has(op, OPERAND_LAUNCH) && graph->next_launch_open;
	if (open_launch)
		graph->next_launch_open = false;
	return add_op(graph, op, open_launch);
}

int capture_spoil(struct weir_stream *stream, int status)
{
	if (status < 0 && stream->capture)
		failure_catch(&stream->capture_failure, status);
	return status;
}

int capture_refuse(struct weir_stream *stream, const char *call)
{
	if (!stream->capture)
		return 0;
	return capture_spoil(stream,
			     fail(-EBUSY, "%s: not while %s is capturing", call, name_of(stream)));
}

static int check_begin(struct weir_stream *stream)
{
	if (stream == sched_of(stream->object.device)->default_stream)
		return fail(-EINVAL, "begin capture: the default stream is shared; "
				     "create a stream to capture on");
	return capture_refuse(stream, "begin capture");
}

int capture_begin(struct weir_stream *stream)
{
	struct weir_graph *graph = calloc(1, sizeof(*graph));
	int r;

	if (!graph)
		return stream_refuse(stream, fail_memory());
	object_init(&graph->object, stream->object.device, "graph", graph_destroy);
	sched_lock();
	r = check_begin(stream);
	if (r == 0)
		stream->capture = graph;
	sched_unlock();
	if (r < 0)
		object_put(&graph->object);
	return r;
}

static void slot_destroy(struct object *object)
{
	free(container_of(object, struct graph_slot, buffer.object));
}

static int check_capturing(const struct weir_stream *stream, const char *call)
{
	if (!stream->capture)
		return fail(-EINVAL, "%s: %s is not capturing", call, name_of(stream));
	return 0;
}

static int number_slot(struct weir_graph *graph, struct graph_slot *slot)
{
	bool *used;

	if (graph->n_slots == GRAPH_MAX_SLOTS)
		return fail(-E2BIG, "add slot: a graph has at most %u slots", GRAPH_MAX_SLOTS);
	used = make_room(graph->slot_used, graph->n_slots, sizeof(*used));
	if (!used)
		return fail_memory();
	graph->slot_used = used;
	slot->graph_id = graph->object.label.id;
	slot->number = graph->n_slots++;
	used[slot->number] = false;
	return 0;
}

int capture_add_slot(struct weir_stream *stream, struct weir_buffer **out)
{
	struct graph_slot *slot = malloc(sizeof(*slot));
	int r;

	if (!slot)
		return stream_refuse(stream, fail_memory());
	slot->buffer =
		(struct weir_buffer){ .size = WEIR_WHOLE, .flags = BUFFER_SLOT, .dma_buf.fd = -1 };
	object_init(&slot->buffer.object, stream->object.device, "slot", slot_destroy);
	sched_lock();
	r = check_capturing(stream, "add slot");
	if (r == 0)
		r = capture_spoil(stream, number_slot(stream->capture, slot));
	sched_unlock();
	if (r < 0)
		object_put(&slot->buffer.object);
	else
		*out = &slot->buffer;
	return r;
}

int capture_open_launch(struct weir_stream *stream)
{
	int r;

	sched_lock();
	r = check_capturing(stream, "open launch");
	if (r == 0 && stream->capture->next_launch_open)
		r = capture_spoil(stream,
				  fail(-EINVAL, "open launch: the next one is open already"));
	if (r == 0)
		stream->capture->next_launch_open = true;
	sched_unlock();
	return r;
}

int capture_empty_launch(struct weir_stream *stream, const struct weir_op *op)
{
	struct weir_op noted;
	int r = 0;

	op = stream_note(stream, op, &noted);
	sched_lock();
	if (stream->capture && stream->capture->next_launch_open)
		r = capture_spoil(stream, capture_add(stream, op));
	sched_unlock();
	return r;
}

static int finish_graph(struct weir_graph *graph, const struct failure *refusal, bool deferred)
{
	const struct driver *driver = graph->object.device->driver;
	int r;

	if (failure_raise(refusal) < 0)
		return fail_in(refusal->status, "end capture: a call was refused");
	if (graph->next_launch_open)
		return fail(-EINVAL, "end capture: a launch was opened, and none followed");
	for (size_t i = 0; i < graph->n_timers; i++) {
		if (graph->timers[i].running)
			return fail(-EINVAL, "end capture: %s was started and not stopped",
				    name_of(graph->timers[i].timer));
	}
	r = driver->graph_create && !deferred ? driver->graph_create(graph) : 0;
	graph->created = r == 0;
	return r;
}

int capture_end(struct weir_stream *stream, bool deferred, struct weir_graph **out)
{
	struct weir_graph *graph;
	struct failure refusal;
	int r;

	sched_lock();
	graph = stream->capture;
	refusal = stream->capture_failure;
	stream->capture = NULL;
	stream->capture_failure = (struct failure){ 0 };
	sched_unlock();
	if (!graph)
		return fail(-EINVAL, "end capture: %s is not capturing", name_of(stream));

	r = finish_graph(graph, &refusal, deferred);
	failure_clear(&refusal);
	if (r < 0)
		object_put(&graph->object);
	else
		*out = graph;
	return r;
}
