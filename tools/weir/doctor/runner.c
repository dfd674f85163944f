// SPDX-License-Identifier: MIT
/*
 * The doctor sends its child the address of a check.  The child answers with a byte for each sign
 * of progress and a last one when it is done, and leaves its findings in the shared exam.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/weir/doctor/runner.h"

enum reply {
	REPLY_PROGRESS,
	REPLY_DONE,
};

static int doctor_fd = -1; /* in the child */

static void send_reply(char reply)
{
	send(doctor_fd, &reply, 1, MSG_NOSIGNAL);
}

static void send_progress(void)
{
	send_reply(REPLY_PROGRESS);
}

static __attribute__((noreturn)) void serve(struct exam *exam)
{
	const struct check *check;
	struct target target = {};

	exam->progress = send_progress;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* What a driver prints is not part of the report. */
	dup2(STDERR_FILENO, STDOUT_FILENO);
	while (TEMP_FAILURE_RETRY(recv(doctor_fd, &check, sizeof(check), 0)) == sizeof(check)) {
		if (check->on_machine)
			check->on_machine(exam);
		else
			run_on_device(exam, check, &target);
		send_reply(REPLY_DONE);
	}
	target_close(&target);
	exit(EXIT_SUCCESS);
}

static int runner_start(struct runner *runner)
{
	int fds[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds) < 0)
		return -1;
	fflush(stdout);
	pid = fork();
	if (pid == 0) {
		close(fds[0]);
		doctor_fd = fds[1];
		serve(runner->exam);
	}
	close(fds[1]);
	if (pid < 0) {
		close(fds[0]);
		return -1;
	}
	runner->pid = pid;
	runner->fd = fds[0];
	return 0;
}

static void forget_process(struct runner *runner)
{
	close(runner->fd);
	runner->pid = 0;
}

void runner_kill(struct runner *runner)
{
	if (!runner->pid)
		return;
	/* Not waited for: one that is stuck in the kernel would never end. */
	kill(runner->pid, SIGKILL);
	forget_process(runner);
}

static void report_hang(struct runner *runner)
{
	runner_kill(runner);
	runner->n_hangs++;
	found(runner->exam, VERDICT_FAILURE, "no answer in %d s", runner->timeout_s);
	advise(runner->exam, "look in dmesg for a hung GPU; on a slow machine, raise --timeout");
}

static void report_crash(struct exam *exam, int status)
{
	if (WIFSIGNALED(status))
		found(exam, VERDICT_FAILURE, "crashed: %s", strsignal(WTERMSIG(status)));
	else
		found(exam, VERDICT_FAILURE, "ended with status %d", WEXITSTATUS(status));
	advise(exam, "run with VK_LOADER_DEBUG=all WEIR_LOG=debug to see which driver or "
		     "layer came last, and update or remove it");
}

/* Unless the end was @asked_for, even a status of 0 is a failure. */
static void wait_for_exit(struct runner *runner, bool asked_for)
{
	const int64_t deadline = deadline_after(runner->timeout_s * SEC);
	const struct timespec interval = { .tv_nsec = MSEC };
	int status = 0;

	while (waitpid(runner->pid, &status, WNOHANG) == 0) {
		if (now_ns() >= deadline) {
			report_hang(runner);
			return;
		}
		nanosleep(&interval, NULL);
	}
	forget_process(runner);
	if (status || !asked_for)
		report_crash(runner->exam, status);
}

void runner_stop(struct runner *runner)
{
	if (!runner->pid)
		return;
	shutdown(runner->fd, SHUT_WR);
	wait_for_exit(runner, true);
}

void runner_run(struct runner *runner, const struct check *check)
{
	char reply = REPLY_PROGRESS;

	if (!runner->pid && runner_start(runner) < 0) {
		found(runner->exam, VERDICT_FAILURE, "cannot start a process for this check: %m");
		advise(runner->exam,
		       "raise the limit on processes (ulimit -u, or TasksMax= in a unit)");
		return;
	}
	send(runner->fd, &check, sizeof(check), MSG_NOSIGNAL);
	while (runner->pid && reply == REPLY_PROGRESS) {
		struct pollfd child = { runner->fd, POLLIN, 0 };

		if (TEMP_FAILURE_RETRY(poll(&child, 1, runner->timeout_s * 1000)) <= 0)
			report_hang(runner);
		else if (recv(runner->fd, &reply, 1, 0) != 1)
			wait_for_exit(runner, false);
	}
}
