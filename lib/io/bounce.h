/* SPDX-License-Identifier: MIT */
/*
 * The process's bounce buffers: memory that a direct read fills when it cannot
 * fill its destination.  Each is held for one request.  They start on a page,
 * and no fork() shares them.
 */
#ifndef WEIR_IO_BOUNCE_H
#define WEIR_IO_BOUNCE_H

#include <stdatomic.h>

#include "lib/base/util.h"

#define IO_BOUNCE_SIZE (256 * KiB)

/*
 * Never waits: *@out is NULL once half of the buffers are in use.  The other
 * half are for io_bounce_alloc(), so a transfer may keep these while its thread
 * does something else.
 */
int io_bounce_try_alloc(char **out);
/*
 * Waits in line, at the front if @urgent.  The caller must free the buffer as
 * soon as one read has filled it.  *@out is NULL if *@cancel is set, or if no
 * buffer has come back for so long that the reads which hold them must be stuck.
 */
int io_bounce_alloc(bool urgent, const atomic_int *cancel, char **out);
void io_bounce_free(char *buffer);

#endif
