// SPDX-License-Identifier: MIT
/* Gives each kernel an instrumented copy, and notes parameters that it has no use for. */
#include <stdlib.h>

#include "lib/debug/check/internal.h"
#include "lib/debug/check/kernels.h"

static int check_room_for_binding(const struct weir_kernel *kernel)
{
	const struct weir_device_info *device = &kernel->object.device->info;
	uint32_t count = 0;

	for (uint32_t i = 0; i < kernel->info.n_bindings; i++)
		count += !kernel->info.bindings[i].uniform;
	if (count >= device->max_storage_bindings)
		return fail(-E2BIG, "that takes one more storage buffer than the %u of %s",
			    device->max_storage_bindings, device->name);
	return 0;
}

static int compile(const struct weir_kernel *kernel, const struct instrumented *module,
		   const struct weir_kernel_opts *opts, struct weir_kernel *copy)
{
	struct weir_device *device = kernel->object.device;
	int r = spirv_reflect(module->words, module->n_words, opts, &copy->info);

	if (r < 0)
		return r;
	copy->object.device = device;
	copy->object.label = kernel->object.label;
	r = device->driver->kernel_create(copy, module->words, module->n_words, opts);
	if (r < 0)
		spirv_info_free(&copy->info);
	return r;
}

static int create_copy(const struct weir_kernel *kernel, const uint32_t *words, size_t n_words,
		       const struct weir_kernel_opts *opts)
{
	struct checked_kernel *checked = kernel->checked;
	int r = check_room_for_binding(kernel);

	if (r == 0)
		r = instrument(words, n_words, opts, &kernel->info, &checked->module);
	if (r < 0)
		return r;
	r = compile(kernel, &checked->module, opts, &checked->instrumented);
	free(checked->module.words);
	checked->module.words = NULL;
	checked->is_instrumented = r == 0;
	return r;
}

static void note_unfollowed(const struct weir_kernel *kernel)
{
	for (uint32_t i = 0; i < kernel->info.n_bindings; i++) {
		if (kernel->checked->module.unfollowed[i])
			report_note(
				"%s uses pointers into binding %u that the checker cannot follow",
				name_of(kernel), kernel->info.bindings[i].index);
	}
}

void check_kernel_created(struct weir_kernel *kernel, const uint32_t *words, size_t n_words,
			  const struct weir_kernel_opts *opts)
{
	struct saved_error before;
	int r = 0;

	error_save(&before);
	kernel->checked = calloc(1, sizeof(*kernel->checked));
	if (!kernel->checked)
		r = fail_memory();
	else if (kernel->info.n_bindings)
		r = create_copy(kernel, words, n_words, opts);
	if (r < 0)
		report_note("the checker cannot look inside %s: %s", name_of(kernel), error_text());
	else
		note_unfollowed(kernel);
	error_restore(&before, 0);
}

void check_kernel_destroyed(struct weir_kernel *kernel)
{
	struct checked_kernel *checked = kernel->checked;

	if (checked->is_instrumented) {
		kernel->object.device->driver->kernel_destroy(&checked->instrumented);
		spirv_info_free(&checked->instrumented.info);
	}
	free(checked);
}

void check_extra_params(const struct weir_kernel *kernel, size_t size)
{
	const struct site *site;

	if (atomic_exchange(&kernel->checked->had_extra_params, true))
		return;
	sched_lock();
	site = site_here();
	sched_unlock();
	report_note("a launch gives %s %zu bytes of parameters, and it takes only the first %u. "
		    "See that the struct matches its push constants. At %s",
		    name_of(kernel), size, kernel->info.params_size, site_call(site).text);
}
