// SPDX-License-Identifier: MIT
/* The daemon's first process.  Each connection has a slot, which follows its worker's life. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weir-wire.h>

#include "lib/base/error.h"
#include "lib/io/link.h"
#include "tools/daemon/log.h"
#include "tools/daemon/notify.h"
#include "tools/daemon/supervisor.h"

/* Connections besides the clients being served: shaking hands, being refused, or leaving. */
#define SPARE_SLOTS 32
/* When they are all taken, a handshake that has had this long makes way for a new one. */
#define EVICTION_NS (2 * SEC)
/* For a worker to end after its client has, and for a client to take its last bytes. */
#define GRACE_NS (3 * SEC)
/* After accept() or fork() has failed for want of something. */
#define BACK_OFF_NS (100 * MSEC)

enum slot_state {
	SLOT_FREE,
	SLOT_HANDSHAKING, /* the client has not shaken hands */
	SLOT_SERVING,	  /* it counts against the limit */
	SLOT_LEAVING,	  /* the worker should end by itself */
	SLOT_KILLED,	  /* and has not been reaped */
	SLOT_CRASHED,	  /* the client has yet to be told so, by the epitaph */
	SLOT_DRAINING, /* closing with input unread would reset the link, and lose the last reply */
};

struct slot {
	enum slot_state state;
	struct peer peer;
	pid_t worker; /* 0 once it has been reaped */
	int channel;  /* to the worker during the handshake, else -1 */
	int signal;   /* that it died of */
	int64_t since, deadline;
};

struct supervisor {
	struct settings *settings;
	const struct listeners *listeners;
	int signal_fd;
	int64_t resume_at;
	bool stopping;
	size_t n_slots;
	struct slot *slots;
	struct pollfd *fds; /* the signals, the listeners, then two for each slot */
	size_t n_fds;
};

static void set_state(struct slot *slot, enum slot_state state, int64_t timeout_ns)
{
	if (slot->channel >= 0 && state != SLOT_HANDSHAKING) {
		close(slot->channel);
		slot->channel = -1;
	}
	slot->state = state;
	slot->since = now_ns();
	slot->deadline = deadline_after(timeout_ns);
}

static void close_peer(const struct peer *peer)
{
	close(peer->in);
	if (peer->out != peer->in)
		close(peer->out);
}

static void close_slot(struct slot *slot)
{
	close_peer(&slot->peer);
	set_state(slot, SLOT_FREE, INT64_MAX);
}

static void kill_worker(struct slot *slot)
{
	/* Its group, for the validator that it may be running. */
	kill(-slot->worker, SIGKILL);
	set_state(slot, SLOT_KILLED, INT64_MAX);
}

static size_t count_slots(const struct supervisor *supervisor, enum slot_state state)
{
	size_t count = 0;

	for (size_t i = 0; i < supervisor->n_slots; i++)
		count += supervisor->slots[i].state == state;
	return count;
}

static struct slot *oldest_slot(const struct supervisor *supervisor, enum slot_state state)
{
	struct slot *oldest = NULL;

	for (size_t i = 0; i < supervisor->n_slots; i++) {
		struct slot *slot = &supervisor->slots[i];

		if (slot->state == state && (!oldest || slot->since < oldest->since))
			oldest = slot;
	}
	return oldest;
}

/* In the child of a fork: lets go of all that belongs to the supervisor and to other clients. */
static void become_worker(struct supervisor *supervisor, pid_t parent)
{
	sigset_t none;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(EXIT_SUCCESS);
	setpgid(0, 0);
	/* Outside the terminal's group, its log must not stop it. */
	signal(SIGTTOU, SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	close(supervisor->signal_fd);
	for (size_t i = 0; i < supervisor->listeners->count; i++)
		close(supervisor->listeners->at[i].fd);
	for (size_t i = 0; i < supervisor->n_slots; i++) {
		if (supervisor->slots[i].state != SLOT_FREE)
			close_slot(&supervisor->slots[i]);
	}
}

static int start_worker(struct supervisor *supervisor, struct slot *slot, const struct peer *peer)
{
	const pid_t parent = getpid();
	int channel[2], r;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) < 0)
		return fail_errno("cannot start a worker");
	pid = fork();
	if (pid == 0) {
		close(channel[0]);
		become_worker(supervisor, parent);
		worker_main(supervisor->settings, peer, channel[1]);
	}
	r = pid < 0 ? fail_errno("cannot start a worker") : 0;
	close(channel[1]);
	if (r < 0) {
		close(channel[0]);
		return r;
	}
	setpgid(pid, pid);
	*slot = (struct slot){ .peer = *peer, .worker = pid, .channel = channel[0] };
	set_state(slot, SLOT_HANDSHAKING, supervisor->settings->handshake_ns);
	return 0;
}

