/* SPDX-License-Identifier: MIT */
/* A kernel: what reflection found in its module, and the driver's compiled form. */
#ifndef WEIR_OP_KERNEL_H
#define WEIR_OP_KERNEL_H

#include "lib/op/device.h"
#include "lib/op/object.h"
#include "lib/spirv/reflect.h"

/* Whatever the device allows, so that any launch fits a chunk of an op_list. */
#define KERNEL_MAX_PARAMS 4096

struct weir_kernel {
	struct object object;
	struct spirv_info info;
	struct checked_kernel *checked; /* the checker's */
	void *priv;
};

/* -E2BIG if a launch of @kernel cannot have so many @groups. */
static inline int kernel_check_groups(const struct weir_kernel *kernel, const uint32_t groups[3],
				      const char *call)
{
	const struct weir_device_info *info = &kernel->object.device->info;
	static const char axes[] = "xyz";

	for (int i = 0; i < 3; i++) {
		if (unlikely(groups[i] > info->max_groups[i]))
			return fail(-E2BIG,
				    "%s of %s: %u groups along %c, but max_groups[%d] of %s is %u",
				    call, name_of(kernel), groups[i], axes[i], i, info->name,
				    info->max_groups[i]);
	}
	return 0;
}

#endif
