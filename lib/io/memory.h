/* SPDX-License-Identifier: MIT */
/* Memory that a daemon shares with its client.  Neither can shrink it under the other. */
#ifndef WEIR_IO_MEMORY_H
#define WEIR_IO_MEMORY_H

#include <stddef.h>

/* Makes and maps @size bytes of zeros.  Returns their descriptor. */
int io_memory_create(const char *name, size_t size, void **out);
/* Maps what the other end made: such memory, or a dma-buf.  Both are undone by munmap(). */
int io_memory_map(int fd, size_t size, void **out);

#endif
