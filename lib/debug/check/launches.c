// SPDX-License-Identifier: MIT
/*
 * Runs instrumented kernels, and judges what they did with their bindings.
 *
 * The driver gets three operations in place of a launch: a fill that clears the
 * stream's buffer of results, the launch of the instrumented kernel with that buffer
 * as its last binding, and a read of the results.  Any driver can do those, so this
 * works alike on a remote device.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/debug/check/internal.h"
#include "lib/debug/check/kernels.h"
#include "lib/sched/buffer.h"

#define RESULTS_SIZE (SPIRV_MAX_BINDINGS * sizeof(struct binding_use))

struct checked_launch {
	struct list link;
	uint64_t number; /* of the stream's operation that it is, or is part of */
	struct weir_op ops[3];
	size_t n_added; /* of those, to batches */
	struct binding_use *uses;
	struct weir_slice slices[];
};

static bool is_instrumented(const struct weir_op *op)
{
	const struct checked_kernel *checked = op->launch.kernel->checked;

	return checked && checked->is_instrumented;
}

/* The buffer is made here, since the thread that issues work must not wait for one. */
int check_queueing(struct weir_stream *stream, const struct weir_op *op)
{
	struct weir_device *device = stream->object.device;
	struct weir_buffer *results, *none = NULL;
	int r;

	if (!op_has(op, OPERAND_LAUNCH) && !op_has(op, OPERAND_GRAPH))
		return 0;
	if (stream->checked->results || !(device->info.features & WEIR_FEATURE_KERNELS))
		return 0;
	r = buffer_create(device, RESULTS_SIZE, 0, &results);
	/* A failed device takes work all the same, and skips it. */
	if (r < 0)
		return device->status ? 0 : r;
	buffer_stop_counting(results);
	if (!atomic_compare_exchange_strong(&stream->checked->results, &none, results))
		object_put(&results->object);
	return 0;
}

static void launch_destroy(struct checked_launch *launch)
{
	list_remove(&launch->link);
	free(launch->uses);
	free(launch);
}

static struct checked_launch *launch_create(struct checked_stream *checked,
					    const struct weir_op *op, uint64_t number)
{
	const uint32_t count = op->launch.kernel->info.n_bindings;
	const struct weir_slice results = { checked->results, 0,
					    count * sizeof(struct binding_use) };
	struct checked_launch *launch = calloc(1, sizeof(*launch) + (count + 1) * sizeof(results));

	if (!launch)
		return NULL;
	list_append(&checked->launches, &launch->link);
	launch->uses = calloc(count, sizeof(*launch->uses));
	if (!launch->uses) {
		launch_destroy(launch);
		return NULL;
	}
	launch->number = number;
	memcpy(launch->slices, op->launch.slices, count * sizeof(results));
	launch->slices[count] = results;

	launch->ops[0] = (struct weir_op){ .kind = WEIR_OP_FILL, .dst = results };
	launch->ops[1] = *op;
	launch->ops[1].launch.kernel = &op->launch.kernel->checked->instrumented;
	launch->ops[1].launch.slices = launch->slices;
	launch->ops[2] = (struct weir_op){
		.kind = WEIR_OP_READ,
		.src = results,
		.memory = launch->uses,
	};
	return launch;
}

/* The launch that did not fit the batch before, or NULL. */
static struct checked_launch *unfinished_launch(const struct checked_stream *checked)
{
	struct checked_launch *last;

	if (list_empty(&checked->launches))
		return NULL;
	last = container_of(checked->launches.prev, struct checked_launch, link);
	return last->n_added < ARRAY_SIZE(last->ops) ? last : NULL;
}

int check_add_launch(struct batch *batch, const struct weir_op *op, uint64_t number)
{
	const struct driver *driver = batch->stream->device->driver;
	struct checked_stream *checked = stream_of(batch->stream)->checked;
	struct checked_launch *launch;

	if (!is_instrumented(op))
		return driver->batch_add(batch, op);
	launch = unfinished_launch(checked) ?: launch_create(checked, op, number);
	if (!launch)
		return fail_memory();
	for (; launch->n_added < ARRAY_SIZE(launch->ops); launch->n_added++) {
		int r = driver->batch_add(batch, &launch->ops[launch->n_added]);

		if (r != 0)
			return r;
	}
	return 0;
}

static struct range range_of(struct extent extent)
{
	return (struct range){ (uint32_t)~extent.inverted_start, extent.end };
}

