/* SPDX-License-Identifier: MIT */
/*
 * Frames on their way to the client, and the bounds on what a client that never reads can cost.
 * Streams take turns, a frame each, and other replies go ahead.  Any thread may call these.
 */
#ifndef WEIR_DAEMON_OUTBOX_H
#define WEIR_DAEMON_OUTBOX_H

#include <pthread.h>

#include "lib/base/list.h"
#include "lib/io/link.h"
#include "lib/wire/codec.h"

struct frame {
	struct list link;
	uint32_t size;
	uint32_t window; /* bytes of the window that are free again once it has been sent */
	uint64_t turn;
	char bytes[];
};

struct outbox {
	pthread_mutex_t mutex;		/* also over the sending side of the link */
	struct list frames;		/* by their turns */
	size_t sent;			/* bytes of the first frame */
	bool said_goodbye;		/* nothing is sent after that */
	atomic_size_t n_outside_window; /* replies that hold no part of the window */
	_Atomic uint64_t
		window_used; /* by batches, from their arrival until their replies have left */
};

void outbox_init(struct outbox *outbox);
void outbox_fini(struct outbox *outbox);

/* A WEIR_WIRE_DATA frame for the caller to fill, then answer with or free.  NULL without memory. */
struct frame *frame_alloc_data(uint32_t id, uint32_t size);
/* A batch's reply, after its @data unless that is NULL.  It takes @data even if it fails. */
int outbox_answer_batch(struct outbox *outbox, uint32_t id, const struct wire_reply *reply,
			struct frame *data, uint32_t window, bool urgent);
/* A reply with @result, or with the thread's message if @status is an error. */
int outbox_answer(struct outbox *outbox, const struct weir_wire_header *request, int status,
		  const void *result, size_t size);

/* Takes @fd, which leaves no later than the next reply. */
void outbox_give_descriptor(struct outbox *outbox, struct io_link *link, int fd);
void outbox_use_rings(struct outbox *outbox, struct io_link *link);

/* Sends what the link takes without waiting. */
int outbox_flush(struct outbox *outbox, struct io_link *link);
bool outbox_has_unsent(struct outbox *outbox, struct io_link *link);
/* While it is full, no further request may be read. */
bool outbox_is_full(const struct outbox *outbox);
/* Sends @status with the thread's message: after the rest, unless @at_once.  Waits for that. */
void outbox_say_goodbye(struct outbox *outbox, struct io_link *link, int status, bool at_once);

#endif
