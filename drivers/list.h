/* SPDX-License-Identifier: MIT */
/* The drivers that this libweir was built with. */
#ifndef WEIR_DRIVERS_LIST_H
#define WEIR_DRIVERS_LIST_H

#include "lib/op/driver.h"

/* The device to open if neither the caller nor $WEIR_DEVICE names one. */
#define DEFAULT_DEVICE "vulkan"

/* Gives the driver that opens @name, or explains which names there are. */
int drivers_find(const char *name, const struct driver **out);
/* The name of the device that @node belongs to, or an empty one. */
int drivers_find_node(const struct node_id *node, char *name, size_t size);
/* As weir_device_list(). */
int drivers_list_devices(device_list_fn *fn, void *user);

#endif
