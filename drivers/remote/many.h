/* SPDX-License-Identifier: MIT */
/* Many creations that share their round trips.  As in struct driver. */
#ifndef WEIR_REMOTE_MANY_H
#define WEIR_REMOTE_MANY_H

#include "lib/op/driver.h"

void remote_create_many(struct weir_device *device, const struct creation *creations, size_t count,
			creation_ended_fn *ended, void *user);

#endif
