/* SPDX-License-Identifier: MIT */
/* Tells what a child of fork() has inherited from what it has made itself. */
#ifndef WEIR_BASE_FORK_H
#define WEIR_BASE_FORK_H

#include "lib/base/util.h"

/* Grows in the child of each fork.  An object keeps the value that it was made under. */
extern unsigned int fork_generation;

static inline bool is_inherited(unsigned int generation)
{
	return unlikely(generation != fork_generation);
}

/* -ECHILD.  @call names the caller in the message. */
int refuse_inherited(const char *call);

#endif
