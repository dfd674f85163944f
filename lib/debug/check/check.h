/* SPDX-License-Identifier: MIT */
/*
 * WEIR_DEBUG=check: the checker.
 *
 * Each stream has a vector clock, and so has the host, which stands for all of
 * the caller's threads, since their locks cannot be seen from here.  An
 * operation is judged when it retires, but by the clocks that held when it was
 * queued, so the verdict does not depend on what happened to run first.
 *
 * Kernels are instrumented, so that it also knows which bytes a launch really used.
 *
 * The checker works under the scheduler's lock.
 */
#ifndef WEIR_DEBUG_CHECK_CHECK_H
#define WEIR_DEBUG_CHECK_CHECK_H

#include <stdbool.h>

/* Installs its hooks.  If @fatal, a finding ends the process from now on.  Without the lock. */
void check_install(bool fatal);

#endif
