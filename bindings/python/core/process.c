// SPDX-License-Identifier: MIT
/* Keeps the lists of devices and mappings that an exit and a fork need. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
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
	char *address; /* of whole pages */
	size_t size;
	char *copy; /* during a fork */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, open_device) devices;
static LIST_HEAD(, mapping) mappings;
static atomic_uint n_calls;
static bool inherited_driver;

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

#ifdef __GLIBC__
static void leave(int status, void *unused)
{
	(void)unused;
	fflush(NULL);
	_exit(status);
}

/*
 * Mesa's exit handler joins its threads.  A child does not have them, and glibc frees their stacks
 * or gives them to new threads, so the join can crash or never return.
 */
static void skip_exit_handlers(void)
{
	on_exit(leave, NULL);
}
#else
static void skip_exit_handlers(void)
{
}
#endif

/* exit() would run the driver's destructors under a daemon thread that is compiling a kernel. */
void process_finish(void)
{
	struct open_device *open;

	if (inherited_driver)
		skip_exit_handlers();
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
	const size_t page = sysconf(_SC_PAGESIZE), skew = (uintptr_t)address % page;
	struct mapping *mapping = calloc(1, sizeof(*mapping));

	if (!mapping)
		return NULL;
	mapping->address = (char *)address - skew;
	mapping->size = (skew + size + page - 1) / page * page;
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
static void restore_range(const struct mapping *mapping, size_t offset, size_t size)
{
	char *address = mapping->address + offset;

	if (mmap(address, size, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == address)
		memcpy(address, mapping->copy + offset, size);
}

static void restore(const struct mapping *mapping)
{
	const size_t page = sysconf(_SC_PAGESIZE);

	/* The pages at either end may be shared with the heap, or with another mapping. */
	restore_range(mapping, 0, page);
	restore_range(mapping, mapping->size - page, page);
	if (mapping->size > 2 * page)
		restore_range(mapping, page, mapping->size - 2 * page);
}

static void after_fork_in_child(void)
{
	struct open_device *open;
	struct mapping *mapping;

	/* A call may have been opening or releasing a device. */
	inherited_driver |= n_calls > 0;
	for (open = LIST_FIRST(&devices); open; open = LIST_NEXT(open, link))
		inherited_driver |= !strncmp(weir_device_name(open->device), "vulkan:", 7);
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
