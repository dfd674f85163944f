/* SPDX-License-Identifier: MIT */
/* Requests for new objects, and for statistics.  Those that may take long get a thread. */
#ifndef WEIR_DAEMON_CREATION_H
#define WEIR_DAEMON_CREATION_H

#include <pthread.h>
#include <stdatomic.h>

#include "tools/daemon/settings.h"
#include "tools/daemon/table.h"

struct session;

/* A request that is served on a thread of its own. */
struct creation {
	int (*work)(struct creation *creation);
	bool running;
	atomic_bool done;
	pthread_t thread;
	struct session *session;
	struct weir_wire_header request;
	struct entry *entry; /* NULL for an inspection */
	void *body;
	int fd; /* a dma-buf: the one to import, and then the one that was exported; or -1 */

	/* The thread's to set. */
	void *handle;
	struct wire_bytes result;
	struct failure failure;
};

struct creator {
	struct creation buffer, kernel, inspection; /* a client asks for one of each at a time */
	int done_fd;				    /* polls readable once any is done */
	struct weir_device_info info;
	struct weir_stream *zeroing, *capturing;
};

int creator_init(struct creator *creator, struct weir_device *device);
/* Waits for the threads. */
void creator_fini(struct creator *creator);

/* These start on the request that has arrived, and may take its body from the session. */
int creator_take_buffer(struct session *session);
int creator_take_kernel(struct session *session);
int creator_take_graph(struct session *session);
int creator_take_stream(struct session *session);
int creator_take_inspection(struct session *session);
/* Answers for the threads that are done. */
int creator_collect(struct session *session);

#endif
