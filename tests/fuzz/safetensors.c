// SPDX-License-Identifier: MIT
/* Fuzzes the reader of safetensors files. */
#include "lib/plan/safetensors.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct source source = { fuzz_file(data, size), size };
	struct stored_tensor stored;
	struct safetensors file;
	const char *name;
	json_t *entry;

	if (safetensors_read(&source, &file) < 0)
		return 0;
	json_object_foreach(file.header, name, entry) {
		require(safetensors_find(&file, name, &stored) == 0);
		require(stored.file_offset >= file.data_offset && stored.file_offset <= size);
		require(stored.tensor.bytes <= size - stored.file_offset);
	}
	require(safetensors_find(&file, "__metadata__", &stored) == -ENOENT);
	safetensors_fini(&file);
	return 0;
}
