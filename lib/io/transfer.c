// SPDX-License-Identifier: MIT
/*
 * Cuts a transfer's spans into pieces, and sees each piece through.  Pieces move
 * side by side; each takes one request after another until all of it has moved.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/base/error.h"
#include "lib/io/bounce.h"
#include "lib/io/engine.h"
#include "lib/io/method.h"

/* Pieces end on multiples of this in memory, so that two CPUs do not fault in one huge page. */
#define PIECE_SIZE (2 * MiB)
/* Below this, handing a copy to another CPU costs more than it saves. */
#define OFFLOAD_MIN (256 * KiB)
#define READ_THREADS 8

struct span {
	struct io_range uncut;
	size_t unfinished;
};

enum piece_state {
	PIECE_FREE,
	PIECE_READY,	 /* for its next request, which may lack a bounce buffer */
	PIECE_REQUESTED, /* the request is in the engine, or on the list of ended ones */
};

struct piece {
	enum piece_state state;
	uint64_t span; /* its number, in the order of adding */
	struct io_range rest;
	bool prefer_direct;
	int refusal; /* why a direct read is being redone: an errno, ENODATA if it was short */

	struct io_request request;
	enum io_method method;
	size_t wanted; /* the bytes of @rest that the request covers */
	char *bounce;
};

struct io_transfer {
	struct io_file *file;
	struct io_transfer_opts opts;
	struct io_methods methods;
	int status;

	struct io_engine *engine;
	unsigned int in_engine;
	struct list ended; /* requests that have left the engine and are yet to be looked at */
	struct piece pieces[IO_DEPTH];

	struct span spans[IO_MAX_SPANS];
	uint64_t n_added, n_cut, n_finished;
};

static struct span *span_at(struct io_transfer *transfer, uint64_t number)
{
	return &transfer->spans[number % IO_MAX_SPANS];
}

static void advance(struct io_range *range, size_t size)
{
	range->memory += size;
	range->offset += size;
	range->size -= size;
}

static bool is_cancelled(const struct io_transfer *transfer)
{
	return transfer->opts.cancel && atomic_load(transfer->opts.cancel);
}

static int open_threads(struct io_transfer *transfer)
{
	unsigned int n_threads = READ_THREADS;

	if (transfer->opts.size <= PIECE_SIZE)
		n_threads = 0;
	else if (transfer->file->write)
		n_threads = 1; /* writes to one file take turns in the kernel */
	return io_engine_open_threads(n_threads, &transfer->engine);
}

static int open_engine(struct io_transfer *transfer)
{
	if (transfer->opts.uring) {
		int r = io_engine_open_uring(&transfer->engine);

		if (r == 0)
			return 0;
		/* A shortage passes, but a fallback would keep the device from rings for good. */
		if (r != -EBUSY)
			io_report_fallback(&transfer->opts, WEIR_FALLBACK_NO_URING);
	}
	return open_threads(transfer);
}

static void reap(struct io_transfer *transfer)
{
	struct io_request *request = transfer->engine->reap(transfer->engine);

	if (request) {
		transfer->in_engine--;
		list_append(&transfer->ended, &request->link);
	}
}

static void close_engine(struct io_transfer *transfer)
{
	while (transfer->in_engine)
		reap(transfer);
	transfer->engine->close(transfer->engine);
	transfer->engine = NULL;
}

static int submit(struct io_transfer *transfer, struct io_request *request)
{
	/* Only a ring refuses. */
	while (transfer->engine->submit(transfer->engine, request) < 0) {
		io_report_fallback(&transfer->opts, WEIR_FALLBACK_NO_URING);
		close_engine(transfer);
		if (open_threads(transfer) < 0)
			return -ENOMEM;
	}
	transfer->in_engine++;
	return 0;
}

/* Widens @piece's request to whole blocks, as many as its bounce buffer holds. */
static void aim_at_bounce(struct piece *piece, size_t alignment)
{
	struct io_request *request = &piece->request;
	uint64_t end = align_up(request->offset + request->size, alignment);

	request->memory = piece->bounce;
	request->offset = align_down(request->offset, alignment);
	request->size = min_u64(end - request->offset, IO_BOUNCE_SIZE);
}

