// SPDX-License-Identifier: MIT
/* Finds weir's threads by their names, and reads their clocks. */
#include <dirent.h>
#include <stdlib.h>

#include "tests/bench/cpu-time.h"
#include "tests/support/threads.h"

/* As the kernel has it, and pthread_getcpuclockid() makes it. */
static clockid_t clock_of(pid_t thread)
{
	return (clockid_t)(~(unsigned int)thread << 3 | 6);
}

/* 0 for a thread that has ended. */
static int64_t read_clock(clockid_t clock)
{
	struct timespec time;

	return clock_gettime(clock, &time) ? 0 : time.tv_sec * SEC + time.tv_nsec;
}

/* The calling thread comes last. */
static size_t find_clocks(clockid_t *clocks)
{
	DIR *tasks = opendir("/proc/self/task");
	struct dirent *task;
	size_t count = 0;

	if (!tasks)
		die("cannot list this process's threads");
	while ((task = readdir(tasks)) && count < CPU_MAX_THREADS - 1) {
		const pid_t thread = (pid_t)strtol(task->d_name, NULL, 10);

		if (task->d_name[0] != '.' && is_weir_thread(thread))
			clocks[count++] = clock_of(thread);
	}
	closedir(tasks);
	clocks[count++] = CLOCK_THREAD_CPUTIME_ID;
	return count;
}

void cpu_watch_start(struct cpu_watch *watch)
{
	watch->count = find_clocks(watch->clocks);
	for (size_t i = 0; i < watch->count; i++)
		watch->starts[i] = read_clock(watch->clocks[i]);
}

static int64_t start_of(const struct cpu_watch *watch, clockid_t clock)
{
	for (size_t i = 0; i < watch->count; i++) {
		if (watch->clocks[i] == clock)
			return watch->starts[i];
	}
	return 0;
}

double cpu_watch_stop(struct cpu_watch *watch)
{
	int64_t total = read_clock(CLOCK_THREAD_CPUTIME_ID) - watch->starts[watch->count - 1];
	clockid_t clocks[CPU_MAX_THREADS];
	const size_t count = find_clocks(clocks);

	for (size_t i = 0; i < count - 1; i++) {
		const int64_t spent = read_clock(clocks[i]) - start_of(watch, clocks[i]);

		if (spent > 0)
			total += spent;
	}
	return (double)total;
}
