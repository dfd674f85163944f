/* SPDX-License-Identifier: MIT */
/*
 * Descriptors that queued work can keep open: of its files, fences and shared
 * buffers.  They never use up the last of RLIMIT_NOFILE, which is left to the
 * program and to work that is running.
 */
#ifndef WEIR_IO_HELD_FD_H
#define WEIR_IO_HELD_FD_H

#include <stdbool.h>

/* A duplicate of @fd.  -EAGAIN if there is no room for one until others have been closed. */
int io_held_fd_open(int fd);
void io_held_fd_close(int fd);
/* Whether @fd, just opened, is among the very last.  Work that can do without it should. */
bool io_fd_is_scarce(int fd);

#endif
