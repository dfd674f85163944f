// SPDX-License-Identifier: MIT
/* Reading a plan and the file of nodes beside it, which needs no device. */
#include <stdio.h>
#include <string.h>

#include "lib/plan/plan.h"

#define EXTENSION ".json"

/* Names are only a help, so the plan does without them if their file is bad. */
static int read_nodes(struct weir_plan *plan)
{
	const char *dot = strrchr(plan->file_name, '.');
	size_t stem = dot && !strcmp(dot, EXTENSION) ? (size_t)(dot - plan->path) :
						       strlen(plan->path);
	struct saved_error before;
	struct source source;
	char *path;
	int r;

	if (asprintf(&path, "%.*s.nodes" EXTENSION, (int)stem, plan->path) < 0)
		return fail_memory();
	error_save(&before);
	r = source_open(&source, path);
	if (r == 0)
		r = spec_read_nodes(&source, plan->spec.variants);
	source_close(&source);
	if (r < 0 && r != -ENOENT && r != -ENAMETOOLONG) {
		error_prefix("ignoring %s", path);
		weir_log_write(WEIR_LOG_WARN, error_printable());
	}
	free(path);
	return error_restore(&before, 0);
}

static int read_files(struct weir_plan *plan, const char *path)
{
	struct source source;
	const char *slash;
	int r;

	plan->path = strdup(path);
	if (!plan->path)
		return fail_memory();
	slash = strrchr(plan->path, '/');
	plan->file_name = slash ? slash + 1 : plan->path;

	r = source_open(&source, path);
	if (r == 0)
		r = spec_read(&source, &plan->spec);
	source_close(&source);
	return r < 0 || plan->spec.version > 1 ? r : read_nodes(plan);
}

int weir_plan_read(const char *path, struct weir_plan **out)
{
	struct weir_plan *plan;
	int r;

	if (out)
		*out = NULL;
	if (!path || !out)
		return fail(-EINVAL, "the path or the place for the result is NULL");
	plan = calloc(1, sizeof(*plan));
	if (!plan)
		return fail_memory();
	atomic_init(&plan->references, 1);
	weir_trace_begin("read plan");
	r = read_files(plan, path);
	weir_trace_end();
	if (r < 0) {
		weir_plan_unref(plan);
		return fail_in(r, "%s", path);
	}
	*out = plan;
	return 0;
}
