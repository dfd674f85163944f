/* SPDX-License-Identifier: MIT */
/*
 * A recording is a batch that holds a piece of a graph, and is submitted again as it is.
 *
 * It is a primary command buffer that one replay uses at a time, and a replay that finds
 * it in flight records a twin.  Simultaneous use would save that little memory, but RADV
 * cannot chain such command buffers, and PanVK on job-manager GPUs rewrites their jobs at
 * each submission.  Secondary ones would leave a primary to record for each replay, into
 * which V3DV clones every job and PanVK on those GPUs records every command again.
 *
 * A recording holds no buffer.  Its key has their ids, so once one is released the
 * recording matches no replay, and is only ever reset.
 */
#ifndef WEIR_VULKAN_RECORDING_H
#define WEIR_VULKAN_RECORDING_H

#include <pthread.h>

#include "drivers/vulkan/record/section.h"

struct vk_batch;
struct vk_recorder;

/* In a graph. */
struct position {
	size_t index;
	uint64_t partial; /* bytes of that operation that lie before it */
};

/* What a replay needs next.  A recording for it has the same, and its own part of the key. */
struct wanted {
	struct section *section;
	const struct vk_recorder *recorder;
	bool timed; /* it has time stamps at its ends */
	struct position start;
	uint64_t *key;
};

struct recording {
	struct wanted is;
	struct position end;
	struct vk_batch *batch;
	bool complete; /* it holds a whole piece, up to its end */
	struct list section_link, age_link;
};

/* A device's recordings that are not in use. */
struct recordings {
	pthread_mutex_t lock;
	struct list by_age; /* the oldest first */
	size_t count, n_commands;
};

void recordings_init(struct recordings *all);

/* It has no batch yet, and will own the key once it has. */
int recording_create(const struct wanted *wanted, struct recording **out);
/* Sets its end, and cuts the key down to its own part. */
void recording_complete(struct recording *recording, struct position end);
/* Its batch goes back to its recorder. */
void recording_destroy(struct recording *recording);

/* Takes one that is as @wanted, or gives NULL. */
struct recording *recordings_take(struct recordings *all, const struct wanted *wanted);
/* Keeps one that has run, and destroys the oldest to stay within bounds. */
void recordings_keep(struct recordings *all, struct recording *recording);
/* The next operation where one begins that the same replay could use, or the section's end. */
size_t recordings_next_start(struct recordings *all, const struct wanted *wanted);
/* Destroys those of @section that begin at operation @index or later. */
void recordings_drop(struct recordings *all, struct section *section, size_t index);

#endif
