// SPDX-License-Identifier: MIT
/* The checks on a plan that have to wait for the sizes of its weights. */
#include "lib/plan/spec.h"

int spec_resolve_tensor(struct spec_buffer *buffer, const struct safetensors *weights)
{
	struct weir_tensor *tensor = &buffer->tensor;
	struct stored_tensor stored;
	int r = safetensors_find(weights, buffer->stored_name, &stored);

	if (r < 0)
		return r;
	if (tensor->dtype && tensor->dtype != stored.tensor.dtype)
		r = fail(-EINVAL, "wrong dtype: found %s, expected %s",
			 stored.tensor.dtype ? weir_dtype_name(stored.tensor.dtype) :
					       quote(stored.dtype_name).text,
			 weir_dtype_name(tensor->dtype));
	else if (buffer->has_shape && !tensor_same_shape(tensor, &stored.tensor))
		r = fail(-EINVAL, "wrong shape: found [%s], expected [%s]",
			 tensor_dimensions(&stored.tensor).text, tensor_dimensions(tensor).text);
	if (r < 0)
		return fail_in(r, "tensor %s", quote(buffer->stored_name).text);
	tensor->bytes = stored.tensor.bytes;
	buffer->file_offset = stored.file_offset;
	return 0;
}

/* libweir cannot check this for weights: their neighbours are in the same buffer. */
int spec_check_slice(const struct spec_buffer *buffer, uint64_t offset, uint64_t bytes,
		     uint64_t room)
{
	if (offset + bytes > room)
		return fail(-ERANGE,
			    "%" PRIu64 " bytes at %" PRIu64
			    " overrun buffer %s, which has %" PRIu64,
			    bytes, offset, quote(buffer->tensor.name).text, room);
	return 0;
}

int spec_check_copy(const struct spec_step *step, uint64_t from_bytes, uint64_t to_bytes)
{
	if (from_bytes != to_bytes)
		return fail(-EINVAL,
			    "found %" PRIu64 " bytes of %s to copy to %" PRIu64
			    " of %s, expected equal sizes",
			    from_bytes, quote(step->slices[0].buffer->tensor.name).text, to_bytes,
			    quote(step->slices[1].buffer->tensor.name).text);
	return 0;
}

int spec_check_read(uint64_t bytes)
{
	if (bytes != sizeof(int32_t) && bytes != sizeof(int64_t))
		return fail(-EINVAL, "found %" PRIu64 " bytes to read, expected an i32 or an i64",
			    bytes);
	return 0;
}

static int resolve_slice(struct spec_slice *slice)
{
	const struct spec_buffer *buffer = slice->buffer;

	if (!buffer || slice->varies)
		return 0;
	if (slice_takes_rest(slice))
		slice->bytes.fixed = remainder_of(buffer->tensor.bytes, slice->offset.fixed);
	return spec_check_slice(buffer, slice->offset.fixed, slice->bytes.fixed,
				buffer_capacity(buffer));
}

static int resolve_step(struct spec_step *step)
{
	const struct spec_slice *slices = step->slices;

	for (size_t i = 0; i < step->n_slices; i++) {
		int r = resolve_slice(&step->slices[i]);

		if (r < 0)
			return step->kind == STEP_LAUNCH ? fail_in(r, "bind[%zu]", i) : r;
	}
	if (step->kind == STEP_COPY && !slices[0].varies && !slices[1].varies)
		return spec_check_copy(step, slices[0].bytes.fixed, slices[1].bytes.fixed);
	if (step->kind == STEP_READ && !slices[0].varies)
		return spec_check_read(slices[0].bytes.fixed);
	return 0;
}

int spec_resolve_slices(struct spec *spec)
{
	for (size_t v = 0; v < spec->n_variants; v++) {
		const struct spec_variant *variant = &spec->variants[v];

		for (size_t i = 0; i < variant->public.n_steps; i++) {
			int r = resolve_step(&variant->steps[i]);

			if (r < 0)
				return spec_fail_in_step(r, spec, variant, i);
		}
	}
	return 0;
}

const char *spec_step_name(const struct spec_step *step)
{
	switch (step->kind) {
	case STEP_LAUNCH:
		return step->kernel->name;
	case STEP_COPY:
		return "copy";
	case STEP_FILL:
		return "fill";
	case STEP_READ:
		return "read";
	}
	abort();
}

const char *spec_role_name(enum buffer_role role)
{
	if (role == ROLE_STATE)
		return "state";
	return role == ROLE_INPUT ? "input" : "output";
}

int spec_fail_in_port(int r, const struct spec_buffer *buffer)
{
	return fail_in(r, "%s %s", spec_role_name(buffer->role), quote(buffer->tensor.name).text);
}

int spec_fail_in_variant(int r, const struct spec *spec, const struct spec_variant *variant)
{
	if (variant->place != SIZE_MAX)
		error_prefix("variants[%zu]", variant->place);
	return spec->version == 1 ? r : fail_in(r, "entry %s", quote(variant->entry->name).text);
}

int spec_fail_in_step(int r, const struct spec *spec, const struct spec_variant *variant,
		      size_t index)
{
	error_prefix("steps[%zu] (%s)", index, quote(spec_step_name(&variant->steps[index])).text);
	return spec_fail_in_variant(r, spec, variant);
}