/* Makes a ready piece's next request.  It stays ready if there is no bounce buffer for it. */
static int request_piece(struct io_transfer *transfer, struct piece *piece)
{
	struct io_methods *methods = &transfer->methods;
	struct io_range range = piece->rest;
	bool buffered;
	int r;

	piece->method = io_methods_choose(methods, piece->prefer_direct, &range);
	if (piece->method == IO_BOUNCED && !piece->bounce) {
		r = io_bounce_try_alloc(&piece->bounce);
		if (r < 0 || !piece->bounce)
			return r;
	}

	buffered = piece->method == IO_BUFFERED;
	piece->wanted = range.size;
	piece->request = (struct io_request){
		.fd = buffered ? methods->buffered_fd : methods->direct_fd,
		.write = transfer->file->write,
		.offload = buffered && range.size >= OFFLOAD_MIN &&
			   transfer->opts.size > PIECE_SIZE,
		.memory = range.memory,
		.offset = range.offset,
		.size = range.size,
	};
	if (piece->method == IO_BOUNCED)
		aim_at_bounce(piece, methods->alignment);
	piece->state = PIECE_REQUESTED;
	return submit(transfer, &piece->request);
}

static struct span *next_uncut(struct io_transfer *transfer)
{
	for (; transfer->n_cut < transfer->n_added; transfer->n_cut++) {
		struct span *span = span_at(transfer, transfer->n_cut);

		if (span->uncut.size)
			return span;
	}
	return NULL;
}

static void cut_pieces(struct io_transfer *transfer)
{
	for (size_t i = 0; i < IO_DEPTH; i++) {
		struct span *span = next_uncut(transfer);
		struct io_range range;

		if (!span)
			return;
		if (transfer->pieces[i].state != PIECE_FREE)
			continue;

		range = span->uncut;
		range.size = min_u64(range.size, PIECE_SIZE - (uintptr_t)range.memory % PIECE_SIZE);
		advance(&span->uncut, range.size);
		transfer->pieces[i] = (struct piece){
			.state = PIECE_READY,
			.span = transfer->n_cut,
			.rest = range,
			.prefer_direct = io_methods_prefer_direct(&transfer->methods, range.offset),
		};
	}
}

/* A ready piece of the oldest span that has one, or NULL. */
static struct piece *first_ready(struct io_transfer *transfer)
{
	struct piece *first = NULL;

	for (size_t i = 0; i < IO_DEPTH; i++) {
		struct piece *piece = &transfer->pieces[i];

		if (piece->state == PIECE_READY && (!first || piece->span < first->span))
			first = piece;
	}
	return first;
}

/* Gets as many pieces moving as can be without a wait. */
static int request_pieces(struct io_transfer *transfer)
{
	struct piece *piece;

	cut_pieces(transfer);
	while ((piece = first_ready(transfer))) {
		int r = request_piece(transfer, piece);

		if (r < 0 || piece->state == PIECE_READY)
			return r;
	}
	return 0;
}

/*
 * Nothing is moving, for want of a bounce buffer.  The one that this waits for
 * goes to the oldest span, so it is free again before io_transfer_wait() returns.
 */
static int await_bounce(struct io_transfer *transfer)
{
	struct io_methods *methods = &transfer->methods;
	struct piece *piece = first_ready(transfer);
	int r = io_bounce_alloc(transfer->opts.urgent, transfer->opts.cancel, &piece->bounce);

	if (r < 0 || piece->bounce || is_cancelled(transfer) || methods->buffered_fd < 0)
		return r;
	methods->may_direct = false;
	error_set("every bounce buffer is held by a direct read that does not end");
	io_report_fallback(&transfer->opts, WEIR_FALLBACK_BUFFERED);
	return 0;
}

static void report_refusal(struct io_transfer *transfer, int refusal)
{
	if (refusal == ENODATA) {
		error_set("an O_DIRECT read came back short");
	} else if (refusal == EFAULT) {
		error_set("the kernel cannot pin memory for an O_DIRECT read (EFAULT)");
	} else {
		error_set("the file system refused an O_DIRECT read");
		error_append(-refusal);
	}
	io_report_fallback(&transfer->opts, WEIR_FALLBACK_BUFFERED);
}

/* Counts the bytes that @piece's request has moved.  False if there are none. */
static bool take_bytes(struct io_transfer *transfer, struct piece *piece)
{
	const size_t skipped = piece->rest.offset - piece->request.offset;
	size_t size;

	if (piece->request.result <= (ssize_t)skipped)
		return false;
	size = min_u64(piece->request.result - skipped, piece->wanted);
	if (piece->method == IO_BOUNCED)
		memcpy(piece->rest.memory, piece->bounce + skipped, size);
	advance(&piece->rest, size);
	span_at(transfer, piece->span)->unfinished -= size;
	if (transfer->opts.progress)
		atomic_fetch_add(transfer->opts.progress, size);
	return true;
}