static void accept_client(struct supervisor *supervisor, const struct listener *listener)
{
	struct slot *slot = oldest_slot(supervisor, SLOT_FREE);
	struct peer peer;
	int r;

	if (!slot) {
		slot = oldest_slot(supervisor, SLOT_HANDSHAKING);
		if (slot && now_ns() - slot->since >= EVICTION_NS) {
			log_line("%s: dropped in mid-handshake, since others are waiting",
				 slot->peer.name);
			kill_worker(slot);
		}
		supervisor->resume_at = deadline_after(BACK_OFF_NS);
		return;
	}
	r = listener_accept(listener, &peer);
	if (r == -EAGAIN || r == -ECONNABORTED)
		return;
	if (r < 0) {
		r = fail_system(r, "cannot accept a client");
	} else {
		r = start_worker(supervisor, slot, &peer);
		if (r < 0)
			close_peer(&peer);
	}
	if (r < 0) {
		log_line("%s", error_text());
		supervisor->resume_at = deadline_after(BACK_OFF_NS);
	}
}

static void start_draining(struct slot *slot)
{
	if (slot->peer.in == slot->peer.out && shutdown(slot->peer.out, SHUT_WR) == 0)
		set_state(slot, SLOT_DRAINING, GRACE_NS);
	else
		close_slot(slot);
}

static void send_epitaph(struct slot *slot)
{
	struct weir_wire_epitaph epitaph = { .signal = (uint8_t)(0x80 | slot->signal) };

	memcpy(epitaph.text, WEIR_WIRE_EPITAPH, sizeof(epitaph.text));
	if (write(slot->peer.out, &epitaph, sizeof(epitaph)) >= 0 || errno != EAGAIN)
		start_draining(slot);
}

static void on_worker_exit(struct slot *slot, int status)
{
	slot->worker = 0;
	slot->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	if (slot->state == SLOT_KILLED) {
		close_slot(slot);
	} else if (status == 0) {
		start_draining(slot);
	} else {
		if (slot->signal)
			log_line("%s: its worker crashed: %s", slot->peer.name,
				 strsignal(slot->signal));
		else
			log_line("%s: its worker crashed: exit status %d", slot->peer.name,
				 WEXITSTATUS(status));
		set_state(slot, SLOT_CRASHED, GRACE_NS);
	}
}

static void reap(struct supervisor *supervisor)
{
	for (size_t i = 0; i < supervisor->n_slots; i++) {
		struct slot *slot = &supervisor->slots[i];
		siginfo_t info = { 0 };
		int status;

		if (!slot->worker ||
		    waitid(P_PID, slot->worker, &info, WEXITED | WNOHANG | WNOWAIT) < 0 ||
		    !info.si_pid)
			continue;
		/* Ends its process group before the pid is reaped, and can become another's. */
		kill(-slot->worker, SIGKILL);
		waitpid(slot->worker, &status, 0);
		on_worker_exit(slot, status);
		supervisor->resume_at = 0;
	}
}

static void take_signals(struct supervisor *supervisor)
{
	struct signalfd_siginfo info;

	while (read(supervisor->signal_fd, &info, sizeof(info)) == sizeof(info))
		supervisor->stopping |= info.ssi_signo != SIGCHLD;
	if (!supervisor->stopping)
		reap(supervisor);
}

static struct pollfd interest_in_peer(const struct slot *slot)
{
	switch (slot->state) {
	case SLOT_SERVING:
		return (struct pollfd){ slot->peer.in, POLLRDHUP, 0 };
	case SLOT_CRASHED:
		return (struct pollfd){ slot->peer.out, POLLOUT, 0 };
	case SLOT_DRAINING:
		return (struct pollfd){ slot->peer.in, POLLIN, 0 };
	case SLOT_FREE:
	case SLOT_HANDSHAKING:
	case SLOT_LEAVING:
	case SLOT_KILLED:
		break;
	}
	return (struct pollfd){ -1, 0, 0 };
}

static void drain(struct slot *slot)
{
	char ignored[16384];
	const ssize_t n = read(slot->peer.in, ignored, sizeof(ignored));

	if (n == 0 || (n < 0 && errno != EAGAIN))
		close_slot(slot);
}

static void on_peer(struct slot *slot)
{
	switch (slot->state) {
	case SLOT_SERVING:
		set_state(slot, SLOT_LEAVING, GRACE_NS);
		break;
	case SLOT_CRASHED:
		send_epitaph(slot);
		break;
	case SLOT_DRAINING:
		drain(slot);
		break;
	case SLOT_FREE:
	case SLOT_HANDSHAKING:
	case SLOT_LEAVING:
	case SLOT_KILLED:
		break;
	}
}

