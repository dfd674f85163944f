/* SPDX-License-Identifier: MIT */
/* The ways in which a transfer's bytes can reach their file, and the choice among them. */
#ifndef WEIR_IO_METHOD_H
#define WEIR_IO_METHOD_H

#include "lib/io/file-private.h"

enum io_method {
	IO_BUFFERED, /* through the page cache */
	IO_IN_PLACE, /* a direct read into the destination */
	IO_BOUNCED,  /* a direct read into a bounce buffer, and a copy */
};

struct io_range {
	char *memory;
	uint64_t offset; /* in the file */
	size_t size;
};

/* What one transfer has found out about its file and its memory. */
struct io_methods {
	struct io_file *file;
	const struct io_transfer_opts *opts;

	int buffered_fd; /* -1 if there is only the caller's O_DIRECT descriptor */
	int direct_fd;	 /* -1 until it is needed */
	bool may_direct, may_in_place;
	size_t alignment; /* of direct reads */

	/* The part of the file that the last look at the page cache spoke for. */
	uint64_t window_end;
	bool window_cached;
};

int io_methods_init(struct io_methods *methods, struct io_file *file,
		    const struct io_transfer_opts *opts);
void io_methods_fini(struct io_methods *methods);

/* Whether the bytes from @offset on had better be read directly.  Offsets must not go back. */
bool io_methods_prefer_direct(struct io_methods *methods, uint64_t offset);
/* Picks the method for the start of @range, and shortens it to what that method can move. */
enum io_method io_methods_choose(struct io_methods *methods, bool prefer_direct,
				 struct io_range *range);
/* Tells the transfer's owner of @fallback.  The reason is the thread's message. */
void io_report_fallback(const struct io_transfer_opts *opts, enum weir_fallback fallback);

#endif
