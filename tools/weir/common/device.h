/* SPDX-License-Identifier: MIT */
/* What the subcommands share about devices. */
#ifndef WEIR_TOOL_DEVICE_H
#define WEIR_TOOL_DEVICE_H

#include <weir-plan.h>

#include "tools/weir/common/text.h"

/* Passes on @status, a result of libweir, having said why if it is a failure. */
static inline int report_weir(int status)
{
	if (status < 0)
		complain("%s", weir_last_error());
	return status;
}

/* The same for a result of libweir-plan. */
static inline int report_plan(int status)
{
	if (status < 0)
		complain("%s", weir_plan_last_error());
	return status;
}

/*
 * Waits for @stream even if queueing failed, with the @status that has been reported, since
 * what was queued before may have borrowed memory.
 */
static inline int sync_after(struct weir_stream *stream, int status)
{
	int r = weir_stream_sync(stream);

	return status < 0 ? status : report_weir(r);
}

/* An open device with a stream to work on. */
struct target {
	struct weir_device *device;
	struct weir_stream *stream;
	struct weir_device_info info;
};

/* Prints nothing, and fails as libweir does.  Either way @target is to be closed. */
int target_open(struct target *target, const char *name);
/* The same with @flags, of enum weir_device_flags. */
int target_open_with(struct target *target, const char *name, uint32_t flags);
void target_close(struct target *target);

const char *device_type_name(uint32_t type);

#endif
