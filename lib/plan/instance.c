// SPDX-License-Identifier: MIT
/* An instance: its buffers, and the dimensions and bindings that its next run will take. */
#include "lib/plan/instance.h"

#define ALL_FLAGS                                                                        \
	(WEIR_INSTANCE_NO_INPUTS | WEIR_INSTANCE_NO_OUTPUTS | WEIR_INSTANCE_NO_BINDING | \
	 WEIR_INSTANCE_URGENT)
/* A kernel that clamps an index into an empty binding still stays within this. */
#define STAND_IN_SIZE 256

static bool has_own_buffer(const struct weir_instance *instance, enum buffer_role role)
{
	if (role == ROLE_INPUT)
		return !(instance->flags & WEIR_INSTANCE_NO_INPUTS);
	if (role == ROLE_OUTPUT)
		return !(instance->flags & WEIR_INSTANCE_NO_OUTPUTS);
	return role != ROLE_WEIGHTS;
}

/* Where one of the instance's buffers goes, and what it is called. */
struct place {
	struct weir_buffer **buffer;
	const char *name;
};

static size_t list_buffers(struct weir_instance *instance, struct weir_creation *items,
			   struct place *places)
{
	const struct spec *spec = &instance->plan->spec;
	size_t n = 0;

	for (size_t i = 0; i < spec->n_buffers; i++) {
		const struct spec_buffer *buffer = &spec->buffers[i];

		if (!has_own_buffer(instance, buffer->role))
			continue;
		items[n] = buffer_creation(buffer_capacity(buffer));
		places[n++] = (struct place){ &instance->buffers[i], buffer->tensor.name };
	}
	if (spec->version > 1 || !(instance->flags & WEIR_INSTANCE_NO_BINDING)) {
		items[n] = buffer_creation(STAND_IN_SIZE);
		places[n++] = (struct place){ &instance->stand_in, "empty" };
	}
	return n;
}

/* Zeroed, so that a run's result never depends on what the memory held before. */
static int create_listed(struct weir_device *device, struct weir_creation *items,
			 const struct place *places, size_t n, struct weir_stream *stream)
{
	size_t failed = 0;
	int r = plan_create_many(device, items, n, &failed);

	for (size_t i = 0; i < n; i++) {
		struct weir_buffer *buffer = items[i].buffer;

		*places[i].buffer = buffer;
		if (r < 0)
			continue;
		r = from_library(weir_buffer_set_label(buffer, places[i].name) ?:
					 weir_stream_fill(stream, buffer, 0, 0, items[i].bytes));
		failed = i;
	}
	return r < 0 && n ? fail_in(r, "buffer %s", quote(places[failed].name).text) : r;
}

static int create_buffers(struct weir_instance *instance, struct weir_stream *stream)
{
	const size_t most = instance->plan->spec.n_buffers + 1;
	struct weir_creation *items = array_alloc(most, sizeof(*items));
	struct place *places = array_alloc(most, sizeof(*places));
	const int r = items && places ?
			      create_listed(instance->plan->device, items, places,
					    list_buffers(instance, items, places), stream) :
			      fail_memory();

	free(places);
	free(items);
	return r;
}

static int create_stream(struct weir_instance *instance)
{
	const uint32_t flags = instance->flags & WEIR_INSTANCE_URGENT ? WEIR_STREAM_URGENT : 0;
	const struct weir_plan *plan = instance->plan;
	int r;

	if (plan->spec.n_stages == plan->spec.n_variants)
		return 0;
	r = weir_stream_create(plan->device, flags, &instance->stream);
	return from_library(r ?: weir_stream_set_label(instance->stream, "after results"));
}

int instance_create(struct weir_plan *plan, uint32_t flags, bool is_own, struct weir_stream *stream,
		    struct weir_instance **out)
{
	struct weir_instance *instance = calloc(1, sizeof(*instance));
	const struct spec *spec = &plan->spec;

