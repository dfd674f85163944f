/* SPDX-License-Identifier: MIT */
/* A device, without its scheduling: what it is, how it was opened, and whether it has failed. */
#ifndef WEIR_OP_DEVICE_H
#define WEIR_OP_DEVICE_H

#include <stdatomic.h>
#include <weir.h>

#include "lib/base/error.h"
#include "lib/base/fork.h"
#include "lib/base/label.h"

#define N_FALLBACKS (WEIR_FALLBACK_WEAK_BOUNDS + 1)
#define MAX_MATRIX_SHAPES 64

/* $WEIR_DEBUG, as it was when the device opened. */
enum debug_flags {
	DEBUG_STAGED = 1 << 0,
	DEBUG_NO_URING = 1 << 1,
	DEBUG_NO_TIMESTAMPS = 1 << 2,
	DEBUG_LAZY = 1 << 3,
	DEBUG_CHECK = 1 << 4,
	DEBUG_TRACE = 1 << 5, /* from $WEIR_TRACE */
	DEBUG_FATAL = 1 << 6, /* with DEBUG_CHECK */
};

struct weir_device {
	const struct driver *driver;
	const struct driver_events *events;
	uint32_t debug;
	struct label label;
	unsigned int generation; /* of the process that opened it */

	/* The driver's to set in open(). */
	void *priv;
	struct weir_device_info info;
	struct weir_matrix_shape matrix_shapes[MAX_MATRIX_SHAPES];
	uint32_t n_queues;   /* to spread streams over; those of info, or 1 for a connection */
	bool transfer_queue; /* one more follows them, for staged copies */
	bool has_staging;    /* it makes BUFFER_STAGING buffers */
	bool creates_many;   /* its driver does so faster than one by one */
	bool keeps_loads;    /* it takes LOAD_OFFER and LOAD_KEEP */
	uint32_t depth;	     /* batches that a stream may have in flight */

	/* Any thread may read these. */
	atomic_int status;	    /* 0 until it has failed */
	struct failure failure;	    /* complete before the status is set, and then fixed */
	atomic_size_t busy_streams; /* those with work that has not retired */
	_Atomic uint64_t n_buffers, buffer_bytes;
	char *_Atomic fallbacks[N_FALLBACKS]; /* the reason for each that is in effect */
};

static inline bool device_inherited(const struct weir_device *device)
{
	return is_inherited(device->generation);
}

/* -EINVAL for NULL, -ECHILD after a fork.  @call names the caller in the message. */
int device_check(const struct weir_device *device, const char *call);
/* The same, and the device's failure if it has failed. */
int device_check_alive(struct weir_device *device, const char *call);

/* Puts @fallback into effect and warns, the first time only. */
void device_fall_back(struct weir_device *device, enum weir_fallback fallback, const char *reason);
void device_free_fallbacks(struct weir_device *device);

#endif
