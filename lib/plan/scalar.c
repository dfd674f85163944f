// SPDX-License-Identifier: MIT
/* Turns a plan's typed numbers into the bits that a kernel gets. */
#include <string.h>

#include "lib/plan/scalar.h"

#define DOUBLE_FRACTION 52
#define DOUBLE_BIAS 1023

/* Rounds a double's @bits to a narrower IEEE format, ties to even.  False if it overflows. */
static bool narrow(uint64_t *bits, int exponent_width, int fraction_width)
{
	const uint64_t one = 1, implied = one << DOUBLE_FRACTION;
	int lowest = 2 - (1 << (exponent_width - 1)), shift = DOUBLE_FRACTION - fraction_width;
	int exponent = (int)(*bits >> DOUBLE_FRACTION & 0x7ff) - DOUBLE_BIAS;
	uint64_t significand = (*bits & (implied - 1)) | implied, magnitude = 0;

	if (exponent < lowest) {
		shift += lowest - exponent;
		exponent = lowest;
	}
	if (shift < 64) {
		significand += (one << (shift - 1)) - 1 + (significand >> shift & 1);
		/* The implied bit, and any carry out of it, add to the exponent. */
		magnitude = ((uint64_t)(exponent - lowest) << fraction_width) +
			    (significand >> shift);
	}
	*bits = *bits >> 63 << (exponent_width + fraction_width) | magnitude;
	return magnitude >> fraction_width < (one << exponent_width) - 1;
}

static int parse_float(const json_t *value, enum weir_dtype dtype, uint64_t *bits)
{
	double real;
	int r = doc_real(value, &real);

	if (r < 0)
		return r;
	memcpy(bits, &real, sizeof(*bits));
	if ((dtype == WEIR_DTYPE_F16 && !narrow(bits, 5, 10)) ||
	    (dtype == WEIR_DTYPE_BF16 && !narrow(bits, 8, 7)) ||
	    (dtype == WEIR_DTYPE_F32 && !narrow(bits, 8, 23)))
		return doc_refuse(value, "a number within the type's range");
	return 0;
}

static int parse_value(const json_t *value, enum weir_dtype dtype, struct scalar *scalar)
{
	uint64_t mask = UINT64_MAX >> (64 - 8 * dtype_size(dtype));
	int64_t whole = 0;
	int r;

	scalar->size = dtype_size(dtype);
	switch (dtype) {
	case WEIR_DTYPE_BOOL:
		/* Vulkan's booleans are 32 bits wide, as constants and as parameters. */
		*scalar = (struct scalar){ .size = 4, .bits = json_is_true(value) };
		return json_is_boolean(value) ? 0 : doc_refuse(value, "true or false");
	case WEIR_DTYPE_U8:
	case WEIR_DTYPE_U16:
	case WEIR_DTYPE_U32:
	case WEIR_DTYPE_U64:
		return doc_unsigned(value, mask, &scalar->bits);
	case WEIR_DTYPE_I8:
	case WEIR_DTYPE_I16:
	case WEIR_DTYPE_I32:
	case WEIR_DTYPE_I64:
		r = doc_signed(value, (int64_t)(mask >> 1), &whole);
		scalar->bits = (uint64_t)whole & mask;
		return r;
	case WEIR_DTYPE_F16:
	case WEIR_DTYPE_BF16:
	case WEIR_DTYPE_F32:
	case WEIR_DTYPE_F64:
		return parse_float(value, dtype, &scalar->bits);
	}
	abort();
}

int scalar_parse(json_t *json, struct scalar *scalar)
{
	const char *type;
	uint32_t dtype;
	int r;

	if (json_object_size(json) != 1)
		return doc_refuse(json, "one type with its value, such as {\"u32\": 1}");
	type = json_object_iter_key(json_object_iter(json));
	r = dtype_parse(type, &dtype);
	return r < 0 ? r : doc_get(parse_value, json, type, dtype, scalar);
}

void scalar_store(const struct scalar *scalar, uint8_t *to)
{
	const uint8_t *low_bytes = (const uint8_t *)&scalar->bits;

	if (HOST_IS_BIG_ENDIAN)
		low_bytes += sizeof(scalar->bits) - scalar->size;
	memcpy(to, low_bytes, scalar->size);
}
