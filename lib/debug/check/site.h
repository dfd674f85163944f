/* SPDX-License-Identifier: MIT */
/* Where in the caller's program something was done. */
#ifndef WEIR_CHECK_SITE_H
#define WEIR_CHECK_SITE_H

#include "lib/base/util.h"

struct site;

struct site_text {
	char text[1024];
};

/* Without the lock: the first backtrace loads a library. */
void sites_init(void);
/* The calling thread's, kept for good.  NULL if there are too many, or it cannot be had. */
const struct site *site_here(void);
/* "NAME+0xOFFSET": the program's call, as addr2line takes it. */
struct site_text site_call(const struct site *site);
/* "PATH+0xOFFSET < PATH+0xOFFSET ...", innermost first. */
struct site_text site_backtrace(const struct site *site);
/* Whether the program's call was one of libweir-plan's. */
bool site_calls_plan(const struct site *site);
/* True the first time only, so that a fault in a loop is reported once. */
bool sites_are_new(const struct site *first, const struct site *second);

#endif
