/* SPDX-License-Identifier: MIT */
/* Requests that may take long.  Those of one lane are served in turn, each on a thread. */
#ifndef WEIR_DAEMON_JOB_H
#define WEIR_DAEMON_JOB_H

#include <pthread.h>
#include <stdatomic.h>

#include "lib/base/list.h"
#include "tools/daemon/table.h"

struct session;

enum lane_name {
	LANE_BUFFERS,
	LANE_KERNELS,
	LANE_INSPECTIONS,
	N_LANES
};

struct job {
	struct list link;
	struct lane *lane;
	int (*work)(struct job *job);
	struct session *session;
	struct weir_wire_header request;
	void *body;
	struct entry *entry;	     /* NULL for an inspection */
	const struct module *module; /* that it needs, or NULL */
	struct uses uses;	     /* which hold that */
	int fd; /* the one that came with it, and then the one for its reply; or -1 */

	/* The thread's to set. */
	void *handle;
	struct wire_bytes result;
	struct failure failure;
};

struct lane {
	struct list jobs; /* the first is running */
	pthread_t thread;
	bool has_thread;
	atomic_bool done;
	int done_fd;
};

struct jobs {
	struct lane lanes[N_LANES];
	int done_fd; /* polls readable once any is done */
};

int jobs_init(struct jobs *jobs);
/* Waits for the threads. */
void jobs_fini(struct session *session);
bool jobs_are_pending(const struct jobs *jobs, enum lane_name lane);

/*
 * Has @work serve the request that has arrived, whose body it takes.  @entry is what table_add()
 * made for it, and @module may be NULL.
 */
int job_start(struct session *session, enum lane_name name, int (*work)(struct job *job),
	      struct entry *entry, struct entry *module);
/* Answers for the threads that are done, and starts the next. */
int jobs_collect(struct session *session);
/* Answers for an entry that table_add() made, or an inspection that table_charge() admitted. */
int creation_answer(struct session *session, const struct weir_wire_header *request, int status,
		    const void *result, size_t size);

#endif
