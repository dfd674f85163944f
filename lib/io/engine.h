/* SPDX-License-Identifier: MIT */
/* An engine runs one transfer's reads and writes side by side: in a ring, or on threads. */
#ifndef WEIR_IO_ENGINE_H
#define WEIR_IO_ENGINE_H

#include <sys/types.h>

#include "lib/base/list.h"

#define IO_DEPTH 16 /* requests in flight */

struct io_request {
	int fd;
	bool write;
	bool offload; /* the kernel would copy at once: let another CPU do it */
	void *memory;
	uint64_t offset;
	size_t size;
	ssize_t result; /* bytes moved, or a negative errno */
	struct list link;
};

struct io_engine {
	/* After a failure the engine takes no more, but still returns the requests it has. */
	int (*submit)(struct io_engine *engine, struct io_request *request);
	/* Any request that has ended, or NULL if none does soon. */
	struct io_request *(*reap)(struct io_engine *engine);
	/* Hurries a request to its end.  It must still be reaped. */
	void (*cancel)(struct io_engine *engine, struct io_request *request);
	/* Every request has been reaped. */
	void (*close)(struct io_engine *engine);
};

#define IO_REAP_TIMEOUT (50 * MSEC)

/* -EBUSY if the process has as many rings as it may, or no descriptor for another. */
int io_engine_open_uring(struct io_engine **out);
/* Has up to @n_threads, as the process can spare them.  With none, reap() does the work. */
int io_engine_open_threads(unsigned int n_threads, struct io_engine **out);

/* Carries out @request on the calling thread. */
void io_request_run(struct io_request *request);

#endif
