/* SPDX-License-Identifier: MIT */
/* Requests other than batches, and the ids of the objects that they create. */
#ifndef WEIR_REMOTE_REQUEST_H
#define WEIR_REMOTE_REQUEST_H

#include "drivers/remote/connection.h"

struct request {
	uint32_t type, id;
	const void *body; /* copied as the request is posted */
	size_t size;
	void *result;
	size_t result_size;
	bool may_be_shorter; /* the result; result_size then becomes its size */
	const int *lend;     /* a descriptor that goes with it */
	int *obtain;	     /* the one that comes with the reply, or an error */

	bool creates;		      /* it gets a new id, which is 0 again after a failure */
	struct remote_stream *stream; /* if that id is to name one */

	struct list link; /* until it is answered */
	struct pace_mark sent_at;
	bool answered;
	struct failure failure;
};

/* Sends @request and waits for its reply.  It takes turns with those that may not overlap it. */
int request_ask(struct connection *connection, struct request *request);
/*
 * The same in two steps, for one that may overlap others.  The second reports every failure,
 * and one that has a failure already is not sent.
 */
void request_post(struct connection *connection, struct request *request);
int request_await(struct connection *connection, struct request *request);
/* Does nothing for the id 0. */
void request_destroy(struct connection *connection, uint32_t id);

/* With the mutex.  NULL if @id names none. */
struct remote_stream *request_find_stream(const struct connection *connection, uint32_t id);

#endif
