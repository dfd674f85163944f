// SPDX-License-Identifier: MIT
/* Turns a device's limits, features and fallbacks into JSON, and draws a table from that. */
#include <stdlib.h>
#include <string.h>

#include "tools/weir/common/description.h"
#include "tools/weir/common/device.h"

#define NAME_WIDTH 23
#define LINE_WIDTH 80

/* By bit of enum weir_feature. */
static const char *const feature_names[] = {
	"kernels",
	"device_clock",
	"unified_memory",
	"remote",
	"float16",
	"float64",
	"int8",
	"int16",
	"int64",
	"storage8",
	"storage16",
	"int64_atomics",
	"integer_dot",
	"subgroup_size",
	"dma_buf_import",
	"dma_buf_export",
	"sync_file_export",
	"indirect_launch",
	"wrap",
	"full_subgroups",
	"cooperative_matrix",
};

static const char *const fallback_names[N_FALLBACKS] = {
	[WEIR_FALLBACK_SOFTWARE] = "software", [WEIR_FALLBACK_HOST_CLOCK] = "host_clock",
	[WEIR_FALLBACK_NO_URING] = "no_uring", [WEIR_FALLBACK_STAGED] = "staged",
	[WEIR_FALLBACK_BUFFERED] = "buffered", [WEIR_FALLBACK_WEAK_BOUNDS] = "weak_bounds",
};

/* Limits that the table shows as sizes. */
static const char *const byte_counts[] = {
	"memory_size",	   "max_buffer_size", "max_storage_size", "max_uniform_size",
	"max_params_size", "max_shared_size", "memory_available",
};

static json_t *describe_features(uint64_t features)
{
	json_t *names = json_array();

	for (size_t bit = 0; bit < ARRAY_SIZE(feature_names); bit++) {
		if (features >> bit & 1)
			json_array_append_new(names, json_string(feature_names[bit]));
	}
	return names;
}

static json_t *describe_number(uint64_t value)
{
	return json_integer(value > INT64_MAX ? INT64_MAX : (json_int_t)value);
}

static json_t *describe_triple(const uint32_t values[3])
{
	return json_pack("[III]", (json_int_t)values[0], (json_int_t)values[1],
			 (json_int_t)values[2]);
}

static json_t *describe_version(uint32_t version)
{
	return json_sprintf("%u.%u", version >> 16 & 0xff, version >> 8 & 0xff);
}

static json_t *describe_type(uint32_t type)
{
	return json_string(device_type_name(type));
}

json_t *describe_device(const struct weir_device_info *info)
{
	json_t *device = json_object();

#define MEMBER(member, convert) json_object_set_new(device, #member, convert(info->member))
	MEMBER(name, json_text);
	MEMBER(model, json_text);
	MEMBER(driver, json_text);
	MEMBER(type, describe_type);
	MEMBER(n_queues, describe_number);
	MEMBER(features, describe_features);
	MEMBER(memory_size, describe_number);
	MEMBER(max_buffer_size, describe_number);
	MEMBER(max_storage_size, describe_number);
	MEMBER(max_uniform_size, describe_number);
	MEMBER(storage_alignment, describe_number);
	MEMBER(uniform_alignment, describe_number);
	MEMBER(max_storage_bindings, describe_number);
	MEMBER(max_uniform_bindings, describe_number);
	MEMBER(max_params_size, describe_number);
	MEMBER(max_shared_size, describe_number);
	MEMBER(max_groups, describe_triple);
	MEMBER(max_group_size, describe_triple);
	MEMBER(max_group_invocations, describe_number);
	MEMBER(subgroup_size, describe_number);
	MEMBER(min_subgroup_size, describe_number);
	MEMBER(max_subgroup_size, describe_number);
	MEMBER(subgroup_operations, describe_number);
	MEMBER(spirv_version, describe_version);
	MEMBER(vendor_id, describe_number);
	MEMBER(device_id, describe_number);
	MEMBER(driver_id, describe_number);
	MEMBER(n_matrix_shapes, describe_number);
#undef MEMBER
	return device;
}

