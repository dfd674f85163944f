/* SPDX-License-Identifier: MIT */
/* What a plan's file says, checked as far as is possible without a device. */
#ifndef WEIR_PLAN_SPEC_H
#define WEIR_PLAN_SPEC_H

#include "lib/plan/expr.h"
#include "lib/plan/safetensors.h"

#define SPEC_MAX_ITEMS 100000	/* of buffers, of kernels and of steps */
#define SPEC_MAX_ARGUMENTS 4096 /* a step's bindings or parameters; a kernel's constants */
#define SPEC_MAX_DIMENSIONS 1024
#define SPEC_MAX_VARIANTS 256 /* of all the entries */

/* A number in the plan: an expression, or without one a fixed value. */
struct amount {
	uint64_t fixed;
	expr_id expr;
};

struct spec_dimension {
	struct weir_dimension public;
	expr_id expr;
};

enum buffer_role {
	ROLE_SCRATCH,
	ROLE_INPUT = WEIR_ROLE_INPUT,
	ROLE_OUTPUT = WEIR_ROLE_OUTPUT,
	ROLE_STATE = WEIR_ROLE_STATE,
	ROLE_WEIGHTS,
};

/* What an input, an output or a state buffer has beyond any other. */
struct spec_port {
	struct weir_port public;
	struct amount axes[WEIR_MAX_RANK];
	bool varies;  /* an axis is an expression */
	size_t index; /* among the plan's ports */
};

struct spec_buffer {
	/*
	 * Scratch has only a name and a size; weights have a dtype if the plan states one.
	 * A port is described as the plan's own instance has it.
	 */
	struct weir_tensor tensor;
	enum buffer_role role;
	struct spec_port *port; /* NULL for scratch and weights */
	bool has_shape;
	char *stored_name; /* of the tensor in the weights file */
	size_t shard;	   /* which of the weights' files has it */
	uint64_t file_offset;
	uint64_t base; /* where it starts in tensor.buffer, which weights share */
};

struct buffer_list {
	const struct spec_buffer **buffers;
	size_t count;
};

struct spec_kernel {
	char *name;
	char *spirv;
	char *entry;
	struct weir_constant *constants;
	size_t n_constants;
	uint64_t subgroup_size;
	struct weir_kernel *kernel;
};

struct spec_slice {
	const struct spec_buffer *buffer; /* NULL for a binding that is left out */
	struct amount offset;
	/* WEIR_WHOLE if it is not stated.  spec_resolve_slices() settles it, unless it varies. */
	struct amount bytes;
	bool varies; /* with the shape */
};

/* A parameter of 32 bits that is an expression. */
struct spec_param {
	expr_id expr;
	uint32_t index;
	uint32_t offset; /* among the step's bytes of parameters */
	bool is_signed;
};

struct spec_work {
	struct amount operations, bytes;
};

#define NO_WORK ((struct spec_work){ { WEIR_UNKNOWN, 0 }, { WEIR_UNKNOWN, 0 } })

enum step_kind {
	STEP_LAUNCH,
	STEP_COPY, /* from the first slice to the second */
	STEP_FILL,
	STEP_READ, /* of a result */
};

struct spec_step {
	enum step_kind kind;
	struct spec_slice *slices;
	size_t n_slices;
	const struct spec_kernel *kernel;
	struct amount groups[3];
	uint8_t *params; /* with zeros for those that vary */
	size_t params_size;
	struct spec_param *varying;
	size_t n_varying;
	uint8_t value;
	const struct spec_dimension *dimension;
	char **nodes; /* the names of the model's nodes that it computes */
	size_t n_nodes;
	struct spec_work work;
};

struct spec_requirement {
	expr_id that;
	char *message;
};

struct requirement_list {
	struct spec_requirement *requirements;
	size_t count;
};

/*
 * Steps that can be queued together: some work, then the reads of results that the
 * next stage needs.  The last stage of a variant has no reads, and may have no work.
 */
struct spec_stage {
	size_t first, first_read, end; /* indices of steps */
};

struct spec_variant {
	struct weir_variant public;
	const struct spec_entry *entry;
	size_t place; /* among its entry's, or SIZE_MAX if that has plain "steps" */
	expr_id when;
	struct requirement_list require;
	struct spec_step *steps;
	struct spec_stage *stages;
	size_t n_stages;
	size_t first_stage; /* its number among the stages of all the variants */
};

struct spec_entry {
	char *name;
	struct buffer_list inputs, outputs;
	struct requirement_list require;
	struct spec_variant *variants; /* a part of the plan's */
	size_t n_variants;
	bool *uses; /* for each of the plan's dimensions */
};

/* The handles in here are created by open.c, and released with the plan. */
struct spec {
	uint64_t version;
	char *weights; /* a path, or NULL */
	struct expr_table exprs;
	struct spec_dimension *dimensions;
	size_t n_dimensions;
	struct spec_buffer *buffers;
	size_t n_buffers;
	const struct spec_buffer **ports;
	size_t n_ports;
	struct buffer_list state;
	struct spec_kernel *kernels;
	size_t n_kernels;
	struct spec_entry *entries;
	size_t n_entries;
	struct spec_variant *variants;
	size_t n_variants;
	size_t n_stages;
	const struct spec_variant *own_variant; /* the one that the plan's own instance takes */
};

static inline uint64_t buffer_capacity(const struct spec_buffer *buffer)
{
	return buffer->port ? buffer->port->public.capacity : buffer->tensor.bytes;
}

static inline bool buffer_varies(const struct spec_buffer *buffer)
{
	return buffer->port && buffer->port->varies;
}

static inline bool slice_takes_rest(const struct spec_slice *slice)
{
	return !slice->bytes.expr && slice->bytes.fixed == WEIR_WHOLE;
}

/* Zeroed, and NULL only for want of memory, even if @n is 0. */
static inline void *array_alloc(size_t n, size_t size)
{
	return calloc(max_u64(n, 1), size);
}

/* Opens no other file.  Whether or not it succeeds, @spec needs spec_fini(). */
int spec_read(const struct source *source, struct spec *spec);
void spec_fini(struct spec *spec);

/* Looks up where the tensor of @buffer is in @weights, and how large. */
int spec_resolve_tensor(struct spec_buffer *buffer, const struct safetensors *weights);
/* With all sizes known, settles each fixed slice's and checks that it lies within its buffer. */
int spec_resolve_slices(struct spec *spec);
/* These check a step's slices once their sizes are known.  @room is what @buffer has. */
int spec_check_slice(const struct spec_buffer *buffer, uint64_t offset, uint64_t bytes,
		     uint64_t room);
int spec_check_copy(const struct spec_step *step, uint64_t from_bytes, uint64_t to_bytes);
int spec_check_read(uint64_t bytes);

/* Gives the steps their nodes and work from a file of nodes: all, or after a failure none. */
int spec_read_nodes(const struct source *source, struct spec_variant *variant);
int spec_parse_nodes(json_t *names, struct spec_step *step);
void spec_free_nodes(struct spec_variant *variant);

/* "input", "output" or "state". */
const char *spec_role_name(enum buffer_role role);
/* A kernel's name, "copy", "fill" or "read". */
const char *spec_step_name(const struct spec_step *step);
/* These pass on the failure @r, having said in its message where it was. */
int spec_fail_in_port(int r, const struct spec_buffer *buffer);
int spec_fail_in_variant(int r, const struct spec *spec, const struct spec_variant *variant);
int spec_fail_in_step(int r, const struct spec *spec, const struct spec_variant *variant,
		      size_t index);

#endif
