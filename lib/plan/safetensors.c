// SPDX-License-Identifier: MIT
/* Reads and checks the header of a safetensors file, which says where each tensor is. */
#include <ctype.h>

#include "lib/plan/safetensors.h"

#define LENGTH_SIZE 8		  /* the header's length comes first, in this many bytes */
#define MAX_HEADER_SIZE 100000000 /* the format's own limit */

static int read_entry(const struct safetensors *file, json_t *entry, struct stored_tensor *out)
{
	struct weir_tensor *tensor = &out->tensor;
	uint64_t range[2], bytes;
	int r;

	*out = (struct stored_tensor){ 0 };
	if (!json_is_object(entry))
		return doc_refuse(entry, "an object");
	r = doc_get(doc_string, entry, "dtype", &out->dtype_name);
	if (r == 0)
		r = doc_get(doc_shape, entry, "shape", tensor);
	if (r == 0)
		r = doc_get(doc_numbers, entry, "data_offsets", 2, MAX_BYTES, range);
	if (r != 0)
		return r;
	if (range[1] < range[0])
		return fail(-EINVAL,
			    "found \"data_offsets\" [%" PRIu64 ", %" PRIu64
			    "], expected the start before the end",
			    range[0], range[1]);
	out->file_offset = file->data_offset + range[0];
	tensor->bytes = range[1] - range[0];

	/* The format keeps gaining types, such as 8-bit floats; to a kernel they are bytes. */
	tensor->dtype = dtype_find(SPELLING_SAFETENSORS, out->dtype_name);
	if (!tensor->dtype)
		return 0;
	r = tensor_measure(tensor, &bytes);
	if (r == 0 && bytes != tensor->bytes)
		return fail(-EINVAL, "found %" PRIu64 " bytes, expected %" PRIu64 " for %s",
			    tensor->bytes, bytes, tensor_describe(tensor).text);
	return r;
}

static int check_entries(const struct source *source, const struct safetensors *file)
{
	uint64_t end = file->data_offset;
	struct stored_tensor stored;
	const char *name;
	json_t *entry;

	json_object_foreach(file->header, name, entry) {
		int r = read_entry(file, entry, &stored);

		if (r < 0)
			return fail_in(r, "tensor %s", quote(name).text);
		if (stored.file_offset + stored.tensor.bytes > end)
			end = stored.file_offset + stored.tensor.bytes;
	}
	return source_require(source, "its tensors", 0, end);
}

/* The format has no magic number: only a length, whose top byte no text has, and then JSON. */
static bool seems_safetensors(const struct source *source, uint64_t header_size, uint8_t first)
{
	if (source->size < LENGTH_SIZE || !header_size)
		return false;
	if (first == '{')
		return header_size >> 56 == 0 || header_size >> 56 >= 0x7f;
	return header_size <= MAX_HEADER_SIZE && (source->size == LENGTH_SIZE || isspace(first));
}

int safetensors_read(const struct source *source, struct safetensors *file)
{
	uint8_t head[LENGTH_SIZE + 1];
	uint64_t size;
	char *text;
	int r;

	*file = (struct safetensors){ 0 };
	if (HOST_IS_BIG_ENDIAN)
		return fail(-EOPNOTSUPP, "weights are little-endian, and this machine is not");
	r = source_peek(source, head, sizeof(head));
	if (r < 0)
		return r;
	size = little_endian(head, LENGTH_SIZE);
	if (!seems_safetensors(source, size, head[LENGTH_SIZE]))
		return source_refuse(source, "a safetensors file");

	r = source_load(source, "the header", LENGTH_SIZE, size, MAX_HEADER_SIZE, &text);
	if (r < 0)
		return r;
	file->data_offset = LENGTH_SIZE + size;
	/* Writers pad the header with spaces, and some with NULs. */
	while (size && !text[size - 1])
		size--;
	r = doc_parse(text, size, &file->header);
	free(text);
	if (r == 0 && !json_is_object(file->header))
		r = doc_refuse(file->header, "an object");
	if (r < 0) {
		error_prefix("the safetensors header");
	} else {
		json_object_del(file->header, "__metadata__");
		r = check_entries(source, file);
	}
	if (r < 0)
		safetensors_fini(file);
	return r;
}

void safetensors_fini(struct safetensors *file)
{
	json_decref(file->header);
	file->header = NULL;
}

int safetensors_find(const struct safetensors *file, const char *name, struct stored_tensor *out)
{
	json_t *entry = json_object_get(file->header, name);
	struct phrase names = { "" };
	const char *key;

	if (entry)
		return read_entry(file, entry, out);
	json_object_foreach(file->header, key, entry)
		phrase_list_add(&names, quote(key).text);
	return fail(-ENOENT, "expected a tensor %s, found %s", quote(name).text,
		    names.text[0] ? names.text : "none");
}
