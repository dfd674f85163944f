// SPDX-License-Identifier: MIT
/* Turns a run's dimensions and bindings into places on the device, and checks those. */
#include "lib/plan/instance.h"

static const struct spec *spec_of(const struct frame *frame)
{
	return &frame->instance->plan->spec;
}

static bool is_bound(const struct frame *frame, const struct spec_buffer *buffer)
{
	return buffer->port && frame->bound[buffer->port->index].buffer;
}

/* All that @buffer may take up.  It has no buffer if it is a port that waits to be bound. */
static struct weir_slice memory_of(const struct frame *frame, const struct spec_buffer *buffer)
{
	struct weir_buffer *own = frame->instance->buffers[buffer - spec_of(frame)->buffers];

	if (buffer->role == ROLE_WEIGHTS)
		return (struct weir_slice){ buffer->tensor.buffer, buffer->base,
					    buffer->tensor.bytes };
	if (is_bound(frame, buffer))
		return frame->bound[buffer->port->index];
	return (struct weir_slice){ own, 0, own ? buffer_capacity(buffer) : 0 };
}

static int measure(const struct frame *frame, const struct spec_buffer *buffer,
		   struct weir_tensor *out)
{
	int r = shape_of_port(spec_of(frame), frame->values, buffer, out);

	if (r == 0 && out->bytes != WEIR_UNKNOWN && out->bytes > buffer_capacity(buffer))
		r = fail(-ERANGE, "%s needs %" PRIu64 " bytes, but the plan allows it %" PRIu64,
			 tensor_describe(out).text, out->bytes, buffer_capacity(buffer));
	return r < 0 ? spec_fail_in_port(r, buffer) : 0;
}

/* The part of its memory that a port fills, or until its result is read may fill. */
static int locate(const struct frame *frame, const struct spec_buffer *buffer,
		  struct weir_tensor *tensor, struct weir_slice *out)
{
	int r = measure(frame, buffer, tensor);

	if (r != 0)
		return r;
	*out = memory_of(frame, buffer);
	if (tensor->bytes != WEIR_UNKNOWN)
		out->size = tensor->bytes;
	else if (out->size > buffer_capacity(buffer) || !out->buffer)
		out->size = buffer_capacity(buffer);
	return 0;
}

int frame_query(const struct frame *frame, enum weir_role role, const char *name,
		struct weir_tensor_info *info)
{
	const struct spec_buffer *buffer;
	struct weir_tensor tensor = { 0 };
	struct weir_slice slice;
	int r = shape_find_port(spec_of(frame), role, name, &buffer);

	if (r == 0)
		r = locate(frame, buffer, &tensor, &slice);
	return r != 0 ? r : tensor_query(&tensor, slice, info);
}

static int refuse_unbound(const struct spec_buffer *buffer)
{
	return fail(-EINVAL, "the %s %s is not bound, and the instance has no buffer for it",
		    spec_role_name(buffer->role), quote(buffer->tensor.name).text);
}

static int check_room(const struct frame *frame, const struct spec_buffer *buffer)
{
	const struct weir_slice memory = memory_of(frame, buffer);
	struct weir_tensor tensor;
	struct weir_slice slice;
	int r = locate(frame, buffer, &tensor, &slice);

	if (r != 0 || slice.size <= memory.size)
		return r;
	if (!memory.buffer)
		return refuse_unbound(buffer);
	error_set("%s needs %" PRIu64 " bytes, but the slice that is bound has %" PRIu64,
		  tensor_describe(&tensor).text, slice.size, memory.size);
	return spec_fail_in_port(-ERANGE, buffer);
}

static int check_apart(const struct frame *frame, const struct spec_buffer *output,
		       const struct spec_buffer *other)
{
	struct weir_tensor tensor;
	struct weir_slice a, b;
	int r;

	if (other == output || memory_of(frame, output).buffer != memory_of(frame, other).buffer)
		return 0;
	r = locate(frame, output, &tensor, &a) ?: locate(frame, other, &tensor, &b);
	if (r != 0 || !a.size || !b.size || !ranges_overlap(a.offset, a.size, b.offset, b.size))
		return r;
	return fail(-EINVAL, "the output %s overlaps the %s %s", quote(output->tensor.name).text,
		    spec_role_name(other->role), quote(other->tensor.name).text);
}

/* An instance's own buffers never overlap each other, so one of a pair must be bound. */
static int check_overlaps(const struct frame *frame, const struct spec_entry *entry,
			  const struct spec_buffer *bound)
{
	const struct buffer_list *inputs = &entry->inputs, *outputs = &entry->outputs;
	const struct buffer_list *state = &spec_of(frame)->state;
	int r = 0;

	for (size_t i = 0; r == 0 && i < outputs->count; i++)
		r = check_apart(frame, outputs->buffers[i], bound);
	if (bound->role != ROLE_OUTPUT)
		return r;
	for (size_t i = 0; r == 0 && i < inputs->count; i++)
		r = check_apart(frame, bound, inputs->buffers[i]);
	for (size_t i = 0; r == 0 && i < state->count; i++)
		r = check_apart(frame, bound, state->buffers[i]);
	return r;
}

