// SPDX-License-Identifier: MIT
/*
 * Weights share a few large buffers, the pools, in the order of their files.
 * Neighbours keep their distance wherever that leaves them aligned for binding,
 * and then one load brings in the whole run of them.
 */
#include <sys/param.h>

#include "lib/plan/plan.h"
#include "lib/plan/weights.h"

/* A board's heap may have room for the model and still no one piece that large. */
#define POOL_SIZE (256 * MiB)
/* A load reads across padding or unused tensors up to this size, and their memory is wasted. */
#define GAP_MAX 4096
/* Enough for any vector, whatever the device asks for. */
#define MIN_ALIGNMENT 16

struct loader {
	struct weir_device *device;
	struct weir_stream *stream;
	const struct weight_files *files;
	uint64_t alignment;
	uint64_t pool_size;
};

static int by_file_offset(const void *a, const void *b)
{
	const struct spec_buffer *x = *(struct spec_buffer *const *)a;
	const struct spec_buffer *y = *(struct spec_buffer *const *)b;

	if (x->shard != y->shard)
		return x->shard < y->shard ? -1 : 1;
	if (x->file_offset != y->file_offset)
		return x->file_offset < y->file_offset ? -1 : 1;
	/* An empty tensor goes first among those at its offset, or it would break the run. */
	return (x->tensor.bytes > y->tensor.bytes) - (x->tensor.bytes < y->tensor.bytes);
}

static uint64_t end_in_pool(const struct spec_buffer *weight)
{
	return weight->base + weight->tensor.bytes;
}

/* Whether one load can bring in both. */
static bool in_one_run(const struct loader *loader, const struct spec_buffer *previous,
		       const struct spec_buffer *next)
{
	uint64_t distance = next->file_offset - previous->file_offset;

	return next->shard == previous->shard && distance % loader->alignment == 0 &&
	       distance >= previous->tensor.bytes && distance - previous->tensor.bytes <= GAP_MAX;
}

/* Places as many of the @n @weights as fit one pool, and at least one; returns how many. */
static size_t lay_out(const struct loader *loader, struct spec_buffer **weights, size_t n)
{
	size_t i;

	for (i = 1; i < n; i++) {
		const struct spec_buffer *previous = weights[i - 1];
		uint64_t base = roundup(end_in_pool(previous), loader->alignment);

		if (in_one_run(loader, previous, weights[i]))
			base = previous->base + (weights[i]->file_offset - previous->file_offset);
		if (base > loader->pool_size || weights[i]->tensor.bytes > loader->pool_size - base)
			break;
		weights[i]->base = base;
	}
	return i;
}

static int load_pool(const struct loader *loader, struct spec_buffer **weights, size_t n,
		     struct weir_buffer *pool)
{
	const struct spec_buffer *first = weights[0];
	int r = from_library(weir_buffer_set_label(pool, n == 1 ? first->tensor.name : "weights"));

	for (size_t i = 0; r == 0 && i < n; i++) {
		weights[i]->tensor.buffer = weir_buffer_ref(pool);
		if (i + 1 < n && in_one_run(loader, weights[i], weights[i + 1]))
			continue;
		r = from_library(weir_stream_load_with(
			loader->stream, pool, first->base,
			loader->files->files[first->shard].source.fd, first->file_offset,
			end_in_pool(weights[i]) - first->base, WEIR_LOAD_KEEP));
		if (i + 1 < n)
			first = weights[i + 1];
	}
	return r < 0 ? fail_in(r, "tensor %s", quote(first->stored_name).text) : 0;
}

/* @pools and @starts have room for @n, and for one more. */
static int load_pools(const struct loader *loader, struct spec_buffer **weights, size_t n,
		      struct weir_creation *pools, size_t *starts)
{
	size_t n_pools = 0, failed = 0;
	int r;

	for (size_t done = 0; done < n; starts[++n_pools] = done) {
		done += lay_out(loader, weights + done, n - done);
		pools[n_pools] = buffer_creation(end_in_pool(weights[done - 1]));
	}
	r = plan_create_many(loader->device, pools, n_pools, &failed);
	if (r < 0)
		error_prefix("tensor %s", quote(weights[starts[failed]]->stored_name).text);
	for (size_t i = 0; i < n_pools; i++) {
		if (r == 0)
			r = load_pool(loader, weights + starts[i], starts[i + 1] - starts[i],
				      pools[i].buffer);
		weir_buffer_unref(pools[i].buffer);
	}
	return r;
}

int weights_load(struct spec *spec, const struct weight_files *files, struct weir_device *device,
		 struct weir_stream *stream)
{
	struct weir_device_info info = { .size = sizeof(info) };
	struct loader loader = { .device = device, .stream = stream, .files = files };
	struct spec_buffer **weights;
	struct weir_creation *pools;
	size_t n = 0, *starts;
	int r;

	r = from_library(weir_device_query(device, &info));
	if (r < 0)
		return r;
	loader.alignment = max_u64(MIN_ALIGNMENT,
				   max_u64(info.storage_alignment, info.uniform_alignment));
	loader.pool_size = min_u64(POOL_SIZE, info.max_buffer_size);

	weights = array_alloc(spec->n_buffers, sizeof(struct spec_buffer *));
	if (!weights)
		return fail_memory();
	for (size_t i = 0; i < spec->n_buffers; i++)
		if (spec->buffers[i].role == ROLE_WEIGHTS)
			weights[n++] = &spec->buffers[i];
	qsort(weights, n, sizeof(struct spec_buffer *), by_file_offset);

	pools = array_alloc(n, sizeof(*pools));
	starts = array_alloc(n + 1, sizeof(*starts));
	r = pools && starts ? load_pools(&loader, weights, n, pools, starts) : fail_memory();
	free(starts);
	free(pools);
	free(weights);
	return r;
}
