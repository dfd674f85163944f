/* SPDX-License-Identifier: MIT */
/* What a transfer needs to know about its file. */
#ifndef WEIR_IO_FILE_PRIVATE_H
#define WEIR_IO_FILE_PRIVATE_H

#include <sys/stat.h>

#include "lib/base/list.h"
#include "lib/io/file.h"

enum io_reopen {
	IO_REOPEN_BUFFERED,
	IO_REOPEN_DIRECT,
	IO_N_REOPENS,
};

struct io_reopened {
	int fd;
	unsigned int refs; /* while there are none, @fd means nothing */
};

struct io_file {
	struct list link;
	unsigned int refs;
	int fd; /* a duplicate: the caller can still change its flags */
	int flags;
	bool write;
	struct stat stat;
	struct io_reopened reopened[IO_N_REOPENS];
};

/* Whether the file has a page cache, and no state that belongs to one descriptor. */
static inline bool io_file_is_storage(const struct io_file *file)
{
	return S_ISREG(file->stat.st_mode) || S_ISBLK(file->stat.st_mode);
}

/*
 * A descriptor whose flags the caller of the library cannot change, shared by the
 * file's running transfers; or a negative errno, with no message.
 */
int io_file_reopened_get(struct io_file *file, enum io_reopen how);
void io_file_reopened_put(struct io_file *file, enum io_reopen how);
/* What O_DIRECT asks of addresses, offsets and sizes. */
size_t io_file_direct_alignment(const struct io_file *file);
/* A guess at whether most of a range is in the page cache.  @fd is not O_DIRECT. */
bool io_file_is_cached(const struct io_file *file, int fd, uint64_t offset, uint64_t size);
/* Sets the message for @code, met at @offset, and returns the code to pass on. */
int io_file_fail(const struct io_file *file, int code, uint64_t offset);
/* The same for a file that ends before @end. */
int io_file_fail_short(const struct io_file *file, uint64_t end);

#endif
