// SPDX-License-Identifier: MIT
/* Shows a tensor of any type in a few lines. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/weir/common/tensor.h"
#include "tools/weir/common/text.h"

#define SHOWN_VALUES 10

static char *format_type(enum weir_dtype dtype, uint32_t rank, const uint64_t *sizes,
			 const char *const *axes)
{
	char *shape = NULL, *text, size[24];

	for (uint32_t i = 0; i < rank; i++) {
		snprintf(size, sizeof(size), "%" PRIu64, sizes[i]);
		append_text(&shape, ", ", axes && axes[i] ? axes[i] : size);
	}
	text = format_text("%s [%s]", weir_dtype_name(dtype), shape ?: "");
	free(shape);
	return text;
}

char *tensor_format_type(const struct weir_tensor *tensor)
{
	return format_type(tensor->dtype, tensor->rank, tensor->shape, NULL);
}

char *port_format_type(const struct weir_port *port)
{
	return format_type(port->dtype, port->rank, port->shape, port->axes);
}

bool port_varies(const struct weir_port *port)
{
	for (uint32_t i = 0; i < port->rank; i++) {
		if (port->axes[i])
			return true;
	}
	return false;
}

static double from_f16(uint16_t bits)
{
	int exponent = bits >> 10 & 0x1f, fraction = bits & 0x3ff;
	double magnitude;

	if (exponent == 0x1f)
		magnitude = fraction ? NAN : INFINITY;
	else if (exponent == 0)
		magnitude = ldexp(fraction, -24);
	else
		magnitude = ldexp(fraction | 0x400, exponent - 25);
	return bits >> 15 ? -magnitude : magnitude;
}

static double from_bf16(uint16_t bits)
{
	uint32_t wide = (uint32_t)bits << 16;
	float value;

	memcpy(&value, &wide, sizeof(value));
	return value;
}

static double value_at(enum weir_dtype dtype, const void *data, size_t i)
{
	switch (dtype) {
	case WEIR_DTYPE_F16:
		return from_f16(((const uint16_t *)data)[i]);
	case WEIR_DTYPE_BF16:
		return from_bf16(((const uint16_t *)data)[i]);
	case WEIR_DTYPE_F32:
		return ((const float *)data)[i];
	case WEIR_DTYPE_F64:
		return ((const double *)data)[i];
	case WEIR_DTYPE_I8:
		return ((const int8_t *)data)[i];
	case WEIR_DTYPE_I16:
		return ((const int16_t *)data)[i];
	case WEIR_DTYPE_I32:
		return ((const int32_t *)data)[i];
	case WEIR_DTYPE_I64:
		return (double)((const int64_t *)data)[i];
	case WEIR_DTYPE_U8:
	case WEIR_DTYPE_BOOL:
		return ((const uint8_t *)data)[i];
	case WEIR_DTYPE_U16:
		return ((const uint16_t *)data)[i];
	case WEIR_DTYPE_U32:
		return ((const uint32_t *)data)[i];
	case WEIR_DTYPE_U64:
		return (double)((const uint64_t *)data)[i];
	}
	return NAN;
}

static struct quantity format_value(enum weir_dtype dtype, const void *data, size_t i)
{
	struct quantity value = { "?" };

	switch (dtype) {
	case WEIR_DTYPE_I64:
		snprintf(value.text, sizeof(value.text), "%" PRId64, ((const int64_t *)data)[i]);
		break;
	case WEIR_DTYPE_U64:
		snprintf(value.text, sizeof(value.text), "%" PRIu64, ((const uint64_t *)data)[i]);
		break;
	case WEIR_DTYPE_F16:
	case WEIR_DTYPE_BF16:
	case WEIR_DTYPE_F32:
	case WEIR_DTYPE_F64:
		snprintf(value.text, sizeof(value.text), "%.6g", value_at(dtype, data, i));
		break;
	case WEIR_DTYPE_I8:
	case WEIR_DTYPE_I16:
	case WEIR_DTYPE_I32:
	case WEIR_DTYPE_U8:
	case WEIR_DTYPE_U16:
	case WEIR_DTYPE_U32:
	case WEIR_DTYPE_BOOL:
		snprintf(value.text, sizeof(value.text), "%.0f", value_at(dtype, data, i));
		break;
	}
	return value;
}

static void print_extremes(enum weir_dtype dtype, const void *data, size_t count)
{
	size_t least = 0, most = 0, nans = 0;

	for (size_t i = 0; i < count; i++) {
		double value = value_at(dtype, data, i);

		if (isnan(value)) {
			nans++;
			continue;
		}
		/* Written so that any number replaces a NaN. */
		if (!(value >= value_at(dtype, data, least)))
			least = i;
		if (!(value <= value_at(dtype, data, most)))
			most = i;
	}
	if (nans < count)
		print_line("  min %s at %zu, max %s at %zu", format_value(dtype, data, least).text,
			   least, format_value(dtype, data, most).text, most);
	if (nans)
		print_line("  NaN: %zu of %zu", nans, count);
}

void tensor_print(const struct weir_tensor *tensor, const void *data)
{
	char *type = tensor_format_type(tensor), *values = NULL;
	size_t count = 1;

	for (uint32_t i = 0; i < tensor->rank; i++)
		count *= tensor->shape[i];
	for (size_t i = 0; i < count && i < SHOWN_VALUES; i++)
		append_text(&values, " ", format_value(tensor->dtype, data, i).text);

	print_line("%s: %s", tensor->name, type);
	if (count)
		print_line("  %s%s", values, count > SHOWN_VALUES ? " ..." : "");
	if (count > 1)
		print_extremes(tensor->dtype, data, count);
	free(values);
	free(type);
}
