/* SPDX-License-Identifier: MIT */
/*
 * weir-plan: compiled models on weir devices.
 *
 * A plan is a JSON file that lists buffers, kernels and the steps between them,
 * with its weights in safetensors files.  An open plan owns the kernels and the
 * weights, and never changes.  An instance of it owns what runs do change:
 * scratch memory, state, shapes and bindings.  The conventions of weir.h hold
 * here, but failures are explained by weir_plan_last_error().
 */
#ifndef WEIR_PLAN_H
#define WEIR_PLAN_H

#include <weir.h>

#ifdef __cplusplus
extern "C" {
#endif

struct weir_plan;
struct weir_instance;
struct weir_run;

#define WEIR_MAX_RANK 16        /* axes of a tensor */
#define WEIR_UNKNOWN UINT64_MAX /* a size or an amount of work */

/* The calling thread's last failure in this library, in words.  Never NULL. */
const char *weir_plan_last_error(void);

/* Tensors */

enum weir_dtype {
	WEIR_DTYPE_F16 = 1,
	WEIR_DTYPE_BF16,
	WEIR_DTYPE_F32,
	WEIR_DTYPE_F64,
	WEIR_DTYPE_I8,
	WEIR_DTYPE_I16,
	WEIR_DTYPE_I32,
	WEIR_DTYPE_I64,
	WEIR_DTYPE_U8,
	WEIR_DTYPE_U16,
	WEIR_DTYPE_U32,
	WEIR_DTYPE_U64,
	WEIR_DTYPE_BOOL,
};

/* The type as plans spell it ("f32"), or NULL if it is unknown. */
const char *weir_dtype_name(enum weir_dtype dtype);

/* Dense, in C order and the host's byte order.  The library owns it and may add members. */
struct weir_tensor {
	const char *name;
	struct weir_buffer *buffer; /* borrowed; the tensor starts at offset 0 */
	uint64_t bytes;
	uint32_t dtype; /* enum weir_dtype */
	uint32_t rank;
	uint64_t shape[WEIR_MAX_RANK];
};

/* A tensor with the shape that it has for one run. */
struct weir_tensor_info {
	size_t size;             /* sizeof(struct weir_tensor_info) */
	struct weir_slice slice; /* its bytes; the buffer is borrowed, and NULL if it has none */
	uint32_t dtype;          /* enum weir_dtype */
	uint32_t rank;
	uint64_t shape[WEIR_MAX_RANK];
};

/*
 * Gives the type and the shape of a .npy file.  They go in the sized struct
 * @info, whose slice has only a size.  The array itself is not read.
 */
int weir_npy_query(const char *path, struct weir_tensor_info *info);
/* Reads the .npy file at @path, which must have @tensor's type and shape, into @data. */
int weir_npy_read(const char *path, const struct weir_tensor *tensor, void *data);
/* Writes @data to @fd as a .npy file with @tensor's type and shape. */
int weir_npy_write(int fd, const struct weir_tensor *tensor, const void *data);

/*
 * Plans
 *
 * A plan comes with an instance of its own, which weir_plan_run() uses.  That
 * is all that a model of one shape needs.  It runs the plan's first entry, with
 * each dimension that a caller may set at its maximum.
 */

enum weir_plan_flags {
	WEIR_PLAN_NO_INSTANCE = 1 << 0, /* only instances from weir_instance_create() will run it */
};

struct weir_plan_opts {
	size_t size; /* sizeof(struct weir_plan_opts) */
	/* Called on the opening thread about ten times a second while weights load, and at the end. */
	void (*progress)(void *user, uint64_t done, uint64_t total);
	void *user;
	uint64_t flags; /* enum weir_plan_flags */
};

/*
 * Reads the plan at @path, creates its buffers and kernels on @device and loads
 * its weights.  All of that is complete on return.  @opts may be NULL.
 */
int weir_plan_open(struct weir_device *device, const char *path, const struct weir_plan_opts *opts,
		   struct weir_plan **out);
/*
 * Reads the plan at @path without a device, to describe or inspect it.  Its
 * weights are not opened, its tensors have no buffers, and running it is
 * -EINVAL.
 */
int weir_plan_read(const char *path, struct weir_plan **out);
/* Takes a reference to @plan and returns it. */
struct weir_plan *weir_plan_ref(struct weir_plan *plan);
/* Releases a reference to @plan.  Queued runs still finish. */
void weir_plan_unref(struct weir_plan *plan);

/*
 * The input or output at @index, in the plan's order, or NULL past the last.
 * Valid for the plan's life.  A size that depends on a result is given at its
 * bound; only weir_run_query() tells the actual one.
 */
const struct weir_tensor *weir_plan_input(struct weir_plan *plan, size_t index);
const struct weir_tensor *weir_plan_output(struct weir_plan *plan, size_t index);
/*
 * Finds the input or output called @name; the input, if there are both.
 * -ENOENT lists those that there are.
 */
int weir_plan_find(struct weir_plan *plan, const char *name, const struct weir_tensor **out);

/*
 * Queues one run on @stream.  It is weir_instance_run() for the plan's own
 * instance, so runs on different streams must be ordered by fences.
 */
int weir_plan_run(struct weir_plan *plan, struct weir_stream *stream);

/*
 * The kernel of step @index, or NULL past the last.  The steps are those that
 * weir_plan_run() takes.  Other kinds give "copy", "fill" or "read".
 */
const char *weir_plan_step_name(struct weir_plan *plan, size_t index);
/*
 * Queues step @index alone, so that it can be timed.  A step that has nodes
 * takes them as its weir_trace_note(), and leaves the thread without one.
 */
int weir_plan_run_step(struct weir_plan *plan, struct weir_stream *stream, size_t index);
/*
 * The name of one of the model's nodes that a step computes.  @index counts
 * those of step @step; NULL past the last, and for a plan that names no
 * nodes.  It is any UTF-8 text, valid for the plan's life.
 */
const char *weir_plan_step_node(struct weir_plan *plan, size_t step, size_t index);
/* The index of the kernel that step @step launches.  SIZE_MAX for any other step, or none. */
size_t weir_plan_step_kernel(struct weir_plan *plan, size_t step);

/* The name of the kernel at @index, in the plan's order, or NULL past the last. */
const char *weir_plan_kernel_name(struct weir_plan *plan, size_t index);
/*
 * Gives the statistics of one of a plan's kernels on any device.  It is
 * weir_kernel_inspect() for the kernel at @index, with its constants.  The
 * module is read again, beside the path that the plan came from.
 */
int weir_plan_inspect_kernel(struct weir_plan *plan, struct weir_device *device, size_t index,
			     int (*fn)(void *user, const struct weir_statistic *statistic),
			     void *user);

/*
 * Describing a plan
 *
 * An entry is one way to run a plan, such as "encode" or "decode".  A dimension
 * is a named size with a range.  A plan of version 1 has the one entry "main",
 * and no dimensions.  Where a call takes an entry's name, NULL is the first.
 * These calls also work on a plan that was only read.  The structs that they
 * return are the library's, may gain members, and are valid for the plan's life.
 */

/* The name of the entry at @index, or NULL past the last. */
const char *weir_plan_entry_name(struct weir_plan *plan, size_t index);

enum weir_dimension_kind {
	WEIR_DIMENSION_GIVEN,   /* the caller sets it */
	WEIR_DIMENSION_DERIVED, /* it follows from others */
	WEIR_DIMENSION_RESULT,  /* a run computes it, as a count of boxes is */
};

struct weir_dimension {
	const char *name;
	int64_t min, max;
	uint32_t kind; /* enum weir_dimension_kind */
};

/* The dimension at @index, or NULL past the last. */
const struct weir_dimension *weir_plan_dimension(struct weir_plan *plan, size_t index);

enum weir_role {
	WEIR_ROLE_INPUT = 1,
	WEIR_ROLE_OUTPUT,
	WEIR_ROLE_STATE, /* kept from run to run, as a key/value cache is */
};

struct weir_port {
	const char *name;
	uint32_t role;     /* enum weir_role */
	uint32_t dtype;    /* enum weir_dtype */
	uint64_t capacity; /* the most bytes that it can have */
	uint32_t rank;
	uint64_t shape[WEIR_MAX_RANK];   /* with every dimension at its maximum */
	const char *axes[WEIR_MAX_RANK]; /* each size's expression, or NULL if it is fixed */
};

/*
 * An entry's input or output, or a state buffer.  @index counts those that have
 * @role; all entries have the same state.  NULL past the last, and for an
 * unknown @entry.
 */
const struct weir_port *weir_plan_port(struct weir_plan *plan, const char *entry,
				       enum weir_role role, size_t index);

/* A list of steps.  A run takes the first variant of its entry whose condition holds. */
struct weir_variant {
	const char *entry;
	const char *when; /* the condition, or NULL for always */
	size_t n_steps;
	size_t n_results; /* the dimensions that its steps read from the device */
};

/* The variant at @index, or NULL past the last.  @index counts those of all the entries. */
const struct weir_variant *weir_plan_variant(struct weir_plan *plan, size_t index);

struct weir_step_info {
	size_t size;              /* sizeof(struct weir_step_info) */
	const char *name;         /* its kernel's, "copy", "fill" or "read" */
	size_t kernel;            /* the index of its kernel, or SIZE_MAX */
	const char *const *nodes; /* the model's nodes that it computes */
	size_t n_nodes;
	uint64_t operations; /* its work, or WEIR_UNKNOWN */
	uint64_t bytes;      /* that it reads and writes, or WEIR_UNKNOWN */
};

/*
 * Describes a step of a variant, in the sized struct @info.  Past the last of
 * either it is -ERANGE.  Work that depends on the shape is unknown here.
 */
int weir_plan_query_step(struct weir_plan *plan, size_t variant, size_t index,
			 struct weir_step_info *info);

/*
 * Instances
 *
 * The instances of a plan share its kernels and weights, and nothing else, so
 * they can run at once on different streams.  The runs of one instance must be
 * ordered, by one stream or by fences.  A run takes the dimensions and bindings
 * as they are when it is queued, so the next may be set up at once.  Setting
 * them compiles nothing and allocates nothing.  -ENOENT lists the names that
 * there are.
 */

enum weir_instance_flags {
	WEIR_INSTANCE_NO_INPUTS = 1 << 0,  /* it has no buffers for inputs: bind each */
	WEIR_INSTANCE_NO_OUTPUTS = 1 << 1, /* the same for outputs */
	WEIR_INSTANCE_NO_BINDING = 1 << 2, /* nothing will be bound, which makes runs cheaper */
	WEIR_INSTANCE_URGENT = 1 << 3,     /* steps that follow a result run on an urgent stream */
};

/*
 * Creates an instance of an open plan.  @flags: enum weir_instance_flags.  Its
 * buffers have room for the largest shapes, and are zeros on return.  Its
 * dimensions are not set, but for those whose range has one value.
 */
int weir_instance_create(struct weir_plan *plan, uint32_t flags, struct weir_instance **out);
/* Takes a reference to @instance and returns it, or releases one.  Queued runs still finish. */
struct weir_instance *weir_instance_ref(struct weir_instance *instance);
void weir_instance_unref(struct weir_instance *instance);

/* Sets the dimension @name.  A @value outside its bounds is -ERANGE, and changes nothing. */
int weir_instance_set_dimension(struct weir_instance *instance, const char *name, int64_t value);
/*
 * Sets the dimensions that give the input @name a shape.  @shape has @rank
 * sizes.  One outside its dimension's bounds is -ERANGE, and any other misfit
 * is -EINVAL; neither changes anything.  Inputs that share a dimension change
 * with it.
 */
int weir_instance_set_shape(struct weir_instance *instance, const char *name,
			    const uint64_t *shape, size_t rank);
/*
 * Makes @slice the memory of an input or an output.  That lasts until it is
 * bound again, and the instance holds the buffer as long.  NULL goes back to
 * the instance's own buffer.  The slice's size may be WEIR_WHOLE, and more than
 * the tensor needs.  A run is refused if it is too small (-ERANGE), is not
 * aligned for the kernels that bind it, or if an output overlaps another port.
 */
int weir_instance_bind(struct weir_instance *instance, enum weir_role role, const char *name,
		       const struct weir_slice *slice);
/*
 * Describes an input, an output or a state buffer as the next run will have it.
 * It goes in the sized struct @info.  A size that depends on a result is
 * WEIR_UNKNOWN, and the slice is then all that the output may fill.
 */
int weir_instance_query(struct weir_instance *instance, enum weir_role role, const char *name,
			struct weir_tensor_info *info);
/* Queues the zeroing of all the state, as before a new prompt. */
int weir_instance_clear_state(struct weir_instance *instance, struct weir_stream *stream);

/*
 * Queues one run of @entry on @stream.  It never waits.  The run is refused if
 * a dimension that the entry uses is not set or is out of range, or if the shape
 * fails one of the plan's requirements.  @out may be NULL.
 *
 * Where steps compute a dimension, the stream reads that result and goes on by
 * itself, and its later work follows the whole run.  A result that is out of
 * bounds fails the stream with -ERANGE.  weir_run_status() then says which it
 * was; without @out, libweir's log does.  Such a run cannot be captured
 * (-EBUSY), and the stream's device timers leave out what follows a result.
 * Any other run is one replay.
 */
int weir_instance_run(struct weir_instance *instance, const char *entry,
		      struct weir_stream *stream, struct weir_run **out);

/*
 * Runs
 *
 * A run keeps the shapes and the bindings that it was queued with, and holds
 * its instance and the bound buffers.  Its results are known once a later fence
 * or sync of its stream has ended.
 */

/* Takes a reference to @run and returns it, or releases one. */
struct weir_run *weir_run_ref(struct weir_run *run);
void weir_run_unref(struct weir_run *run);
/*
 * Whether the shapes of @run are known: 0, -ETIMEDOUT, or why they never will
 * be.  Never waits.  Without results that is 0 from the start, so it does not
 * tell that the work is done.
 */
int weir_run_status(struct weir_run *run);
/*
 * Describes an input, an output or a state buffer as @run has it.  It goes in
 * the sized struct @info.  Fails as weir_run_status() does.
 */
int weir_run_query(struct weir_run *run, enum weir_role role, const char *name,
		   struct weir_tensor_info *info);
/* Gives the value of a dimension of any kind in @run.  Fails as weir_run_status() does. */
int weir_run_dimension(struct weir_run *run, const char *name, int64_t *out);
/* The index of the variant that @run takes, for weir_plan_variant(). */
size_t weir_run_variant(struct weir_run *run);
/*
 * Describes a step of @run, with its work at that run's shape.  It is otherwise
 * weir_plan_query_step().  Fails as weir_run_status() does.
 */
int weir_run_query_step(struct weir_run *run, size_t index, struct weir_step_info *info);
/*
 * Queues one step of @run again, so that it can be timed.  It has that run's
 * shapes, bindings and results, so a read does nothing, and @stream may be
 * capturing.  Nodes become a note as in weir_plan_run_step().  Fails as
 * weir_run_status() does.
 */
int weir_run_repeat_step(struct weir_run *run, struct weir_stream *stream, size_t index);

#ifdef __cplusplus
}
#endif

#endif
