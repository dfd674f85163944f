/* SPDX-License-Identifier: MIT */
/* Access to the caller's memory that fails, rather than crashes, if it is gone. */
#ifndef WEIR_CHECK_PEEK_H
#define WEIR_CHECK_PEEK_H

#include "lib/base/util.h"

/* A device's memory may be mapped although the calls below fail on it. */
bool peek_is_mapped(const void *memory, size_t size);
/* Whether any of it lies in a MAP_SHARED mapping.  Without /proc, it may. */
bool peek_is_shared(const void *memory, size_t size);

bool peek(void *ours, const void *theirs, size_t size);
bool poke(void *theirs, const void *ours, size_t size);
bool peek_checksum(const void *theirs, size_t size, uint64_t *sum);
bool poke_poison(void *theirs, size_t size);

#endif
