// SPDX-License-Identifier: MIT
/*
 * Finds reads of bytes that nothing ever wrote.  Where it does not know which bytes
 * an operation wrote it assumes too many, so that it errs by silence.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/debug/check/internal.h"

/* Beside written bytes, unwritten ones pass for padding if they are fewer than either of these. */
#define PADDING_SIZE (4 * KiB)
#define PADDING_SHARE 8 /* an eighth of what is read */

/* A write that has not retired. */
struct queued_write {
	struct list buffer_link, op_link;
	const struct stamp *stamp;
	struct range bytes;
};

static struct range all_of(const struct weir_slice *slice)
{
	return (struct range){ 0, slice->size };
}

static struct range in_buffer(const struct weir_slice *slice, struct range range)
{
	return (struct range){ slice->offset + range.start,
			       slice->offset + min_u64(range.end, slice->size) };
}

/* NULL for a buffer that may be written unseen. */
static struct checked_buffer *followed_buffer(const struct weir_slice *slice)
{
	struct checked_buffer *checked = checked_buffer_of(slice->buffer);

	return checked && !checked->unseen_writes ? checked : NULL;
}

static void add_queued_write(struct pending_op *pending, const struct weir_slice *slice)
{
	const struct range bytes = in_buffer(slice, all_of(slice));
	struct checked_buffer *checked = followed_buffer(slice);
	struct queued_write *write;

	if (!checked || !range_size(range_set_gap(&checked->written, bytes)))
		return;
	write = malloc(sizeof(*write));
	if (!write) {
		check_give_up();
		return;
	}
	*write = (struct queued_write){ .stamp = &pending->stamp, .bytes = bytes };
	list_append(&checked->queued_writes, &write->buffer_link);
	list_append(&pending->writes, &write->op_link);
}

void unwritten_queued(struct pending_op *pending, const struct weir_op *op)
{
	struct op_access access;

	op_for_each_access(access, op) {
		if (access.writes)
			add_queued_write(pending, access.slice);
	}
}

void unwritten_retired(struct pending_op *pending)
{
	struct queued_write *write;

	list_for_each(write, &pending->writes, op_link) {
		list_remove(&write->buffer_link);
		free(write);
	}
}

void unwritten_note_write(const struct weir_slice *slice, struct range range)
{
	struct checked_buffer *checked = followed_buffer(slice);

	if (checked && !range_set_add(&checked->written, in_buffer(slice, range)))
		check_give_up();
}

/* Then the fault is a race, which is reported when that write retires. */
static bool overtook_write(const struct checked_buffer *checked, const struct stamp *reader,
			   struct range bytes)
{
	struct queued_write *write;

	list_for_each(write, &checked->queued_writes, buffer_link) {
		if (write->stamp->serial < reader->serial && write->bytes.start < bytes.end &&
		    bytes.start < write->bytes.end)
			return true;
	}
	return false;
}

static bool is_padding(struct range gap, struct range read)
{
	if (range_size(gap) == range_size(read))
		return false;
	return range_size(gap) < max_u64(PADDING_SIZE, range_size(read) / PADDING_SHARE);
}

/* If the read @may_skip bytes, only its first and its last are certain. */
static struct range find_unwritten(const struct range_set *written, struct range read,
				   bool may_skip)
{
	struct range gap = range_set_gap(written, read);

	while (range_size(gap)) {
		const bool certain = !may_skip || gap.start == read.start || gap.end == read.end;

		if (certain && !is_padding(gap, read))
			break;
		gap = range_set_gap(written, (struct range){ gap.end, read.end });
	}
	return gap;
}

static void report_unwritten(const struct part *part, const struct weir_buffer *buffer,
			     struct range bytes, const struct spirv_binding *binding)
{
	const struct stamp *stamp = &part->pending->stamp;
	const struct finding finding = { .kind = "unwritten", .sites = { stamp->site } };
	const char *advice = "Mend it by writing or filling them first";
	char through[32] = "";

	if (!sites_are_new(NULL, stamp->site))
		return;
	if (binding) {
		snprintf(through, sizeof(through), " (binding %u)", binding->index);
		advice =
			"Mend it by putting the slices in the right order, or by writing them first";
	}
	report(&finding,
	       "%s %s on %s reads bytes %" PRIu64 "..%" PRIu64
	       " of %s%s, which nothing has written. %s.",
	       article_for(describe_part(part).text), describe_part(part).text,
	       slot_name(stamp->slot).text, bytes.start, bytes.end - 1, name_of(buffer), through,
	       advice);
}

bool unwritten_check_read(const struct part *part, const struct weir_slice *slice,
			  struct range range, const struct spirv_binding *binding)
{
	const bool may_skip = binding || part->op->kind == WEIR_OP_COPY_2D;
	const struct checked_buffer *checked = followed_buffer(slice);
	struct range gap;

	if (!checked)
		return false;
	gap = find_unwritten(&checked->written, in_buffer(slice, range), may_skip);
	if (!range_size(gap) || overtook_write(checked, &part->pending->stamp, gap))
		return false;
	report_unwritten(part, slice->buffer, gap, binding);
	/* Or every later reader would be reported too. */
	unwritten_note_write(slice, all_of(slice));
	return true;
}

/* What did not run counts as written too: the program has had an error for it. */
void unwritten_check_part(const struct part *part, bool ran)
{
	const bool reads_all = ran && traits_of(part->op)->reads_src;
	struct op_access access;

	op_for_each_access(access, part->op) {
		if (access.writes)
			unwritten_note_write(access.slice, all_of(access.slice));
		else if (reads_all)
			unwritten_check_read(part, access.slice, all_of(access.slice), NULL);
	}
}
