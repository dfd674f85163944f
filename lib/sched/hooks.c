// SPDX-License-Identifier: MIT
/* The tables through which the checker and the tracer observe. */
#include "lib/sched/hooks.h"

const struct checker_hooks *_Atomic checker;
const struct tracer_hooks *_Atomic tracer;

void hooks_after_fork(void)
{
	if (checker)
		checker->after_fork();
	if (tracer)
		tracer->after_fork();
}
