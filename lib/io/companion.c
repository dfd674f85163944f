// SPDX-License-Identifier: MIT
/* Starts a companion by hand: posix_spawn() can neither ignore a signal nor ask for one. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/thread.h"
#include "lib/io/companion.h"

#define N_STANDARD 3

struct start {
	struct io_companion *companion;
	const char *const *argv;
	int fds[N_STANDARD];
	pid_t parent;
	volatile int error; /* the child shares this memory until it runs its program */
	sem_t done;
};

static bool prepare_child(const struct start *start)
{
	int fds[N_STANDARD];
	sigset_t blocked;

	for (int number = 1; number < NSIG; number++)
		sigaction(number,
			  &(struct sigaction){ .sa_handler = number == SIGINT ? SIG_IGN : SIG_DFL },
			  NULL);
	/* If the caller has closed a standard descriptor, one of these may have its number. */
	for (int i = 0; i < N_STANDARD; i++)
		fds[i] = fcntl(start->fds[i], F_DUPFD_CLOEXEC, N_STANDARD);
	for (int i = 0; i < N_STANDARD; i++) {
		if (fds[i] < 0 || dup2(fds[i], i) < 0)
			return false;
	}
	/* ssh sets a handler all the same when it shares a connection, but leaves the mask. */
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGINT);
	return prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == start->parent &&
	       sigprocmask(SIG_SETMASK, &blocked, NULL) == 0;
}

/* NOLINTBEGIN(clang-analyzer-*): fork() would need as much memory again as the program has */
static pid_t spawn(struct start *start)
{
	const pid_t pid = vfork();

	if (pid)
		return pid;
	if (prepare_child(start))
		execvp(start->argv[0], (char *const *)start->argv);
	start->error = errno;
	_exit(127);
}
/* NOLINTEND(clang-analyzer-*) */

/* It has every signal blocked, so none of the program's handlers can run in the child. */
static void *be_parent(void *arg)
{
	struct start *start = arg;
	struct io_companion *companion = start->companion;
	const pid_t pid = spawn(start);

	if (pid < 0)
		start->error = errno;
	else if (start->error)
		waitpid(pid, NULL, 0);
	else
		companion->pid = pid;
	sem_post(&start->done);
	while (companion->pid && sem_wait(&companion->released) < 0)
		continue;
	return NULL;
}

int io_companion_start(struct io_companion *companion, const char *const argv[], int input,
		       int output, int errors)
{
	struct start start = { companion, argv, { input, output, errors }, .parent = getpid() };
	int r;

	sem_init(&start.done, 0, 0);
	sem_init(&companion->released, 0, 0);
	r = thread_start(&companion->parent, "weir-child", be_parent, &start);
	if (r < 0)
		return r;
	while (sem_wait(&start.done) < 0)
		continue;
	if (companion->pid)
		return 0;
	pthread_join(companion->parent, NULL);
	return fail_system(-start.error, "cannot run %s", argv[0]);
}

void io_companion_fini(struct io_companion *companion)
{
	if (!companion->pid)
		return;
	sem_post(&companion->released);
	pthread_join(companion->parent, NULL);
	companion->pid = 0;
}
