/* SPDX-License-Identifier: MIT */
/* Moves bytes between files and memory, many requests at a time: by io_uring, else by threads. */
#ifndef WEIR_IO_FILE_H
#define WEIR_IO_FILE_H

#include <stdatomic.h>
#include <weir.h>

#include "lib/base/util.h"

struct io_file;
struct io_transfer;

/* 0 if this process can use io_uring; else the message says why not and what would mend it. */
int io_probe_uring(void);

/*
 * Takes hold of the file behind @fd, refusing one that cannot be read, or written,
 * at an offset.  A file that is already held for the same use is
 * shared, so that a thousand loads do not cost a thousand descriptors.  -EAGAIN
 * if too many are held.
 */
int io_file_open(int fd, bool write, struct io_file **out);
void io_file_get(struct io_file *file);
void io_file_put(struct io_file *file);

struct io_transfer_opts {
	uint64_t offset, size; /* the part of the file that the spans will cover */
	bool uring;
	bool urgent;		    /* goes first where transfers wait for each other */
	bool fork_unsafe;	    /* the spans' memory is, so no direct read may aim at it */
	const atomic_int *cancel;   /* once it is not 0, waits soon give -ECANCELED */
	_Atomic uint64_t *progress; /* grows as bytes move */
	void (*fell_back)(void *user, enum weir_fallback fallback, const char *reason);
	void *user;
};

#define IO_MAX_SPANS 16
/*
 * A load of this size may be read directly into the whole pages of its spans, so
 * those must be safe from a fork(): a shared mapping, or advised as in pages.h.
 * Smaller ones are better served by the page cache's read-ahead.
 */
#define IO_DIRECT_MIN (1 * MiB)

/* One library thread uses a transfer from open to close. */
int io_transfer_open(struct io_file *file, const struct io_transfer_opts *opts,
		     struct io_transfer **out);
/* Starts on a span of any size and alignment.  IO_MAX_SPANS may be unfinished. */
void io_transfer_add(struct io_transfer *transfer, void *memory, uint64_t offset, size_t size);
/* Finishes the oldest span, keeping the later ones moving. */
int io_transfer_wait(struct io_transfer *transfer);
/* On return nothing touches the spans' memory, even after a failure. */
void io_transfer_close(struct io_transfer *transfer);

#endif
