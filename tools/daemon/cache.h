/* SPDX-License-Identifier: MIT */
/*
 * One owner's part of the cache on disk.  An entry is a file that is named by the digest of its
 * bytes, which are checked whenever they are read.  So nothing needs to be synced or repaired,
 * and no failure here is worse than a miss.  Any thread may call these.
 */
#ifndef WEIR_DAEMON_CACHE_H
#define WEIR_DAEMON_CACHE_H

#include "lib/wire/codec.h"

/* The kind of entry that a client's data is. */
#define CACHE_DATA "data"

#define cache_refuse() fail(-ENOENT, "the cache lacks it")

struct cache;

/* Makes @path if need be, and returns its descriptor. */
int cache_open_folder(const char *path);
/* All owners' entries together take at most @limit bytes. */
int cache_open(const char *path, uint64_t limit, const char *owner, struct cache **out);
void cache_close(struct cache *cache);

/* The entry's size, or 0 if there is none. */
uint64_t cache_find(struct cache *cache, const struct weir_wire_digest *digest, const char *kind);
/* Has the kernel start reading it from the disk. */
void cache_prefetch(struct cache *cache, const struct weir_wire_digest *digest, const char *kind);
/* Whether @memory now has the @size bytes that have @digest.  If not, it has zeros. */
bool cache_read(struct cache *cache, const struct weir_wire_digest *digest, const char *kind,
		void *memory, size_t size);
void cache_keep(struct cache *cache, const char *kind, const void *bytes, size_t size);

#endif
