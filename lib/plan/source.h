/* SPDX-License-Identifier: MIT */
/* A file that is being read.  Messages from here on leave naming it to whoever opened it. */
#ifndef WEIR_PLAN_SOURCE_H
#define WEIR_PLAN_SOURCE_H

#include <stdlib.h>

#include "lib/plan/phrase.h"

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct source {
	int fd; /* -1 when closed */
	uint64_t size;
};

/* The path, to be freed, of what the file at @path calls @name. */
int path_beside(const char *path, const char *name, char **out);

/* Regular files only; it does not wait for a FIFO's writer. */
int source_open(struct source *source, const char *path);
void source_close(struct source *source);

/* -ENODATA unless the file reaches the end of @what, @size bytes at @offset. */
int source_require(const struct source *source, const char *what, uint64_t offset, uint64_t size);
/* Reads exactly @size bytes. */
int source_read(const struct source *source, uint64_t offset, void *data, size_t size);
/* Reads @what, which may have up to @limit bytes, into memory to be freed, and adds a NUL. */
int source_load(const struct source *source, const char *what, uint64_t offset, uint64_t size,
		size_t limit, char **out);
/* Reads the first @size bytes, with zeros for those that the file lacks. */
int source_peek(const struct source *source, void *head, size_t size);

/* Sets a message that says what the file seems to be instead of @expected. */
void source_explain(const struct source *source, const char *expected);
#define source_refuse(source, expected) (source_explain(source, expected), -EINVAL)

/* Fails with errno's text alone, for a caller to name the file. */
static inline int fail_with_errno(void)
{
	return fail(error_from_outside(-errno), "%m");
}

static inline uint64_t little_endian(const uint8_t *bytes, size_t size)
{
	uint64_t value = 0;

	while (size--)
		value = value << 8 | bytes[size];
	return value;
}

#endif
