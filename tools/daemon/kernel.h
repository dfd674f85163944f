/* SPDX-License-Identifier: MIT */
/* A client's modules and kernels, and their statistics. */
#ifndef WEIR_DAEMON_KERNEL_H
#define WEIR_DAEMON_KERNEL_H

#include <stddef.h>

struct session;

/* SPIR-V that has been validated.  It is freed with free(). */
struct module {
	size_t size;
	char bytes[];
};

/* These start on the request that has arrived. */
int kernel_take_request(struct session *session);
int kernel_take_module(struct session *session);
int kernel_take_inspection(struct session *session);

#endif
