// SPDX-License-Identifier: MIT
/* Keeps the lists of devices and mappings that an exit and a fork need. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include "process.h"

struct open_device {
	LIST_ENTRY(open_device) link;
	struct weir_device *device;
	bool abort_first;
};

struct mapping {
	LIST_ENTRY(mapping) link;
	char *address;
	size_t size;
	void *copy; /* during a fork */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, open_device) devices;
static LIST_HEAD(, mapping) mappings;
static atomic_uint n_calls;

void call_begin(void)
{
	n_calls++;
}

void call_end(void)
{
	n_calls--;
}

struct open_device *device_add(struct weir_device *device)
{
	struct open_device *open = calloc(1, sizeof(*open));

	if (!open) {
		weir_device_unref(device);
		return NULL;
	}
	open->device = device;
	pthread_mutex_lock(&lock);
	LIST_INSERT_HEAD(&devices, open, link);
	pthread_mutex_unlock(&lock);
	return open;
}

static void *release(void *user)
{
	struct open_device *open = user;

	if (open->abort_first)
		weir_device_abort(open->device);
	weir_device_unref(open->device);
	free(open);
	call_end();
	return NULL;
}

void device_release(struct open_device *open, bool abort_first)
{
	pthread_t thread;

	pthread_mutex_lock(&lock);
	LIST_REMOVE(open, link);
	pthread_mutex_unlock(&lock);
	open->abort_first = abort_first;
	call_begin();
	if (pthread_create(&thread, NULL, release, open) == 0) {
		pthread_detach(thread);
		return;
	}
	weir_log_write(WEIR_LOG_WARN, "a device stays open: there is no thread to release it");
	free(open);
	call_end();
}

/* exit() would run the driver's destructors under a daemon thread that is compiling a kernel. */
void process_finish(void)
{
	struct open_device *open;

	if (!n_calls)
		return;
	/* No thread can change the list now: that takes the GIL. */
	for (open = LIST_FIRST(&devices); open; open = LIST_NEXT(open, link))
		weir_device_abort(open->device);
	while (n_calls)
		usleep(1000);
}

struct mapping *mapping_add(void *address, size_t size)
{
	struct mapping *mapping = calloc(1, sizeof(*mapping));

	if (!mapping)
		return NULL;
	mapping->address = address;
	mapping->size = size;
	pthread_mutex_lock(&lock);
	LIST_INSERT_HEAD(&mappings, mapping, link);
	pthread_mutex_unlock(&lock);
	return mapping;
}

void mapping_remove(struct mapping *mapping)
{
	pthread_mutex_lock(&lock);
	LIST_REMOVE(mapping, link);
	pthread_mutex_unlock(&lock);
	free(mapping);
}

/* A child does not inherit a device's memory, but it does inherit the arrays that point there. */
static void before_fork(void)
{
	struct mapping *mapping;

	pthread_mutex_lock(&lock);
	for (mapping = LIST_FIRST(&mappings); mapping; mapping = LIST_NEXT(mapping, link)) {
		mapping->copy = malloc(mapping->size);
		if (mapping->copy)
			memcpy(mapping->copy, mapping->address, mapping->size);
	}
}

static void after_fork(void)
{
	struct mapping *mapping;

	for (mapping = LIST_FIRST(&mappings); mapping; mapping = LIST_NEXT(mapping, link))
		free(mapping->copy);
	pthread_mutex_unlock(&lock);
}

/* Leaves alone a range of which any part is mapped. */
static void map_if_missing(uintptr_t start, size_t size)
{
	(void)mmap((void *)start, size, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
}

static void restore(const struct mapping *mapping)
{
	const size_t page = sysconf(_SC_PAGESIZE);
	const uintptr_t first = (uintptr_t)mapping->address / page * page;
	const uintptr_t last = ((uintptr_t)mapping->address + mapping->size - 1) / page * page;

	/* The pages at either end may be shared with the heap, or with another mapping. */
	map_if_missing(first, page);
	map_if_missing(last, page);
	if (last > first + page)
		map_if_missing(first + page, last - first - page);
	memcpy(mapping->address, mapping->copy, mapping->size);
}

static void after_fork_in_child(void)
{
	struct mapping *mapping;

	n_calls = 0;
	for (mapping = LIST_FIRST(&mappings); mapping; mapping = LIST_NEXT(mapping, link)) {
		if (mapping->copy)
			restore(mapping);
	}
	after_fork();
}

int process_init(void)
{
	return -pthread_atfork(before_fork, after_fork, after_fork_in_child);
}
