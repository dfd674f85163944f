// SPDX-License-Identifier: MIT
/*
 * Each operation is queued on a random stream and done at once on a shadow copy.
 * Vector clocks say which earlier accesses it would race with, and only those
 * are waited for, so the library keeps all the freedom that the contract gives it.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/conformance/affine.h"
#include "tests/conformance/model.h"

enum {
	N_OWN_STREAMS = 3,
	PEER_STREAM = N_OWN_STREAMS,
	N_STREAMS,
	HOST = N_STREAMS
};
enum {
	N_PLACES = 8,
	N_GRAPHS = 3,
	GRAPH_OPS = 5,
	OPEN_GRAPH_OPS = 24, /* enough for a driver to keep its commands */
	N_SLOTS = 3,
	N_VARIANTS = 3,
	MAX_ACCESSES = 166
};

/* A mapped buffer is both a buffer and host memory. */
enum trait {
	OWN_BUFFER = 1,
	PEER_BUFFER = 2,
	HOST_MEMORY = 4,
	IN_FILE = 8
};

/* Those before LOAD can be captured. */
enum kind {
	WRITE,
	READ,
	COPY,
	FILL,
	LAUNCH,
	LOAD,
	STORE,
	PEER_COPY,
	CALL,
	N_KINDS
};

struct place {
	unsigned int traits;
	struct weir_buffer *buffer;
	uint8_t *memory;
	int fd;
	uint8_t *shadow;
};

struct range {
	struct place *place;
	size_t offset, size;
};

struct op {
	enum kind kind;
	struct range dst, src; /* a fill has no source */
	uint32_t value;
	bool open; /* of a launch in a graph */
};

struct access {
	struct range range;
	bool writes;
	int stream;
	uint64_t time;
};

struct graph {
	struct weir_graph *handle;
	struct op ops[GRAPH_OPS];
};

/* What one replay supplies. */
struct variant {
	struct range slices[N_SLOTS];
	uint32_t value; /* is added to that of each open launch */
};

/* Its ranges may be in its slots, which have a buffer and nothing else. */
struct open_graph {
	struct weir_graph *handle;
	struct place slots[N_SLOTS];
	struct op ops[OPEN_GRAPH_OPS];
	struct variant variants[N_VARIANTS]; /* these come back, so that what was kept is used */
};

struct model {
	struct model_opts opts;
	struct test_random random;
	size_t step;
	struct weir_device *device, *peer;
	struct weir_kernel *kernel;
	size_t alignment;
	struct weir_stream *streams[N_STREAMS];
	struct weir_fence *gate; /* what held streams wait for */
	struct place places[N_PLACES];
	struct graph graphs[N_GRAPHS];
	struct open_graph open_graph;

	/* seen[a][b]: how much of stream b is certain to precede what a does next. */
	uint64_t seen[N_STREAMS + 1][N_STREAMS];
	struct access accesses[MAX_ACCESSES];
	size_t n_accesses;
};

/* A callback's copy, which also checks its source. */
struct call {
	const struct model *model;
	size_t step;
	struct op op;
	uint8_t expected[];
};

static size_t pick(struct model *model, size_t limit)
{
	return test_random_below(&model->random, limit);
}

static uint8_t *memory_of(struct range range)
{
	return range.place->memory + range.offset;
}

static uint8_t *shadow_of(struct range range)
{
	return range.place->shadow + range.offset;
}

static struct weir_slice slice_of(struct range range)
{
	return (struct weir_slice){ range.place->buffer, range.offset, range.size };
}

static bool overlap(struct range a, struct range b)
{
	return a.place == b.place && ranges_overlap(a.offset, a.size, b.offset, b.size);
}

static void compare(const struct model *model, size_t step, struct range range,
		    const uint8_t *actual, const uint8_t *expected)
{
	size_t i = 0;

	if (!memcmp(actual, expected, range.size))
		return;
	while (actual[i] == expected[i])
		i++;
	ck_abort_msg("seed %" PRIu64 ", step %zu: byte %zu of place %td is 0x%02x, not 0x%02x",
		     model->opts.seed, step, range.offset + i, range.place - model->places,
		     actual[i], expected[i]);
}