static int check_ports(const struct frame *frame, const struct spec_entry *entry,
		       const struct buffer_list *list)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < list->count; i++) {
		r = check_room(frame, list->buffers[i]);
		if (r == 0 && is_bound(frame, list->buffers[i]))
			r = check_overlaps(frame, entry, list->buffers[i]);
	}
	return r;
}

int frame_check(const struct frame *frame, const struct spec_variant *variant)
{
	const struct spec_entry *entry = variant->entry;
	int r = shape_check_requirements(spec_of(frame), frame->values, &variant->require);

	if (r == 0)
		r = check_ports(frame, entry, &entry->inputs);
	return r < 0 ? r : check_ports(frame, entry, &entry->outputs);
}

/* Where a slice ends that states no size. */
static int find_end(const struct frame *frame, const struct spec_buffer *buffer, uint64_t *end)
{
	struct weir_tensor tensor;
	int r;

	*end = buffer->tensor.bytes;
	if (!buffer_varies(buffer))
		return 0;
	r = measure(frame, buffer, &tensor);
	if (r == 0)
		*end = tensor.bytes == WEIR_UNKNOWN ? buffer_capacity(buffer) : tensor.bytes;
	return r;
}

/* An empty slice is nowhere, so its offset may be anything. */
static int find_range(const struct frame *frame, const struct spec_slice *slice, uint64_t *offset,
		      uint64_t *bytes)
{
	const struct spec *spec = spec_of(frame);
	const bool takes_rest = slice_takes_rest(slice);
	int r = takes_rest ? find_end(frame, slice->buffer, bytes) :
			     shape_amount(spec, frame->values, slice->bytes, MAX_BYTES, bytes);

	*offset = 0;
	if (r == 0 && *bytes)
		r = shape_amount(spec, frame->values, slice->offset, MAX_BYTES, offset);
	if (r != 0 || !takes_rest)
		return r;
	r = spec_check_slice(slice->buffer, *offset, 0, *bytes);
	*bytes -= *offset;
	return r;
}

static int place_slice(const struct frame *frame, const struct spec_slice *slice, bool is_binding,
		       struct weir_slice *out)
{
	const struct weir_slice memory = memory_of(frame, slice->buffer);
	uint64_t offset, bytes;
	int r = find_range(frame, slice, &offset, &bytes);

	if (r != 0)
		return r;
	/* One byte holds no element of an array, unless it is one of bytes. */
	if (!bytes && frame->instance->stand_in) {
		*out = (struct weir_slice){ frame->instance->stand_in, 0, is_binding };
		return 0;
	}
	if (!memory.buffer)
		return refuse_unbound(slice->buffer);
	*out = (struct weir_slice){ memory.buffer, memory.offset + offset, bytes };
	return spec_check_slice(slice->buffer, offset, bytes, memory.size);
}

int frame_slice(const struct frame *frame, const struct spec_step *step, size_t index,
		struct weir_slice *out)
{
	const bool is_binding = step->kind == STEP_LAUNCH;
	int r = 0;

	*out = (struct weir_slice){ 0 };
	if (step->slices[index].buffer)
		r = place_slice(frame, &step->slices[index], is_binding, out);
	return r < 0 && is_binding ? fail_in(r, "bind[%zu]", index) : r;
}

int frame_launch(const struct frame *frame, const struct spec_step *step, uint32_t groups[3],
		 uint8_t *params)
{
	const struct spec *spec = spec_of(frame);

	for (size_t i = 0; i < ARRAY_SIZE(step->groups); i++) {
		uint64_t count;
		int r = shape_amount(spec, frame->values, step->groups[i], UINT32_MAX, &count);

		if (r < 0)
			return fail_in(r, "groups[%zu]", i);
		groups[i] = count;
	}
	memcpy(params, step->params, step->params_size);
	for (size_t i = 0; groups[0] && groups[1] && groups[2] && i < step->n_varying; i++) {
		const struct spec_param *param = &step->varying[i];
		const int64_t min = param->is_signed ? INT32_MIN : 0;
		int64_t value;
		int r = expr_get(&spec->exprs, frame->values, param->expr, min, min + UINT32_MAX,
				 &value);

		if (r < 0)
			return fail_in(r, "params[%u]", param->index);
		memcpy(params + param->offset, &(uint32_t){ (uint32_t)value }, sizeof(uint32_t));
	}
	return 0;
}
