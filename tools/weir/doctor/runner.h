/* SPDX-License-Identifier: MIT */
/* A process that runs checks, so that one that hangs or crashes becomes a finding. */
#ifndef WEIR_TOOL_RUNNER_H
#define WEIR_TOOL_RUNNER_H

#include <sys/types.h>

#include "tools/weir/doctor/doctor.h"

struct runner {
	struct exam *exam;
	int timeout_s;
	unsigned int n_hangs;
	pid_t pid; /* 0 while there is no process */
	int fd;	   /* a socket to it */
};

/* Runs @check, in the process that ran the one before if that is still there. */
void runner_run(struct runner *runner, const struct check *check);
/* Lets the process, if there is one, close its device and end.  That too may be a finding. */
void runner_stop(struct runner *runner);
/* Ends the process, if there is one, at once. */
void runner_kill(struct runner *runner);

#endif