/* Ordering */

static void open_gate(struct model *model)
{
	if (model->gate)
		assert_ok(weir_fence_signal(model->gate, 0));
	weir_fence_unref(model->gate);
	model->gate = NULL;
}

static void hold_stream(struct model *model, int on)
{
	if (!model->gate)
		assert_ok(weir_fence_create(&model->gate));
	assert_ok(weir_stream_wait(model->streams[on], model->gate));
}

/* What the host has seen end precedes everything that it queues afterwards. */
static void learn(struct model *model, int later, int earlier)
{
	for (int agent = 0; agent <= HOST; agent++) {
		if (agent != later && later != HOST)
			continue;
		for (int i = 0; i < N_STREAMS; i++)
			model->seen[agent][i] = max_u64(model->seen[agent][i],
							model->seen[earlier][i]);
	}
}

static void wait_for(struct model *model, int later, int earlier)
{
	struct weir_fence *fence = NULL;

	if (later == HOST)
		open_gate(model);
	if (later != HOST || pick(model, 2))
		assert_ok(weir_stream_record(model->streams[earlier], &fence));

	if (later != HOST)
		assert_ok(weir_stream_wait(model->streams[later], fence));
	else if (fence)
		assert_ok(weir_fence_wait(fence, TEST_PATIENCE));
	else
		assert_ok(weir_stream_sync(model->streams[earlier]));
	weir_fence_unref(fence);
	learn(model, later, earlier);
}

/* Orders @agent's next step after every access that it would race with. */
static void make_safe(struct model *model, int agent, struct range range, bool writes)
{
	for (size_t i = 0; i < model->n_accesses; i++) {
		const struct access *access = &model->accesses[i];

		if ((writes || access->writes) && overlap(range, access->range) &&
		    model->seen[agent][access->stream] < access->time)
			wait_for(model, agent, access->stream);
	}
}

static void note_access(struct model *model, int on, struct range range, bool writes)
{
	if (range.place)
		model->accesses[model->n_accesses++] = (struct access){ range, writes, on,
									++model->seen[on][on] };
}

/* Leaves room for the accesses of one more step. */
static void forget_accesses(struct model *model)
{
	size_t n = 0;

	if (model->n_accesses + 2 * OPEN_GRAPH_OPS > MAX_ACCESSES) {
		for (int i = 0; i < N_STREAMS; i++)
			wait_for(model, HOST, i);
	}
	for (size_t i = 0; i < model->n_accesses; i++) {
		if (model->seen[HOST][model->accesses[i].stream] < model->accesses[i].time)
			model->accesses[n++] = model->accesses[i];
	}
	model->n_accesses = n;
}

/* Operations */

/* Half are of any size up to half a place, the rest mostly small. */
static size_t pick_size(struct model *model)
{
	return 1 + pick(model,
			max_u64(model->opts.size >> (pick(model, 2) ? 1 : 2 + pick(model, 12)), 8));
}

static struct range pick_range(struct model *model, unsigned int trait, size_t size,
			       size_t alignment)
{
	struct place *place;

	do
		place = &model->places[pick(model, N_PLACES)];
	while (!(place->traits & trait));
	return (struct range){ place,
			       align_down(pick(model, model->opts.size - size + 1), alignment),
			       size };
}

static struct op pick_op(struct model *model, int on, enum kind limit)
{
	const unsigned int near = on == PEER_STREAM ? PEER_BUFFER : OWN_BUFFER;
	const unsigned int far = near ^ (PEER_BUFFER | OWN_BUFFER);
	const bool inward = pick(model, 2);
	const unsigned int traits[N_KINDS][2] = {
		[WRITE] = { near, HOST_MEMORY },
		[READ] = { HOST_MEMORY, near },
		[COPY] = { near, near },
		[FILL] = { near, 0 },
		[LAUNCH] = { near, near },
		[LOAD] = { near, IN_FILE },
		[STORE] = { IN_FILE, near },
		[PEER_COPY] = { inward ? near : far, inward ? far : near },
		[CALL] = { HOST_MEMORY, HOST_MEMORY },
	};
	struct op op = { .kind = pick(model, limit), .value = test_random_next(&model->random) };

