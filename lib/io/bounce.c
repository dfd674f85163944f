// SPDX-License-Identifier: MIT
/* Shares a fixed number of bounce buffers among all transfers, in the order that they ask. */
#include "lib/io/bounce.h"
#include "lib/base/error.h"
#include "lib/base/list.h"
#include "lib/base/pages.h"
#include "lib/base/thread.h"

#define MAX_BUFFERS 64
#define MAX_IDLE 4 /* stay mapped, so that a run of loads does not fault them in each time */
#define CANCEL_CHECK (50 * MSEC)
#define STUCK_AFTER (500 * MSEC)

struct waiter {
	struct list link; /* until it is served */
	pthread_cond_t served;
	char *buffer; /* NULL if it is to map its own */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct list waiters = LIST_INIT(waiters);
static char *idle[MAX_IDLE];
static unsigned int n_idle, n_used;
static int64_t last_served;

/* The child has neither the buffers nor the threads that used them. */
static void after_fork(void)
{
	pthread_mutex_init(&mutex, NULL);
	list_init(&waiters);
	n_idle = n_used = 0;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, after_fork);
}

static void lock(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_forks);
	pthread_mutex_lock(&mutex);
}

/* Counts one more buffer as used, unless @limit are.  *@out is an idle one, or NULL. */
static bool claim(unsigned int limit, char **out)
{
	*out = NULL;
	if (n_used >= limit)
		return false;
	n_used++;
	if (n_idle)
		*out = idle[--n_idle];
	return true;
}

/* Passes a claim on to the first waiter, or gives it up.  @buffer may be NULL. */
static void unclaim(char *buffer)
{
	struct waiter *waiter;

	lock();
	waiter = list_first(&waiters, struct waiter, link);
	if (waiter) {
		list_remove(&waiter->link);
		waiter->buffer = buffer;
		buffer = NULL;
		last_served = now_ns();
		pthread_cond_signal(&waiter->served);
	} else {
		n_used--;
		if (buffer && n_idle < MAX_IDLE) {
			idle[n_idle++] = buffer;
			buffer = NULL;
		}
	}
	pthread_mutex_unlock(&mutex);
	if (buffer)
		pages_free(buffer, IO_BOUNCE_SIZE);
}

static int map_if_missing(char **buffer)
{
	if (!*buffer)
		*buffer = pages_alloc(IO_BOUNCE_SIZE);
	if (*buffer)
		return 0;
	unclaim(NULL);
	return fail_memory();
}

int io_bounce_try_alloc(char **out)
{
	bool claimed;

	lock();
	claimed = claim(MAX_BUFFERS / 2, out);
	pthread_mutex_unlock(&mutex);
	return claimed ? map_if_missing(out) : 0;
}

static bool wait_in_line(bool urgent, const atomic_int *cancel, char **out)
{
	const int64_t start = now_ns();
	struct waiter self = { 0 };
	bool served;

	cond_init(&self.served);
	if (urgent)
		list_prepend(&waiters, &self.link);
	else
		list_append(&waiters, &self.link);
	while (!list_empty(&self.link)) {
		const int64_t last_move = last_served > start ? last_served : start;

		if ((cancel && atomic_load(cancel)) || now_ns() - last_move > STUCK_AFTER)
			break;
		cond_wait_until(&self.served, &mutex, deadline_after(CANCEL_CHECK));
	}
	served = list_empty(&self.link);
	list_remove(&self.link);
	pthread_cond_destroy(&self.served);
	*out = self.buffer;
	return served;
}

int io_bounce_alloc(bool urgent, const atomic_int *cancel, char **out)
{
	bool claimed;

	lock();
	claimed = claim(MAX_BUFFERS, out) || wait_in_line(urgent, cancel, out);
	pthread_mutex_unlock(&mutex);
	return claimed ? map_if_missing(out) : 0;
}

void io_bounce_free(char *buffer)
{
	if (buffer)
		unclaim(buffer);
}
