// SPDX-License-Identifier: MIT
/* Formats, quotes and lists the parts of messages. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/plan/phrase.h"

#define QUOTE_MAX 120

struct phrase phrase(const char *format, ...)
{
	struct phrase result;
	va_list args;

	va_start(args, format);
	vsnprintf(result.text, sizeof(result.text), format, args);
	va_end(args);
	return result;
}

struct phrase quote_bytes(const char *text, size_t size)
{
	size_t kept = size;

	if (size > QUOTE_MAX) {
		/* Back off to the start of a UTF-8 character. */
		kept = QUOTE_MAX;
		while (kept && (text[kept] & 0xc0) == 0x80)
			kept--;
	}
	return phrase("\"%.*s%s\"", (int)kept, text, kept < size ? "..." : "");
}

struct phrase quote(const char *text)
{
	return quote_bytes(text, strlen(text));
}

void phrase_list_add(struct phrase *list, const char *item)
{
	static const char more[] = ", ...";
	size_t used = strlen(list->text), room = sizeof(list->text) - used;

	if (used >= strlen(more) && !strcmp(list->text + used - strlen(more), more))
		return;
	if (strlen(", ") + strlen(item) + sizeof(more) <= room)
		snprintf(list->text + used, room, "%s%s", used ? ", " : "", item);
	else
		snprintf(list->text + used, room, "%s", more);
}
