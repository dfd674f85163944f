// SPDX-License-Identifier: MIT
/* Reads and writes the arrays in NumPy's .npy files. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/plan/npy.h"

#define PIECE_SIZE (64 << 10) /* a multiple of every element's size */
#define HEADER_ALIGNMENT 64

static void swap_bytes(uint8_t *data, size_t bytes, size_t size)
{
	for (uint8_t *element = data; element < data + bytes; element += size) {
		for (size_t i = 0; i < size / 2; i++) {
			uint8_t byte = element[i];

			element[i] = element[size - 1 - i];
			element[size - 1 - i] = byte;
		}
	}
}

/* Steps @index to the next element in Fortran order, where the first axis changes fastest. */
static void next_in_fortran_order(const struct weir_tensor *tensor, uint64_t *index)
{
	for (uint32_t axis = 0; axis < tensor->rank; axis++) {
		if (++index[axis] < tensor->shape[axis])
			return;
		index[axis] = 0;
	}
}

/* How many elements come before the one at @index in C order. */
static size_t position_in_c_order(const struct weir_tensor *tensor, const uint64_t *index)
{
	size_t position = 0;

	for (uint32_t axis = 0; axis < tensor->rank; axis++)
		position = position * tensor->shape[axis] + index[axis];
	return position;
}

/* Scatters the elements a piece at a time, so that memory never holds the array twice. */
static int read_fortran(const struct source *source, uint64_t offset,
			const struct weir_tensor *tensor, uint8_t *data)
{
	const size_t size = dtype_size(tensor->dtype);
	uint64_t index[WEIR_MAX_RANK] = { 0 };
	uint8_t *piece = malloc(PIECE_SIZE);
	int r = 0;

	if (!piece)
		return fail_memory();
	for (uint64_t done = 0; r == 0 && done < tensor->bytes; done += PIECE_SIZE) {
		const size_t n = min_u64(tensor->bytes - done, PIECE_SIZE);

		r = source_read(source, offset + done, piece, n);
		for (size_t from = 0; r == 0 && from < n; from += size) {
			memcpy(data + position_in_c_order(tensor, index) * size, piece + from,
			       size);
			next_in_fortran_order(tensor, index);
		}
	}
	free(piece);
	return r;
}

int npy_read_data(const struct source *source, const struct npy_header *header,
		  const struct weir_tensor *expected, void *data)
{
	const struct weir_tensor *found = &header->tensor;
	int r;

	if (!found->dtype)
		return fail(-EINVAL, "found the NumPy type %s, expected %s",
			    quote(header->descr).text, tensor_describe(expected).text);
	if (found->dtype != expected->dtype || !tensor_same_shape(found, expected))
		return fail(-EINVAL, "wrong %s: found %s, expected %s",
			    found->dtype != expected->dtype ? "dtype" : "shape",
			    tensor_describe(found).text, tensor_describe(expected).text);
	r = source_require(source, "the array", header->data_offset, expected->bytes);
	if (r < 0)
		return r;
	/* A second array, or line ends that were converted; either way the array is not what was
	 * meant. */
	if (source->size - header->data_offset > expected->bytes)
		return fail(-EINVAL, "found %" PRIu64 " bytes of data, expected %" PRIu64 " for %s",
			    source->size - header->data_offset, expected->bytes,
			    tensor_describe(expected).text);
	if (!expected->bytes)
		return 0;

	if (header->fortran_order)
		r = read_fortran(source, header->data_offset, expected, data);
	else
		r = source_read(source, header->data_offset, data, expected->bytes);
	if (r == 0 && header->swapped)
		swap_bytes(data, expected->bytes, dtype_size(expected->dtype));
	return r;
}

/* Callers may describe an array of their own, so nothing about @tensor is taken on trust. */
static int check_arguments(const struct weir_tensor *tensor, const void *data)
{
	uint64_t bytes;
	int r;

	if (!tensor || (!data && tensor->bytes))
		return fail(-EINVAL, "the tensor or its data is NULL");
	if (!weir_dtype_name(tensor->dtype) || tensor->rank > WEIR_MAX_RANK)
		return fail(-EINVAL, "no tensor has dtype %u and rank %u", tensor->dtype,
			    tensor->rank);
	r = tensor_measure(tensor, &bytes);
	if (r < 0)
		return r;
	if (bytes != tensor->bytes || bytes != (size_t)bytes)
		return fail(-EINVAL, "a tensor of %s cannot be %" PRIu64 " bytes of memory",
			    tensor_describe(tensor).text, tensor->bytes);
	return 0;
}

int weir_npy_query(const char *path, struct weir_tensor_info *info)
{
	struct npy_header header;
	struct source source;
	int r;

	if (!path)
		return fail(-EINVAL, "the path is NULL");
	r = source_open(&source, path);
	if (r == 0)
		r = npy_read_header(&source, &header);
	source_close(&source);
	if (r == 0 && !header.tensor.dtype)
		r = fail(-EINVAL, "found the NumPy type %s, which plans lack",
			 quote(header.descr).text);
	if (r == 0)
		r = tensor_measure(&header.tensor, &header.tensor.bytes);
	if (r != 0)
		return fail_in(r, "%s", path);
	return tensor_query(&header.tensor, (struct weir_slice){ .size = header.tensor.bytes },
			    info);
}

int weir_npy_read(const char *path, const struct weir_tensor *tensor, void *data)
{
	struct npy_header header;
	struct source source;
	int r;

	if (!path)
		return fail(-EINVAL, "the path is NULL");
	r = check_arguments(tensor, data);
	if (r < 0)
		return r;
	r = source_open(&source, path);
	if (r == 0)
		r = npy_read_header(&source, &header);
	if (r == 0)
		r = npy_read_data(&source, &header, tensor, data);
	source_close(&source);
	return r < 0 ? fail_in(r, "%s", path) : 0;
}

static int write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = write(fd, (const char *)data + done, size - done);

		if (n >= 0)
			done += n;
		else if (errno != EINTR)
			return fail_with_errno();
	}
	return 0;
}

int weir_npy_write(int fd, const struct weir_tensor *tensor, const void *data)
{
	enum {
		START = NPY_MAGIC_SIZE + 4
	};
	char header[sizeof(struct phrase) + 3 * (size_t)HEADER_ALIGNMENT] = NPY_MAGIC "\x01";
	const char *order = HOST_IS_BIG_ENDIAN ? ">" : "<";
	size_t size = START;
	int r;

	r = check_arguments(tensor, data);
	if (r < 0)
		return r;
	size += snprintf(header + size, sizeof(header) - size,
			 "{'descr': '%s%s', 'fortran_order': False, 'shape': (%s%s), }",
			 dtype_size(tensor->dtype) == 1 ? "|" : order,
			 dtype_spell(SPELLING_NUMPY, tensor->dtype), tensor_dimensions(tensor).text,
			 tensor->rank == 1 ? "," : "");
	while ((size + 1) % HEADER_ALIGNMENT)
		header[size++] = ' ';
	header[size++] = '\n';
	header[START - 2] = (char)((size - START) & 0xff);
	header[START - 1] = (char)((size - START) >> 8);

	r = write_all(fd, header, size);
	if (r == 0)
		r = write_all(fd, data, tensor->bytes);
	return r < 0 ? fail_in(r, "writing a .npy file") : 0;
}
