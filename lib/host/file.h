/* SPDX-License-Identifier: MIT */
/* The file's side of a load or a store.  One library thread uses it from open to close. */
#ifndef WEIR_HOST_FILE_H
#define WEIR_HOST_FILE_H

#include "lib/host/end.h"
#include "lib/io/file.h"
#include "lib/op/op.h"

struct file_end {
	struct host_end end;
	struct io_transfer *transfer;
	uint64_t offset;
	_Atomic uint64_t moved; /* where no other count is given */
};

/* *@progress grows as bytes move. */
int file_end_open(struct file_end *file, const struct weir_op *op, bool urgent,
		  _Atomic uint64_t *progress);
/* For pieces that come from malloc(). */
int file_end_open_for_heap(struct file_end *file, const struct weir_op *op, bool urgent);
void file_end_close(struct file_end *file);

/* Moves all of @op's bytes, straight through its buffer's host address. */
int file_move_in_place(struct file_end *file, const struct weir_op *op);

#endif
