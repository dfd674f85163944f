/* SPDX-License-Identifier: MIT */
/* Output files, which replace what was there only once all of them are whole. */
#ifndef WEIR_TOOL_OUTPUT_H
#define WEIR_TOOL_OUTPUT_H

#include <sys/stat.h>

#include "tools/weir/common/temporary.h"

struct output {
	/* The caller sets these, and zeroes the rest. */
	const char *path; /* as the user gave it */
	/* Writes the contents, or says why it cannot.  It leaves @fd open. */
	int (*write)(const struct output *output, int fd);
	const void *contents;
	bool may_overwrite; /* in place, if its folder cannot be written */

	char *file; /* with its links followed; NULL if it is written in place */
	struct temporary temporary;
	bool exists;
	struct stat old; /* if it exists */
};

/* Refuses, before a long run, paths that will not take an output.  Creates nothing. */
int outputs_init(struct output *outputs, size_t n);
int outputs_write(struct output *outputs, size_t n);
/* Also after a failure of either. */
void outputs_fini(struct output *outputs, size_t n);

#endif
