// SPDX-License-Identifier: MIT
/*
 * Reads a run of loads from their files, and hands the pieces to the driver without waiting for
 * each.  Where the device may have kept the bytes, a first pass only offers each piece, and a
 * second sends those that it lacked.
 */
#include <stdlib.h>

#include "lib/host/file.h"
#include "lib/sched/load.h"

#define RUN_LENGTH (1u << 16)
/* For all of a device's runs.  Each may hold one piece beyond this. */
#define MEMORY_LIMIT (4 * MiB)
#define READ_AHEAD 8
#define MAX_IN_FLIGHT 4096
/* A smaller piece is not worth a file on the device's machine. */
#define KEPT_MIN KiB

struct piece {
	struct load_piece base;
	const struct weir_op *op;
	bool wanted; /* by this pass */
};

struct loading {
	struct weir_stream *stream;
	struct weir_device *device;
	bool may_keep;
	struct piece *pieces;
	/* Counts of pieces, in this pass: ended <= sent <= started <= n_pieces. */
	size_t ended, sent, started, n_pieces;
	size_t held;		  /* bytes of memory */
	const struct weir_op *op; /* whose file is open */
	struct file_end file;
	struct failure failure;
};

size_t loads_count(struct weir_stream *stream, uint64_t limit)
{
	struct op_cursor cursor = stream->issue_at;
	size_t count = 0;

	for (; count < min_u64(limit, RUN_LENGTH); count++) {
		const struct weir_op *op = op_list_peek(&stream->ops, &cursor);

		if (op->kind != WEIR_OP_LOAD)
			break;
		op_cursor_advance(&cursor, op);
	}
	return count;
}

/* Returns how many pieces they have, and sets those unless @pieces is NULL. */
static size_t cut(struct weir_stream *stream, size_t count, struct piece *pieces)
{
	struct op_cursor cursor = stream->issue_at;
	size_t n = 0;

	while (count--) {
		const struct weir_op *op = op_list_peek(&stream->ops, &cursor);

		for (uint64_t at = 0; at < op->dst.size; at += LOAD_PIECE_SIZE, n++) {
			if (pieces)
				pieces[n] = (struct piece){
					.base.dst = slice_part(&op->dst, at, LOAD_PIECE_SIZE),
					.op = op,
					.wanted = true,
				};
		}
		op_cursor_advance(&cursor, op);
	}
	return n;
}

static int by_place(const void *a, const void *b)
{
	const struct weir_slice *x = a, *y = b;

	if (x->buffer != y->buffer)
		return (uintptr_t)x->buffer < (uintptr_t)y->buffer ? -1 : 1;
	return (x->offset > y->offset) - (x->offset < y->offset);
}

/* The second pass lands its pieces out of order, which is safe only if none overlap. */
static bool order_is_free(const struct loading *loading)
{
	struct weir_slice *slices = calloc(max_u64(loading->n_pieces, 1), sizeof(*slices));
	bool is_free = slices;

	for (size_t i = 0; is_free && i < loading->n_pieces; i++) {
		slices[i] = loading->pieces[i].base.dst;
		is_free = !buffer_is_shared(slices[i].buffer);
	}
	if (is_free)
		qsort(slices, loading->n_pieces, sizeof(*slices), by_place);
	for (size_t i = 1; is_free && i < loading->n_pieces; i++)
		is_free = !slices_overlap(&slices[i - 1], &slices[i]);
	free(slices);
	return is_free;
}

static void free_bytes(struct loading *loading, struct piece *piece)
{
	if (!piece->base.bytes)
		return;
	free(piece->base.bytes);
	piece->base.bytes = NULL;
	loading->held -= piece->base.dst.size;
	sched_of(loading->device)->load_memory -= piece->base.dst.size;
}

/* Ends the pass at piece @index, which has failed with @status.  Earlier ones still land. */
static void give_up(struct loading *loading, size_t index, int status)
{
	const struct piece *piece = &loading->pieces[index];

	if (index >= loading->n_pieces)
		return;
	failure_clear(&loading->failure);
	failure_catch(&loading->failure,
		      fail_in(status, "load into %s", name_of(piece->base.dst.buffer)));
	loading->n_pieces = index;
}

/* Pieces that are read and will never be sent. */
static void drop_unsent(struct loading *loading)
{
	file_end_close(&loading->file);
	loading->op = NULL;
	while (loading->started > loading->sent)
		free_bytes(loading, &loading->pieces[--loading->started]);
}

