/* SPDX-License-Identifier: MIT */
/*
 * Checks that a device keeps the contract, against results that the host works out.  They need
 * nothing but the libraries, and print nothing.
 */
#ifndef WEIR_TOOL_CONFORMANCE_H
#define WEIR_TOOL_CONFORMANCE_H

#include "lib/base/error.h"
#include "tools/weir/common/device.h"

/* One run of one check. */
struct trial {
	const struct target *target;
	void (*progress)(void); /* called now and then, to show that the check does not hang */
	char summary[512];	/* what was checked, or why nothing was */
};

#define TRIAL_SKIPPED 1

/* Each returns 0 or TRIAL_SKIPPED with a summary, or fails and sets error_text(). */
int conform_operations(struct trial *trial);
int conform_odd_sizes(struct trial *trial);
int conform_files(struct trial *trial);
int conform_kernels(struct trial *trial);
int conform_order(struct trial *trial);
int conform_graphs(struct trial *trial);
int conform_slots(struct trial *trial);
int conform_indirect(struct trial *trial);
int conform_wrap(struct trial *trial);
int conform_timers(struct trial *trial);
int conform_recovery(struct trial *trial);
int conform_random(struct trial *trial);
int conform_sharing(struct trial *trial);
int conform_model(struct trial *trial);
/* After this one, the device is of no more use. */
int conform_abort(struct trial *trial);

/* Sets the summary, and yields 0 or TRIAL_SKIPPED. */
#define trial_pass(trial, ...) \
	(snprintf((trial)->summary, sizeof((trial)->summary), __VA_ARGS__), 0)
#define trial_skip(trial, ...) ((void)trial_pass(trial, __VA_ARGS__), TRIAL_SKIPPED)

static inline bool trial_has(const struct trial *trial, uint64_t features)
{
	return (trial->target->info.features & features) == features;
}

/* Fails with the message of the call into libweir that just did. */
static inline int library_failed(void)
{
	return from_library(-EIO);
}

#endif
