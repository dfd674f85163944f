/* SPDX-License-Identifier: MIT */
/* The library's small helpers, and the clock in the unit that the reports use. */
#ifndef WEIR_TOOL_UTIL_H
#define WEIR_TOOL_UTIL_H

#include "lib/base/util.h"

static inline double now_ms(void)
{
	return (double)now_ns() / MSEC;
}

#endif
