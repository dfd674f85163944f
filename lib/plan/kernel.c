// SPDX-License-Identifier: MIT
/* A plan's kernels: their modules, their options and their statistics. */
#include <string.h>

#include "lib/plan/kernel.h"
#include "lib/plan/plan.h"

#define SPIRV_MAGIC 0x07230203
#define SPIRV_MAX_SIZE (64 << 20)

int kernel_read_module(const char *path, char **code, size_t *size)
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

struct weir_kernel_opts kernel_opts(const struct spec_kernel *kernel)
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

int kernel_fail_in(int r, const struct spec_kernel *kernel, const char *path)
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

int kernel_from_library(int status, struct weir_device *device, const struct spec_kernel *kernel,
			const char *path)
{
	if (from_library(status) >= 0)
		return status;
	/* A refusal already names the kernel by its label, which is whole if the name is short. */
	if (is_refusal(status, device) && strlen(kernel->name) <= WEIR_LABEL_MAX)
		return fail_in(status, "%s", path);
	return kernel_fail_in(status, kernel, path);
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
