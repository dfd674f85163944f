// SPDX-License-Identifier: MIT
/*
 * Watches the host memory that writes and reads borrow, from the call until the
 * program has learnt that the work is done.
 *
 * A write's source is checksummed at the start and again at the end.  A read's
 * destination is poisoned, and its data is saved when it arrives.  Memory is
 * left alone while other work may rightly use it.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "lib/debug/check/internal.h"
#include "lib/debug/check/peek.h"
#include "lib/sched/buffer.h"

/* Beyond these, borrows go unwatched. */
#define MAX_BORROWS 512
#define MAX_SAVED (256 * MiB)

struct borrow {
	struct list link;
	struct stamp stamp;
	const struct weir_device *device;
	struct label_copy buffer;
	uint64_t offset;
	char *memory;
	size_t size;
	bool is_read;
	bool retired;
	bool watched; /* no later work uses the memory */

	const char *fault;	       /* what the host did to a write's source, or NULL */
	const struct site *fault_site; /* the call that found it */

	bool summed;
	uint64_t sum;
	void *saved; /* what the poison replaced: the old bytes, or once retired the data */
};

static struct list borrows = LIST_INIT(borrows);
static uint32_t n_borrows;
static uint64_t saved_size;

/* A race that the host has seen the other side of: the missing wait would have kept it safe. */
static bool follows_race(const struct borrow *borrow)
{
	const struct stamp *rival = &stream_in_slot(borrow->stamp.slot)->first_rival;

	return rival->tick && host_has_seen(rival);
}

static void report_fault(const struct borrow *borrow)
{
	const struct finding finding = {
		.kind = "race",
		.sites = { borrow->stamp.site, borrow->fault_site },
		.follows = follows_race(borrow),
	};

	if (!sites_are_new(borrow->stamp.site, NULL))
		return;
	report(&finding,
	       "the host %s the source of a write on %s to bytes %" PRIu64 "..%" PRIu64
	       " of %s while it was borrowed. Mend it with weir_stream_sync() or "
	       "weir_fence_wait() before that, or use weir_buffer_write().",
	       borrow->fault, slot_name(borrow->stamp.slot).text, borrow->offset,
	       borrow->offset + borrow->size - 1, borrow->buffer.text);
}

/* It is reported once the write has retired, when it is known whether that was in a race. */
static void note_fault(struct borrow *borrow, const char *fault)
{
	borrow->watched = borrow->summed = false;
	borrow->fault = fault;
	borrow->fault_site = on_worker() ? NULL : site_here();
	if (borrow->retired)
		report_fault(borrow);
}

/* False if the source is unmapped. */
static bool verify_source(struct borrow *borrow)
{
	uint64_t sum;

	if (!peek_is_mapped(borrow->memory, borrow->size)) {
		note_fault(borrow, "unmapped");
		return false;
	}
	if (borrow->summed && !peek_checksum(borrow->memory, borrow->size, &sum))
		note_fault(borrow, "unmapped");
	else if (borrow->summed && sum != borrow->sum)
		note_fault(borrow, "changed");
	return true;
}

static void free_saved(struct borrow *borrow)
{
	if (borrow->saved)
		saved_size -= borrow->size;
	free(borrow->saved);
	borrow->saved = NULL;
}

static void remove_poison(struct borrow *borrow)
{
	if (borrow->saved)
		poke(borrow->memory, borrow->saved, borrow->size);
	free_saved(borrow);
}

static void poison(struct borrow *borrow)
{
	if (saved_size + borrow->size > MAX_SAVED)
		return;
	borrow->saved = malloc(borrow->size);
	if (!borrow->saved)
		return;
	saved_size += borrow->size;
	if (!peek(borrow->saved, borrow->memory, borrow->size))
		free_saved(borrow);
	else if (!poke_poison(borrow->memory, borrow->size))
		remove_poison(borrow);
}

static void watch(struct borrow *borrow)
{
	if (borrow->is_read)
		poison(borrow);
	else
		borrow->summed = peek_checksum(borrow->memory, borrow->size, &borrow->sum);
}

/* A read that has not retired keeps the old bytes, in case it is skipped. */
static void stop_watching(struct borrow *borrow)
{
	if (borrow->watched && !borrow->is_read)
		verify_source(borrow);
	else if (borrow->retired)
		remove_poison(borrow);
	borrow->watched = borrow->summed = false;
}

static void borrow_destroy(struct borrow *borrow)
{
	free_saved(borrow);
	list_remove(&borrow->link);
	n_borrows--;
	free(borrow);
}

static void give_back(struct borrow *borrow)
{
	stop_watching(borrow);
	borrow_destroy(borrow);
}

