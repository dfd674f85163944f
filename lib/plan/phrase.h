/* SPDX-License-Identifier: MIT */
/*
 * Parts of messages.  Whoever meets a failure says what was found and what was expected, and
 * each caller on the way out adds where that was, with fail_in().
 */
#ifndef WEIR_PLAN_PHRASE_H
#define WEIR_PLAN_PHRASE_H

#include <inttypes.h>

#include "lib/base/error.h"

/* Returned by value, so that it can be made inside an argument list. */
struct phrase {
	char text[400];
};

struct phrase phrase(const char *format, ...) PRINTF(1, 2);
/* @size bytes of a user's text in quotes, cut short if it is long. */
struct phrase quote_bytes(const char *text, size_t size);
struct phrase quote(const char *text);
/* Appends @item to a list with commas, which ends in "..." once it is full. */
void phrase_list_add(struct phrase *list, const char *item);

#endif
