/* SPDX-License-Identifier: MIT */
/* The plan object, as the files that read, open and run it share it. */
#ifndef WEIR_PLAN_PLAN_H
#define WEIR_PLAN_PLAN_H

#include <stdatomic.h>

#include "lib/plan/spec.h"

/* Nothing but the count changes once it is open, which makes it thread safe. */
struct weir_plan {
	atomic_uint references;
	char *path;
	const char *file_name; /* the last part of the path */
	struct spec spec;
	struct weir_device *device; /* NULL if it was only read */
	struct weir_instance *own;  /* may be NULL */
};

int plan_check_open(const struct weir_plan *plan);
/* A stream on which to fill new buffers and to capture. */
int plan_create_loader(const struct weir_plan *plan, struct weir_stream **out);

#endif