/* Of binding @i: every byte that the launch may have written. */
static struct range written_range(const struct weir_op *op, const struct binding_use *uses,
				  uint32_t i)
{
	const struct weir_kernel *kernel = op->launch.kernel;

	if (kernel->checked->module.unfollowed[i] && kernel->info.bindings[i].writes)
		return (struct range){ 0, op->launch.slices[i].size };
	return range_of(uses[i].written);
}

static struct weir_slice slice_of_range(const struct weir_slice *slice, struct range range)
{
	return (struct weir_slice){ slice->buffer, slice->offset + range.start, range_size(range) };
}

/* Whether what was read through binding @i may have been written earlier in the same launch. */
static bool may_read_own_output(const struct weir_op *op, const struct binding_use *uses,
				uint32_t i)
{
	const struct weir_kernel *kernel = op->launch.kernel;
	const struct instrumented *module = &kernel->checked->module;
	const struct weir_slice read = slice_of_range(&op->launch.slices[i],
						      range_of(uses[i].read));

	for (uint32_t j = 0; j < kernel->info.n_bindings; j++) {
		const struct weir_slice written = slice_of_range(&op->launch.slices[j],
								 written_range(op, uses, j));

		/* The kernel has left out the reads of what the same invocation wrote. */
		if (j == i && !module->synchronizes && !module->unfollowed[i])
			continue;
		if (written.size && slices_overlap(&read, &written))
			return true;
	}
	return false;
}

static bool check_reads(const struct part *part, const struct binding_use *uses)
{
	const struct weir_op *op = part->op;
	const struct spirv_info *info = &op->launch.kernel->info;

	if (op->kind == WEIR_OP_LAUNCH_INDIRECT &&
	    unwritten_check_read(part, &op->launch.counts, (struct range){ 0, COUNTS_SIZE }, NULL))
		return true;
	for (uint32_t i = 0; i < info->n_bindings; i++) {
		if (!may_read_own_output(op, uses, i) &&
		    unwritten_check_read(part, &op->launch.slices[i], range_of(uses[i].read),
					 &info->bindings[i]))
			return true;
	}
	return false;
}

static void report_overrun(const struct part *part, uint32_t i, const char *verb, uint32_t end,
			   bool follows)
{
	const struct stamp *stamp = &part->pending->stamp;
	const struct finding finding = { "overrun", { stamp->site }, .follows = follows };
	const struct weir_kernel *kernel = part->op->launch.kernel;
	const struct weir_slice *slice = &part->op->launch.slices[i];
	char reach[48] = "at a negative or huge index";

	if (end != UINT32_MAX)
		snprintf(reach, sizeof(reach), "up to byte %u", end - 1);
	report(&finding,
	       "%s %s on %s %s %s of binding %u, which is only %" PRIu64 " bytes of %s. "
	       "Mend it with a larger slice, a smaller launch or a bounds test in the kernel.",
	       article_for(describe_part(part).text), describe_part(part).text,
	       slot_name(stamp->slot).text, verb, reach, kernel->info.bindings[i].index,
	       slice->size, name_of(slice->buffer));
}

/* Only a kernel's first is reported: a wrong size tends to overrun every binding, every time. */
static void check_overruns(const struct part *part, const struct binding_use *uses, bool follows)
{
	const struct weir_kernel *kernel = part->op->launch.kernel;
	struct checked_kernel *checked = kernel->checked;

	for (uint32_t i = 0; i < kernel->info.n_bindings && !checked->has_overrun; i++) {
		const uint64_t size = part->op->launch.slices[i].size;

		if (uses[i].written.end > size)
			report_overrun(part, i, "writes", uses[i].written.end, follows);
		else if (uses[i].read.end > size)
			report_overrun(part, i, "reads", uses[i].read.end, follows);
		else
			continue;
		checked->has_overrun = true;
	}
}

bool launches_check(const struct part *part, uint64_t number)
{
	struct checked_launch *launch = list_first(&part->checked->launches, struct checked_launch,
						   link);
	const struct weir_op *op = part->op;
	bool reported;

	if (!op_has(op, OPERAND_LAUNCH) || !is_instrumented(op) || !launch ||
	    launch->number != number)
		return false;
	/* Swapped bindings of different sizes are one mistake. */
	reported = check_reads(part, launch->uses);
	check_overruns(part, launch->uses, reported);
	for (uint32_t i = 0; i < op->launch.kernel->info.n_bindings; i++)
		unwritten_note_write(&op->launch.slices[i], written_range(op, launch->uses, i));
	launch_destroy(launch);
	return true;
}

void launches_retired(struct checked_stream *checked, uint64_t number)
{
	struct checked_launch *launch;

	list_for_each(launch, &checked->launches, link) {
		if (launch->number > number)
			break;
		launch_destroy(launch);
	}
}
