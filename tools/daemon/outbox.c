// SPDX-License-Identifier: MIT
/* Keeps the frames that wait to be sent, and sends them without blocking. */
#include <stdlib.h>
#include <string.h>

#include "tools/daemon/outbox.h"

#define MAX_OUTSIDE_WINDOW 64
#define MAX_GATHERED 32
#define GOODBYE_NS SEC
/* At a limit the client has done no wrong, and a slow link may be half way through a piece. */
#define SLOW_GOODBYE_NS (15 * SEC)

enum place {
	PLACE_NEXT,
	PLACE_FIRST, /* among those whose turn it is */
	PLACE_IN_TURN,
	PLACE_LAST,
};

void outbox_init(struct outbox *outbox)
{
	*outbox = (struct outbox){ 0 };
	pthread_mutex_init(&outbox->mutex, NULL);
	list_init(&outbox->frames);
}

static struct weir_wire_header header_of(const struct frame *frame)
{
	struct weir_wire_header header;

	memcpy(&header, frame->bytes, sizeof(header));
	return header;
}

/* A reply to anything but a batch.  The window does not bound those, so their count is bounded. */
static bool is_outside_window(const struct frame *frame)
{
	return header_of(frame).type != WEIR_WIRE_DATA && !frame->window;
}

/* @frame is the first. */
static void drop(struct outbox *outbox, struct frame *frame)
{
	outbox->said_goodbye |= header_of(frame).type == WEIR_WIRE_GOODBYE;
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
	pthread_mutex_destroy(&outbox->mutex);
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

#define frame_at(node) container_of(node, struct frame, link)

static uint64_t choose_turn(const struct list *frames, uint32_t id, enum place place)
{
	if (list_empty(frames))
		return 0;
	if (place == PLACE_LAST)
		return frame_at(frames->prev)->turn;
	for (const struct list *at = frames->prev; place == PLACE_IN_TURN && at != frames;
	     at = at->prev) {
		if (header_of(frame_at(at)).id == id)
			return frame_at(at)->turn + 1;
	}
	return frame_at(frames->next)->turn;
}

/* Never ahead of the first frame, which may be half sent.  A batch's reply stays by its @data. */
static void post(struct outbox *outbox, struct frame *data, struct frame *frame, enum place place)
{
	struct list *before;

	pthread_mutex_lock(&outbox->mutex);
	frame->turn = choose_turn(&outbox->frames, header_of(frame).id, place);
	before = place == PLACE_NEXT ? outbox->frames.next : outbox->frames.prev;
	while (before != &outbox->frames && frame_at(before)->turn > frame->turn)
		before = before->prev;
	list_prepend(before, &frame->link);
	if (data) {
		data->turn = frame->turn;
		list_prepend(before, &data->link);
	}
	outbox->n_outside_window += is_outside_window(frame);
	pthread_mutex_unlock(&outbox->mutex);
}

static struct frame *frame_alloc_reply(uint32_t type, uint32_t id, const struct wire_reply *reply,
				       uint32_t window)
{
	struct frame *frame = frame_alloc(wire_reply_size(reply), window);

	if (frame)
		wire_encode_reply(frame->bytes, type, id, reply);
	return frame;
}

int outbox_answer_batch(struct outbox *outbox, uint32_t id, const struct wire_reply *reply,
			struct frame *data, uint32_t window, bool urgent)
{
	struct frame *frame = frame_alloc_reply(WEIR_WIRE_BATCH, id, reply, window);

	if (!frame) {
		free(data);
		return fail_memory();
	}
	post(outbox, data, frame, urgent ? PLACE_FIRST : PLACE_IN_TURN);
	return 0;
}

static int answer(struct outbox *outbox, const struct weir_wire_header *request,
		  const struct wire_reply *reply, enum place place)
{
	struct frame *frame = frame_alloc_reply(request->type, request->id, reply, 0);

	if (!frame)
		return fail_memory();
	post(outbox, NULL, frame, place);
	return 0;
}

int outbox_answer(struct outbox *outbox, const struct weir_wire_header *request, int status,
		  const void *result, size_t size)
{
	const struct wire_reply reply = { status, result, size, error_text() };

	return answer(outbox, request, &reply, PLACE_FIRST);
}

void outbox_give_descriptor(struct outbox *outbox, struct io_link *link, int fd)
{
	pthread_mutex_lock(&outbox->mutex);
	io_descriptor_give(&link->descriptors, fd);
	pthread_mutex_unlock(&outbox->mutex);
}

void outbox_use_rings(struct outbox *outbox, struct io_link *link)
{
	pthread_mutex_lock(&outbox->mutex);
	io_link_use_rings(link, true);
	pthread_mutex_unlock(&outbox->mutex);
}

static bool has_unsent(const struct outbox *outbox, struct io_link *link)
{
	return (!outbox->said_goodbye && !list_empty(&outbox->frames)) || io_link_has_unsent(link);
}

bool outbox_has_unsent(struct outbox *outbox, struct io_link *link)
{
	bool has;

	pthread_mutex_lock(&outbox->mutex);
	has = has_unsent(outbox, link);
	pthread_mutex_unlock(&outbox->mutex);
	return has;
}

bool outbox_is_full(const struct outbox *outbox)
{
	return outbox->n_outside_window >= MAX_OUTSIDE_WINDOW;
}

static int flush(struct outbox *outbox, struct io_link *link)
{
	while (has_unsent(outbox, link)) {
		struct iovec gathered[MAX_GATHERED], *iov = gathered;
		struct frame *frame;
		size_t count = 0;
		ssize_t n;

		list_for_each(frame, &outbox->frames, link) {
			if (outbox->said_goodbye)
				break;
			gathered[count++] = (struct iovec){ frame->bytes, frame->size };
			if (count == MAX_GATHERED || header_of(frame).type == WEIR_WIRE_GOODBYE)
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

int outbox_flush(struct outbox *outbox, struct io_link *link)
{
	int r;

	pthread_mutex_lock(&outbox->mutex);
	r = flush(outbox, link);
	pthread_mutex_unlock(&outbox->mutex);
	return r;
}

void outbox_say_goodbye(struct outbox *outbox, struct io_link *link, int status, bool at_once)
{
	const struct weir_wire_header goodbye = { .type = WEIR_WIRE_GOODBYE };
	const struct wire_reply reply = { status, .message = error_text() };
	const int64_t deadline = deadline_after(at_once ? SLOW_GOODBYE_NS : GOODBYE_NS);
	struct saved_error reason;

	error_save(&reason);
	if (answer(outbox, &goodbye, &reply, at_once ? PLACE_NEXT : PLACE_LAST) == 0) {
		/* Only the session's thread may poll the link, and this may be another. */
		while (outbox_flush(outbox, link) == 0 && outbox_has_unsent(outbox, link) &&
		       now_ns() < deadline)
			io_poll(NULL, 0, deadline_after(MSEC));
	}
	error_restore(&reason, 0);
}
