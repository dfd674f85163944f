// SPDX-License-Identifier: MIT
/* The public calls of a kernel: reflection, the device's limits, and then the driver. */
#include <inttypes.h>
#include <stdlib.h>

#include "lib/api/creation.h"
#include "lib/base/sized.h"
#include "lib/debug/debug.h"
#include "lib/op/driver.h"
#include "lib/sched/hooks.h"
#include "lib/sched/object.h"
#include "lib/sched/process.h"

static void kernel_free(struct weir_kernel *kernel)
{
	spirv_info_free(&kernel->info);
	free(kernel);
}

static void kernel_destroy(struct object *object)
{
	struct weir_kernel *kernel = container_of(object, struct weir_kernel, object);

	if (kernel->checked)
		checker->kernel_destroyed(kernel);
	object->device->driver->kernel_destroy(kernel);
	kernel_free(kernel);
}

static uint32_t count_uniforms(const struct spirv_info *info)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < info->n_bindings; i++)
		count += info->bindings[i].uniform;
	return count;
}

static uint64_t count_invocations(const uint32_t size[3])
{
	uint64_t count;

	if (__builtin_mul_overflow((uint64_t)size[0] * size[1], size[2], &count))
		return UINT64_MAX;
	return count;
}

static int check_limits(const struct weir_kernel *kernel)
{
	const struct weir_device_info *device = &kernel->object.device->info;
	const struct spirv_info *info = &kernel->info;
	const uint32_t uniforms = count_uniforms(info);
	const struct {
		uint64_t need, limit;
		const char *what, *name;
	} limits[] = {
		{ count_invocations(info->group_size), device->max_group_invocations,
		  "invocations in a workgroup", "max_group_invocations" },
		{ info->group_size[0], device->max_group_size[0], "invocations along x",
		  "max_group_size[0]" },
		{ info->group_size[1], device->max_group_size[1], "invocations along y",
		  "max_group_size[1]" },
		{ info->group_size[2], device->max_group_size[2], "invocations along z",
		  "max_group_size[2]" },
		{ info->shared_size, device->max_shared_size, "bytes of shared memory",
		  "max_shared_size" },
		{ info->n_bindings - uniforms, device->max_storage_bindings, "storage buffers",
		  "max_storage_bindings" },
		{ uniforms, device->max_uniform_bindings, "uniform buffers",
		  "max_uniform_bindings" },
		{ info->params_size, min_u64(device->max_params_size, KERNEL_MAX_PARAMS),
		  "bytes of push constants", "max_params_size" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		if (limits[i].need > limits[i].limit)
			return fail(-E2BIG, "%s needs %" PRIu64 " %s, but %s of %s is %" PRIu64,
				    name_of(kernel), limits[i].need, limits[i].what, limits[i].name,
				    device->name, limits[i].limit);
	}
	if (info->version > device->spirv_version)
		return fail(-EOPNOTSUPP, "%s is SPIR-V %u.%u, but %s takes up to %u.%u",
			    name_of(kernel), info->version >> 16, (info->version >> 8) & 0xff,
			    device->name, device->spirv_version >> 16,
			    (device->spirv_version >> 8) & 0xff);
	return 0;
}

static int check_subgroup_size(const struct weir_kernel *kernel, size_t size)
{
	const struct weir_device_info *device = &kernel->object.device->info;

	if (size & (size - 1))
		return fail(-EINVAL, "%s: the subgroup size, %zu, is not a power of two",
			    name_of(kernel), size);
	if (size && (size < device->min_subgroup_size || size > device->max_subgroup_size))
		return fail(-EOPNOTSUPP, "%s needs a subgroup size of %zu, but %s has %u to %u",
			    name_of(kernel), size, device->name, device->min_subgroup_size,
			    device->max_subgroup_size);
	return 0;
}

/* Without a label of its own, a kernel takes its entry point's name once that is known. */
static int read_module(struct weir_kernel *kernel, const void *spirv, size_t size,
		       const struct weir_kernel_opts *opts, uint32_t **words, size_t *n_words)
{
	int r = spirv_copy(spirv, size, words, n_words);

	if (r == 0)
		r = spirv_reflect(*words, *n_words, opts, &kernel->info);
	if (r < 0 && !opts->label)
		return r;
	label_set(&kernel->object.label, opts->label ? opts->label : kernel->info.entry);
	return r < 0 ? fail(r, "%s: %s", name_of(kernel), error_text()) : 0;
}

/* With @statistics, the driver gives those instead of a kernel that can run. */
static int build(struct weir_kernel *kernel, const void *spirv, size_t size,
		 const struct weir_kernel_opts *opts, struct statistics *statistics, bool deferred)
{
	const struct driver *driver = kernel->object.device->driver;
	const int64_t start = now_ns();
	uint32_t *words = NULL;
	size_t n_words = 0;
	int r = read_module(kernel, spirv, size, opts, &words, &n_words);

	if (r == 0)
		r = check_limits(kernel) ?: check_subgroup_size(kernel, opts->subgroup_size);
	if (r == 0 && statistics)
		r = driver->kernel_inspect(kernel, words, n_words, opts, statistics);
	else if (r == 0 && !deferred)
		r = driver->kernel_create(kernel, words, n_words, opts);
	if (r == 0 && !statistics && kernel->object.device->debug & DEBUG_CHECK)
		checker->kernel_created(kernel, words, n_words, opts);
	free(words);
	/* A compiler's first use registers destructors of its own. */
	process_guard_exit();
	debug_span(start, statistics ? "inspect" : "create", &kernel->object.label);
	return r;
}

/* Also copies the caller's options to @opts. */
static int check_call(struct weir_device *device, const void *spirv,
		      const struct weir_kernel_opts *their_opts, struct weir_kernel_opts *opts,
		      const char *call)
{
	int r = device_check_alive(device, call);

	if (r == 0)
		r = sized_read(opts, sizeof(*opts), their_opts, call);
	if (r != 0)
		return r;
	if (opts->flags & ~(uint64_t)WEIR_KERNEL_FULL_SUBGROUPS)
		return fail(-EINVAL, "%s: unknown flags %#" PRIx64, call, opts->flags);
	if (!(device->info.features & WEIR_FEATURE_KERNELS))
		return fail(-EOPNOTSUPP, "%s: %s runs no kernels", call, device->info.name);
	if (!spirv || (opts->n_constants && !opts->constants))
		return fail(-EINVAL, "%s: the %s NULL", call,
			    spirv ? "constants are" : "module is");
	return 0;
}

int api_create_kernel(struct weir_device *device, const void *spirv, size_t size,
		      const struct weir_kernel_opts *their_opts, struct creation *deferred,
		      struct weir_kernel **out)
{
	static const char call[] = "create kernel";
	struct weir_kernel_opts opts;
	struct weir_kernel *kernel;
	int r = clear_out(out, NULL, call);

	if (r == 0)
		r = check_call(device, spirv, their_opts, &opts, call);
	if (r != 0)
		return r;
	kernel = calloc(1, sizeof(*kernel));
	if (!kernel)
		return fail_memory();
	object_init(&kernel->object, device, "kernel", kernel_destroy);
	r = build(kernel, spirv, size, &opts, NULL, deferred);
	if (r < 0) {
		object_fini(&kernel->object);
		kernel_free(kernel);
		return r;
	}
	object_publish(&kernel->object);
	if (deferred)
		*deferred = (struct creation){ &kernel->object, WEIR_CREATE_KERNEL, spirv, size,
					       opts };
	*out = kernel;
	return 0;
}

int weir_kernel_create(struct weir_device *device, const void *spirv, size_t size,
		       const struct weir_kernel_opts *opts, struct weir_kernel **out)
{
	return api_create_kernel(device, spirv, size, opts, NULL, out);
}

int weir_kernel_inspect(struct weir_device *device, const void *spirv, size_t size,
			const struct weir_kernel_opts *their_opts,
			int (*fn)(void *user, const struct weir_statistic *statistic), void *user)
{
	static const char call[] = "inspect kernel";
	struct weir_kernel kernel = { 0 };
	struct statistics *statistics;
	struct weir_kernel_opts opts;
	int r = check_call(device, spirv, their_opts, &opts, call);

	if (r != 0)
		return r;
	if (!fn)
		return fail(-EINVAL, "%s: the function is NULL", call);
	statistics = calloc(1, sizeof(*statistics));
	if (!statistics)
		return fail_memory();
	object_init(&kernel.object, device, "kernel", NULL);
	r = build(&kernel, spirv, size, &opts, statistics, false);
	/* An empty list would pass for a kernel that does not spill. */
	if (r == 0 && !statistics->count)
		r = fail(-EOPNOTSUPP, "the driver of %s gave no statistics for %s",
			 device->info.name, name_of(&kernel));
	spirv_info_free(&kernel.info);
	object_fini(&kernel.object);

	for (size_t i = 0; r == 0 && i < statistics->count; i++) {
		statistics->items[i].size = sizeof(struct weir_statistic);
		r = fn(user, &statistics->items[i]);
	}
	free(statistics);
	return r;
}

int weir_kernel_query(struct weir_kernel *kernel, struct weir_kernel_info *info)
{
	static const char call[] = "query kernel";
	const struct spirv_info *found;
	struct weir_kernel_info ours;
	int r = object_check(object_of(kernel), call);

	if (r < 0)
		return r;
	found = &kernel->info;
	ours = (struct weir_kernel_info){
		.group_size = { found->group_size[0], found->group_size[1], found->group_size[2] },
		.n_bindings = found->n_bindings,
		.params_size = found->params_size,
		.shared_size = found->shared_size,
	};
	if (found->n_bindings)
		ours.n_slices = found->bindings[found->n_bindings - 1].index + 1;
	return sized_write(info, &ours, sizeof(ours), call);
}

int weir_kernel_query_binding(struct weir_kernel *kernel, uint32_t index,
			      struct weir_binding_info *info)
{
	static const char call[] = "query binding";
	const struct spirv_binding *binding;
	struct weir_binding_info ours = { 0 };
	int r = object_check(object_of(kernel), call);

	if (r < 0)
		return r;
	if (index >= kernel->info.n_bindings)
		return fail(-ERANGE, "%s: the index is %u, but %s uses %u bindings", call, index,
			    name_of(kernel), kernel->info.n_bindings);
	binding = &kernel->info.bindings[index];
	ours.binding = binding->index;
	if (binding->uniform)
		ours.flags |= WEIR_BINDING_UNIFORM;
	if (binding->writes)
		ours.flags |= WEIR_BINDING_WRITABLE;
	return sized_write(info, &ours, sizeof(ours), call);
}

struct weir_kernel *weir_kernel_ref(struct weir_kernel *kernel)
{
	if (kernel)
		object_ref(&kernel->object);
	return kernel;
}

void weir_kernel_unref(struct weir_kernel *kernel)
{
	if (kernel)
		object_unref(&kernel->object);
}
