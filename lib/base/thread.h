/* SPDX-License-Identifier: MIT */
/* The library's threads and their timed waits. */
#ifndef WEIR_THREAD_H
#define WEIR_THREAD_H

#include <pthread.h>

#include "lib/base/util.h"

/* Starts a thread with every signal blocked; it is detached if @thread is NULL. */
int thread_start(pthread_t *thread, const char *name, void *(*fn)(void *arg), void *arg);
/* A condition variable for cond_wait_until(). */
void cond_init(pthread_cond_t *cond);
/* False once @deadline, on now_ns()'s clock, has passed.  INT64_MAX is never. */
bool cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline);

#endif
