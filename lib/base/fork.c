// SPDX-License-Identifier: MIT
/* The count of forks behind this process. */
#include "lib/base/fork.h"
#include "lib/base/error.h"

unsigned int fork_generation;

int refuse_inherited(const char *call)
{
	return fail(-ECHILD, "%s: the handle was inherited by fork; open the device again", call);
}
