/* SPDX-License-Identifier: MIT */
/* Host memory by the page: for files to be read into, and how much there is. */
#ifndef WEIR_PAGES_H
#define WEIR_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Asks for huge pages, which spare a load most of its page faults, and keeps the
 * memory from a child, whose fork would turn pages under I/O into copies.  Only
 * pages wholly inside the range are touched, and a refusal is harmless.
 */
void pages_advise(void *memory, size_t size);
/* Before memory that was advised goes back to an allocator. */
void pages_unadvise(void *memory, size_t size);

/* Whole pages, advised.  NULL without memory. */
void *pages_alloc(size_t size);
void pages_free(void *memory, size_t size);

/* The bytes that Linux expects to find for a program without swapping. */
uint64_t pages_available(void);
/* Whether all of the range has a mapping. */
bool pages_are_mapped(void *memory, size_t size);

#endif
