/* SPDX-License-Identifier: MIT */
/* DRM render nodes as files: what identifies one, and why a user may not open it. */
#ifndef WEIR_IO_NODE_H
#define WEIR_IO_NODE_H

#include <sys/stat.h>
#include <weir.h>

#include "lib/base/util.h"

#define NODE_ADVICE_MAX 256

/* What a driver can recognise a node by. */
struct node_id {
	uint32_t major, minor;
	bool on_pci;
	uint32_t vendor, product;
	uint32_t domain, bus, slot, function;
};

/* Fills in the mode, the owner and the group. */
void node_describe_permissions(const struct stat *st, struct weir_node_info *info);
/* How to get access, after opening @path gave @status.  False unless access was denied. */
bool node_advise(const char *path, int status, char advice[static NODE_ADVICE_MAX]);
/* Fails with that advice. */
int node_explain_refusal(const char *path, int status);
/* Fails likewise if there is a render node that this process may not open. */
int nodes_check_access(void);

#endif