	if (op.kind == LAUNCH && (on == PEER_STREAM || !model->kernel))
		op.kind = COPY;
	do {
		size_t size = align_up(pick_size(model), op.kind == LAUNCH ? 4 : 1);
		size_t alignment = op.kind == LAUNCH || pick(model, 2) ? model->alignment : 1;

		op.dst = pick_range(model, traits[op.kind][0], size, alignment);
		if (op.kind != FILL)
			op.src = pick_range(model, traits[op.kind][1], size, alignment);
	} while (overlap(op.dst, op.src));
	return op;
}

static struct affine_params params_of(const struct op *op)
{
	return (struct affine_params){ op->dst.size / 4, op->value | 1, op->value };
}

static int run_call(void *user, int status)
{
	struct call *call = user;

	compare(call->model, call->step, call->op.src, memory_of(call->op.src), call->expected);
	memcpy(memory_of(call->op.dst), memory_of(call->op.src), call->op.src.size);
	free(call);
	return status;
}

static int queue_call(struct model *model, struct weir_stream *stream, const struct op *op)
{
	struct call *call = malloc(sizeof(*call) + op->src.size);

	ck_assert_ptr_nonnull(call);
	*call = (struct call){ model, model->step, *op };
	memcpy(call->expected, shadow_of(op->src), op->src.size);
	return weir_stream_call(stream, run_call, call);
}

static int queue_op(struct model *model, struct weir_stream *stream, const struct op *op)
{
	const struct range dst = op->dst, src = op->src;

	switch (op->kind) {
	case WRITE:
		return weir_stream_write(stream, dst.place->buffer, dst.offset, memory_of(src),
					 dst.size);
	case READ:
		return weir_stream_read(stream, src.place->buffer, src.offset, memory_of(dst),
					dst.size);
	case FILL:
		return weir_stream_fill(stream, dst.place->buffer, dst.offset, op->value, dst.size);
	case LAUNCH:
		return affine_launch(stream, model->kernel, slice_of(dst), slice_of(src),
				     params_of(op));
	case LOAD:
		return weir_stream_load(stream, dst.place->buffer, dst.offset, src.place->fd,
					src.offset, dst.size);
	case STORE:
		return weir_stream_store(stream, src.place->buffer, src.offset, dst.place->fd,
					 dst.offset, dst.size);
	case CALL:
		return queue_call(model, stream, op);
	default:
		return weir_stream_copy(stream, dst.place->buffer, dst.offset, src.place->buffer,
					src.offset, dst.size);
	}
}

static int block_on_op(const struct op *op)
{
	const struct range dst = op->dst, src = op->src;

	if (op->kind == WRITE)
		return weir_buffer_write(dst.place->buffer, dst.offset, memory_of(src), dst.size);
	if (op->kind == READ)
		return weir_buffer_read(src.place->buffer, src.offset, memory_of(dst), dst.size);
	return weir_buffer_copy(dst.place->buffer, dst.offset, src.place->buffer, src.offset,
				dst.size);
}

static void before_op(struct model *model, int on, const struct op *op)
{
	make_safe(model, on, op->src, false);
	make_safe(model, on, op->dst, true);
}

static void after_op(struct model *model, int on, const struct op *op)
{
	note_access(model, on, op->src, false);
	note_access(model, on, op->dst, true);
	if (op->kind == FILL)
		memset(shadow_of(op->dst), (uint8_t)op->value, op->dst.size);
	else if (op->kind == LAUNCH)
		affine_on_host(shadow_of(op->dst), shadow_of(op->src), params_of(op));
	else
		memcpy(shadow_of(op->dst), shadow_of(op->src), op->dst.size);
}

/* Steps */

static void step_queue(struct model *model, int on)
{
	struct op op = pick_op(model, on, N_KINDS);

	before_op(model, on, &op);
	assert_ok(queue_op(model, model->streams[on], &op));
	after_op(model, on, &op);
}

