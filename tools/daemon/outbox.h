/* SPDX-License-Identifier: MIT */
/* Frames on their way to the client, and the bounds on what a client that never reads can cost. */
#ifndef WEIR_DAEMON_OUTBOX_H
#define WEIR_DAEMON_OUTBOX_H

#include "lib/base/list.h"
#include "lib/io/link.h"
#include "lib/wire/codec.h"

struct frame {
	struct list link;
	uint32_t size;
	uint32_t window; /* bytes of the window that are free again once it has been sent */
	char bytes[];
};

struct outbox {
	struct list frames;
	size_t sent;		 /* bytes of the first frame */
	size_t n_outside_window; /* replies that hold no part of the window */
	uint64_t window_used;	 /* by batches, from their arrival until their replies have left */
};

void outbox_init(struct outbox *outbox);
void outbox_fini(struct outbox *outbox);

/* A WEIR_WIRE_DATA frame for the caller to fill, then post or free.  NULL without memory. */
struct frame *frame_alloc_data(uint32_t id, uint32_t size);
void outbox_post(struct outbox *outbox, struct frame *frame);
int outbox_reply(struct outbox *outbox, uint32_t type, uint32_t id, const struct wire_reply *reply,
		 uint32_t window);
/* A reply with @result, or with the thread's message if @status is an error. */
int outbox_answer(struct outbox *outbox, const struct weir_wire_header *request, int status,
		  const void *result, size_t size);

/* Sends what the link takes without waiting. */
int outbox_flush(struct outbox *outbox, struct io_link *link);
bool outbox_has_unsent(const struct outbox *outbox, struct io_link *link);
/* While it is full, no further request may be read. */
bool outbox_is_full(const struct outbox *outbox);
/* Sends the rest, and then @status with the thread's message.  Waits briefly. */
void outbox_say_goodbye(struct outbox *outbox, struct io_link *link, int status);

#endif