	*out = instance;
	if (!instance)
		return fail_memory();
	atomic_init(&instance->references, 1);
	pthread_mutex_init(&instance->lock, NULL);
	instance->plan = is_own ? plan : weir_plan_ref(plan);
	instance->is_own = is_own;
	instance->flags = flags;
	instance->buffers = array_alloc(spec->n_buffers, sizeof(struct weir_buffer *));
	instance->next = (struct frame){
		.instance = instance,
		.values = array_alloc(spec->exprs.count, sizeof(*instance->next.values)),
		.bound = array_alloc(spec->n_ports, sizeof(*instance->next.bound)),
	};
	if (!instance->buffers || !instance->next.values || !instance->next.bound)
		return fail_memory();
	shape_init(spec, instance->next.values, is_own);
	return create_buffers(instance, stream) ?: create_stream(instance);
}

void instance_destroy(struct weir_instance *instance)
{
	const struct spec *spec = &instance->plan->spec;

	stages_free(instance);
	weir_stream_unref(instance->stream);
	weir_buffer_unref(instance->stand_in);
	for (size_t i = 0; instance->buffers && i < spec->n_buffers; i++)
		weir_buffer_unref(instance->buffers[i]);
	for (size_t i = 0; instance->next.bound && i < spec->n_ports; i++)
		weir_buffer_unref(instance->next.bound[i].buffer);
	free(instance->buffers);
	free(instance->next.values);
	free(instance->next.bound);
	pthread_mutex_destroy(&instance->lock);
	free(instance);
}

static int check_flags(uint32_t flags)
{
	if (flags & ~ALL_FLAGS)
		return fail(-EINVAL, "unknown flags %#x", flags);
	if ((flags & WEIR_INSTANCE_NO_BINDING) &&
	    (flags & (WEIR_INSTANCE_NO_INPUTS | WEIR_INSTANCE_NO_OUTPUTS)))
		return fail(-EINVAL, "an instance that binds nothing needs buffers of its own");
	return 0;
}

int weir_instance_create(struct weir_plan *plan, uint32_t flags, struct weir_instance **out)
{
	struct weir_stream *stream;
	int r = clear_out(out, NULL, "create instance") ?: plan_check_open(plan);

	if (r == 0)
		r = check_flags(flags) ?: plan_create_loader(plan, &stream);
	if (r != 0)
		return r;
	weir_trace_begin("create instance");
	r = instance_create(plan, flags, false, stream, out) ?: stages_capture(*out, stream);
	if (r == 0)
		r = from_library(weir_stream_sync(stream));
	weir_trace_end();
	weir_stream_unref(stream);
	if (r == 0)
		return 0;
	weir_instance_unref(*out);
	*out = NULL;
	return fail_in(r, "%s", plan->path);
}

struct weir_instance *weir_instance_ref(struct weir_instance *instance)
{
	if (instance && instance->is_own)
		weir_plan_ref(instance->plan);
	else if (instance)
		atomic_fetch_add(&instance->references, 1);
	return instance;
}

void weir_instance_unref(struct weir_instance *instance)
{
	struct weir_plan *plan;

	if (!instance || (!instance->is_own && atomic_fetch_sub(&instance->references, 1) > 1))
		return;
	plan = instance->plan;
	if (!instance->is_own)
		instance_destroy(instance);
	weir_plan_unref(plan);
}

void instance_lock(struct weir_instance *instance)
{
	pthread_mutex_lock(&instance->lock);
	if (!instance->evaluated)
		expr_evaluate(&instance->plan->spec.exprs, instance->next.values, true);
	instance->evaluated = true;
}

void instance_unlock(struct weir_instance *instance)
{
	pthread_mutex_unlock(&instance->lock);
}

static int check_instance(const struct weir_instance *instance)
{
	return instance ? 0 : fail(-EINVAL, "the instance is NULL");
}

/* With the lock. */
static void set_value(struct weir_instance *instance, expr_id dimension, int64_t number)
{
	struct expr_value *value = &instance->next.values[dimension];

	if (value->fault || value->number != number)
		instance->evaluated = false;
	*value = (struct expr_value){ number, EXPR_OK };
}

