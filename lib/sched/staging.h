/* SPDX-License-Identifier: MIT */
/*
 * What a device's staged transfers share: staging buffers, each for one piece,
 * and stages, the private streams on which the device copies the pieces.
 *
 * A transfer that has a stage is always given one buffer.  Further ones, which let its
 * pieces overlap, are shared out evenly and never waited for.  A transfer gives up
 * its stage as soon as another waits for one.  Unless they need it, these calls take
 * the lock.
 */
#ifndef WEIR_SCHED_STAGING_H
#define WEIR_SCHED_STAGING_H

#include <weir.h>

#include "lib/base/list.h"

/* Small enough that a piece is still in a cache when its second copy reads it. */
#define PIECE_SIZE (512 * KiB)

struct staging_buffer {
	struct list link;
	struct weir_buffer *mapped; /* NULL where the driver takes plain host memory instead */
	char *memory;
};

struct stage {
	struct list link;
	struct weir_stream *stream;
	uint32_t n_buffers; /* that its transfer holds */
};

/* Urgent transfers have streams and a line of their own. */
struct stage_pool {
	struct list idle;
	struct list line; /* threads that wait for a stage */
};

/* Under the lock. */
struct staging {
	struct stage_pool ordinary, urgent;
	struct list idle_buffers;
	uint32_t n_stages;	  /* in use */
	uint32_t n_extra_buffers; /* in use, beyond each stage's first */
	bool closed;
};

void staging_init(struct staging *staging);
/* With the lock.  Has those that wait for a stage look again, as after the device's failure. */
void staging_wake(struct staging *staging);
/* Frees what is idle, and from now on whatever is given back. */
void staging_close(struct weir_device *device);
/* Frees idle urgent stages, which would keep a daemon's queue short for nothing. */
void staging_trim_urgent(struct weir_device *device);

/* May wait for a few pieces of other transfers. */
int stage_get(struct weir_device *device, bool urgent, struct stage **out);
/* Its work has ended, and it holds no buffer. */
void stage_put(struct stage *stage);

/* Gives NULL if the stage's transfer is to finish one of its pieces first. */
int staging_buffer_get(struct stage *stage, struct staging_buffer **out);
void staging_buffer_put(struct stage *stage, struct staging_buffer *buffer);
/* Whether another transfer waits for a stage. */
bool stage_is_wanted(const struct stage *stage);

#endif
