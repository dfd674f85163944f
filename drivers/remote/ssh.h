/* SPDX-License-Identifier: MIT */
/* The user's own ssh, running "weir-daemon --stdio" on the far side. */
#ifndef WEIR_REMOTE_SSH_H
#define WEIR_REMOTE_SSH_H

#include "lib/io/companion.h"
#include "lib/io/socket.h"

struct ssh {
	struct io_companion child;
	int errors; /* its stderr, or -1 */
	char line[256], last_line[256];
	size_t length;
};

/* Returns a socket that is its stdin and stdout. */
int ssh_start(struct ssh *ssh, const struct io_address *address);
/* Logs what it has written to stderr, without waiting. */
void ssh_take_errors(struct ssh *ssh);
/* After it has closed the link: the last thing that it said, perhaps nothing. */
const char *ssh_last_words(struct ssh *ssh);
void ssh_stop(struct ssh *ssh);

#endif
