/* SPDX-License-Identifier: MIT */
/*
 * A staged transfer, for a buffer that the host cannot reach.  It goes in pieces, and
 * the device copies some while the host fills or empties others.  On return neither
 * is using the slice or the host's end, even after a failure.
 */
#ifndef WEIR_SCHED_STAGE_H
#define WEIR_SCHED_STAGE_H

#include <weir.h>

#include "lib/host/end.h"

int stage_upload(const struct weir_slice *dst, struct host_end *source, bool urgent);
int stage_download(const struct weir_slice *src, struct host_end *sink, bool urgent);

#endif
