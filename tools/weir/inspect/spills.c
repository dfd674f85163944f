// SPDX-License-Identifier: MIT
/*
 * The names under which drivers count spills.  Scratch memory counts too: an array
 * that the compiler could not keep in registers costs as much as a spill.  Moves
 * between register files (RADV's "Spilled SGPRs", NVK's "Spills to reg") do not.
 */
#include <strings.h>

#include "tools/weir/inspect/spills.h"

#define ANY_DRIVER 0
#define DRIVER_NVK 24 /* VK_DRIVER_ID_MESA_NVK */

static const struct {
	const char *name;
	uint32_t driver_id;
} counters[] = {
	{ "TMU Spills", ANY_DRIVER },	       /* V3DV */
	{ "Spill Size", ANY_DRIVER },	       /* V3DV */
	{ "Spills", ANY_DRIVER },	       /* PanVK, ANV, Honeykrisp */
	{ "STP Count", ANY_DRIVER },	       /* Turnip: stores to private memory */
	{ "Spilled VGPRs", ANY_DRIVER },       /* RADV */
	{ "Scratch size", ANY_DRIVER },	       /* RADV, PowerVR */
	{ "Spill count", ANY_DRIVER },	       /* PowerVR, older ANV */
	{ "Scratch Memory Size", ANY_DRIVER }, /* ANV */
	{ "Scratch", ANY_DRIVER },	       /* Honeykrisp */
	{ "Spills to memory", ANY_DRIVER },    /* NVK */
	{ "SLM size", DRIVER_NVK },	       /* scratch; at Intel, SLM is workgroup memory */
};

bool counts_spills(uint32_t driver_id, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		if (!strcasecmp(counters[i].name, name))
			return counters[i].driver_id == ANY_DRIVER ||
			       counters[i].driver_id == driver_id;
	}
	return false;
}
