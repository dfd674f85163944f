// SPDX-License-Identifier: MIT
/* Parses JSON within limits, and reads its values with messages that say what is amiss. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "lib/plan/document.h"

#define BOM "\xef\xbb\xbf"

/*
 * Jansson's integers are signed, so it refuses a "wide" one, which only a u64 can hold.  Such a
 * number has at least 19 digits.  That is just room to respell it in place as a string: two
 * quotes, a mark and 16 hex digits.
 */
#define WIDE_MARK '\x7f'
#define WIDE_LENGTH 17

static void respell_if_wide(char *number, size_t length)
{
	char string[WIDE_LENGTH + 3];
	uint64_t value;

	if (length < WIDE_LENGTH + 2 || number[0] == '0' || strspn(number, "0123456789") != length)
		return;
	errno = 0;
	value = strtoull(number, NULL, 10);
	if (errno || value <= INT64_MAX)
		return;
	snprintf(string, sizeof(string), "\"%c%016" PRIx64 "\"", WIDE_MARK, value);
	memset(number, ' ', length);
	memcpy(number, string, WIDE_LENGTH + 2);
}

static bool as_wide(const json_t *value, uint64_t *out)
{
	const char *string = json_string_value(value);

	if (json_string_length(value) != WIDE_LENGTH || string[0] != WIDE_MARK)
		return false;
	*out = strtoull(string + 1, NULL, 16);
	return true;
}

/* Where the closing quote is of the string that opens at @start; @size or more if it has none. */
static size_t string_end(const char *text, size_t size, size_t start)
{
	size_t at = start + 1;

	while (at < size && text[at] != '"')
		at += text[at] == '\\' ? 2 : 1;
	return at;
}

/*
 * Refuses what would cost the parser too much stack or memory, before it allocates any.  Also
 * respells the wide integers.
 */
static int check_limits(char *text, size_t size)
{
	size_t depth = 0, values = 0;

	for (size_t i = 0; i < size; i++) {
		char c = text[i];

		if (c == '"') {
			i = string_end(text, size, i);
		} else if (c == '[' || c == '{') {
			values++;
			if (++depth > DOC_MAX_DEPTH)
				return fail(-E2BIG,
					    "the JSON is nested deeper than the limit of %d levels",
					    DOC_MAX_DEPTH);
		} else if (c == ']' || c == '}') {
			if (depth)
				depth--;
		} else if (c == ',') {
			values++;
		} else if (c == '-' || isdigit((unsigned char)c)) {
			size_t length = strspn(text + i, "0123456789+-.eE");

			respell_if_wide(text + i, length);
			i += length - 1;
		}
		if (values > DOC_MAX_VALUES)
			return fail(-E2BIG, "the JSON has more than the limit of %d values",
				    DOC_MAX_VALUES);
	}
	return 0;
}

/* The string whose closing quote is at @end, as it was typed. */
static struct phrase string_before(const char *text, size_t end)
{
	size_t start = end;

	while (start > 1 && (text[start - 1] != '"' || text[start - 2] == '\\'))
		start--;
	return quote_bytes(text + start, end - start);
}

/* Names the habits from other languages that end at @at. */
static const char *syntax_hint(const char *text, size_t at)
{
	if (text[at] == '/' || text[at] == '#')
		return " (JSON has no comments)";
	if (text[at] == '\'')
		return " (JSON strings take double quotes)";
	if (text[at] != ']' && text[at] != '}')
		return "";
	while (at && isspace((unsigned char)text[at - 1]))
		at--;
	return at && text[at - 1] == ',' ? " (JSON allows no comma after the last item)" : "";
}

/* Tells other files apart by their start, so that a large one is not read to be refused. */
int doc_load(const struct source *source, const char *kind, char **text, size_t *size)
{
	char head[16] = "";
	size_t start, first;
	int r = source_peek(source, head, sizeof(head) - 1);

	*text = NULL;
	if (r < 0)
		return r;
	start = strncmp(head, BOM, strlen(BOM)) ? 0 : strlen(BOM);
	first = start + strspn(head + start, " \t\r\n");
	if ((first < sizeof(head) - 1 && head[first] != '{' && head[first] != '/') ||
	    (source->size > 1 && !head[1]))
		return source_refuse(source, phrase("a %s: a JSON object in UTF-8", kind).text);
	*size = source->size - start;
	return source_load(source, phrase("the %s", kind).text, start, source->size - start,
			   DOC_MAX_SIZE, text);
}

int doc_parse(char *text, size_t size, json_t **out)
{
	json_error_t error;
	size_t last;
	int r;

	*out = NULL;
	r = check_limits(text, size);
	if (r < 0)
		return r;
	*out = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error);
	if (*out)
		return 0;
	/* Jansson leaves the text empty when an allocation fails. */
	if (!error.text[0] || json_error_code(&error) == json_error_out_of_memory)
		return fail_memory();

	last = error.position > 0 && (size_t)error.position <= size ? error.position - 1 : 0;
	if (json_error_code(&error) == json_error_duplicate_key)
		r = fail(-EINVAL, "duplicate key %s", string_before(text, last).text);
	else if (json_error_code(&error) == json_error_premature_end_of_input)
		r = fail(-EINVAL, "the JSON is truncated: %s", error.text);
	else if (json_error_code(&error) == json_error_invalid_utf8)
		r = fail(-EINVAL, "expected UTF-8 text: %s", error.text);
	else
		r = fail(-EINVAL, "invalid JSON: %s%s", error.text, syntax_hint(text, last));
	return fail_in(r, "line %d, column %d", error.line, error.column);
}

