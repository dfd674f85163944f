/* SPDX-License-Identifier: MIT */
/* Finds the device that a DRM render node belongs to. */
#ifndef WEIR_SHARE_NODE_H
#define WEIR_SHARE_NODE_H

#include "lib/io/node.h"

/* Fills in @info for the node at @path.  It fails unless a device belongs to that node. */
int node_resolve(const char *path, struct weir_node_info *info);

#endif
