/* SPDX-License-Identifier: MIT */
/* The latest batches that have failed.  A wait for one may still be on its way. */
#ifndef WEIR_DAEMON_FAILED_H
#define WEIR_DAEMON_FAILED_H

#include "lib/base/error.h"

#define MAX_FAILED 1024

/* All zero is none. */
struct failed_batches {
	size_t count; /* ever */
	struct {
		uint64_t number;
		struct failure failure;
	} at[MAX_FAILED];
};

/* With the thread's message. */
void failed_add(struct failed_batches *failed, uint64_t number, int status);
/* NULL if that batch is not among them. */
const struct failure *failed_find(const struct failed_batches *failed, uint64_t number);
void failed_fini(struct failed_batches *failed);

#endif
