// SPDX-License-Identifier: MIT
/* The header of a .npy file is a Python literal: {'descr': '<f4', 'fortran_order': False, ...} */
#include <ctype.h>
#include <string.h>

#include "lib/plan/npy.h"

static void skip_space(const char **at)
{
	*at += strspn(*at, " \t\r\n");
}

static bool take(const char **at, const char *token)
{
	skip_space(at);
	if (strncmp(*at, token, strlen(token)) != 0)
		return false;
	*at += strlen(token);
	return true;
}

static int refuse(const char *at, const char *expected)
{
	size_t size = strcspn(at, "\n");

	while (size && at[size - 1] == ' ')
		size--;
	return fail(-EINVAL, "found %s, expected %s", size ? quote_bytes(at, size).text : "its end",
		    expected);
}

static int parse_string(const char **at, char *out, size_t size)
{
	const char *end = NULL;

	take(at, "u"); /* Python 2 */
	if (**at == '\'' || **at == '"')
		end = strchr(*at + 1, **at);
	if (!end || (size_t)(end - *at) > size)
		return refuse(*at, "a short string");
	*(char *)mempcpy(out, *at + 1, end - *at - 1) = '\0';
	*at = end + 1;
	return 0;
}

static int parse_descr(const char **at, struct npy_header *header)
{
	const char *type = header->descr;
	int r;

	if (take(at, "["))
		return fail(-EINVAL, "found a structured type, expected plain numbers");
	r = parse_string(at, header->descr, sizeof(header->descr));
	if (r < 0)
		return r;
	header->swapped = *type == (HOST_IS_BIG_ENDIAN ? '<' : '>');
	if (*type && strchr("<>|=", *type))
		type++;
	if (*type == 'O')
		return fail(-EINVAL, "found Python objects in a pickle, expected plain numbers");
	header->tensor.dtype = dtype_find(SPELLING_NUMPY, type);
	return 0;
}

static int parse_order(const char **at, struct npy_header *header)
{
	header->fortran_order = take(at, "True");
	if (!header->fortran_order && !take(at, "False"))
		return refuse(*at, "True or False");
	return 0;
}

static int parse_shape(const char **at, struct npy_header *header)
{
	struct weir_tensor *tensor = &header->tensor;

	if (!take(at, "("))
		return refuse(*at, "a tuple");
	while (!take(at, ")")) {
		uint64_t dimension;
		char *end;

		dimension = strtoull(*at, &end, 10);
		if (!isdigit((unsigned char)**at) || dimension > MAX_BYTES)
			return refuse(*at, "a dimension from 0 to 2^63 - 1");
		if (tensor->rank == WEIR_MAX_RANK)
			return fail(-E2BIG, "found more dimensions than the limit of %d",
				    WEIR_MAX_RANK);
		tensor->shape[tensor->rank++] = dimension;
		*at = end;
		if (**at == 'L') /* Python 2 */
			++*at;
		if (!take(at, ",") && **at != ')')
			return refuse(*at, "',' or ')'");
	}
	return 0;
}

static const struct {
	const char *key;
	int (*parse)(const char **at, struct npy_header *header);
} members[] = {
	{ "descr", parse_descr },
	{ "fortran_order", parse_order },
	{ "shape", parse_shape },
};

static int parse_member(const char **at, bool *seen, struct npy_header *header)
{
	char key[32];
	int r = parse_string(at, key, sizeof(key));

	if (r < 0)
		return r;
	if (!take(at, ":"))
		return refuse(*at, "':'");
	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		if (strcmp(key, members[i].key) != 0)
			continue;
		if (seen[i])
			return fail(-EINVAL, "duplicate key \"%s\"", key);
		seen[i] = true;
		r = members[i].parse(at, header);
		return r < 0 ? fail_in(r, "\"%s\"", key) : 0;
	}
	return fail(-EINVAL,
		    "unknown key %s, expected one of \"descr\", \"fortran_order\", \"shape\"",
		    quote(key).text);
}

static int parse_dictionary(const char *at, struct npy_header *header)
{
	bool seen[ARRAY_SIZE(members)] = { false };

	if (!take(&at, "{"))
		return refuse(at, "'{'");
	while (!take(&at, "}")) {
		int r = parse_member(&at, seen, header);

		if (r < 0)
			return r;
		if (!take(&at, ",") && *at != '}')
			return refuse(at, "',' or '}'");
	}
	skip_space(&at);
	if (*at)
		return refuse(at, "only padding after '}'");
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		if (!seen[i])
			return fail(-EINVAL, "the key \"%s\" is missing", members[i].key);
	return 0;
}

int npy_read_header(const struct source *source, struct npy_header *header)
{
	struct {
		char magic[NPY_MAGIC_SIZE];
		uint8_t major, minor;
		uint8_t length[4]; /* only two in version 1 */
	} head;
	size_t length_size, start;
	uint64_t size;
	char *text;
	int r;

	*header = (struct npy_header){ 0 };
	r = source_peek(source, &head, sizeof(head));
	if (r < 0)
		return r;
	if (memcmp(head.magic, NPY_MAGIC, NPY_MAGIC_SIZE) != 0)
		return source_refuse(source, "a NumPy .npy file");
	length_size = head.major == 1 ? 2 : 4;
	start = sizeof(head) - sizeof(head.length) + length_size;
	r = source_require(source, "the header's length", 0, start);
	if (r < 0)
		return r;
	if (head.major < 1 || head.major > 3 || head.minor)
		return fail(-EOPNOTSUPP, "found .npy version %u.%u, expected 1.0, 2.0 or 3.0",
			    head.major, head.minor);

	size = little_endian(head.length, length_size);
	r = source_load(source, "the header", start, size, NPY_MAX_HEADER, &text);
	if (r < 0)
		return r;
	header->data_offset = start + size;
	r = parse_dictionary(text, header);
	free(text);
	return r < 0 ? fail_in(r, "the .npy header") : 0;
}
