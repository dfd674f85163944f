/* SPDX-License-Identifier: MIT */
/* What creating a plan's kernel and inspecting it share. */
#ifndef WEIR_PLAN_KERNEL_H
#define WEIR_PLAN_KERNEL_H

#include "lib/plan/spec.h"

/* @code is to be freed. */
int kernel_read_module(const char *path, char **code, size_t *size);
struct weir_kernel_opts kernel_opts(const struct spec_kernel *kernel);
/* Passes on the failure @r, having said that it concerns @kernel, whose module is at @path. */
int kernel_fail_in(int r, const struct spec_kernel *kernel, const char *path);
/* As from_library(), for a result of compiling @kernel on @device.  Says the same on failure. */
int kernel_from_library(int status, struct weir_device *device, const struct spec_kernel *kernel,
			const char *path);

#endif
