/* SPDX-License-Identifier: MIT */
/*
 * The scheduler's lock and its threads.
 *
 * One lock guards every stream, fence and queue in the process, since fences tie
 * devices together.  It is held only for bookkeeping: never across a driver
 * call, a callback or the release of an object.  Only the checker and the tracer
 * do slow work under it.
 *
 * One worker runs the posted jobs.  A job that may take long says so, and
 * another thread takes over the rest meanwhile.
 */
#ifndef WEIR_WORKER_H
#define WEIR_WORKER_H

#include <pthread.h>

#include "lib/base/list.h"

extern pthread_mutex_t sched_mutex;

static inline void sched_lock(void)
{
	pthread_mutex_lock(&sched_mutex);
}

static inline void sched_unlock(void)
{
	pthread_mutex_unlock(&sched_mutex);
}

struct job {
	struct list link;
	void (*run)(struct job *job); /* entered and left with the lock held */
	bool due;
};

static inline void job_init(struct job *job, void (*run)(struct job *job))
{
	list_init(&job->link);
	job->run = run;
	job->due = false;
}

/* All of these need the lock. */

/* Does nothing to a job that is already posted. */
void job_post(struct job *job, bool urgent);
/* Posts @job within about a millisecond, mostly without a system call. */
void job_post_soon(struct job *job);
void job_cancel(struct job *job);

/* Drop the lock around something that may take long, and take it again.  Any thread may. */
void blocking_begin(void);
void blocking_end(void);
/* Sleeps on @cond with the lock, as a blocking section.  False once @deadline has passed. */
bool blocking_wait(pthread_cond_t *cond, int64_t deadline);

/* Workers exist while somebody has a reference. */
int workers_get(void);
void workers_put(void);
bool on_worker(void);
void workers_after_fork(void);

/* Needs no lock.  Once the calling worker has run out of jobs, a new thread takes its place. */
void worker_replace_when_idle(void);

#endif