static bool can_start(const struct loading *loading)
{
	const struct piece *piece = &loading->pieces[loading->started];
	const size_t reading = loading->started - loading->sent;

	if (loading->started >= loading->n_pieces ||
	    loading->started - loading->ended == MAX_IN_FLIGHT)
		return false;
	if (!piece->wanted)
		return true;
	if (reading && (reading >= READ_AHEAD || piece->op != loading->op))
		return false;
	return !loading->held || sched_of(loading->device)->load_memory < MEMORY_LIMIT;
}

/* A reset cancels the loads that have not started. */
static int open_file(struct loading *loading, const struct weir_op *op)
{
	bool reset;
	int r;

	sched_lock();
	reset = loading->stream->reset_at != NO_RESET;
	sched_unlock();
	file_end_close(&loading->file);
	r = reset ? fail(-ECANCELED, "the stream was reset") :
		    file_end_open_for_heap(&loading->file, op, stream_is_urgent(loading->stream));
	loading->op = r == 0 ? op : NULL;
	return r;
}

static int start_reading(struct loading *loading, struct piece *piece)
{
	const struct weir_slice *dst = &piece->base.dst;
	const int r = piece->op == loading->op ? 0 : open_file(loading, piece->op);

	if (r < 0)
		return r;
	piece->base.bytes = malloc(dst->size);
	if (!piece->base.bytes)
		return fail_memory();
	loading->held += dst->size;
	sched_of(loading->device)->load_memory += dst->size;
	/* NOLINTBEGIN(clang-analyzer-core.NullDereference): every piece has its load */
	loading->file.end.start(&loading->file.end, piece->base.bytes,
				dst->offset - piece->op->dst.offset, dst->size);
	/* NOLINTEND(clang-analyzer-core.NullDereference) */
	return 0;
}

static int send_piece(struct loading *loading, struct piece *piece)
{
	struct load_piece *base = &piece->base;
	int r = loading->file.end.finish(&loading->file.end);

	if (r < 0)
		return r;
	if (base->way == LOAD_OFFER)
		base->way = LOAD_KEEP;
	else if (loading->may_keep && piece->op->keeps && base->dst.size >= KEPT_MIN)
		base->way = LOAD_OFFER;
	r = loading->device->driver->load_start(&loading->stream->base, base);
	if (base->way == LOAD_OFFER)
		free_bytes(loading, piece);
	return r;
}

static int finish_piece(struct loading *loading, struct piece *piece)
{
	const int r = loading->device->driver->load_finish(&loading->stream->base, &piece->base);

	free_bytes(loading, piece);
	piece->wanted = r == LOAD_LACKED;
	if (r == 0)
		loading->stream->file_done += piece->base.dst.size;
	return r;
}

/* One piece's next move.  False once there is none. */
static bool advance(struct loading *loading)
{
	struct piece *pieces = loading->pieces;
	size_t index;
	int r = 0;

	if (loading->started > loading->n_pieces)
		drop_unsent(loading);
	if (can_start(loading)) {
		index = loading->started;
		if (pieces[index].wanted)
			r = start_reading(loading, &pieces[index]);
		loading->started += r == 0;
	} else if (loading->sent < loading->started) {
		index = loading->sent;
		if (pieces[index].wanted)
			r = send_piece(loading, &pieces[index]);
		loading->sent += r == 0;
	} else if (loading->ended < loading->sent) {
		index = loading->ended++;
		if (pieces[index].wanted)
			r = finish_piece(loading, &pieces[index]);
	} else {
		return false;
	}
	if (r < 0)
		give_up(loading, index, r);
	return true;
}

static void run_pass(struct loading *loading)
{
	loading->ended = loading->sent = loading->started = 0;
	while (advance(loading))
		continue;
	drop_unsent(loading);
}

int loads_run(struct weir_stream *stream, size_t count)
{
	struct weir_device *device = stream->object.device;
	struct loading loading = { .stream = stream, .device = device };
	uint64_t done = stream->file_done;
	int r;

	loading.pieces = calloc(max_u64(cut(stream, count, NULL), 1), sizeof(*loading.pieces));
	if (!loading.pieces)
		return fail_memory();
	loading.n_pieces = cut(stream, count, loading.pieces);
	for (size_t i = 0; i < loading.n_pieces; i++)
		done += loading.pieces[i].base.dst.size;
	loading.may_keep = device->keeps_loads && order_is_free(&loading);
	run_pass(&loading);
	if (loading.may_keep)
		run_pass(&loading);
	free(loading.pieces);
	stream->file_done = done;
	/* The kernel keeps a helper for a thread that has used a ring, and it wakes every 5 s. */
	if (!device->fallbacks[WEIR_FALLBACK_NO_URING])
		worker_replace_when_idle();
	r = failure_raise(loading.failure.status && device->status ? &device->failure :
								     &loading.failure);
	failure_clear(&loading.failure);
	return r;
}
