/* SPDX-License-Identifier: MIT */
/* A plan's kernels on its device. */
#ifndef WEIR_PLAN_KERNEL_H
#define WEIR_PLAN_KERNEL_H

#include "lib/plan/plan.h"

/* Creates them all, and calls @tick after each. */
int kernels_create(struct weir_plan *plan, void (*tick)(void *user), void *user);

#endif
