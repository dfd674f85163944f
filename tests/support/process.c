// SPDX-License-Identifier: MIT
/* Counts this process's descriptors and threads. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tests/support.h"
#include "tests/support/threads.h"

/* The numbered entries of @path that @counts accepts; all of them if that is NULL. */
static size_t count_entries(const char *path, bool (*counts)(int number))
{
	DIR *dir = opendir(path);
	struct dirent *entry;
	size_t count = 0;

	ck_assert_msg(dir, "%s: %s", path, strerror(errno));
	while ((entry = readdir(dir))) {
		if (entry->d_name[0] != '.')
			count += !counts || counts((int)strtol(entry->d_name, NULL, 10));
	}
	closedir(dir);
	return count;
}

/* The validation layer opens its log for every instance, and never closes it. */
static bool is_ours(int fd)
{
	const char *path = getenv("WEIR_VALIDATION_LOG");
	struct stat log, file;

	return !path || stat(path, &log) < 0 || fstat(fd, &file) < 0 || log.st_dev != file.st_dev ||
	       log.st_ino != file.st_ino;
}

static bool is_inheritable(int fd)
{
	return is_ours(fd) && fcntl(fd, F_GETFD) == 0;
}

size_t test_count_fds(void)
{
	/* One of them is the folder being read. */
	return count_entries("/proc/self/fd", is_ours) - 1;
}

size_t test_count_inheritable_fds(void)
{
	return count_entries("/proc/self/fd", is_inheritable);
}

size_t test_count_threads(void)
{
	return count_entries("/proc/self/task", NULL);
}

size_t test_count_weir_threads(void)
{
	return count_entries("/proc/self/task", is_weir_thread);
}

struct rlimit test_limit_fds(void)
{
	struct rlimit saved;

	assert_sys(getrlimit(RLIMIT_NOFILE, &saved));
	assert_sys(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ TEST_FD_LIMIT, saved.rlim_max }));
	return saved;
}

void assert_short_of_fds(int status)
{
	const size_t allowed = TEST_FD_LIMIT - TEST_FD_LIMIT / 4;

	assert_error(status, -EAGAIN, "RLIMIT_NOFILE");
	/* A call needs a few while it runs, and a Vulkan driver keeps its own for a buffer. */
	ck_assert_uint_le(test_count_fds(), allowed + 2);
	ck_assert_uint_ge(test_count_fds(), allowed - 4);
}
