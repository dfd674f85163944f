// SPDX-License-Identifier: MIT
/*
 * Queues steps.  Each stage is captured once as a graph.  A slice that can move or change its
 * size is a slot there, and a launch whose groups or parameters vary is an open one, so a run at
 * any shape is one replay.
 */
#include <stdio.h>

#include "lib/plan/instance.h"

/* What a step is queued with. */
struct arguments {
	struct weir_slice *slices;
	uint32_t groups[3];
	uint8_t *params;
};

/* What a replay of a stage takes. */
struct replay_size {
	size_t slices, launches, params;
};

static bool can_move(const struct weir_instance *instance, const struct spec_slice *slice)
{
	const struct spec_buffer *buffer = slice->buffer;

	if (!buffer || slice->varies)
		return buffer;
	return (buffer->role == ROLE_INPUT || buffer->role == ROLE_OUTPUT) &&
	       !(instance->flags & WEIR_INSTANCE_NO_BINDING);
}

/* A copy's sides have one size, so they are open together. */
static bool is_slot(const struct weir_instance *instance, const struct spec_step *step,
		    size_t index)
{
	return can_move(instance, &step->slices[index]) ||
	       (step->kind == STEP_COPY && can_move(instance, &step->slices[1 - index]));
}

static bool is_open_launch(const struct spec_step *step)
{
	return step->n_varying || step->groups[0].expr || step->groups[1].expr ||
	       step->groups[2].expr;
}

static bool has_groups(const uint32_t groups[3])
{
	return groups[0] && groups[1] && groups[2];
}

static void note_nodes(const struct spec_step *step)
{
	/* One byte more than is kept, so that libweir sees where it has to mark a cut. */
	char note[WEIR_NOTE_MAX + 2] = "";

	for (size_t i = 0, used = 0; i < step->n_nodes && used < sizeof(note); i++)
		used += snprintf(note + used, sizeof(note) - used, "%s%s", i ? ", " : "",
				 step->nodes[i]);
	weir_trace_note(note);
}

static int call_library(const struct spec_step *step, const struct arguments *args,
			struct weir_stream *stream)
{
	const struct weir_slice *slices = args->slices;

	switch (step->kind) {
	case STEP_LAUNCH:
		return weir_stream_launch(stream, step->kernel->kernel, args->groups, slices,
					  step->n_slices, args->params, step->params_size);
	case STEP_COPY:
		return weir_stream_copy(stream, slices[1].buffer, slices[1].offset,
					slices[0].buffer, slices[0].offset, slices[0].size);
	case STEP_FILL:
		return weir_stream_fill(stream, slices[0].buffer, slices[0].offset, step->value,
					slices[0].size);
	case STEP_READ:
		break;
	}
	return 0;
}

static int queue_with(const struct spec_step *step, const struct arguments *args,
		      struct weir_stream *stream)
{
	int r;

	if (step->n_nodes)
		note_nodes(step);
	r = from_library(call_library(step, args, stream));
	if (step->n_nodes)
		weir_trace_note(NULL);
	return r;
}

static int queue_in_frame(const struct frame *frame, const struct spec_step *step,
			  struct arguments *args, struct weir_stream *stream)
{
	int r = 0;

	if (step->kind == STEP_LAUNCH) {
		r = frame_launch(frame, step, args->groups, args->params);
		if (r < 0 || !has_groups(args->groups))
			return r;
	}
	for (size_t i = 0; r == 0 && i < step->n_slices; i++)
		r = frame_slice(frame, step, i, &args->slices[i]);
	if (r == 0 && step->kind == STEP_COPY)
		r = spec_check_copy(step, args->slices[0].size, args->slices[1].size);
	return r < 0 ? r : queue_with(step, args, stream);
}

int step_queue(const struct frame *frame, const struct spec_variant *variant, size_t index,
	       struct weir_stream *stream)
{
	const struct spec_step *step = &variant->steps[index];
	struct arguments args = {
		.slices = array_alloc(step->n_slices, sizeof(*args.slices)),
		.params = array_alloc(step->params_size, 1),
	};
	int r = args.slices && args.params ? queue_in_frame(frame, step, &args, stream) :
					     fail_memory();

