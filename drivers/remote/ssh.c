// SPDX-License-Identifier: MIT
/* Starts weir-daemon on another machine through ssh, and keeps what it says of a failure. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "drivers/remote/ssh.h"
#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/io/link.h"

/* For it to finish speaking, and to exit when it is asked to. */
#define PATIENCE SEC

static int spawn(struct ssh *ssh, const struct io_address *address, int link, int errors)
{
	/*
	 * No terminal, which would mangle bytes, and none of the forwardings and commands
	 * meant for logins.  Nor may other logins come to depend on a process that we end.
	 */
	const char *argv[16] = { "ssh",
				 "-Tax",
				 "-oClearAllForwardings=yes",
				 "-oRemoteCommand=none",
				 "-oPermitLocalCommand=no",
				 "-oControlMaster=no" };
	size_t n = 6;

	if (address->user[0]) {
		argv[n++] = "-l";
		argv[n++] = address->user;
	}
	if (address->port[0]) {
		argv[n++] = "-p";
		argv[n++] = address->port;
	}
	argv[n++] = "--";
	argv[n++] = address->host;
	argv[n++] = "weir-daemon";
	argv[n] = "--stdio";
	return io_companion_start(&ssh->child, argv, link, link, errors);
}

int ssh_start(struct ssh *ssh, const struct io_address *address)
{
	int link[2], errors[2], r;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) < 0)
		return fail_errno("cannot make a socket");
	if (pipe2(errors, O_CLOEXEC) < 0) {
		r = fail_errno("cannot make a pipe");
	} else {
		r = spawn(ssh, address, link[1], errors[1]);
		close(errors[1]);
		ssh->errors = errors[0];
		io_set_nonblocking(ssh->errors);
	}
	close(link[1]);
	if (r < 0) {
		close(link[0]);
		return r;
	}
	io_socket_tune(link[0]);
	return link[0];
}

static void end_line(struct ssh *ssh)
{
	if (!ssh->length)
		return;
	ssh->line[ssh->length] = '\0';
	text_make_printable(ssh->line);
	memcpy(ssh->last_line, ssh->line, ssh->length + 1);
	log_info("ssh: %s", ssh->line);
	ssh->length = 0;
}

void ssh_take_errors(struct ssh *ssh)
{
	char bytes[1024];
	const ssize_t n = read(ssh->errors, bytes, sizeof(bytes));

	for (ssize_t i = 0; i < n; i++) {
		if (bytes[i] == '\n' || bytes[i] == '\r')
			end_line(ssh);
		else if (ssh->length < sizeof(ssh->line) - 1)
			ssh->line[ssh->length++] = bytes[i];
	}
	if (n == 0 || (n < 0 && errno != EAGAIN && errno != EINTR)) {
		end_line(ssh);
		close(ssh->errors);
		ssh->errors = -1;
	}
}

const char *ssh_last_words(struct ssh *ssh)
{
	const int64_t deadline = deadline_after(PATIENCE);

	while (ssh->errors >= 0 && now_ns() < deadline) {
		if (io_poll(&(struct pollfd){ ssh->errors, POLLIN, 0 }, 1, deadline))
			ssh_take_errors(ssh);
	}
	return ssh->last_line;
}

/* The program may reap children that are not its own, and then the number is not ours to signal. */
static bool is_running(const struct ssh *ssh)
{
	return ssh->child.pid > 0 && waitpid(ssh->child.pid, NULL, WNOHANG) == 0;
}

void ssh_stop(struct ssh *ssh)
{
	/* SIGTERM first: if it is asking for a password, it has the terminal to restore. */
	if (is_running(ssh)) {
		kill(ssh->child.pid, SIGTERM);
		ssh_last_words(ssh);
		if (is_running(ssh)) {
			kill(ssh->child.pid, SIGKILL);
			while (waitpid(ssh->child.pid, NULL, 0) < 0 && errno == EINTR)
				continue;
		}
	}
	io_companion_fini(&ssh->child);
	if (ssh->errors >= 0)
		close(ssh->errors);
}
