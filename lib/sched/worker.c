// SPDX-License-Identifier: MIT
/* Runs posted jobs on as few threads as will keep one from waiting for another. */
#include "lib/sched/worker.h"
#include "lib/base/thread.h"

#define TICK MSEC
#define MAX_IDLE 3
#define LINGER (20 * MSEC)

struct worker {
	struct list link; /* while idle */
	pthread_cond_t wake;
};

pthread_mutex_t sched_mutex = PTHREAD_MUTEX_INITIALIZER;

static struct list due = LIST_INIT(due), soon = LIST_INIT(soon), idle = LIST_INIT(idle);
static unsigned int n_active; /* workers that are neither idle nor in a blocking section */
static unsigned int n_idle, n_refs;

/*
 * While work keeps arriving one idle worker sleeps only until the next tick, so
 * that queueing need not wake anybody.  A tick with no arrivals is the last.
 */
static struct worker *timekeeper;
static bool ticking, arrivals;
static int64_t next_tick;

static __thread bool is_worker;
static __thread unsigned int blocking_depth;
static __thread int64_t replace_at = INT64_MAX;

static void *worker_main(void *unused);

static void make_due(struct job *job, bool urgent)
{
	list_remove(&job->link);
	if (urgent)
		list_prepend(&due, &job->link);
	else
		list_append(&due, &job->link);
	job->due = true;
}

static void tick(void)
{
	struct job *job;
	int64_t now;

	if (!ticking)
		return;
	now = now_ns();
	if (now < next_tick)
		return;
	list_for_each(job, &soon, link)
		make_due(job, false);
	ticking = arrivals;
	arrivals = false;
	next_tick = now + TICK;
}

static void activate(struct worker *worker)
{
	list_remove(&worker->link);
	if (timekeeper == worker)
		timekeeper = NULL;
	n_idle--;
	n_active++;
}

static void sleep_until_needed(struct worker *self)
{
	int64_t deadline = replace_at;

	if (ticking && !timekeeper) {
		timekeeper = self;
		deadline = next_tick;
	}
	list_prepend(&idle, &self->link);
	n_idle++;
	n_active--;
	cond_wait_until(&self->wake, &sched_mutex, deadline);
	if (!list_empty(&self->link))
		activate(self);
}

static int start_worker(void)
{
	int r = thread_start(NULL, "weir", worker_main, NULL);

	if (r == 0)
		n_active++;
	return r;
}

static bool hand_over(void)
{
	if (replace_at == INT64_MAX || now_ns() < replace_at)
		return false;
	replace_at = INT64_MAX;
	return start_worker() == 0;
}

static void *worker_main(void *unused UNUSED)
{
	struct worker self;
	struct job *job;

	is_worker = true;
	cond_init(&self.wake);
	sched_lock();
	for (;;) {
		tick();
		job = list_first(&due, struct job, link);
		if (job) {
			job_cancel(job);
			job->run(job);
		} else if (n_refs && (n_idle < MAX_IDLE || (ticking && !timekeeper)) &&
			   !hand_over()) {
			sleep_until_needed(&self);
		} else {
			break;
		}
	}
	n_active--;
	sched_unlock();
	pthread_cond_destroy(&self.wake);
	return NULL;
}

static int add_worker(void)
{
	struct worker *worker = list_first(&idle, struct worker, link);

	if (!worker)
		return start_worker();
	activate(worker);
	pthread_cond_signal(&worker->wake);
	return 0;
}

/* If no thread can be had, the jobs wait for the first worker to leave its blocking section. */
static void ensure_worker(void)
{
	if (!n_active && (!list_empty(&due) || (ticking && !timekeeper)))
		add_worker();
}

void job_post(struct job *job, bool urgent)
{
	if (!job->due)
		make_due(job, urgent);
	ensure_worker();
}

void job_post_soon(struct job *job)
{
	if (!list_empty(&job->link))
		return;
	list_append(&soon, &job->link);
	arrivals = true;
	if (!ticking) {
		ticking = true;
		next_tick = now_ns() + TICK;
		ensure_worker();
	}
}

void job_cancel(struct job *job)
{
	list_remove(&job->link);
	job->due = false;
}

static void count_blocked(void)
{
	if (is_worker && blocking_depth++ == 0) {
		n_active--;
		ensure_worker();
	}
}

static void uncount_blocked(void)
{
	if (is_worker && --blocking_depth == 0)
		n_active++;
}

void blocking_begin(void)
{
	count_blocked();
	sched_unlock();
}

void blocking_end(void)
{
	sched_lock();
	uncount_blocked();
}

bool blocking_wait(pthread_cond_t *cond, int64_t deadline)
{
	bool in_time;

	count_blocked();
	in_time = cond_wait_until(cond, &sched_mutex, deadline);
	uncount_blocked();
	return in_time;
}

int workers_get(void)
{
	int r = n_active || n_idle ? 0 : add_worker();

	if (r == 0)
		n_refs++;
	return r;
}

void workers_put(void)
{
	if (--n_refs)
		return;
	ticking = false;
	while (n_idle)
		add_worker();
}

bool on_worker(void)
{
	return is_worker;
}

void worker_replace_when_idle(void)
{
	replace_at = now_ns() + LINGER;
}

void workers_after_fork(void)
{
	list_init(&due);
	list_init(&soon);
	list_init(&idle);
	n_active = n_idle = n_refs = 0;
	timekeeper = NULL;
	ticking = arrivals = is_worker = false;
	blocking_depth = 0;
}
