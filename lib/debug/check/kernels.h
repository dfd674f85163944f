/* SPDX-License-Identifier: MIT */
/* What the checker keeps for a kernel. */
#ifndef WEIR_CHECK_KERNELS_H
#define WEIR_CHECK_KERNELS_H

#include "lib/debug/check/instrument.h"
#include "lib/op/kernel.h"

struct checked_kernel {
	bool is_instrumented;
	struct weir_kernel instrumented; /* runs in its place; only the driver knows of it */
	struct instrumented module;	 /* without its words */
	bool has_overrun;
	atomic_bool had_extra_params;
};

#endif
