/* SPDX-License-Identifier: MIT */
/* A client's buffers: zeroed, imported, exported, or in memory that it can map. */
#ifndef WEIR_DAEMON_BUFFER_H
#define WEIR_DAEMON_BUFFER_H

#include "lib/wire/codec.h"

struct entry;
struct session;

/* The shared memory that a buffer wraps.  All zero if there is none. */
struct mapping {
	void *memory;
	size_t size;
	struct weir_fence *released;
};

/* Starts on the request that has arrived. */
int buffer_take_request(struct session *session);
void buffer_destroy(struct entry *entry);

#endif
