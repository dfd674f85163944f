/* SPDX-License-Identifier: MIT */
/* Tells weir's threads from the others, by their names.  The benchmark uses it too. */
#ifndef WEIR_TEST_THREADS_H
#define WEIR_TEST_THREADS_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static inline bool is_weir_thread(int thread)
{
	char path[64], name[16] = "";
	FILE *file;
	bool ours;

	snprintf(path, sizeof(path), "/proc/self/task/%d/comm", thread);
	file = fopen(path, "re");
	if (!file)
		return false;
	ours = fgets(name, sizeof(name), file) && strncmp(name, "weir", 4) == 0;
	fclose(file);
	return ours;
}

#endif
