// SPDX-License-Identifier: MIT
/* The engine that needs no io_uring: threads that call pread() and pwrite(). */
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/thread.h"
#include "lib/io/engine.h"

#define MAX_THREADS 32 /* in the process */

struct thread_engine {
	struct io_engine engine;
	pthread_mutex_t mutex;
	pthread_cond_t submitted, ended;
	struct list waiting, done;
	bool closing;
	unsigned int n_threads, max_threads;
	pthread_t threads[];
};

static atomic_uint n_all_threads;

static void after_fork(void)
{
	n_all_threads = 0;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, after_fork);
}

void io_request_run(struct io_request *request)
{
	off_t offset = (off_t)request->offset;
	ssize_t n;

	do {
		if (request->write)
			n = pwrite(request->fd, request->memory, request->size, offset);
		else
			n = pread(request->fd, request->memory, request->size, offset);
	} while (n < 0 && errno == EINTR);
	request->result = n < 0 ? -errno : n;
}

static struct io_request *pop(struct list *list)
{
	struct io_request *request = list_first(list, struct io_request, link);

	if (request)
		list_remove(&request->link);
	return request;
}

/* Carries out a waiting request, if there is one, with the mutex released meanwhile. */
static bool run_next(struct thread_engine *pool)
{
	struct io_request *request = pop(&pool->waiting);

	if (!request)
		return false;
	pthread_mutex_unlock(&pool->mutex);
	io_request_run(request);
	pthread_mutex_lock(&pool->mutex);
	list_append(&pool->done, &request->link);
	pthread_cond_signal(&pool->ended);
	return true;
}

static void *serve(void *arg)
{
	struct thread_engine *pool = arg;

	pthread_mutex_lock(&pool->mutex);
	while (!pool->closing) {
		if (!run_next(pool))
			pthread_cond_wait(&pool->submitted, &pool->mutex);
	}
	pthread_mutex_unlock(&pool->mutex);
	return NULL;
}

static void try_to_add_thread(struct thread_engine *pool)
{
	if (n_all_threads++ < MAX_THREADS) {
		if (thread_start(&pool->threads[pool->n_threads], "weir-io", serve, pool) == 0) {
			pool->n_threads++;
			return;
		}
		pool->max_threads = pool->n_threads;
	}
	n_all_threads--;
}

static int threads_submit(struct io_engine *engine, struct io_request *request)
{
	struct thread_engine *pool = container_of(engine, struct thread_engine, engine);

	if (pool->n_threads < pool->max_threads)
		try_to_add_thread(pool);
	pthread_mutex_lock(&pool->mutex);
	list_append(&pool->waiting, &request->link);
	pthread_mutex_unlock(&pool->mutex);
	pthread_cond_signal(&pool->submitted);
	return 0;
}

static struct io_request *threads_reap(struct io_engine *engine)
{
	struct thread_engine *pool = container_of(engine, struct thread_engine, engine);
	struct io_request *request;

	pthread_mutex_lock(&pool->mutex);
	if (list_empty(&pool->done) && !pool->n_threads)
		run_next(pool);
	if (list_empty(&pool->done))
		cond_wait_until(&pool->ended, &pool->mutex, deadline_after(IO_REAP_TIMEOUT));
	request = pop(&pool->done);
	pthread_mutex_unlock(&pool->mutex);
	return request;
}

static void threads_cancel(struct io_engine *engine, struct io_request *request)
{
	struct thread_engine *pool = container_of(engine, struct thread_engine, engine);
	struct io_request *waiting;

	pthread_mutex_lock(&pool->mutex);
	list_for_each(waiting, &pool->waiting, link) {
		if (waiting != request)
			continue;
		request->result = -ECANCELED;
		list_remove(&request->link);
		list_append(&pool->done, &request->link);
	}
	pthread_mutex_unlock(&pool->mutex);
}

static void threads_close(struct io_engine *engine)
{
	struct thread_engine *pool = container_of(engine, struct thread_engine, engine);

	pthread_mutex_lock(&pool->mutex);
	pool->closing = true;
	pthread_mutex_unlock(&pool->mutex);
	pthread_cond_broadcast(&pool->submitted);
	for (unsigned int i = 0; i < pool->n_threads; i++)
		pthread_join(pool->threads[i], NULL);
	n_all_threads -= pool->n_threads;

	pthread_cond_destroy(&pool->ended);
	pthread_cond_destroy(&pool->submitted);
	pthread_mutex_destroy(&pool->mutex);
	free(pool);
}

int io_engine_open_threads(unsigned int n_threads, struct io_engine **out)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct thread_engine *pool = calloc(1, sizeof(*pool) + n_threads * sizeof(pthread_t));

	if (!pool)
		return fail_memory();
	pthread_once(&once, watch_forks);
	pool->engine = (struct io_engine){ threads_submit, threads_reap, threads_cancel,
					   threads_close };
	pool->max_threads = n_threads;
	pthread_mutex_init(&pool->mutex, NULL);
	cond_init(&pool->submitted);
	cond_init(&pool->ended);
	list_init(&pool->waiting);
	list_init(&pool->done);
	*out = &pool->engine;
	return 0;
}