static struct phrase describe(const json_t *value)
{
	uint64_t wide;

	if (!value)
		return phrase("nothing");
	if (as_wide(value, &wide))
		return phrase("%" PRIu64, wide);
	switch (json_typeof(value)) {
	case JSON_OBJECT:
		return phrase("an object");
	case JSON_ARRAY:
		return phrase("an array of %zu", json_array_size(value));
	case JSON_STRING:
		return phrase("the string %s", quote(json_string_value(value)).text);
	case JSON_INTEGER:
		return phrase("%" JSON_INTEGER_FORMAT, json_integer_value(value));
	case JSON_REAL:
		return phrase("%.15g", json_real_value(value));
	case JSON_TRUE:
		return phrase("true");
	case JSON_FALSE:
		return phrase("false");
	default:
		return phrase("null");
	}
}

void doc_explain(const json_t *value, const char *expected)
{
	error_set("found %s, expected %s", describe(value).text, expected);
}

int doc_check_keys(json_t *object, const char *const *keys)
{
	struct phrase known = { "" };
	const char *key;
	json_t *value;

	if (!json_is_object(object))
		return doc_refuse(object, "an object");
	json_object_foreach(object, key, value) {
		size_t i = 0;

		while (keys[i] && strcmp(keys[i], key) != 0)
			i++;
		if (keys[i])
			continue;
		for (i = 0; keys[i]; i++)
			phrase_list_add(&known, quote(keys[i]).text);
		return fail(-EINVAL, "unknown key %s, expected one of %s", quote(key).text,
			    known.text);
	}
	return 0;
}

static int check_count(size_t count, size_t limit)
{
	if (count > limit)
		return fail(-E2BIG, "found %zu entries, over the limit of %zu", count, limit);
	return 0;
}

int doc_object(json_t *value, size_t limit, json_t **out)
{
	*out = value;
	if (!json_is_object(value))
		return doc_refuse(value, "an object");
	return check_count(json_object_size(value), limit);
}

int doc_array(json_t *value, size_t limit, json_t **out)
{
	*out = value;
	if (!json_is_array(value))
		return doc_refuse(value, "an array");
	return check_count(json_array_size(value), limit);
}

int doc_string(const json_t *value, const char **out)
{
	uint64_t wide;

	*out = json_string_value(value);
	if (!*out || !**out || as_wide(value, &wide))
		return doc_refuse(value, "a string that is not empty");
	return 0;
}

/* JSON has one kind of number, so 64.0 is whole too, as far as a double is exact. */
static bool as_whole(const json_t *value, int64_t *out)
{
	double real = json_real_value(value);

	if (json_is_integer(value)) {
		*out = json_integer_value(value);
		return true;
	}
	if (!json_is_real(value) || real <= -0x1p53 || real >= 0x1p53)
		return false;
	*out = (int64_t)real;
	return (double)*out == real;
}

int doc_unsigned(const json_t *value, uint64_t max, uint64_t *out)
{
	bool found = as_wide(value, out);
	int64_t whole;

	if (as_whole(value, &whole) && whole >= 0) {
		*out = whole;
		found = true;
	}
	if (!found || *out > max)
		return doc_refuse(value, phrase("a whole number from 0 to %" PRIu64, max).text);
	return 0;
}

int doc_signed(const json_t *value, int64_t max, int64_t *out)
{
	if (as_whole(value, out) && *out >= -max - 1 && *out <= max)
		return 0;
	return doc_refuse(
		value, phrase("a whole number from %" PRId64 " to %" PRId64, -max - 1, max).text);
}

int doc_real(const json_t *value, double *out)
{
	uint64_t wide;

	if (as_wide(value, &wide))
		*out = (double)wide;
	else if (json_is_number(value))
		*out = json_number_value(value);
	else
		return doc_refuse(value, "a number");
	return 0;
}

int doc_numbers(const json_t *value, size_t n, uint64_t max, uint64_t *out)
{
	int r = 0;

	if (!json_is_array(value) || json_array_size(value) != n)
		return doc_refuse(value, phrase("an array of %zu whole numbers", n).text);
	for (size_t i = 0; r == 0 && i < n; i++)
		r = doc_unsigned(json_array_get(value, i), max, &out[i]);
	return r;
}

int doc_shape(json_t *value, struct weir_tensor *tensor)
{
	int r = doc_array(value, WEIR_MAX_RANK, &value);

	if (r < 0)
		return r;
	tensor->rank = json_array_size(value);
	return doc_numbers(value, tensor->rank, MAX_BYTES, tensor->shape);
}
