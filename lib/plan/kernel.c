// SPDX-License-Identifier: MIT
/* A plan's kernels: their modules, their options and their statistics. */
#include <string.h>

#include "lib/plan/kernel.h"

#define SPIRV_MAGIC 0x07230203
#define SPIRV_MAX_SIZE (64 << 20)

/* @code is to be freed. */
static int kernel_read_module(const char *path, char **code, size_t *size)
{
	struct source source;
	uint32_t magic;
	int r = source_open(&source, path);

	if (r == 0)
		r = source_peek(&source, &magic, sizeof(magic));
	if (r == 0 && magic != SPIRV_MAGIC && magic != __builtin_bswap32(SPIRV_MAGIC))
		r = source_refuse(&source, "a SPIR-V module");
	if (r == 0)
		r = source_load(&source, "the module", 0, source.size, SPIRV_MAX_SIZE, code);
	*size = source.size;
	source_close(&source);
	return r;
}

static struct weir_kernel_opts kernel_opts(const struct spec_kernel *kernel)
{
	return (struct weir_kernel_opts){
		.size = sizeof(struct weir_kernel_opts),
		.entry = kernel->entry,
		.label = kernel->name,
		.constants = kernel->constants,
		.n_constants = kernel->n_constants,
		.subgroup_size = kernel->subgroup_size,
	};
}

static int kernel_fail_in(int r, const struct spec_kernel *kernel, const char *path)
{
	return fail_in(r, "kernel %s: %s", quote(kernel->name).text, path);
}

/* Whether @status is libweir's refusal of the kernel itself, and not trouble with @device. */
static bool is_refusal(int status, struct weir_device *device)
{
	struct weir_device_info info = { .size = sizeof(info) };

	if (status != -EINVAL && status != -E2BIG && status != -EOPNOTSUPP)
		return false;
	return device && weir_device_query(device, &info) == 0 &&
	       (info.features & WEIR_FEATURE_KERNELS);
}

/* As from_library(), for a result of compiling @kernel, whose module is at @path. */
static int kernel_from_library(int status, struct weir_device *device,
			       const struct spec_kernel *kernel, const char *path)
{
	if (from_library(status) >= 0)
		return status;
	/* A refusal already names the kernel by its label, which is whole if the name is short. */
	if (is_refusal(status, device) && strlen(kernel->name) <= WEIR_LABEL_MAX)
		return fail_in(status, "%s", path);
	return kernel_fail_in(status, kernel, path);
}

/* A kernel on its way to the device.  The first of those that share a module owns that. */
struct pending {
	struct spec_kernel *kernel;
	struct weir_kernel_opts opts;
	char *path, *code;
	bool owns;
};

struct creating {
	struct weir_plan *plan;
	struct pending *pending;
	struct weir_creation *items;
	void (*tick)(void *user);
	void *user;
	int status;
};

static int by_module(const void *a, const void *b)
{
	const struct spec_kernel *x = ((const struct pending *)a)->kernel;
	const struct spec_kernel *y = ((const struct pending *)b)->kernel;
	int order = strcmp(x->spirv, y->spirv);

	return order ? order : (x > y) - (x < y);
}

static int read_module_of(struct creating *creating, size_t index)
{
	struct pending *pending = &creating->pending[index];
	size_t size = 0;
	int r = 0;

	pending->opts = kernel_opts(pending->kernel);
	pending->owns = !index || strcmp(pending[-1].kernel->spirv, pending->kernel->spirv) != 0;
	if (pending->owns) {
		r = path_beside(creating->plan->path, pending->kernel->spirv, &pending->path);
		if (r < 0)
			return r;
		r = kernel_read_module(pending->path, &pending->code, &size);
	} else {
		pending->path = pending[-1].path;
		pending->code = pending[-1].code;
		size = creating->items[index - 1].bytes;
	}
	creating->items[index] = (struct weir_creation){
		.size = sizeof(struct weir_creation),
		.kind = WEIR_CREATE_KERNEL,
		.bytes = size,
		.spirv = pending->code,
		.opts = &pending->opts,
	};
	return r < 0 ? kernel_fail_in(r, pending->kernel, pending->path) : 0;
}

static int kernel_ended(void *user, size_t index, int status)
{
	struct creating *creating = user;
	const struct pending *pending = &creating->pending[index];

	if (status == 0)
		creating->tick(creating->user);
	creating->status = kernel_from_library(status, creating->plan->device, pending->kernel,
					       pending->path);
	return status;
}

static int create_pending(struct creating *creating)
{
	const struct spec *spec = &creating->plan->spec;
	struct pending *pending = creating->pending;
	const size_t n = spec->n_kernels;
	int r = 0;

	for (size_t i = 0; i < n; i++)
		pending[i].kernel = &spec->kernels[i];
	qsort(pending, n, sizeof(*pending), by_module);
	for (size_t i = 0; r == 0 && i < n; i++)
		r = read_module_of(creating, i);
	if (r == 0) {
		r = weir_device_create_many(creating->plan->device, creating->items, n,
					    kernel_ended, creating);
		r = creating->status ?: from_library(r);
	}
	for (size_t i = 0; i < n; i++) {
		pending[i].kernel->kernel = creating->items[i].kernel;
		if (pending[i].owns) {
			free(pending[i].code);
			free(pending[i].path);
		}
	}
	return r;
}

int kernels_create(struct weir_plan *plan, void (*tick)(void *user), void *user)
{
	struct creating creating = {
		.plan = plan,
		.pending = array_alloc(plan->spec.n_kernels, sizeof(*creating.pending)),
		.items = array_alloc(plan->spec.n_kernels, sizeof(*creating.items)),
		.tick = tick,
		.user = user,
	};
	const int r = creating.pending && creating.items ? create_pending(&creating) :
							   fail_memory();

	free(creating.items);
	free(creating.pending);
	return r;
}

const char *weir_plan_kernel_name(struct weir_plan *plan, size_t index)
{
	return plan && index < plan->spec.n_kernels ? plan->spec.kernels[index].name : NULL;
}

int weir_plan_inspect_kernel(struct weir_plan *plan, struct weir_device *device, size_t index,
			     int (*fn)(void *user, const struct weir_statistic *statistic),
			     void *user)
{
	const struct spec_kernel *kernel;
	struct weir_kernel_opts opts;
	char *path, *code = NULL;
	size_t size;
	int r;

	if (!plan)
		return fail(-EINVAL, "the plan is NULL");
	if (index >= plan->spec.n_kernels)
		return fail(-EINVAL, "there is no kernel %zu: the plan has %zu", index,
			    plan->spec.n_kernels);
	kernel = &plan->spec.kernels[index];
	opts = kernel_opts(kernel);
	r = path_beside(plan->path, kernel->spirv, &path);
	if (r < 0)
		return r;
	r = kernel_read_module(path, &code, &size);
	if (r == 0) {
		r = weir_kernel_inspect(device, code, size, &opts, fn, user);
		r = kernel_from_library(r, device, kernel, path);
	} else {
		kernel_fail_in(r, kernel, path);
	}
	if (r < 0)
		error_prefix("%s", plan->path);
	free(code);
	free(path);
	return r;
}
