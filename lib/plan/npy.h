/* SPDX-License-Identifier: MIT */
/* NumPy's .npy files: a header that describes one array, and then its data. */
#ifndef WEIR_PLAN_NPY_H
#define WEIR_PLAN_NPY_H

#include "lib/plan/source.h"
#include "lib/plan/tensor.h"

#define NPY_MAGIC "\x93NUMPY"
#define NPY_MAGIC_SIZE 6
#define NPY_MAX_HEADER (1 << 20)

struct npy_header {
	struct weir_tensor tensor; /* its dtype is 0 if plans have no such type */
	char descr[32];		   /* the type as the file spells it */
	bool swapped;		   /* not in the host's byte order */
	bool fortran_order;
	uint64_t data_offset;
};

int npy_read_header(const struct source *source, struct npy_header *header);
/* Reads the array into @data in C order, if it has @expected's type and shape. */
int npy_read_data(const struct source *source, const struct npy_header *header,
		  const struct weir_tensor *expected, void *data);

#endif
