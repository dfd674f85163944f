/* SPDX-License-Identifier: MIT */
/* The head of each object of a device, and the parts of three objects that a driver may see. */
#ifndef WEIR_OP_OBJECT_H
#define WEIR_OP_OBJECT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <weir.h>

#include "lib/base/label.h"

struct object {
	struct weir_device *device;
	struct label label;

	/* Its lifetime, which only lib/sched/object.h touches. */
	atomic_size_t refs;
	void (*destroy)(struct object *object);
	struct object *next_dead;
	struct leak *leak; /* the checker's */
};

/* NULL for NULL. */
#define object_of(owner) ((owner) ? &(owner)->object : NULL)

/* For messages, within one expression. */
#define name_of(owner) label_name(&(owner)->object.label).text

/* The library's own stream: it carries staged pieces, on the transfer queue if there is one. */
#define STREAM_STAGING (1u << 31)

struct driver_stream {
	struct weir_device *device;
	const struct label *label;
	uint32_t flags;
	uint32_t queue; /* below the device's n_queues, or its transfer queue */

	/* These change only on the thread that runs the stream. */
	uint32_t resets; /* when it grows, drop what is left of a half-issued operation */
	size_t replayed; /* the operations of a half-issued replay that are issued */
	bool timed;	 /* a timer on the device's clock may be running at this point */

	/* The driver's to set. */
	uint32_t reported_queue; /* the same as queue at first */
	void *priv;
};

struct driver_fence {
	struct label label;
	uint32_t queue;	 /* of the stream that it was recorded on */
	uint64_t ticket; /* of the batch before it, once that is submitted */
};

struct driver_timer {
	struct object object;
	enum weir_clock clock; /* the one that it really uses */
	void *priv;
};

#endif
