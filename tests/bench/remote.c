// SPDX-License-Identifier: MIT
/* A daemon on this machine, against local work and bare sockets. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/bare.h"
#include "tests/bench/compute.h"
#include "tests/bench/contest.h"
#include "tests/bench/footprint.h"

enum {
	UNIX,
	TLS
};

static struct {
	pid_t pid;
	FILE *output;
	char folder[32], socket[48], key[48];
	char address[64];
} server = { .folder = "/tmp/weir-bench-XXXXXX" };

/* Starts a program, and returns all that it prints. */
static FILE *spawn(char *const *argv, pid_t *child)
{
	int fds[2];

	must_sys(pipe2(fds, O_CLOEXEC));
	*child = must_sys(fork());
	if (*child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		dup2(fds[1], STDOUT_FILENO);
		dup2(fds[1], STDERR_FILENO);
		execv(argv[0], argv);
		perror(argv[0]);
		_exit(EXIT_FAILURE);
	}
	close(fds[1]);
	return fdopen(fds[0], "r");
}

/* Passes on what a program that failed had to say.  True if it succeeded. */
static bool finish(FILE *output, pid_t child)
{
	char text[4096];
	size_t size = fread(text, 1, sizeof(text), output);
	int status = -1;

	fclose(output);
	waitpid(child, &status, 0);
	if (status)
		fwrite(text, 1, size, stderr);
	return !status;
}

static void stop_server(void)
{
	if (server.pid) {
		kill(server.pid, SIGTERM);
		finish(server.output, server.pid);
	}
	unlink(server.socket);
	unlink(server.key);
	rmdir(server.folder);
}

static void make_key(void)
{
	char *argv[] = { TOP_BUILDDIR "/tools/weir/weir", "keygen", server.key, NULL };
	pid_t child;
	FILE *output = spawn(argv, &child);

	if (!finish(output, child))
		die("weir keygen failed");
	setenv("WEIR_KEY", server.key, 1);
}

/* False if this build cannot.  The daemon stops when the workload's process exits. */
static bool start_server(const struct workload *workload)
{
	bool tls = workload->variant == TLS;
	char *program = TOP_BUILDDIR "/tools/daemon/weir-daemon";
	char *argv[] = { program,
			 "--listen",
			 tls ? "tcp://127.0.0.1:0" : server.address,
			 tls ? "--key" : NULL,
			 server.key,
			 NULL };
	char line[256];

#ifndef HAVE_OPENSSL
	if (tls) {
		report_skip(workload, "built --without-openssl");
		return false;
	}
#endif
	if (!mkdtemp(server.folder))
		die("%s: %s", server.folder, strerror(errno));
	snprintf(server.socket, sizeof(server.socket), "%s/socket", server.folder);
	snprintf(server.key, sizeof(server.key), "%s/key", server.folder);
	snprintf(server.address, sizeof(server.address), "unix:%s", server.socket);
	atexit(stop_server);
	if (tls)
		make_key();

	server.output = spawn(argv, &server.pid);
	while (fgets(line, sizeof(line), server.output)) {
		if (sscanf(line, "weir-daemon: listening on %63s", server.address) == 1)
			return true;
		fputs(line, stderr);
	}
	die("the daemon did not start");
}

static double send_bulk(void *state)
{
	return bare_exchange(state, 1);
}

struct local {
	struct by_hand hand;
	struct bare bare;
};

static double trips_and_ping_pongs(void *state)
{
	struct local *local = state;

	return by_hand_trips(&local->hand) + bare_exchange(&local->bare, TRIPS_PER_TURN);
}

static void run_kernels(const struct workload *workload, bool trips)
{
	struct compute compute;
	struct local local;

	if (!start_server(workload))
		return;
	compute_open(&compute, server.address);
	by_hand_open(&local.hand);
	bare_open(&local.bare, workload->variant == TLS, TRIP_SIZE, TRIP_SIZE);
	if (trips)
		compare(workload, (struct side){ compute_trips, &compute },
			(struct side){ trips_and_ping_pongs, &local });
	else
		compare(workload, (struct side){ compute_chain, &compute },
			(struct side){ by_hand_chain, &local.hand });
	bare_close(&local.bare);
	by_hand_close(&local.hand);
	compute_close(&compute);
}

static void run_chain(const struct workload *workload)
{
	run_kernels(workload, false);
}

static void run_trip(const struct workload *workload)
{
	run_kernels(workload, true);
}

/* The least that any daemon could do: what is left over this is weir's own cost. */
static void run_served(const struct workload *workload)
{
	struct compute compute;
	int fds[2], status;
	pid_t child;

	must_sys(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds));
	child = must_sys(fork());
	close(fds[child ? 1 : 0]);
	if (child == 0) {
		by_hand_serve(fds[1]);
		_exit(EXIT_SUCCESS);
	}
	start_server(workload);
	compute_open(&compute, server.address);
	compare(workload, (struct side){ compute_trips, &compute },
		(struct side){ by_hand_served_trips, &fds[0] });
	compute_close(&compute);
	close(fds[0]);
	must_sys(waitpid(child, &status, 0));
	if (status)
		die("the hand-written server failed");
}

static void run_urgent(const struct workload *workload)
{
	if (start_server(workload))
		compare_trip_beside_chain(workload, server.address, WEIR_STREAM_URGENT);
}

static void run_upload(const struct workload *workload)
{
	struct bulk bulk;
	struct bare bare;

	if (!start_server(workload))
		return;
	bulk_open(&bulk, server.address);
	bare_open(&bare, workload->variant == TLS, bulk.size, sizeof(uint64_t));
	compare(workload, (struct side){ bulk_upload, &bulk }, (struct side){ send_bulk, &bare });
	bare_close(&bare);
	bulk_close(&bulk);
}

static void run_idle(const struct workload *workload)
{
	if (start_server(workload))
		report_figure(workload, idle_wakeups(server.address, server.pid));
}

const struct workload remote_workloads[] = {
	{ "remote-chain", "local hand-written", 1.1, run_chain, UNIX, .launches = true },
	{ "remote-trip", "hand-written + a ping-pong", 1.25, run_trip, UNIX, .launches = true },
	{ "remote-trip-tls", "hand-written + a ping-pong", 1.7, run_trip, TLS, .launches = true },
	{ "remote-served", "a hand-written server", 1.1, run_served, UNIX, .launches = true },
	{ "remote-urgent", "the 50,000 launches beside it", 0, run_urgent, UNIX, .unjudged = true },
	{ "remote-upload", "64 MiB through a bare unix socket", 0.6, run_upload, .variant = UNIX },
	{ "remote-upload-tls", "64 MiB through bare TCP", 2, run_upload, .variant = TLS },
	{ "remote-idle", "the daemon's wake-ups in 6 s", 0, run_idle, .variant = UNIX },
	{ 0 },
};
