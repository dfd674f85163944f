// SPDX-License-Identifier: MIT
/* Takes a copy of a caller's SPIR-V, and says what the bytes seem to be if they are not that. */
#include <spirv/unified1/spirv.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/error.h"
#include "lib/spirv/reflect.h"

#define SNIFF_SIZE 4096

static bool has(const void *bytes, size_t size, const char *text)
{
	return memmem(bytes, size, text, strlen(text));
}

static bool is_text(const unsigned char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] < '\t' || (bytes[i] > '\r' && bytes[i] < ' '))
			return false;
	return true;
}

static int refuse_other_file(const unsigned char *bytes, size_t size)
{
	const char *found = "text";

	size = min_u64(size, SNIFF_SIZE);
	/* A string may have been passed with its terminator. */
	if (size > 1 && !bytes[size - 1])
		size--;

	if (!is_text(bytes, size))
		found = "other data: the magic number 0x07230203 is missing";
	else if (has(bytes, size, "git-lfs"))
		found = "a Git LFS pointer: fetch the file with 'git lfs pull'";
	else if (has(bytes, size, "OpCapability") || has(bytes, size, "; SPIR-V"))
		found = "SPIR-V assembly text: assemble it with spirv-as";
	else if (has(bytes, size, "#version") || has(bytes, size, "local_size_x"))
		found = "GLSL text: compile it with 'glslangValidator -V'";
	return fail(-EINVAL, "expected a SPIR-V binary, found %s", found);
}

int spirv_copy(const void *module, size_t size, uint32_t **words, size_t *n_words)
{
	uint32_t magic = 0, *copy;

	if (!size)
		return fail(-EINVAL, "expected a SPIR-V binary, found an empty file");
	if (!module)
		return fail(-EINVAL, "the SPIR-V module is NULL");
	memcpy(&magic, module, min_u64(size, sizeof(magic)));
	if (magic != SpvMagicNumber && __builtin_bswap32(magic) != SpvMagicNumber)
		return refuse_other_file(module, size);
	if (size > SPIRV_MAX_SIZE)
		return fail(-E2BIG, "the SPIR-V module has %zu bytes; the limit is %zu", size,
			    (size_t)SPIRV_MAX_SIZE);
	if (size % sizeof(*copy))
		return fail(-EINVAL, "truncated SPIR-V: %zu bytes are not whole words", size);

	copy = malloc(size);
	if (!copy)
		return fail_memory();
	memcpy(copy, module, size);
	*words = copy;
	*n_words = size / sizeof(*copy);
	if (magic != SpvMagicNumber)
		for (size_t i = 0; i < *n_words; i++)
			copy[i] = __builtin_bswap32(copy[i]);
	return 0;
}