	free(args.params);
	free(args.slices);
	return r < 0 ? spec_fail_in_step(r, &frame->instance->plan->spec, variant, index) : 0;
}

/* Capturing */

static int add_slot(const struct spec_slice *slice, struct weir_stream *stream,
		    struct weir_slice *out)
{
	int r = weir_stream_capture_slot(stream, &out->buffer);

	out->size = WEIR_WHOLE;
	return from_library(r ?: weir_buffer_set_label(out->buffer, slice->buffer->tensor.name));
}

static int capture_step(const struct weir_instance *instance, const struct spec_step *step,
			struct weir_stream *stream, struct replay_size *size)
{
	struct arguments args = {
		.slices = array_alloc(step->n_slices, sizeof(*args.slices)),
		.params = step->params,
	};
	int r = 0;

	if (!args.slices)
		return fail_memory();
	for (size_t i = 0; i < ARRAY_SIZE(args.groups); i++)
		args.groups[i] = step->groups[i].fixed;
	for (size_t i = 0; r == 0 && i < step->n_slices; i++) {
		if (is_slot(instance, step, i)) {
			r = add_slot(&step->slices[i], stream, &args.slices[i]);
			size->slices++;
		} else {
			r = frame_slice(&instance->next, step, i, &args.slices[i]);
		}
	}
	if (r == 0 && is_open_launch(step)) {
		r = from_library(weir_stream_capture_open_launch(stream));
		size->launches++;
		size->params += step->params_size;
	}
	if (r == 0)
		r = queue_with(step, &args, stream);
	for (size_t i = 0; i < step->n_slices; i++)
		if (is_slot(instance, step, i))
			weir_buffer_unref(args.slices[i].buffer);
	free(args.slices);
	return r;
}

static int capture_steps(const struct weir_instance *instance, const struct spec_variant *variant,
			 size_t index, struct weir_stream *stream, struct replay_size *size)
{
	const struct spec_stage *stage = &variant->stages[index];
	struct stage_graph *graph = &instance->stages[variant->first_stage + index];

	graph->open_steps = array_alloc(stage->first_read - stage->first, sizeof(size_t));
	if (!graph->open_steps)
		return fail_memory();
	for (size_t i = stage->first; i < stage->first_read; i++) {
		const size_t before = size->slices + size->launches;
		int r = capture_step(instance, &variant->steps[i], stream, size);

		if (r < 0)
			return spec_fail_in_step(r, &instance->plan->spec, variant, i);
		if (size->slices + size->launches > before)
			graph->open_steps[graph->n_open_steps++] = i;
	}
	return 0;
}

struct capturing {
	const struct weir_instance *instance;
	size_t variant;		 /* of the stage that was captured last */
	struct replay_size most; /* that a stage takes */
	int status;		 /* of a step that was refused */
};

/* Stages are numbered through all variants, and are captured in that order. */
static int capture_stage(void *user, size_t index, struct weir_stream *stream)
{
	struct capturing *capturing = user;
	const struct spec_variant *variants = capturing->instance->plan->spec.variants;
	const struct spec_variant *variant = &variants[capturing->variant];
	struct replay_size size = { 0 }, *most = &capturing->most;

	while (index >= variant->first_stage + variant->n_stages)
		variant = &variants[++capturing->variant];
	capturing->status = capture_steps(capturing->instance, variant,
					  index - variant->first_stage, stream, &size);
	most->slices = max_u64(most->slices, size.slices);
	most->launches = max_u64(most->launches, size.launches);
	most->params = max_u64(most->params, size.params);
	return capturing->status;
}

static int stop_at_failure(void *user UNUSED, size_t index UNUSED, int status)
{
	return status;
}

static int create_graphs(struct weir_instance *instance, struct weir_stream *stream,
			 struct replay_size *most)
{
	const struct weir_plan *plan = instance->plan;
	const size_t n = plan->spec.n_stages;
	struct weir_creation *items = array_alloc(n, sizeof(*items));
	struct capturing capturing = { .instance = instance };
	int r;

