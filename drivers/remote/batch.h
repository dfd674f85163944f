/* SPDX-License-Identifier: MIT */
/* A stream's operations, gathered into frames of bounded size.  As in struct driver. */
#ifndef WEIR_REMOTE_BATCH_H
#define WEIR_REMOTE_BATCH_H

#include "lib/op/driver.h"

enum route remote_route(struct driver_stream *base, const struct weir_op *op);
int remote_batch_open(struct driver_stream *base, const struct weir_op *op, struct batch **out);
int remote_batch_add(struct batch *base, const struct weir_op *op);
int remote_batch_submit(struct batch *base);
int remote_batch_retire(struct batch *base, bool ran);

#endif
