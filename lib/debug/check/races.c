// SPDX-License-Identifier: MIT
/* Finds races: compares each access with the recent ones to the same memory. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/debug/check/internal.h"

/* In a history; beyond it the oldest are forgotten. */
#define MAX_ACCESSES 1024
/* Histories that are kept of dma-bufs without a buffer, since a program may import them again. */
#define MAX_IDLE_DMA_BUFS 64

struct access {
	struct stamp stamp;
	struct rows bytes;
	uint64_t buffer_id;
	bool writes;
	struct description what;
};

/* Of a buffer; of a dma-buf, for all the buffers in it; or of host memory, by address. */
struct history {
	struct access *accesses; /* oldest first */
	uint32_t count, capacity;
	bool has_raced;

	size_t refs;
	uint64_t inode;	  /* of the dma-buf, or 0 */
	struct list link; /* among those of dma-bufs, the longest unused first */
};

static struct history host_history;
static struct list dma_bufs = LIST_INIT(dma_bufs);

struct history *history_get(const struct weir_buffer *buffer)
{
	const uint64_t inode = buffer->dma_buf.inode;
	struct history *history;

	list_for_each(history, &dma_bufs, link) {
		if (history->inode == inode) {
			history->refs++;
			return history;
		}
	}
	history = malloc(sizeof(*history));
	if (!history)
		return NULL;
	*history = (struct history){ .refs = 1, .inode = inode };
	list_init(&history->link);
	if (inode)
		list_append(&dma_bufs, &history->link);
	return history;
}

static void history_destroy(struct history *history)
{
	list_remove(&history->link);
	free(history->accesses);
	free(history);
}

static void trim_idle_dma_bufs(void)
{
	struct history *history, *oldest = NULL;
	size_t idle = 0;

	list_for_each(history, &dma_bufs, link) {
		if (!history->refs && idle++ == 0)
			oldest = history;
	}
	if (idle > MAX_IDLE_DMA_BUFS)
		history_destroy(oldest);
}

void history_put(struct history *history)
{
	if (--history->refs)
		return;
	if (!history->inode) {
		history_destroy(history);
		return;
	}
	list_remove(&history->link);
	list_append(&dma_bufs, &history->link);
	trim_idle_dma_bufs();
}

void races_after_fork(void)
{
	host_history.count = 0;
}

/* @buffer is NULL for host memory. */
static struct description describe_bytes(const struct weir_buffer *buffer, struct rows bytes)
{
	struct description out;

	if (buffer)
		snprintf(out.text, sizeof(out.text), "bytes %" PRIu64 "..%" PRIu64 " of %s",
			 bytes.start - buffer_start(buffer), bytes.end - 1 - buffer_start(buffer),
			 name_of(buffer));
	else
		snprintf(out.text, sizeof(out.text),
			 "%" PRIu64 " bytes of host memory at %#" PRIx64, bytes.end - bytes.start,
			 bytes.start);
	return out;
}

/* Whether @own's stream had raced with @rival's before. */
static bool note_rival(const struct stamp *own, const struct stamp *rival)
{
	struct checked_stream *checked = stream_in_slot(own->slot);
	const bool known = checked->raced_with[rival->slot];

	checked->raced_with[rival->slot] = true;
	if (!checked->first_rival.tick)
		checked->first_rival = *rival;
	return known;
}

/* One missing wait makes many races: in each direction, on each buffer, with streams further on. */
static bool follows_other_race(struct history *history, const struct stamp *a,
			       const struct stamp *b)
{
	const bool a_knew = note_rival(a, b), b_knew = note_rival(b, a);
	const bool same_buffer = history->has_raced && history != &host_history;

	history->has_raced = true;
	return (a_knew && b_knew) || same_buffer;
}

static const char *verb_of(const struct access *access)
{
	return access->writes ? "writes" : "reads";
}

/* @first was queued before @second, and both touch @bytes. */
static void report_race(struct history *history, const struct access *first,
			const struct access *second, struct description bytes)
{
	const struct finding finding = {
		.kind = "race",
		.sites = { first->stamp.site, second->stamp.site },
		.follows = follows_other_race(history, &first->stamp, &second->stamp),
	};
	const struct label_copy earlier = slot_name(first->stamp.slot);
	const struct label_copy later = slot_name(second->stamp.slot);
	const bool two_buffers = first->buffer_id != second->buffer_id;

	if (!sites_are_new(first->stamp.site, second->stamp.site))
		return;
	report(&finding,
	       "%s %s on %s %s %s, and %s %s on %s %s them%s. "
	       "Mend it with weir_stream_record() on %s and weir_stream_wait() on %s.",
	       article_for(first->what.text), first->what.text, earlier.text, verb_of(first),
	       bytes.text, article_for(second->what.text), second->what.text, later.text,
	       verb_of(second), two_buffers ? " (two buffers in one dma-buf)" : "", earlier.text,
	       later.text);
}

static void compare(struct history *history, const struct weir_buffer *buffer,
		    const struct access *old, const struct access *new)
{
	const struct rows both = rows_meet(old->bytes, new->bytes);

	if (!both.width)
		return;
	if (old->stamp.serial < new->stamp.serial)
		report_race(history, old, new, describe_bytes(buffer, both));
	else
		report_race(history, new, old, describe_bytes(buffer, both));
}

static void remember(struct history *history, const struct access *access)
{
	if (history->count == history->capacity) {
		uint32_t capacity = history->capacity ? 2 * history->capacity : 4;
		struct access *accesses = reallocarray(history->accesses, capacity,
						       sizeof(*accesses));

		if (!accesses) {
			check_give_up();
			return;
		}
		history->accesses = accesses;
		history->capacity = capacity;
	}
	history->accesses[history->count++] = *access;
}

static void check_access(struct history *history, const struct weir_buffer *buffer,
			 const struct access *new)
{
	const struct vclock *clock = stream_in_slot(new->stamp.slot)->clock;
	uint32_t kept = 0;

	for (uint32_t i = 0; i < history->count; i++) {
		const struct access *old = &history->accesses[i];
		const bool ordered = clock_includes(clock, &old->stamp);

		if (!ordered && (old->writes || new->writes))
			compare(history, buffer, old, new);
		/* Whatever would race with the old one then races with the new one. */
		if (ordered && (new->writes || !old->writes) &&
		    rows_cover(&new->bytes, &old->bytes))
			continue;
		/* The oldest quarter goes at once, so that the rest seldom moves. */
		if (history->count == MAX_ACCESSES && i < MAX_ACCESSES / 4)
			continue;
		if (kept != i)
			history->accesses[kept] = *old;
		kept++;
	}
	history->count = kept;
	remember(history, new);
}

void races_check(const struct part *part)
{
	struct access access = { .stamp = part->pending->stamp, .what = describe_part(part) };
	const struct weir_op *op = part->op;
	struct op_access used;

	op_for_each_access(used, op) {
		struct weir_buffer *buffer = used.slice->buffer;
		struct checked_buffer *checked = checked_buffer_of(buffer);

		if (!checked)
			return;
		access.bytes = op_rows(op, used.slice, slice_start(used.slice));
		access.buffer_id = buffer->object.label.id;
		access.writes = used.writes;
		check_access(checked->history, buffer, &access);
	}
	if (op_has(op, OPERAND_MEMORY)) {
		access.bytes = one_row((uintptr_t)op->memory, op_slice(op)->size);
		access.buffer_id = 0;
		access.writes = traits_of(op)->reads_src;
		check_access(&host_history, NULL, &access);
	}
}
