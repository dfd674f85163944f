/* SPDX-License-Identifier: MIT */
/* While a stream captures, its operations go into a graph instead of running. */
#ifndef WEIR_SCHED_CAPTURE_H
#define WEIR_SCHED_CAPTURE_H

#include "lib/sched/stream.h"

int capture_begin(struct weir_stream *stream);
/* Gives one of the library's references, not a handle.  The driver gets a @deferred one later. */
int capture_end(struct weir_stream *stream, bool deferred, struct weir_graph **out);
/* Likewise. */
int capture_add_slot(struct weir_stream *stream, struct weir_buffer **out);
int capture_open_launch(struct weir_stream *stream);
/* For a launch with no groups, which matters only if it is to be open. */
int capture_empty_launch(struct weir_stream *stream, const struct weir_op *op);
/* For @what, which uses a slot anywhere but in its capture. */
int slot_refuse(const char *what);
/* Whether the capture that @stream is in, if any, added @slot. */
bool capture_has_slot(const struct weir_stream *stream, const struct weir_buffer *slot);

/* These need the lock. */

int capture_add(struct weir_stream *stream, const struct weir_op *op);
/* Makes the thread's failure, @status, the result of a capture if there is one.  Returns it. */
int capture_spoil(struct weir_stream *stream, int status);
/* For a call that cannot be captured: -EBUSY if @stream is capturing, which spoils the capture. */
int capture_refuse(struct weir_stream *stream, const char *call);

#endif
