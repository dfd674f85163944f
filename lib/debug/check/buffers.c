// SPDX-License-Identifier: MIT
/* What the checker keeps for a buffer, and which host memory belongs to one. */
#include <stdlib.h>

#include "lib/debug/check/internal.h"
#include "lib/debug/check/peek.h"

static struct list mapped = LIST_INIT(mapped);
static bool has_dma_bufs;

/* Any other kind of buffer lies in memory that has other users. */
static bool is_plain(const struct weir_buffer *buffer)
{
	return !(buffer->flags & ~WEIR_BUFFER_MAPPABLE);
}

struct checked_buffer *checked_buffer_of(struct weir_buffer *buffer)
{
	struct checked_buffer *checked = buffer->checked;

	if (checked)
		return checked;
	checked = calloc(1, sizeof(*checked));
	if (checked)
		checked->history = history_get(buffer);
	if (!checked || !checked->history) {
		free(checked);
		check_give_up();
		return NULL;
	}
	checked->buffer = buffer;
	checked->unseen_writes = !is_plain(buffer) || !(buffer->object.device->debug & DEBUG_CHECK);
	list_init(&checked->mapped_link);
	list_init(&checked->queued_writes);
	buffer->checked = checked;
	return checked;
}

void check_buffer_created(struct weir_buffer *buffer)
{
	if (!buffer_is_shared(buffer))
		return;
	sched_lock();
	if (!has_dma_bufs) {
		has_dma_bufs = true;
		borrows_leave_mapped();
	}
	sched_unlock();
}

void check_buffer_mapped(struct weir_buffer *buffer)
{
	struct checked_buffer *checked;

	sched_lock();
	checked = checked_buffer_of(buffer);
	if (checked && list_empty(&checked->mapped_link)) {
		list_append(&mapped, &checked->mapped_link);
		checked->unseen_writes = true;
		borrows_leave_mapped();
	}
	sched_unlock();
}

void check_buffer_destroyed(struct weir_buffer *buffer)
{
	struct checked_buffer *checked = buffer->checked;

	sched_lock();
	list_remove(&checked->mapped_link);
	history_put(checked->history);
	sched_unlock();
	range_set_fini(&checked->written);
	free(checked);
}

bool memory_is_mapped_buffer(const void *memory, size_t size)
{
	struct checked_buffer *checked;

	list_for_each(checked, &mapped, mapped_link) {
		if (ranges_overlap((uintptr_t)memory, size, (uintptr_t)checked->buffer->host,
				   checked->buffer->size))
			return true;
	}
	/* The caller maps a dma-buf unseen, and maybe through a camera's node or a memfd. */
	return has_dma_bufs && peek_is_shared(memory, size);
}

void buffers_after_fork(void)
{
	list_init(&mapped);
}
