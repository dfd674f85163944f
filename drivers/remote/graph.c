// SPDX-License-Identifier: MIT
/* Divides a graph into the runs that the daemon keeps. */
#include <stdlib.h>

#include "drivers/remote/encode.h"
#include "drivers/remote/graph.h"
#include "drivers/remote/request.h"

/* A shorter run between other operations costs less to send again than to keep in the daemon. */
#define MIN_RUN 8

/* A graph's priv. */
struct runs {
	struct wire_bytes list; /* struct run */
	struct failure failure; /* until it is awaited */
};

struct builder {
	struct weir_graph *graph;
	struct connection *connection;
	struct run run;
	struct wire_bytes body; /* the run, encoded */
};

static void run_fini(struct run *run)
{
	wire_bytes_free(&run->slots);
	wire_bytes_free(&run->launches);
}

static int append_number(struct wire_bytes *numbers, uint32_t number)
{
	uint32_t *at = wire_grow(numbers, sizeof(*at));

	if (!at)
		return -ENOMEM;
	*at = number;
	return 0;
}

/* The graph's list takes the builder's run over. */
static int keep_run(struct builder *builder)
{
	struct runs *runs = builder->graph->priv;
	struct request *request = malloc(sizeof(*request));
	struct run *run = request ? wire_grow(&runs->list, sizeof(*run)) : NULL;

	if (!run) {
		free(request);
		return fail_memory();
	}
	*request = (struct request){
		.type = WEIR_WIRE_GRAPH,
		.body = builder->body.data,
		.size = builder->body.size,
		.creates = true,
	};
	request_post(builder->connection, request);
	*run = builder->run;
	run->request = request;
	run->size = request->size;
	builder->run = (struct run){ 0 };
	return 0;
}

/* Ends the run, and begins the next at operation @index. */
static int next_run(struct builder *builder, size_t index)
{
	const size_t length = builder->run.end - builder->run.first;
	const int r = length >= MIN_RUN || (length && length == builder->graph->n_ops) ?
			      keep_run(builder) :
			      0;

	run_fini(&builder->run);
	builder->run = (struct run){ .first = index, .end = index };
	builder->body.size = 0;
	return r;
}

/* An operation's length here is more than it takes of the values, or twice over of the body. */
static bool has_room(const struct builder *builder, const struct graph_node *node)
{
	const size_t body_size = builder->body.size + 2 * (size_t)node->op->length;

	if (!node->open && !builder->run.values_size)
		return body_size <= WEIR_WIRE_MAX_GRAPH;
	return body_size <= WEIR_WIRE_MAX_OPEN_GRAPH &&
	       builder->run.values_size + node->op->length <= WEIR_WIRE_MAX_VALUES;
}

/* Each run numbers its slots anew, and a slot's id is its number in the latest. */
static int declare_slot(struct builder *builder, struct weir_buffer *slot)
{
	struct run *run = &builder->run;
	const uint32_t *numbers = (const uint32_t *)run->slots.data;
	const uint32_t count = run->slots.size / sizeof(*numbers);
	const uint32_t last = id_of(slot) & ~WEIR_WIRE_SLOT;

	if (last < count && numbers[last] == graph_slot_of(slot)->number)
		return 0;
	set_id(slot, WEIR_WIRE_SLOT | count);
	run->values_size += sizeof(struct weir_wire_slice);
	return append_number(&run->slots, graph_slot_of(slot)->number) ?:
		       encode_bare(&builder->body, WEIR_WIRE_OP_SLOT);
}

static int declare_open(struct builder *builder, size_t index)
{
	const struct graph_node *node = &builder->graph->nodes[index];
	struct op_access access;

	op_for_each_access(access, node->op) {
		struct weir_buffer *buffer = access.slice->buffer;
		const int r = buffer_is_slot(buffer) ? declare_slot(builder, buffer) : 0;

		if (r < 0)
			return r;
	}
	if (!node->open_launch)
		return 0;
	builder->run.values_size += wire_args_size(node->op->launch.kernel->info.params_size);
	return append_number(&builder->run.launches, index) ?:
		       encode_bare(&builder->body, WEIR_WIRE_OP_OPEN_LAUNCH);
}

static int add_op(struct builder *builder, size_t index)
{
	const struct graph_node *node = &builder->graph->nodes[index];
	int r = 0;

	if (!op_is_self_contained(node->op) ||
	    (node->open && !(builder->connection->extensions & WEIR_WIRE_EXT_SLOTS)))
		return next_run(builder, index + 1);
	if (!has_room(builder, node))
		r = next_run(builder, index);
	if (r == 0)
		r = declare_open(builder, index);
	if (r < 0)
		return r;
	builder->run.end++;
	builder->run.buffer_flags |= op_buffer_flags(node->op);
	return encode_self_contained(&builder->body, SIZE_MAX, node->op);
}

void remote_graph_post(struct weir_graph *graph)
{
	struct builder builder = { .graph = graph, .connection = connection_of(graph) };
	struct runs *runs = calloc(1, sizeof(*runs));
	int r = 0;

	graph->priv = runs;
	if (!runs)
		return;
	for (size_t i = 0; i < graph->n_ops && r == 0; i++)
		r = add_op(&builder, i);
	if (r == 0)
		r = next_run(&builder, graph->n_ops);
	failure_catch(&runs->failure, r);
	run_fini(&builder.run);
	wire_bytes_free(&builder.body);
}

#define runs_for_each(run, runs)                      \
	for ((run) = (struct run *)(runs)->list.data; \
	     (run) && (char *)(run) < (runs)->list.data + (runs)->list.size; (run)++)

int remote_graph_await(struct weir_graph *graph)
{
	struct runs *runs = graph->priv;
	struct run *run;

	if (!runs)
		return fail_memory();
	runs_for_each(run, runs) {
		failure_catch(&runs->failure, request_await(connection_of(graph), run->request));
		run->id = run->request->id;
		free(run->request);
		run->request = NULL;
	}
	return failure_raise(&runs->failure);
}

int remote_graph_create(struct weir_graph *graph)
{
	int r;

	remote_graph_post(graph);
	r = remote_graph_await(graph);
	if (r < 0)
		remote_graph_destroy(graph);
	return r;
}

void remote_graph_destroy(struct weir_graph *graph)
{
	struct runs *runs = graph->priv;
	struct run *run;

	if (!runs)
		return;
	runs_for_each(run, runs) {
		request_destroy(connection_of(graph), run->id);
		run_fini(run);
	}
	failure_clear(&runs->failure);
	wire_bytes_free(&runs->list);
	free(runs);
}

static int compare_start(const void *index, const void *run)
{
	const size_t a = *(const size_t *)index, b = ((const struct run *)run)->first;

	return (a > b) - (a < b);
}

const struct run *graph_run_at(const struct weir_graph *graph, size_t index)
{
	const struct wire_bytes *runs = &((const struct runs *)graph->priv)->list;

	if (!runs->size)
		return NULL;
	return bsearch(&index, runs->data, runs->size / sizeof(struct run), sizeof(struct run),
		       compare_start);
}