void describe_free_memory(json_t *device, const struct weir_memory_info *memory)
{
	const char *source = memory->flags & WEIR_MEMORY_ESTIMATED ? "estimate" : "budget";

	json_object_set_new(device, "memory_available", describe_number(memory->available));
	json_object_set_new(device, "memory_available_by", json_string(source));
}

void describe_matrices(json_t *description, struct weir_device *device)
{
	static const char *const types[] = { "f16", "f32", "f64", "i8",	 "i16", "i32",
					     "i64", "u8",  "u16", "u32", "u64" };
	struct weir_matrix_shape shape = { .size = sizeof(shape) };
	json_t *shapes = json_array();

	for (uint32_t i = 0; weir_device_query_matrix(device, i, &shape) == 0; i++)
		json_array_append_new(
			shapes, json_pack("{sIsIsIsssssssssb}", "m", (json_int_t)shape.m, "n",
					  (json_int_t)shape.n, "k", (json_int_t)shape.k, "a",
					  types[shape.a_type], "b", types[shape.b_type], "c",
					  types[shape.c_type], "result", types[shape.result_type],
					  "saturates", (int)shape.saturates));
	json_object_set_new(description, "matrix_shapes", shapes);
}

void describe_fallbacks(json_t *device, const char *const reasons[N_FALLBACKS])
{
	json_t *fallbacks = json_object();

	for (size_t i = 0; i < N_FALLBACKS; i++) {
		if (reasons[i])
			json_object_set_new(fallbacks, fallback_names[i], json_text(reasons[i]));
	}
	json_object_set_new(device, "fallbacks", fallbacks);
}

static void print_row(const char *name, const char *value)
{
	print_line("  %-*s%s", NAME_WIDTH, name, value);
}

/* "16x8x16:f16*f16+f32=f32", for m, n and k in that order. */
static char *format_matrix(json_t *shape)
{
	const char *a, *b, *c, *result;
	int m, n, k, saturates;

	json_unpack(shape, "{sisisisssssssssb}", "m", &m, "n", &n, "k", &k, "a", &a, "b", &b, "c",
		    &c, "result", &result, "saturates", &saturates);
	return format_text("%dx%dx%d:%s*%s+%s=%s%s", m, n, k, a, b, c, result,
			   saturates ? ",saturating" : "");
}

static char *format_scalar(const char *name, json_t *value)
{
	if (json_is_object(value))
		return format_matrix(value);
	if (json_is_string(value))
		return format_text("%s", json_string_value(value));
	for (size_t i = 0; i < ARRAY_SIZE(byte_counts); i++) {
		if (!strcmp(name, byte_counts[i]))
			return format_text("%s", format_size(json_integer_value(value)).text);
	}
	/* As lspci and vulkaninfo show them. */
	if (!strcmp(name, "vendor_id") || !strcmp(name, "device_id"))
		return format_text("0x%04llx", (unsigned long long)json_integer_value(value));
	return format_text("%" JSON_INTEGER_FORMAT, json_integer_value(value));
}

static void print_list(const char *name, json_t *list)
{
	char *line = NULL;
	json_t *item;
	size_t i;

	json_array_foreach(list, i, item) {
		char *word = format_scalar(name, item);

		if (line && NAME_WIDTH + 2 + strlen(line) + strlen(word) >= LINE_WIDTH) {
			print_row(name, line);
			free(line);
			line = NULL;
			name = "";
		}
		append_text(&line, " ", word);
		free(word);
	}
	print_row(name, line ?: "none");
	free(line);
}

static void print_reasons(const char *name, json_t *reasons)
{
	const char *key;
	json_t *reason;

	if (!json_object_size(reasons))
		print_row(name, "none");
	json_object_foreach(reasons, key, reason) {
		print_line("  %-*s%s: %s", NAME_WIDTH, name, key, json_string_value(reason));
		name = "";
	}
}

void print_description(json_t *device)
{
	const char *name;
	json_t *value;

	json_object_foreach(device, name, value) {
		if (json_is_array(value)) {
			print_list(name, value);
		} else if (json_is_object(value)) {
			print_reasons(name, value);
		} else {
			char *text = format_scalar(name, value);

			if (!strcmp(name, "name"))
				print_line("%s", text);
			else if (*text)
				print_row(name, text);
			free(text);
		}
	}
}