static void make_current(struct model *model, int on)
{
	assert_ok(weir_stream_set_current(on == PEER_STREAM ? model->peer : model->device,
					  model->streams[on]));
}

static void step_block(struct model *model, int on)
{
	struct op op;

	do
		op = pick_op(model, on, N_KINDS);
	while (op.kind > COPY && op.kind != PEER_COPY);
	before_op(model, on, &op);
	make_current(model, on);
	open_gate(model);
	assert_ok(block_on_op(&op));
	after_op(model, on, &op);
	learn(model, HOST, on);
}

static void step_replay(struct model *model, int on)
{
	struct graph *graph = &model->graphs[pick(model, N_GRAPHS)];

	if (!graph->handle || !pick(model, 6)) {
		weir_graph_unref(graph->handle);
		assert_ok(weir_stream_capture_begin(model->streams[on]));
		for (int i = 0; i < GRAPH_OPS; i++) {
			graph->ops[i] = pick_op(model, on, LOAD);
			assert_ok(queue_op(model, model->streams[on], &graph->ops[i]));
		}
		assert_ok(weir_stream_capture_end(model->streams[on], &graph->handle));
	}
	for (int i = 0; i < GRAPH_OPS; i++)
		before_op(model, on, &graph->ops[i]);
	assert_ok(weir_stream_replay(model->streams[on], graph->handle));
	for (int i = 0; i < GRAPH_OPS; i++)
		after_op(model, on, &graph->ops[i]);
}

/* An open graph keeps to twice this much of each buffer, so that its slices often alias. */
static size_t slot_size(const struct model *model)
{
	return align_down(model->opts.size / 8, model->alignment);
}

static void narrow_range(struct model *model, struct range *range, size_t size)
{
	struct open_graph *graph = &model->open_graph;

	range->size = size;
	if (pick(model, 2)) {
		range->place = &graph->slots[pick(model, N_SLOTS)];
		range->offset %= slot_size(model) - size;
	} else {
		range->offset %= 2 * slot_size(model) - size;
	}
	range->offset = align_down(range->offset, model->alignment);
}

/* Writes and reads are rare, since they cut a graph's runs. */
static struct op pick_open_op(struct model *model, int on)
{
	struct op op;

	do {
		const size_t size = 4 + 4 * pick(model, slot_size(model) / 16);

		do
			op = pick_op(model, on, LOAD);
		while (op.kind < COPY && pick(model, 20));
		op.dst.size = op.src.size = min_u64(size, op.kind < COPY ? op.dst.size : size);
		if (op.kind != READ)
			narrow_range(model, &op.dst, op.dst.size);
		if (op.kind != WRITE && op.kind != FILL)
			narrow_range(model, &op.src, op.src.size);
	} while (overlap(op.dst, op.src));
	op.open = op.kind == LAUNCH && pick(model, 2);
	return op;
}

static void pick_variant(struct model *model, struct variant *variant)
{
	for (int i = 0; i < N_SLOTS; i++) {
		variant->slices[i] = pick_range(model, OWN_BUFFER, slot_size(model),
						model->alignment);
		variant->slices[i].offset %= slot_size(model);
	}
	variant->value = pick(model, 2);
}

static void capture_open_graph(struct model *model, int on)
{
	struct open_graph *graph = &model->open_graph;
	struct weir_stream *stream = model->streams[on];

	weir_graph_unref(graph->handle);
	assert_ok(weir_stream_capture_begin(stream));
	for (int i = 0; i < N_SLOTS; i++)
		assert_ok(weir_stream_capture_slot(stream, &graph->slots[i].buffer));
	for (int i = 0; i < OPEN_GRAPH_OPS; i++) {
		graph->ops[i] = pick_open_op(model, on);
		if (graph->ops[i].open)
			assert_ok(weir_stream_capture_open_launch(stream));
		assert_ok(queue_op(model, stream, &graph->ops[i]));
	}
	assert_ok(weir_stream_capture_end(stream, &graph->handle));
	for (int i = 0; i < N_SLOTS; i++)
		weir_buffer_unref(graph->slots[i].buffer);
	for (int i = 0; i < N_VARIANTS; i++)
		pick_variant(model, &graph->variants[i]);
}

