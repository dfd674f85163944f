// SPDX-License-Identifier: MIT
/* Keeps the frames that wait to be sent, and sends them without blocking. */
#include <stdlib.h>
#include <string.h>

#include "tools/daemon/outbox.h"

#define MAX_OUTSIDE_WINDOW 64
#define MAX_GATHERED 32
#define GOODBYE_NS SEC

void outbox_init(struct outbox *outbox)
{
	*outbox = (struct outbox){ 0 };
	list_init(&outbox->frames);
}

/* A reply to anything but a batch.  The window does not bound those, so their count is bounded. */
static bool is_outside_window(const struct frame *frame)
{
	struct weir_wire_header header;

	memcpy(&header, frame->bytes, sizeof(header));
	return header.type != WEIR_WIRE_DATA && !frame->window;
}

/* @frame is the first. */
static void drop(struct outbox *outbox, struct frame *frame)
{
	outbox->n_outside_window -= is_outside_window(frame);
	outbox->window_used -= frame->window;
	list_remove_first(&outbox->frames);
	free(frame);
}

void outbox_fini(struct outbox *outbox)
{
	struct frame *frame;

	list_for_each(frame, &outbox->frames, link)
		drop(outbox, frame);
}

static struct frame *frame_alloc(size_t size, uint32_t window)
{
	struct frame *frame = malloc(sizeof(*frame) + size);

	if (frame) {
		frame->size = (uint32_t)size;
		frame->window = window;
	}
	return frame;
}

struct frame *frame_alloc_data(uint32_t id, uint32_t size)
{
	const struct weir_wire_header header = { .size = size, .id = id, .type = WEIR_WIRE_DATA };
	struct frame *frame = frame_alloc(sizeof(header) + size, 0);

	if (frame)
		memcpy(frame->bytes, &header, sizeof(header));
	return frame;
}

void outbox_post(struct outbox *outbox, struct frame *frame)
{
	outbox->n_outside_window += is_outside_window(frame);
	list_append(&outbox->frames, &frame->link);
}

int outbox_reply(struct outbox *outbox, uint32_t type, uint32_t id, const struct wire_reply *reply,
		 uint32_t window)
{
	struct frame *frame = frame_alloc(wire_reply_size(reply), window);

	if (!frame)
		return fail_memory();
	wire_encode_reply(frame->bytes, type, id, reply);
	outbox_post(outbox, frame);
	return 0;
}

int outbox_answer(struct outbox *outbox, const struct weir_wire_header *request, int status,
		  const void *result, size_t size)
{
	const struct wire_reply reply = { status, result, size, error_text() };

	return outbox_reply(outbox, request->type, request->id, &reply, 0);
}

bool outbox_has_unsent(const struct outbox *outbox, struct io_link *link)
{
	return !list_empty(&outbox->frames) || io_link_has_unsent(link);
}

bool outbox_is_full(const struct outbox *outbox)
{
	return outbox->n_outside_window >= MAX_OUTSIDE_WINDOW;
}

int outbox_flush(struct outbox *outbox, struct io_link *link)
{
	while (outbox_has_unsent(outbox, link)) {
		struct iovec gathered[MAX_GATHERED], *iov = gathered;
		struct frame *frame;
		size_t count = 0;
		ssize_t n;

		list_for_each(frame, &outbox->frames, link) {
			gathered[count++] = (struct iovec){ frame->bytes, frame->size };
			if (count == MAX_GATHERED)
				break;
		}
		count = io_advance(&iov, count, outbox->sent);
		n = io_link_send(link, iov, count);
		if (n <= 0)
			return (int)n;
		outbox->sent += n;
		list_for_each(frame, &outbox->frames, link) {
			if (outbox->sent < frame->size)
				break;
			outbox->sent -= frame->size;
			drop(outbox, frame);
		}
	}
	return 0;
}

void outbox_say_goodbye(struct outbox *outbox, struct io_link *link, int status)
{
	const struct weir_wire_header goodbye = { .type = WEIR_WIRE_GOODBYE };
	const int64_t deadline = deadline_after(GOODBYE_NS);
	struct failure reason = { 0 };

	failure_catch(&reason, status);
	if (outbox_answer(outbox, &goodbye, status, NULL, 0) == 0) {
		while (outbox_flush(outbox, link) == 0 && outbox_has_unsent(outbox, link) &&
		       io_wait(link->out, POLLOUT, deadline) == 0)
			continue;
	}
	failure_raise(&reason);
	failure_clear(&reason);
}
