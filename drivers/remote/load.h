/* SPDX-License-Identifier: MIT */
/* Pieces of loads.  As in struct driver. */
#ifndef WEIR_REMOTE_LOAD_H
#define WEIR_REMOTE_LOAD_H

#include "lib/op/driver.h"

int remote_load_start(struct driver_stream *base, struct load_piece *piece);
int remote_load_finish(struct driver_stream *base, struct load_piece *piece);

#endif
