/* SPDX-License-Identifier: MIT */
/* Runs spirv-val: Vulkan drivers take a module's validity on trust. */
#ifndef WEIR_DAEMON_VALIDATE_H
#define WEIR_DAEMON_VALIDATE_H

#include "lib/base/util.h"

/* Looks in $PATH, or without one in the usual places.  NULL if it is not installed. */
const char *validator_find(void);
/* The name of the rules that it holds modules to, where the newest SPIR-V is @version. */
const char *validator_environment(uint32_t version);
/* -EINVAL with the validator's words, for a device whose newest SPIR-V is @version. */
int validate_module(const char *validator, const void *module, size_t size, uint32_t version);

#endif
