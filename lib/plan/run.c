// SPDX-License-Identifier: MIT
/*
 * Runs an instance.  The first stage goes on the caller's stream.  If it ends in reads, a
 * callback follows it and holds that stream, while it reads the results and takes the other
 * stages through on the instance's own stream.
 */
#include "lib/plan/instance.h"

/* What weir.h promises that a stream holds. */
#define STREAM_MIN_OPERATIONS 200000

union result {
	int32_t narrow;
	int64_t wide;
};

struct weir_run {
	atomic_uint references;
	struct weir_instance *instance;
	const struct spec_variant *variant;
	bool has_owner; /* who can ask why it failed */

	/* Until the run is settled, these are its callback's alone. */
	struct frame frame;
	union result *results; /* of one stage */
	struct failure failure;
	atomic_bool settled;
};

static const struct spec *spec_of(const struct weir_run *run)
{
	return &run->instance->plan->spec;
}

struct weir_run *weir_run_ref(struct weir_run *run)
{
	if (run)
		atomic_fetch_add(&run->references, 1);
	return run;
}

void weir_run_unref(struct weir_run *run)
{
	if (!run || atomic_fetch_sub(&run->references, 1) > 1)
		return;
	for (size_t i = 0; run->frame.bound && i < spec_of(run)->n_ports; i++)
		weir_buffer_unref(run->frame.bound[i].buffer);
	weir_instance_unref(run->instance);
	failure_clear(&run->failure);
	free(run->frame.bound);
	free(run->frame.values);
	free(run->results);
	free(run);
}

static struct expr_value *copy_values(const struct spec *spec, const struct expr_value *values)
{
	struct expr_value *copy = reallocarray(NULL, spec->exprs.count, sizeof(*copy));

	return copy ? memcpy(copy, values, spec->exprs.count * sizeof(*copy)) : NULL;
}

/* The instance is locked.  If *@out is set, it is to be released even after a failure. */
static int run_create(struct weir_instance *instance, const struct spec_variant *variant,
		      struct weir_run **out)
{
	const struct spec *spec = &instance->plan->spec;
	struct weir_run *run = calloc(1, sizeof(*run));

	*out = run;
	if (!run)
		return fail_memory();
	atomic_init(&run->references, 1);
	atomic_init(&run->settled, !variant->public.n_results);
	run->instance = weir_instance_ref(instance);
	run->variant = variant;
	run->results = array_alloc(variant->public.n_results, sizeof(*run->results));
	run->frame = (struct frame){
		.instance = instance,
		.values = copy_values(spec, instance->next.values),
		.bound = array_alloc(spec->n_ports, sizeof(*run->frame.bound)),
	};
	if (!run->results || !run->frame.values || !run->frame.bound)
		return fail_memory();
	for (size_t i = 0; i < spec->n_ports; i++) {
		run->frame.bound[i] = instance->next.bound[i];
		weir_buffer_ref(run->frame.bound[i].buffer);
	}
	return 0;
}

static int locate_result(const struct weir_run *run, size_t step, struct weir_slice *out)
{
	int r = frame_slice(&run->frame, &run->variant->steps[step], 0, out);

	if (r == 0)
		r = spec_check_read(out->size);
	return r < 0 ? spec_fail_in_step(r, spec_of(run), run->variant, step) : 0;
}

/* Waits for the instance's stream, even in failure, since the reads borrow the run's memory. */
static int read_results(struct weir_run *run, const struct spec_stage *stage)
{
	struct weir_stream *stream = run->instance->stream;
	struct weir_slice slice;
	int synced, r = 0;

	for (size_t i = stage->first_read; r == 0 && i < stage->end; i++) {
		r = locate_result(run, i, &slice);
		if (r == 0)
			r = from_library(weir_stream_read(stream, slice.buffer, slice.offset,
							  &run->results[i - stage->first_read],
							  slice.size));
	}
	synced = weir_stream_sync(stream);
	return r < 0 ? r : from_library(synced);
}

static int take_results(struct weir_run *run, const struct spec_stage *stage)
{
	const struct spec_variant *variant = run->variant;
	struct expr_value *values = run->frame.values;
	const struct spec *spec = spec_of(run);

	for (size_t i = stage->first_read; i < stage->end; i++) {
		const union result *result = &run->results[i - stage->first_read];
		const struct spec_dimension *dimension = variant->steps[i].dimension;
		struct weir_slice slice;
		int64_t number;
		int r = locate_result(run, i, &slice);

		if (r < 0)
			return r;
		number = slice.size == sizeof(result->wide) ? result->wide : result->narrow;
		r = shape_check_bounds(dimension, number, "");
		if (r < 0)
			return spec_fail_in_step(r, spec, variant, i);
		values[dimension->expr] = (struct expr_value){ number, EXPR_OK };
	}
	expr_evaluate(&spec->exprs, values, true);
	return shape_check_entry(spec, values, variant->entry) ?: frame_check(&run->frame, variant);
}

static int finish_stages(struct weir_run *run)
{
	const struct spec_variant *variant = run->variant;
	struct weir_instance *instance = run->instance;

	for (size_t next = 1;; next++) {
		const struct spec_stage *stage = &variant->stages[next - 1];
		int r = read_results(run, stage);

		if (r < 0 || next == variant->n_stages)
			return r;
		r = take_results(run, stage);
		if (r < 0)
			return r;
		instance_lock(instance);
		r = stage_queue(instance, &run->frame, variant, next, instance->stream);
		instance_unlock(instance);
		if (r < 0)
			return r;
	}
}

