/* SPDX-License-Identifier: MIT */
/* A batch, and where its bytes are: in its frame, in shared memory or in the cache. */
#ifndef WEIR_DAEMON_BATCH_H
#define WEIR_DAEMON_BATCH_H

#include "tools/daemon/ops.h"
#include "tools/daemon/session.h"

/* The device borrows all of its memory until the fence has ended. */
struct batch {
	struct list link;
	uint32_t id, cost;
	uint64_t number, awaits; /* its own, and that of the batch that it waits for, or 0 */
	void *body;
	struct uses uses; /* the stream's own entry among them */
	struct weir_fence *fence;
	const struct failure *refused; /* its stream's, or NULL */

	const char *written;
	uint32_t write_size;
	char *read;
	struct frame *data;  /* which holds what is read, unless an area does */
	struct cache *cache; /* if it is for that */
	char *fetched;	     /* its stream's, if the cache has its bytes */
	bool prefetched, lacked;

	uint32_t n_stops;
	struct weir_timer *stopped[];
};

/* Sets where its writes' bytes are, and where its reads' go. */
int batch_place_data(struct session *session, struct entry *stream, struct batch *batch);
/* Its turn is near, so the disk may start on what it needs of the cache. */
void batch_prefetch(struct batch *batch);
/* Queues its operations, and the cache's work round them.  As run_ops(). */
int batch_run(struct run *run, struct batch *batch);

#endif
