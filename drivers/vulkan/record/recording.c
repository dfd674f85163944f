// SPDX-License-Identifier: MIT
/* Keeps recordings between replays, finds the one for a replay, and bounds their memory. */
#include <stdlib.h>
#include <string.h>

#include "drivers/vulkan/record/batch.h"

/* Of one piece on one queue, twins included. */
#define MAX_VARIANTS 8
/* Of a device.  A launch takes a few hundred bytes in most drivers, and a few pages in V3DV. */
#define MAX_RECORDINGS 256
#define MAX_COMMANDS 16384

void recordings_init(struct recordings *all)
{
	*all = (struct recordings){ .lock = PTHREAD_MUTEX_INITIALIZER };
	list_init(&all->by_age);
}

int recording_create(const struct wanted *wanted, struct recording **out)
{
	struct recording *recording = malloc(sizeof(*recording));

	if (!recording)
		return fail_memory();
	*recording = (struct recording){ .is = *wanted };
	*out = recording;
	return 0;
}

static size_t key_start(const struct recording *recording)
{
	return key_offset(recording->is.section, recording->is.start.index);
}

/* In bytes.  It covers an operation that the recording has only a part of. */
static size_t key_size(const struct recording *recording)
{
	const size_t end = recording->end.index + (recording->end.partial != 0);

	return (key_offset(recording->is.section, end) - key_start(recording)) * sizeof(uint64_t);
}

void recording_complete(struct recording *recording, struct position end)
{
	uint64_t *key = recording->is.key;

	recording->end = end;
	recording->complete = true;
	if (!key)
		return;
	memmove(key, key + key_start(recording), key_size(recording));
	key = realloc(key, max_u64(key_size(recording), 1));
	if (key)
		recording->is.key = key;
}

void recording_destroy(struct recording *recording)
{
	struct vk_batch *batch = recording->batch;

	batch->recording = NULL;
	vk_recorder_recycle(batch->recorder, batch);
	free(recording->is.key);
	free(recording);
}

static bool same_piece(const struct wanted *a, const struct wanted *b)
{
	return a->recorder == b->recorder && a->start.index == b->start.index &&
	       a->start.partial == b->start.partial;
}

/* Whether it is right for the replay that @wanted is of, wherever it begins. */
static bool suits(const struct recording *recording, const struct wanted *wanted)
{
	if (recording->is.recorder != wanted->recorder || recording->is.timed != wanted->timed)
		return false;
	return !key_size(recording) || memcmp(recording->is.key, wanted->key + key_start(recording),
					      key_size(recording)) == 0;
}

static size_t commands_of(const struct recording *recording)
{
	const struct vk_batch *batch = recording->batch;

	return batch->pace.n_commands + (size_t)batch->n_rows * batch->vk->quirks.row_weight;
}

/* With the lock. */
static void unlink_recording(struct recordings *all, struct recording *recording)
{
	list_remove(&recording->section_link);
	list_remove(&recording->age_link);
	all->count--;
	all->n_commands -= commands_of(recording);
}

/* With the lock.  Resetting commands takes time, so those on @dead are destroyed without it. */
static void evict(struct recordings *all, struct recording *recording, struct list *dead)
{
	unlink_recording(all, recording);
	list_append(dead, &recording->age_link);
}

static void destroy_all(struct list *dead)
{
	struct recording *recording;

	list_for_each(recording, dead, age_link)
		recording_destroy(recording);
}

struct recording *recordings_take(struct recordings *all, const struct wanted *wanted)
{
	struct recording *recording;

	pthread_mutex_lock(&all->lock);
	list_for_each(recording, &wanted->section->recordings, section_link) {
		if (same_piece(&recording->is, wanted) && suits(recording, wanted)) {
			unlink_recording(all, recording);
			break;
		}
	}
	pthread_mutex_unlock(&all->lock);
	return recording;
}

void recordings_keep(struct recordings *all, struct recording *recording)
{
	struct list *siblings = &recording->is.section->recordings;
	struct list dead = LIST_INIT(dead);
	struct recording *other;
	size_t n_variants = 0;

	pthread_mutex_lock(&all->lock);
	list_prepend(siblings, &recording->section_link);
	list_append(&all->by_age, &recording->age_link);
	all->count++;
	all->n_commands += commands_of(recording);
	list_for_each(other, siblings, section_link) {
		if (same_piece(&other->is, &recording->is) && ++n_variants > MAX_VARIANTS)
			evict(all, other, &dead);
	}
	while (all->count > MAX_RECORDINGS || all->n_commands > MAX_COMMANDS)
		evict(all, list_first(&all->by_age, struct recording, age_link), &dead);
	pthread_mutex_unlock(&all->lock);
	destroy_all(&dead);
}

size_t recordings_next_start(struct recordings *all, const struct wanted *wanted)
{
	size_t next = wanted->section->end;
	struct recording *recording;

	pthread_mutex_lock(&all->lock);
	list_for_each(recording, &wanted->section->recordings, section_link) {
		const struct position *start = &recording->is.start;

		if (start->index > wanted->start.index && start->index < next && !start->partial &&
		    suits(recording, wanted))
			next = start->index;
	}
	pthread_mutex_unlock(&all->lock);
	return next;
}

void recordings_drop(struct recordings *all, struct section *section, size_t index)
{
	struct list dead = LIST_INIT(dead);
	struct recording *recording;

	pthread_mutex_lock(&all->lock);
	list_for_each(recording, &section->recordings, section_link) {
		if (recording->is.start.index >= index)
			evict(all, recording, &dead);
	}
	pthread_mutex_unlock(&all->lock);
	destroy_all(&dead);
}
