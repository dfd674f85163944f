/* SPDX-License-Identifier: MIT */
/* The CPU's access to a buffer that lies in a dma-buf. */
#ifndef WEIR_OP_DMA_BUF_H
#define WEIR_OP_DMA_BUF_H

#include <linux/dma-buf.h>
#include <poll.h>

#include "lib/op/buffer.h"

/* A write may cover a part of a cache line, whose rest has to be fresh. */
static inline uint32_t dma_buf_sync_flags(bool write)
{
	return write ? DMA_BUF_SYNC_RW : DMA_BUF_SYNC_READ;
}

/* A dma-buf polls as ready for an access once its implicit fences allow that. */
static inline short dma_buf_poll_events(bool write)
{
	return write ? POLLOUT : POLLIN;
}

/* 0 or a negative errno, with no message.  It is tried again after a signal. */
int dma_buf_ioctl(int fd, unsigned long code, void *argument);
/* 0 if @fd is not open. */
uint64_t dma_buf_inode(int fd);

/* A driver's access_begin() and access_end() for a dma-buf that it has mapped. */
int dma_buf_access_begin(const struct weir_slice *slice, bool write);
int dma_buf_access_end(const struct weir_slice *slice, bool write);

#endif