static void resolve_range(const struct open_graph *graph, const struct variant *variant,
			  struct range *range)
{
	for (int i = 0; i < N_SLOTS; i++) {
		if (range->place == &graph->slots[i]) {
			range->place = variant->slices[i].place;
			range->offset += variant->slices[i].offset;
		}
	}
}

/* Gives the kinds of operation, as bits, whose two sides @variant makes overlap. */
static unsigned int resolve_ops(const struct open_graph *graph, const struct variant *variant,
				struct op *ops)
{
	unsigned int overlaps = 0;

	for (int i = 0; i < OPEN_GRAPH_OPS; i++) {
		ops[i] = graph->ops[i];
		resolve_range(graph, variant, &ops[i].dst);
		resolve_range(graph, variant, &ops[i].src);
		if (ops[i].open)
			ops[i].value += variant->value;
		if (overlap(ops[i].dst, ops[i].src))
			overlaps |= 1U << ops[i].kind;
	}
	return overlaps;
}

static int replay_variant(struct model *model, int on, const struct variant *variant,
			  const struct op *ops)
{
	struct weir_slice slices[N_SLOTS];
	struct affine_params params[OPEN_GRAPH_OPS];
	struct weir_launch_args launches[OPEN_GRAPH_OPS];
	struct weir_replay_opts opts = { sizeof(opts), slices, N_SLOTS, launches, 0 };

	for (int i = 0; i < N_SLOTS; i++)
		slices[i] = slice_of(variant->slices[i]);
	for (int i = 0; i < OPEN_GRAPH_OPS; i++) {
		params[i] = params_of(&ops[i]);
		if (ops[i].open)
			launches[opts.n_launches++] =
				(struct weir_launch_args){ NULL, &params[i], sizeof(params[i]) };
	}
	return weir_stream_replay_with(model->streams[on], model->open_graph.handle, &opts);
}

static void step_replay_with(struct model *model, int on)
{
	struct open_graph *graph = &model->open_graph;
	struct variant *variant = &graph->variants[pick(model, N_VARIANTS)];
	struct op ops[OPEN_GRAPH_OPS];
	unsigned int overlaps;

	if (!graph->handle || !pick(model, 20))
		capture_open_graph(model, on);
	if (!pick(model, 4))
		pick_variant(model, variant);
	while ((overlaps = resolve_ops(graph, variant, ops))) {
		if (overlaps & 1U << COPY)
			assert_error(replay_variant(model, on, variant, ops), -EINVAL, "overlap");
		pick_variant(model, variant);
	}
	for (int i = 0; i < OPEN_GRAPH_OPS; i++)
		before_op(model, on, &ops[i]);
	assert_ok(replay_variant(model, on, variant, ops));
	for (int i = 0; i < OPEN_GRAPH_OPS; i++)
		after_op(model, on, &ops[i]);
}

static void check_range(struct model *model, struct range range)
{
	uint8_t *actual = malloc(range.size);

	ck_assert_ptr_nonnull(actual);
	make_safe(model, HOST, range, false);
	if (range.place->memory) {
		memcpy(actual, memory_of(range), range.size);
	} else if (range.place->buffer) {
		open_gate(model);
		assert_ok(weir_buffer_read(range.place->buffer, range.offset, actual, range.size));
	} else {
		ck_assert_int_eq(pread(range.place->fd, actual, range.size, range.offset),
				 range.size);
	}
	compare(model, model->step, range, actual, shadow_of(range));
	free(actual);
}

/* The host takes memory back as soon as it may, and scribbles on it. */
static void step_scribble(struct model *model)
{
	struct range range = pick_range(model, HOST_MEMORY, pick_size(model), 1);

	check_range(model, range);
	make_safe(model, HOST, range, true);
	test_random_fill(&model->random, shadow_of(range), range.size);
	memcpy(memory_of(range), shadow_of(range), range.size);
}

