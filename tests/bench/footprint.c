// SPDX-License-Identifier: MIT
/* The workloads that count idle wake-ups, allocations and the size of the binaries. */
#include <glob.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/compute.h"
#include "tests/bench/footprint.h"

/* Longer than the 5 s after which the kernel's io_uring workers look around. */
#define IDLE_SECONDS 6
#define LOAD_SIZE (8 * MiB)

enum {
	LIBRARY,
	DAEMON
};

/* 0 for a process that has gone. */
double process_status(pid_t pid, const char *key)
{
	double value = 0;
	char line[256];
	FILE *file;

	snprintf(line, sizeof(line), "/proc/%d/status", pid);
	file = fopen(line, "re");
	if (!file)
		return 0;
	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, key, strlen(key)))
			value = strtod(line + strlen(key), NULL);
	fclose(file);
	return value;
}

/* How often the threads of @pid and its children, other than this one, have gone to sleep. */
static double count_sleeps(pid_t pid)
{
	double count = 0;
	glob_t threads;

	if (glob("/proc/[0-9]*/task/*", GLOB_NOSORT, NULL, &threads))
		die("cannot list /proc");
	for (size_t i = 0; i < threads.gl_pathc; i++) {
		pid_t thread = (pid_t)strtol(strrchr(threads.gl_pathv[i], '/') + 1, NULL, 10);

		if (thread != getpid() && (process_status(thread, "Tgid:") == pid ||
					   process_status(thread, "PPid:") == pid))
			count += process_status(thread, "voluntary_ctxt_switches:");
	}
	globfree(&threads);
	return count;
}

double idle_wakeups(const char *device_name, pid_t pid)
{
	int fd = must_sys(memfd_create("weights", MFD_CLOEXEC));
	unsigned int seconds = bench_quick ? 0 : IDLE_SECONDS;
	struct weir_buffer *buffer;
	struct compute compute;
	double before, after;

	compute_open(&compute, device_name);
	buffer = create_buffer(compute.device, LOAD_SIZE);
	must_sys(ftruncate(fd, LOAD_SIZE));
	must(weir_stream_load(compute.stream, buffer, 0, fd, 0, LOAD_SIZE));
	must(weir_stream_sync(compute.stream));
	compute_chain(&compute);

	sleep(seconds);
	before = count_sleeps(pid);
	sleep(seconds);
	after = count_sleeps(pid);

	weir_buffer_unref(buffer);
	compute_close(&compute);
	close(fd);
	/* A thread that ended took its count with it, but woke to do so. */
	return after < before ? 1 : after - before;
}

static void run_idle(const struct workload *workload)
{
	report_figure(workload, idle_wakeups(NULL, getpid()));
}

static void run_allocations(const struct workload *workload)
{
	struct weir_memory_info warm = { .size = sizeof(warm) }, after = warm;
	struct weir_device *device = open_device(NULL);

	weir_buffer_unref(create_buffer(device, 64 * KiB));
	must(weir_device_memory(device, &warm));
	for (int i = 0; i < 10000; i++)
		weir_buffer_unref(create_buffer(device, 64 * KiB));
	must(weir_device_memory(device, &after));
	report_figure(workload, (double)(after.allocations - warm.allocations));
	weir_device_unref(device);
}

static void run_size(const struct workload *workload)
{
	char *path = workload->variant == LIBRARY ? TOP_BUILDDIR "/.libs/libweir.so" :
						    TOP_BUILDDIR "/tools/daemon/.libs/weir-daemon";
	char copy[] = "bench-XXXXXX";
	char *argv[] = { "strip", "--strip-unneeded", "-o", copy, path, NULL };
	struct stat stripped;
	int status = -1;
	pid_t child;

	close(must_sys(mkstemp(copy)));
	if (posix_spawnp(&child, argv[0], NULL, NULL, argv, environ) == 0)
		waitpid(child, &status, 0);
	must_sys(stat(copy, &stripped));
	unlink(copy);
	if (status)
		die("cannot strip %s", path);
	report_figure(workload, (double)stripped.st_size / KiB);
}

const struct workload footprint_workloads[] = {
	{ "allocations", "Vulkan allocations for 10,000 buffers", 0, .run = run_allocations },
	{ "idle", "wake-ups in 6 s", 0, .run = run_idle },
	{ "size-library", "KiB, stripped", 384, run_size, .variant = LIBRARY },
	{ "size-daemon", "KiB, stripped", 128, run_size, .variant = DAEMON },
	{ 0 },
};
