/* SPDX-License-Identifier: MIT */
/* JSON within limits, and access to it that explains what is amiss.  A NULL value is missing. */
#ifndef WEIR_PLAN_DOCUMENT_H
#define WEIR_PLAN_DOCUMENT_H

#include <jansson.h>

#include "lib/plan/source.h"
#include "lib/plan/tensor.h"

#define DOC_MAX_SIZE (64 << 20)
#define DOC_MAX_DEPTH 32
#define DOC_MAX_VALUES 2000000

/* Loads a file that is to hold a JSON object, a @kind such as "plan".  Free @text either way. */
int doc_load(const struct source *source, const char *kind, char **text, size_t *size);
/* Parses @size bytes, which are followed by a NUL, and may change them. */
int doc_parse(char *text, size_t size, json_t **out);

/* Sets the message "found @value, expected @expected". */
void doc_explain(const json_t *value, const char *expected);
#define doc_refuse(value, expected) (doc_explain(value, expected), -EINVAL)

/* Passes on @r, having said in a failure's message which member it concerns. */
static inline int doc_in_key(int r, const char *key)
{
	return r < 0 ? fail_in(r, "%s", quote(key).text) : r;
}

/* Reads @object's member @key with one of the functions below. */
#define doc_get(function, object, key, ...) \
	doc_in_key(function(json_object_get(object, key), __VA_ARGS__), key)
/* The same, but does nothing if the member is absent. */
#define doc_get_optional(function, object, key, ...) \
	(json_object_get(object, key) ? doc_get(function, object, key, __VA_ARGS__) : 0)

/* An object with no keys but those given. */
#define doc_keys(object, ...) doc_check_keys(object, (const char *const[]){ __VA_ARGS__, NULL })
int doc_check_keys(json_t *object, const char *const *keys);

/* An object or an array of at most @limit entries. */
int doc_object(json_t *value, size_t limit, json_t **out);
int doc_array(json_t *value, size_t limit, json_t **out);
/* Not empty; borrowed from @value. */
int doc_string(const json_t *value, const char **out);
int doc_unsigned(const json_t *value, uint64_t max, uint64_t *out);
/* From -@max - 1 to @max. */
int doc_signed(const json_t *value, int64_t max, int64_t *out);
int doc_real(const json_t *value, double *out);
/* An array of exactly @n whole numbers up to @max. */
int doc_numbers(const json_t *value, size_t n, uint64_t max, uint64_t *out);
/* Sets @tensor's rank and shape. */
int doc_shape(json_t *value, struct weir_tensor *tensor);

#endif
