/* SPDX-License-Identifier: MIT */
/*
 * Keeps the cache within its size, over all owners and all processes that use it.  A file holds
 * a count that is raised before each entry is written, so a kill can only leave it too high.  Once
 * that reaches the limit, the entries are counted anew and the least recently used ones go.
 */
#ifndef WEIR_DAEMON_QUOTA_H
#define WEIR_DAEMON_QUOTA_H

#include "lib/base/util.h"

/* Only what is named like this is ever removed: OWNER_PREFIX..., then 64 hex digits and a dot. */
#define OWNER_PREFIX "client-"
#define ENTRY_NAME_MAX 96

struct quota {
	int root, count; /* the cache's folder, and that file */
	uint64_t limit;
	bool counted;	  /* by this process, which does not trust a count that it merely found */
	bool was_blocked; /* by another's lock, the last time */
};

/* Takes @root, even if it fails. */
int quota_init(struct quota *quota, int root, uint64_t limit);
void quota_fini(struct quota *quota);
/* Brackets the writing of an entry of @size bytes, for which it makes room. */
int quota_begin(struct quota *quota, uint64_t size);
void quota_end(struct quota *quota);

#endif
