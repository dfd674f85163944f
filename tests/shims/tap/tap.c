// SPDX-License-Identifier: MIT
/* Takes every ioctl, counts it, and finds who answers it. */
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/shims/tap/internal.h"

/* Recursive: the shim makes requests and closes files while it answers. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static const struct interface *interface;
static struct tap_counts counts;
static bool names_requests;

__attribute__((constructor)) static void find_interface(void)
{
	const char *shim = getenv("WEIR_SHIM");

	if (!shim)
		return;
	interface = interface_find(shim);
	if (!interface) {
		fprintf(stderr, "tap: no shim is called '%s'\n", shim);
		exit(EXIT_FAILURE);
	}
}

struct tap_counts tap_take_counts(void)
{
	struct tap_counts taken;

	pthread_mutex_lock(&lock);
	taken = counts;
	counts = (struct tap_counts){ 0 };
	objects_take_counts(&taken);
	pthread_mutex_unlock(&lock);
	return taken;
}

void tap_count_batch(void)
{
	pthread_mutex_lock(&lock);
	counts.batches++;
	if (names_requests)
		fputs("  batch\n", stderr);
	pthread_mutex_unlock(&lock);
}

void tap_set_verbose(bool verbose)
{
	pthread_mutex_lock(&lock);
	names_requests = verbose;
	pthread_mutex_unlock(&lock);
}

static void count(unsigned long request, const void *argument)
{
	const char *kind = NULL;
	unsigned int jobs = 0;

	if (_IOC_TYPE(request) == DRM_TYPE)
		jobs = interface->jobs(_IOC_NR(request), argument, &kind);
	counts.ioctls++;
	counts.jobs += jobs;
	if (!names_requests)
		return;
	fprintf(stderr, "    ioctl '%c' 0x%02x", (int)_IOC_TYPE(request), (int)_IOC_NR(request));
	if (jobs)
		fprintf(stderr, ": jobs: %u, %s", jobs, kind);
	fputc('\n', stderr);
}

static int answer(int fd, unsigned long request, void *argument)
{
	int r = fences_await(request, argument);

	pthread_mutex_lock(&lock);
	count(request, argument);
	if (r == 0)
		r = fences_answer(request, argument);
	if (r == PASS_ON && _IOC_TYPE(request) == DRM_TYPE && interface->answer)
		r = interface->answer(_IOC_NR(request), argument);
	if (r == PASS_ON)
		r = objects_answer(interface, fd, request, argument);
	pthread_mutex_unlock(&lock);
	return r;
}

int ioctl(int fd, unsigned long request, ...)
{
	void *argument;
	va_list list;
	int r;

	va_start(list, request);
	argument = va_arg(list, void *);
	va_end(list);

	r = interface ? answer(fd, request, argument) : PASS_ON;
	if (r == PASS_ON)
		return NEXT(ioctl)(fd, request, argument);
	if (r == 0)
		return 0;
	errno = -r;
	return -1;
}

int close(int fd)
{
	pthread_mutex_lock(&lock);
	objects_forget(fd);
	pthread_mutex_unlock(&lock);
	return NEXT(close)(fd);
}
