/* SPDX-License-Identifier: MIT */
/* Kernels of the daemon's.  As in struct driver. */
#ifndef WEIR_REMOTE_KERNEL_H
#define WEIR_REMOTE_KERNEL_H

#include "drivers/remote/request.h"

int remote_kernel_create(struct weir_kernel *kernel, const uint32_t *words, size_t n_words,
			 const struct weir_kernel_opts *opts);
void remote_kernel_destroy(struct weir_kernel *kernel);
int remote_kernel_inspect(struct weir_kernel *kernel, const uint32_t *words, size_t n_words,
			  const struct weir_kernel_opts *opts, struct statistics *out);
/* The first half of creating one from the daemon's @module, or with 0 from its own SPIR-V. */
void remote_kernel_post(const struct creation *creation, uint32_t module, struct request *request);

#endif