/* @piece's request moved nothing.  Rules its method out, or fails if there is no other. */
static int change_method(struct io_transfer *transfer, struct piece *piece)
{
	const struct io_request *request = &piece->request;
	struct io_methods *methods = &transfer->methods;
	const int result = (int)request->result;

	/* The kernel cannot pin a GPU's mappings (VM_PFNMAP), but the CPU can copy to them. */
	if (piece->method == IO_IN_PLACE && result == -EFAULT) {
		methods->may_in_place = false;
		return 0;
	}
	if (piece->method != IO_BUFFERED && methods->buffered_fd >= 0) {
		piece->refusal = result < 0 ? -result : ENODATA;
		methods->may_direct = false;
		return 0;
	}

	if (result < 0)
		return io_file_fail(transfer->file, result == -EAGAIN ? -EIO : result,
				    request->offset);
	if (transfer->file->write)
		return io_file_fail(transfer->file, -ENOSPC, request->offset);
	return io_file_fail_short(transfer->file, transfer->opts.offset + transfer->opts.size);
}

static int take_result(struct io_transfer *transfer, struct io_request *request)
{
	struct piece *piece = container_of(request, struct piece, request);
	bool moved;

	list_remove(&request->link);
	/* A ring gives up on O_NONBLOCK files, and when it may not start a worker. */
	if (request->result == -EAGAIN || request->result == -EINTR ||
	    request->result == -ECANCELED)
		io_request_run(request);

	moved = take_bytes(transfer, piece);
	io_bounce_free(piece->bounce);
	piece->bounce = NULL;
	piece->state = piece->rest.size ? PIECE_READY : PIECE_FREE;
	if (!moved)
		return change_method(transfer, piece);

	/* Only now is it clear that O_DIRECT was at fault, and not the file or the memory. */
	if (piece->refusal)
		report_refusal(transfer, piece->refusal);
	piece->refusal = 0;
	return 0;
}

/* Waits for one thing to happen, and acts on it. */
static int step(struct io_transfer *transfer)
{
	struct io_request *ended = list_first(&transfer->ended, struct io_request, link);
	int r;

	if (is_cancelled(transfer))
		return fail(-ECANCELED, "the file transfer was cancelled");
	if (!ended && transfer->in_engine) {
		reap(transfer);
		return 0;
	}
	r = ended ? take_result(transfer, ended) : await_bounce(transfer);
	return r < 0 ? r : request_pieces(transfer);
}

/* Ends every request, and gives the bounce buffers back. */
static void stop(struct io_transfer *transfer)
{
	for (size_t i = 0; i < IO_DEPTH && transfer->in_engine; i++) {
		if (transfer->pieces[i].state == PIECE_REQUESTED)
			transfer->engine->cancel(transfer->engine, &transfer->pieces[i].request);
	}
	if (transfer->engine)
		close_engine(transfer);
	for (size_t i = 0; i < IO_DEPTH; i++)
		io_bounce_free(transfer->pieces[i].bounce);
}

int io_transfer_open(struct io_file *file, const struct io_transfer_opts *opts,
		     struct io_transfer **out)
{
	struct io_transfer *transfer = calloc(1, sizeof(*transfer));
	int r;

	if (!transfer)
		return fail_memory();
	transfer->file = file;
	transfer->opts = *opts;
	list_init(&transfer->ended);

	r = io_methods_init(&transfer->methods, file, &transfer->opts);
	if (r == 0)
		r = open_engine(transfer);
	if (r < 0) {
		io_transfer_close(transfer);
		return r;
	}
	*out = transfer;
	return 0;
}

void io_transfer_add(struct io_transfer *transfer, void *memory, uint64_t offset, size_t size)
{
	*span_at(transfer, transfer->n_added++) = (struct span){
		.uncut = { memory, offset, size },
		.unfinished = size,
	};
	if (!transfer->status)
		transfer->status = request_pieces(transfer);
}

int io_transfer_wait(struct io_transfer *transfer)
{
	const struct span *oldest = span_at(transfer, transfer->n_finished);

	while (!transfer->status && oldest->unfinished)
		transfer->status = step(transfer);
	transfer->n_finished++;
	/* The next span to be added may take the oldest one's place. */
	transfer->n_cut = max_u64(transfer->n_cut, transfer->n_finished);
	return transfer->status;
}

void io_transfer_close(struct io_transfer *transfer)
{
	if (!transfer)
		return;
	stop(transfer);
	io_methods_fini(&transfer->methods);
	free(transfer);
}