	if (!items)
		return fail_memory();
	for (size_t i = 0; i < n; i++)
		items[i] = (struct weir_creation){
			.size = sizeof(*items),
			.kind = WEIR_CREATE_GRAPH,
			.capture = capture_stage,
			.stream = stream,
		};
	r = weir_device_create_many(plan->device, items, n, stop_at_failure, &capturing);
	for (size_t i = 0; i < n; i++) {
		instance->stages[i].graph = items[i].graph;
		r = r ?: weir_graph_set_label(items[i].graph, plan->file_name);
	}
	free(items);
	*most = capturing.most;
	return capturing.status ?: from_library(r);
}

int stages_capture(struct weir_instance *instance, struct weir_stream *stream)
{
	struct replay_space *space = &instance->space;
	struct replay_size most;
	int r;

	instance->stages = array_alloc(instance->plan->spec.n_stages, sizeof(*instance->stages));
	if (!instance->stages)
		return fail_memory();
	r = create_graphs(instance, stream, &most);
	if (r != 0)
		return r;
	space->slices = array_alloc(most.slices, sizeof(*space->slices));
	space->launches = array_alloc(most.launches, sizeof(*space->launches));
	space->groups = array_alloc(most.launches, sizeof(*space->groups));
	space->params = array_alloc(most.params, 1);
	if (!space->slices || !space->launches || !space->groups || !space->params)
		return fail_memory();
	return 0;
}

void stages_free(struct weir_instance *instance)
{
	for (size_t i = 0; instance->stages && i < instance->plan->spec.n_stages; i++) {
		weir_graph_unref(instance->stages[i].graph);
		free(instance->stages[i].open_steps);
	}
	free(instance->stages);
	free(instance->space.slices);
	free(instance->space.launches);
	free(instance->space.groups);
	free(instance->space.params);
}

/* Replaying */

/* Adds the values of an open step to the instance's space, of which @used is taken. */
static int supply(const struct frame *frame, const struct spec_step *step, struct replay_size *used)
{
	const struct weir_instance *instance = frame->instance;
	const struct replay_space *space = &instance->space;
	struct weir_slice *slice = &space->slices[used->slices];
	bool runs = true;
	int r = 0;

	if (is_open_launch(step)) {
		uint32_t *groups = space->groups[used->launches];
		uint8_t *params = space->params + used->params;

		r = frame_launch(frame, step, groups, params);
		runs = has_groups(groups);
		space->launches[used->launches++] = (struct weir_launch_args){ groups, params,
									       step->params_size };
		used->params += step->params_size;
	}
	for (size_t i = 0; r == 0 && i < step->n_slices; i++) {
		if (!is_slot(instance, step, i))
			continue;
		if (runs)
			r = frame_slice(frame, step, i, slice);
		else
			*slice = (struct weir_slice){ instance->stand_in, 0, 0 };
		slice++;
		used->slices++;
	}
	if (r == 0 && step->kind == STEP_COPY)
		r = spec_check_copy(step, slice[-2].size, slice[-1].size);
	return r;
}

int stage_queue(struct weir_instance *instance, const struct frame *frame,
		const struct spec_variant *variant, size_t stage, struct weir_stream *stream)
{
	const struct stage_graph *graph = &instance->stages[variant->first_stage + stage];
	struct replay_size used = { 0 };
	struct weir_replay_opts opts;

	for (size_t i = 0; i < graph->n_open_steps; i++) {
		const size_t index = graph->open_steps[i];
		int r = supply(frame, &variant->steps[index], &used);

		if (r < 0)
			return spec_fail_in_step(r, &instance->plan->spec, variant, index);
	}
	opts = (struct weir_replay_opts){
		.size = sizeof(opts),
		.slices = instance->space.slices,
		.n_slices = used.slices,
		.launches = instance->space.launches,
		.n_launches = used.launches,
	};
	return from_library(weir_stream_replay_with(stream, graph->graph, &opts));
}