static void on_channel(struct supervisor *supervisor, struct slot *slot)
{
	const char room = count_slots(supervisor, SLOT_SERVING) < supervisor->settings->max_clients;
	char question;

	if (read(slot->channel, &question, 1) == 1 && write(slot->channel, &room, 1) == 1 && room)
		set_state(slot, SLOT_SERVING, INT64_MAX);
	else
		set_state(slot, SLOT_LEAVING, GRACE_NS);
}

static void on_deadline(struct slot *slot)
{
	if (slot->state == SLOT_HANDSHAKING)
		log_line("%s: no handshake in time (--handshake-timeout)", slot->peer.name);
	if (slot->worker)
		kill_worker(slot);
	else
		close_slot(slot);
}

static void poll_once(struct supervisor *supervisor)
{
	const struct listeners *listeners = supervisor->listeners;
	struct pollfd *sockets = supervisor->fds + 1, *peers = sockets + listeners->count;
	struct pollfd *channels = peers + supervisor->n_slots;
	const bool paused = now_ns() < supervisor->resume_at;
	int64_t deadline = paused ? supervisor->resume_at : INT64_MAX;
	struct slot *slots = supervisor->slots;

	supervisor->fds[0] = (struct pollfd){ supervisor->signal_fd, POLLIN, 0 };
	for (size_t i = 0; i < listeners->count; i++)
		sockets[i] = (struct pollfd){ paused ? -1 : listeners->at[i].fd, POLLIN, 0 };
	for (size_t i = 0; i < supervisor->n_slots; i++) {
		peers[i] = interest_in_peer(&slots[i]);
		channels[i] = (struct pollfd){ slots[i].channel, POLLIN, 0 };
		if (slots[i].deadline < deadline)
			deadline = slots[i].deadline;
	}
	io_poll(supervisor->fds, supervisor->n_fds, deadline);

	/* Clients that have left come first, so that their places are free for new ones. */
	for (size_t i = 0; i < supervisor->n_slots; i++) {
		if (peers[i].revents)
			on_peer(&slots[i]);
	}
	if (supervisor->fds[0].revents)
		take_signals(supervisor);
	for (size_t i = 0; i < supervisor->n_slots; i++) {
		if (channels[i].revents && slots[i].state == SLOT_HANDSHAKING)
			on_channel(supervisor, &slots[i]);
		if (now_ns() >= slots[i].deadline)
			on_deadline(&slots[i]);
	}
	for (size_t i = 0; i < listeners->count; i++) {
		if (sockets[i].revents)
			accept_client(supervisor, &listeners->at[i]);
	}
}

static void stop_workers(struct supervisor *supervisor)
{
	for (size_t i = 0; i < supervisor->n_slots; i++) {
		if (supervisor->slots[i].worker)
			kill_worker(&supervisor->slots[i]);
	}
	for (size_t i = 0; i < supervisor->n_slots; i++) {
		struct slot *slot = &supervisor->slots[i];

		if (slot->worker)
			waitpid(slot->worker, NULL, 0);
		if (slot->state != SLOT_FREE)
			close_slot(slot);
	}
}

static int open_signals(void)
{
	struct sigaction hangup;
	sigset_t signals;
	int fd;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	/* A blocked signal arrives even if it is ignored, as nohup has this one. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	return fd < 0 ? fail_errno("cannot watch for signals") : fd;
}

static int run(struct supervisor *supervisor, const struct peer *only)
{
	for (size_t i = 0; i < supervisor->n_slots; i++)
		supervisor->slots[i] = (struct slot){ .channel = -1, .deadline = INT64_MAX };
	if (only) {
		const int r = start_worker(supervisor, supervisor->slots, only);

		if (r < 0)
			return r;
	}
	listeners_announce(supervisor->listeners);
	notify_manager("READY=1");
	while (!supervisor->stopping && !(only && supervisor->slots->state == SLOT_FREE))
		poll_once(supervisor);
	notify_manager("STOPPING=1");
	stop_workers(supervisor);
	return 0;
}

int supervise(struct settings *settings, const struct listeners *listeners, const struct peer *only)
{
	struct supervisor supervisor = {
		.settings = settings,
		.listeners = listeners,
		.signal_fd = open_signals(),
		.n_slots = only ? 1 : settings->max_clients + SPARE_SLOTS,
	};
	int r;

	if (supervisor.signal_fd < 0)
		return supervisor.signal_fd;
	supervisor.slots = calloc(supervisor.n_slots, sizeof(*supervisor.slots));
	supervisor.n_fds = 1 + listeners->count + 2 * supervisor.n_slots;
	supervisor.fds = calloc(supervisor.n_fds, sizeof(*supervisor.fds));
	r = supervisor.slots && supervisor.fds ? run(&supervisor, only) : fail_memory();
	free(supervisor.fds);
	free(supervisor.slots);
	close(supervisor.signal_fd);
	return r;
}
