/* SPDX-License-Identifier: MIT */
/* Which of the drivers' statistics tell of spills. */
#ifndef WEIR_TOOL_SPILLS_H
#define WEIR_TOOL_SPILLS_H

#include "tools/weir/common/util.h"

/* Whether the statistic @name, unless it is zero, means that private values live in memory. */
bool counts_spills(uint32_t driver_id, const char *name);

#endif
