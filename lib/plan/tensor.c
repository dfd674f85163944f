// SPDX-License-Identifier: MIT
/* The table of element types, and the sizes and descriptions of shapes. */
#include <string.h>

#include "lib/base/sized.h"
#include "lib/plan/tensor.h"

static const struct {
	const char *names[N_SPELLINGS];
	unsigned int size;
} dtypes[] = {
	[WEIR_DTYPE_F16] = { { "f16", "F16", "f2" }, 2 },
	/* NumPy has no such type; the ml_dtypes package saves it as two opaque bytes. */
	[WEIR_DTYPE_BF16] = { { "bf16", "BF16", "V2" }, 2 },
	[WEIR_DTYPE_F32] = { { "f32", "F32", "f4" }, 4 },
	[WEIR_DTYPE_F64] = { { "f64", "F64", "f8" }, 8 },
	[WEIR_DTYPE_I8] = { { "i8", "I8", "i1" }, 1 },
	[WEIR_DTYPE_I16] = { { "i16", "I16", "i2" }, 2 },
	[WEIR_DTYPE_I32] = { { "i32", "I32", "i4" }, 4 },
	[WEIR_DTYPE_I64] = { { "i64", "I64", "i8" }, 8 },
	[WEIR_DTYPE_U8] = { { "u8", "U8", "u1" }, 1 },
	[WEIR_DTYPE_U16] = { { "u16", "U16", "u2" }, 2 },
	[WEIR_DTYPE_U32] = { { "u32", "U32", "u4" }, 4 },
	[WEIR_DTYPE_U64] = { { "u64", "U64", "u8" }, 8 },
	[WEIR_DTYPE_BOOL] = { { "bool", "BOOL", "b1" }, 1 },
};

const char *weir_dtype_name(enum weir_dtype dtype)
{
	return (size_t)dtype < ARRAY_SIZE(dtypes) ? dtypes[dtype].names[SPELLING_PLAN] : NULL;
}

enum weir_dtype dtype_find(enum dtype_spelling spelling, const char *name)
{
	for (size_t i = 1; i < ARRAY_SIZE(dtypes); i++)
		if (!strcmp(dtypes[i].names[spelling], name))
			return i;
	return 0;
}

int dtype_parse(const char *name, uint32_t *dtype)
{
	struct phrase known = { "" };

	*dtype = dtype_find(SPELLING_PLAN, name);
	if (*dtype)
		return 0;
	for (size_t i = 1; i < ARRAY_SIZE(dtypes); i++)
		phrase_list_add(&known, weir_dtype_name(i));
	return fail(-EINVAL, "found the type %s, expected one of %s", quote(name).text, known.text);
}

const char *dtype_spell(enum dtype_spelling spelling, enum weir_dtype dtype)
{
	return dtypes[dtype].names[spelling];
}

unsigned int dtype_size(enum weir_dtype dtype)
{
	return dtypes[dtype].size;
}

int tensor_measure(const struct weir_tensor *tensor, uint64_t *bytes)
{
	uint64_t product = dtype_size(tensor->dtype);
	bool empty = false;

	for (uint32_t i = 0; i < tensor->rank; i++) {
		if (!tensor->shape[i])
			empty = true;
		else if (__builtin_mul_overflow(product, tensor->shape[i], &product) ||
			 product > MAX_BYTES)
			return fail(-E2BIG, "%s is too large: expected under 2^63 bytes",
				    tensor_describe(tensor).text);
	}
	*bytes = empty ? 0 : product;
	return 0;
}

int tensor_query(const struct weir_tensor *tensor, struct weir_slice slice,
		 struct weir_tensor_info *info)
{
	struct weir_tensor_info ours = {
		.slice = slice,
		.dtype = tensor->dtype,
		.rank = tensor->rank,
	};

	memcpy(ours.shape, tensor->shape, tensor->rank * sizeof(*ours.shape));
	return sized_write(info, &ours, sizeof(ours), "query");
}

bool tensor_same_shape(const struct weir_tensor *a, const struct weir_tensor *b)
{
	return a->rank == b->rank && !memcmp(a->shape, b->shape, a->rank * sizeof(a->shape[0]));
}

struct phrase tensor_dimensions(const struct weir_tensor *tensor)
{
	struct phrase list = { "" };

	_Static_assert(sizeof(list.text) > WEIR_MAX_RANK * sizeof("18446744073709551615, ") + 8,
		       "a shape is never cut short");
	for (uint32_t i = 0; i < tensor->rank; i++)
		phrase_list_add(&list, phrase("%" PRIu64, tensor->shape[i]).text);
	return list;
}

struct phrase tensor_describe(const struct weir_tensor *tensor)
{
	return phrase("%s [%s]", weir_dtype_name(tensor->dtype), tensor_dimensions(tensor).text);
}
