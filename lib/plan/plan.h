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

static inline struct weir_creation buffer_creation(uint64_t size)
{
	return (struct weir_creation){
		.size = sizeof(struct weir_creation),
		.kind = WEIR_CREATE_BUFFER,
		.bytes = size,
	};
}

/* Stops at a failure, whose item's index goes to @failed.  The others' objects are the caller's. */
int plan_create_many(struct weir_device *device, struct weir_creation *items, size_t count,
		     size_t *failed);

#endif