static void take_step(struct model *model)
{
	int on = (int)pick(model, N_STREAMS);
	size_t choice = pick(model, 100);

	forget_accesses(model);
	if (choice < 62)
		step_queue(model, on);
	else if (choice < 70)
		step_replay_with(model, on % N_OWN_STREAMS);
	else if (choice < 78)
		step_replay(model, on % N_OWN_STREAMS);
	else if (choice < 81)
		step_block(model, on);
	else if (choice < 85)
		step_scribble(model);
	else if (choice < 88)
		check_range(model, pick_range(model, ~0U, model->opts.size / 2, 1));
	else if (choice < 91)
		hold_stream(model, on);
	else if (choice < 94)
		open_gate(model);
	else
		assert_ok(weir_stream_flush(model->streams[on]));
}

/* Setting up */

static void create_place(struct model *model, struct place *place, unsigned int traits)
{
	const size_t size = model->opts.size;
	void *memory = NULL;

	*place = (struct place){ .traits = traits, .fd = -1 };
	place->shadow = test_random_bytes(test_random_next(&model->random), size);
	if (traits == IN_FILE) {
		place->fd = test_temp_file(place->shadow, size);
	} else if (traits == HOST_MEMORY) {
		memory = malloc(size);
		ck_assert_ptr_nonnull(memory);
		memcpy(memory, place->shadow, size);
	} else {
		assert_ok(weir_buffer_create(traits & OWN_BUFFER ? model->device : model->peer,
					     size, traits & HOST_MEMORY ? WEIR_BUFFER_MAPPABLE : 0,
					     &place->buffer));
		assert_ok(weir_buffer_write(place->buffer, 0, place->shadow, size));
		if (traits & HOST_MEMORY)
			assert_ok(weir_buffer_map(place->buffer, &memory));
	}
	place->memory = memory;
}

static void set_up(struct model *model)
{
	const struct weir_device_info info = test_device_info(model->device);
	const unsigned int mapped = info.features & WEIR_FEATURE_REMOTE ? 0 : HOST_MEMORY;
	const unsigned int traits[N_PLACES] = {
		OWN_BUFFER,  OWN_BUFFER,  OWN_BUFFER,  OWN_BUFFER | mapped,
		PEER_BUFFER, HOST_MEMORY, HOST_MEMORY, IN_FILE,
	};

	assert_ok(weir_device_open("cpu", &model->peer));
	if (info.features & WEIR_FEATURE_KERNELS)
		model->kernel = affine_create(model->device);
	model->alignment = max_u64(info.storage_alignment, 4);
	for (int i = 0; i < N_STREAMS; i++) {
		assert_ok(weir_stream_create(i == PEER_STREAM ? model->peer : model->device,
					     i ? 0 : WEIR_STREAM_URGENT, &model->streams[i]));
		make_current(model, i);
	}
	for (int i = 0; i < N_PLACES; i++)
		create_place(model, &model->places[i], traits[i]);
}

static void tear_down(struct model *model)
{
	weir_graph_unref(model->open_graph.handle);
	for (int i = 0; i < N_GRAPHS; i++)
		weir_graph_unref(model->graphs[i].handle);
	for (struct place *place = model->places; place < model->places + N_PLACES; place++) {
		if (place->fd >= 0)
			close(place->fd);
		if (!place->buffer)
			free(place->memory);
		weir_buffer_unref(place->buffer);
		free(place->shadow);
	}
	assert_ok(weir_stream_set_current(model->device, NULL));
	for (int i = 0; i < N_STREAMS; i++)
		weir_stream_unref(model->streams[i]);
	weir_kernel_unref(model->kernel);
	weir_device_unref(model->peer);
}

void model_run(struct weir_device *device, const struct model_opts *opts)
{
	struct model model = { .opts = *opts, .random = { opts->seed }, .device = device };

	set_up(&model);
	for (; model.step < opts->steps; model.step++)
		take_step(&model);
	for (int i = 0; i < N_STREAMS; i++)
		wait_for(&model, HOST, i);
	for (int i = 0; i < N_PLACES; i++)
		check_range(&model, (struct range){ &model.places[i], 0, opts->size });
	tear_down(&model);
}
