/* SPDX-License-Identifier: MIT */
/* Requests for the objects that are quick to make, which the session's thread serves itself. */
#ifndef WEIR_DAEMON_CREATION_H
#define WEIR_DAEMON_CREATION_H

struct session;

int creation_take_graph(struct session *session);
int creation_take_stream(struct session *session);

#endif