static void leave_alone(struct borrow *borrow)
{
	if (borrow->retired)
		give_back(borrow);
	else
		stop_watching(borrow);
}

/*
 * New work is about to use this memory, so earlier borrows that conflict with it are
 * watched no longer.  True if the work of one of them has yet to run.
 */
static bool stop_watching_range(const char *memory, size_t size, bool is_read)
{
	struct borrow *borrow;
	bool shared = false;

	list_for_each(borrow, &borrows, link) {
		if (!(is_read || borrow->is_read) ||
		    !ranges_overlap((uintptr_t)memory, size, (uintptr_t)borrow->memory,
				    borrow->size))
			continue;
		shared |= !borrow->retired;
		leave_alone(borrow);
	}
	return shared;
}

void borrows_leave_mapped(void)
{
	struct borrow *borrow;

	list_for_each(borrow, &borrows, link) {
		if (memory_is_mapped_buffer(borrow->memory, borrow->size))
			leave_alone(borrow);
	}
}

static struct borrow *borrow_create(void)
{
	struct borrow *borrow = list_first(&borrows, struct borrow, link);

	if (n_borrows == MAX_BORROWS && borrow->retired)
		give_back(borrow);
	if (n_borrows == MAX_BORROWS)
		return NULL;
	borrow = malloc(sizeof(*borrow));
	if (borrow)
		n_borrows++;
	return borrow;
}

void borrows_add(struct checked_stream *checked, const struct weir_op *op,
		 const struct stamp *stamp, bool blocking)
{
	const bool is_read = traits_of(op)->reads_src;
	const struct weir_slice *slice = op_slice(op);
	struct weir_stream *stream = checked->stream;
	struct borrow *borrow;
	char *memory;
	bool shared;

	if (!op_has(op, OPERAND_MEMORY))
		return;
	memory = op->memory;
	shared = stop_watching_range(memory, slice->size, is_read) ||
		 stream->retired < checked->host_access_until;
	/* Kernels use a buffer's mapping without naming it. */
	if (memory_is_mapped_buffer(memory, slice->size))
		return;
	borrow = borrow_create();
	if (!borrow) {
		checked->host_access_until = stream->queued;
		return;
	}
	*borrow = (struct borrow){
		.stamp = *stamp,
		.device = stream->object.device,
		.buffer = label_name(&slice->buffer->object.label),
		.offset = slice->offset,
		.memory = memory,
		.size = slice->size,
		.is_read = is_read,
		.watched = !blocking,
	};
	list_append(&borrows, &borrow->link);
	if (borrow->watched && !shared)
		watch(borrow);
}

int check_issuing(struct weir_stream *stream, uint64_t *limit)
{
	const struct checked_stream *checked = stream->checked;
	struct borrow *borrow;

	list_for_each(borrow, &borrows, link) {
		uint64_t number = borrow->stamp.tick - checked->base;

		if (borrow->stamp.slot != checked->slot || borrow->retired ||
		    number <= stream->issued)
			continue;
		/* A read ends a batch, so that its data is saved at once.  A write begins one. */
		if (borrow->is_read)
			*limit = min_u64(*limit, number);
		else if (number > stream->issued + 1)
			*limit = min_u64(*limit, number - 1);
		else if (!peek_is_mapped(borrow->memory, borrow->size) && !verify_source(borrow))
			return fail(-EFAULT,
				    "write: the source was unmapped while it was borrowed");
	}
	return 0;
}

void borrows_retired(const struct stamp *stamp, bool ran)
{
	struct borrow *borrow;

	list_for_each(borrow, &borrows, link) {
		if (borrow->stamp.serial != stamp->serial)
			continue;
		borrow->retired = true;
		if (borrow->fault)
			report_fault(borrow);
		if (!ran && borrow->is_read)
			remove_poison(borrow);
		free_saved(borrow);
		if (ran && borrow->watched && !borrow->summed)
			watch(borrow);
		else if (!borrow->summed)
			borrow_destroy(borrow);
	}
}

void borrows_give_back(const struct weir_device *device)
{
	struct borrow *borrow;

	list_for_each(borrow, &borrows, link) {
		if (borrow->device != device && !host_has_seen(&borrow->stamp))
			continue;
		remove_poison(borrow);
		give_back(borrow);
	}
}

void borrows_stop(void)
{
	struct borrow *borrow;

	list_for_each(borrow, &borrows, link)
		give_back(borrow);
}

void borrows_after_fork(void)
{
	struct borrow *borrow;

	list_for_each(borrow, &borrows, link)
		borrow_destroy(borrow);
}
