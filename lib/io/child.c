// SPDX-License-Identifier: MIT
/* Starts another program, with nothing of this process's signal handling. */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/io/child.h"

#define N_STANDARD 3

static int spawn(const char *const argv[], const int fds[N_STANDARD], pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;
	int r = 0;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawn_file_actions_init(&actions);
	for (int i = 0; !r && i < N_STANDARD; i++)
		r = posix_spawn_file_actions_adddup2(&actions, fds[i], i);
	if (!r)
		r = posix_spawnp(pid, argv[0], &actions, &attributes, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return -r;
}

int io_spawn(const char *const argv[], int input, int output, int errors, pid_t *pid)
{
	const int given[N_STANDARD] = { input, output, errors };
	int fds[N_STANDARD], n, r = 0;

	/* If the caller has closed a standard descriptor, one of these may have its number. */
	for (n = 0; n < N_STANDARD; n++) {
		fds[n] = fcntl(given[n], F_DUPFD_CLOEXEC, N_STANDARD);
		if (fds[n] < 0) {
			r = -errno;
			break;
		}
	}
	if (n == N_STANDARD)
		r = spawn(argv, fds, pid);
	for (int i = 0; i < n; i++)
		close(fds[i]);
	return r < 0 ? fail_system(r, "cannot run %s", argv[0]) : 0;
}