int weir_instance_set_dimension(struct weir_instance *instance, const char *name, int64_t value)
{
	const struct spec_dimension *dimension;
	int r = check_instance(instance) ?:
			shape_find_dimension(&instance->plan->spec, name, &dimension);

	if (r != 0)
		return r;
	if (dimension->public.kind != WEIR_DIMENSION_GIVEN)
		return fail(-EINVAL, "the dimension %s cannot be set: %s", quote(name).text,
			    dimension->public.kind == WEIR_DIMENSION_RESULT ?
				    "a run computes it" :
				    "it follows from others");
	r = shape_check_bounds(dimension, value, "");
	if (r < 0)
		return r;
	pthread_mutex_lock(&instance->lock);
	set_value(instance, dimension->expr, value);
	pthread_mutex_unlock(&instance->lock);
	return 0;
}

int weir_instance_set_shape(struct weir_instance *instance, const char *name, const uint64_t *shape,
			    size_t rank)
{
	const struct spec_buffer *input;
	int r = check_instance(instance) ?:
			shape_find_port(&instance->plan->spec, WEIR_ROLE_INPUT, name, &input);

	if (r == 0)
		r = shape_check_input(&instance->plan->spec, input, shape, rank);
	if (r != 0)
		return r;
	pthread_mutex_lock(&instance->lock);
	for (size_t i = 0; i < rank; i++)
		if (input->port->axes[i].expr)
			set_value(instance, input->port->axes[i].expr, (int64_t)shape[i]);
	pthread_mutex_unlock(&instance->lock);
	return 0;
}

static int take_slice(const struct weir_slice *slice, struct weir_slice *out)
{
	uint64_t size;

	if (!slice->buffer)
		return fail(-EINVAL, "the slice has no buffer");
	size = weir_buffer_size(slice->buffer);
	*out = *slice;
	if (out->size == WEIR_WHOLE)
		out->size = remainder_of(size, out->offset);
	if (out->offset > size || out->size > size - out->offset)
		return fail(-ERANGE,
			    "%" PRIu64 " bytes at %" PRIu64
			    " overrun the buffer, which has %" PRIu64,
			    out->size, out->offset, size);
	weir_buffer_ref(out->buffer);
	return 0;
}

int weir_instance_bind(struct weir_instance *instance, enum weir_role role, const char *name,
		       const struct weir_slice *slice)
{
	const struct spec_buffer *buffer;
	struct weir_slice new = { 0 }, old;
	int r = check_instance(instance) ?:
			shape_find_port(&instance->plan->spec, role, name, &buffer);

	if (r != 0)
		return r;
	if (role == WEIR_ROLE_STATE)
		r = fail(-EINVAL, "only inputs and outputs can be bound");
	else if (instance->flags & WEIR_INSTANCE_NO_BINDING)
		r = fail(-EINVAL, "the instance was created with WEIR_INSTANCE_NO_BINDING");
	else if (slice)
		r = take_slice(slice, &new);
	if (r < 0)
		return spec_fail_in_port(r, buffer);
	pthread_mutex_lock(&instance->lock);
	old = instance->next.bound[buffer->port->index];
	instance->next.bound[buffer->port->index] = new;
	pthread_mutex_unlock(&instance->lock);
	weir_buffer_unref(old.buffer);
	return 0;
}

int weir_instance_query(struct weir_instance *instance, enum weir_role role, const char *name,
			struct weir_tensor_info *info)
{
	int r = check_instance(instance);

	if (r < 0)
		return r;
	instance_lock(instance);
	r = frame_query(&instance->next, role, name, info);
	instance_unlock(instance);
	return r;
}

int weir_instance_clear_state(struct weir_instance *instance, struct weir_stream *stream)
{
	const struct spec *spec;
	int r = check_instance(instance);

	if (r < 0)
		return r;
	spec = &instance->plan->spec;
	for (size_t i = 0; r == 0 && i < spec->state.count; i++) {
		const struct spec_buffer *state = spec->state.buffers[i];

		r = weir_stream_fill(stream, instance->buffers[state - spec->buffers], 0, 0,
				     buffer_capacity(state));
	}
	return from_library(r);
}