static int finish_run(void *user, int status)
{
	struct weir_run *run = user;
	int r = status;

	if (status < 0) {
		error_set("the stream failed or was cancelled before the run's results were read");
		error_append(status);
	} else {
		r = finish_stages(run);
	}
	if (r < 0)
		failure_catch(&run->failure, r);
	if (r < 0 && status == 0) {
		weir_stream_reset(run->instance->stream);
		error_prefix("%s", run->instance->plan->path);
		if (!run->has_owner)
			weir_log_write(WEIR_LOG_ERROR, error_printable());
	}
	atomic_store(&run->settled, true);
	weir_run_unref(run);
	return r;
}

/* A first stage without its callback would be half a run. */
static int check_room_for_two(struct weir_stream *stream)
{
	struct weir_stream_info info = { .size = sizeof(info) };
	int r = from_library(weir_stream_query(stream, &info));

	if (r == 0 && info.pending + 2 > STREAM_MIN_OPERATIONS)
		return fail(-EAGAIN, "the stream has %" PRIu64 " operations pending", info.pending);
	return r;
}

static int queue_with_results(struct weir_run *run, struct weir_stream *stream)
{
	int r = check_room_for_two(stream);

	if (r == 0)
		r = stage_queue(run->instance, &run->frame, run->variant, 0, stream);
	if (r < 0)
		return r;
	r = from_library(weir_stream_call(stream, finish_run, weir_run_ref(run)));
	if (r == 0)
		return 0;
	atomic_fetch_sub(&run->references, 1);
	return fail_in(r, "a run that reads results");
}

/* The instance is locked. */
static int queue_run(struct weir_instance *instance, const struct spec_entry *entry,
		     struct weir_stream *stream, bool wanted, struct weir_run **run)
{
	const struct spec *spec = &instance->plan->spec;
	const struct frame *frame = &instance->next;
	const struct spec_variant *variant;
	int r = shape_check_entry(spec, frame->values, entry);

	if (r == 0)
		r = shape_choose_variant(spec, frame->values, entry, &variant);
	if (r == 0)
		r = frame_check(frame, variant);
	if (r == 0 && (wanted || variant->public.n_results))
		r = run_create(instance, variant, run);
	if (r != 0)
		return r;
	if (!variant->public.n_results)
		return stage_queue(instance, frame, variant, 0, stream);
	(*run)->has_owner = wanted;
	return queue_with_results(*run, stream);
}

int weir_instance_run(struct weir_instance *instance, const char *entry, struct weir_stream *stream,
		      struct weir_run **out)
{
	const struct spec_entry *found;
	struct weir_run *run = NULL;
	int r;

	if (out)
		*out = NULL;
	if (!instance)
		return fail(-EINVAL, "the instance is NULL");
	r = shape_find_entry(&instance->plan->spec, entry, &found);
	if (r < 0)
		return r;
	instance_lock(instance);
	r = queue_run(instance, found, stream, out, &run);
	instance_unlock(instance);
	if (r == 0 && out)
		*out = run;
	else
		weir_run_unref(run);
	return r;
}

int weir_run_status(struct weir_run *run)
{
	if (!run)
		return fail(-EINVAL, "the run is NULL");
	if (!atomic_load(&run->settled))
		return fail(-ETIMEDOUT, "the run's results have not been read yet");
	return failure_raise(&run->failure);
}

int weir_run_query(struct weir_run *run, enum weir_role role, const char *name,
		   struct weir_tensor_info *info)
{
	return weir_run_status(run) ?: frame_query(&run->frame, role, name, info);
}

int weir_run_dimension(struct weir_run *run, const char *name, int64_t *out)
{
	const struct spec_dimension *dimension;
	int r = clear_out(out, 0, "query dimension") ?: weir_run_status(run);

	if (r == 0)
		r = shape_find_dimension(spec_of(run), name, &dimension);
	if (r != 0)
		return r;
	return expr_get(&spec_of(run)->exprs, run->frame.values, dimension->expr,
			dimension->public.min, dimension->public.max, out);
}

size_t weir_run_variant(struct weir_run *run)
{
	return run ? (size_t)(run->variant - spec_of(run)->variants) : SIZE_MAX;
}

int weir_run_query_step(struct weir_run *run, size_t index, struct weir_step_info *info)
{
	return weir_run_status(run) ?:
		       shape_describe_step(spec_of(run), run->frame.values, run->variant, index,
					   info);
}

/* A step that came before a read had all of a port whose shape was still unknown. */
static void forget_later_results(const struct weir_run *run, size_t index,
				 struct expr_value *values)
{
	for (size_t i = index; i < run->variant->public.n_steps; i++)
		if (run->variant->steps[i].kind == STEP_READ)
			values[run->variant->steps[i].dimension->expr].fault = EXPR_UNREAD;
	expr_evaluate(&spec_of(run)->exprs, values, true);
}

int weir_run_repeat_step(struct weir_run *run, struct weir_stream *stream, size_t index)
{
	struct frame frame;
	int r = weir_run_status(run) ?: shape_check_step(run->variant, index);

	if (r != 0)
		return r;
	if (!run->variant->public.n_results)
		return step_queue(&run->frame, run->variant, index, stream);
	frame = run->frame;
	frame.values = copy_values(spec_of(run), run->frame.values);
	if (!frame.values)
		return fail_memory();
	forget_later_results(run, index, frame.values);
	r = step_queue(&frame, run->variant, index, stream);
	free(frame.values);
	return r;
}
