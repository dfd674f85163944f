// SPDX-License-Identifier: MIT
/* Fuzzes the reader of .npy files. */
#include "lib/plan/npy.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct source source = { fuzz_file(data, size), size };
	struct weir_tensor expected = { .dtype = WEIR_DTYPE_U8, .bytes = 1 };
	struct npy_header header;
	void *array;

	if (npy_read_header(&source, &header) < 0)
		return 0;
	require(header.data_offset <= size);
	/* Expect what the header says, or the data would hardly ever be reached. */
	if (header.tensor.dtype)
		expected = header.tensor;
	if (tensor_measure(&expected, &expected.bytes) < 0 || expected.bytes > 2 * size)
		return 0;
	array = malloc(expected.bytes);
	if (npy_read_data(&source, &header, &expected, array) == 0)
		require(header.data_offset + expected.bytes == size);
	free(array);
	return 0;
}
