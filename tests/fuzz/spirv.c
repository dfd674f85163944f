// SPDX-License-Identifier: MIT
/* Fuzzes SPIR-V reflection. */
#include <string.h>

#include "lib/spirv/reflect.h"
#include "tests/fuzz/fuzz.h"

static void reflect(const uint32_t *words, size_t n_words, const struct weir_kernel_opts *opts)
{
	struct spirv_info info;

	if (spirv_reflect(words, n_words, opts, &info) < 0)
		return;
	require(strlen(info.entry) < n_words * sizeof(*words));
	require(info.n_bindings <= SPIRV_MAX_BINDINGS);
	for (uint32_t i = 0; i < info.n_bindings; i++) {
		require(info.bindings[i].index <= SPIRV_MAX_INDEX);
		require(i == 0 || info.bindings[i - 1].index < info.bindings[i].index);
	}
	for (uint32_t i = 0; i < info.n_extensions; i++)
		require(strlen(info.extensions[i]) < n_words * sizeof(*words));
	spirv_info_free(&info);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct weir_constant constant = { .size = sizeof(uint32_t) };
	struct weir_kernel_opts opts = { .size = sizeof(opts) };
	uint32_t *words;
	size_t n_words;

	if (spirv_copy(data, size, &words, &n_words) < 0)
		return 0;
	reflect(words, n_words, &opts);

	/* The header's generator word means nothing to reflection, so it can be the value. */
	constant.bits = n_words > 2 ? words[2] : 0;
	opts.entry = "main";
	opts.constants = &constant;
	opts.n_constants = 1;
	reflect(words, n_words, &opts);
	free(words);
	return 0;
}
