/* SPDX-License-Identifier: MIT */
/*
 * The daemon keeps a timer from its start until its stop.  One that is released in
 * between still needs that stop, so the next batch of its stream carries one.
 */
#ifndef WEIR_REMOTE_TIMERS_H
#define WEIR_REMOTE_TIMERS_H

#include "drivers/remote/connection.h"

/* After a start or a stop of @timer has gone into @batch.  Noting a start needs memory. */
int timers_note_start(struct remote_batch *batch, struct driver_timer *timer);
void timers_note_stop(struct remote_batch *batch, struct driver_timer *timer);
/* Gives the name of a released timer that is running on @batch's stream, and forgets it; or 0. */
uint64_t timers_take_released(struct remote_batch *batch);
/* The daemon has dropped @stream's timers itself, or is about to. */
void timers_forget(struct connection *connection, struct remote_stream *stream);

void remote_timer_destroy(struct driver_timer *timer);

#endif
