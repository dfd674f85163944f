/* SPDX-License-Identifier: MIT */
/* Output.  Names come from files and devices, so all of it passes through here. */
#ifndef WEIR_TOOL_TEXT_H
#define WEIR_TOOL_TEXT_H

#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>

#include "tools/weir/common/util.h"

/* These end the line.  What could drive a terminal, or is not UTF-8, is shown as \xNN. */
PRINTF(1, 2) void print_line(const char *format, ...);
PRINTF(1, 2) void print_note(const char *format, ...);
/* To stderr, after "weir: ".  It also becomes error_text().  Returns -1. */
PRINTF(1, 2) int complain(const char *format, ...);
/* A line on stderr that the next one replaces.  Only for a terminal. */
PRINTF(1, 2) void print_status(const char *format, ...);
/* Keeps the status line, if there is one, and moves past it. */
void end_status(void);

/* @raw as those would show it, for the caller to free. */
char *printable_text(const char *raw);
/* The same, ending in "..." where it would be over @letters long. */
char *brief_text(const char *raw, size_t letters);

/* Bytes that are not UTF-8 become U+FFFD. */
json_t *json_text(const char *text);
/* Prints and releases @value. */
void print_json(json_t *value);

/* Lives to the end of the expression that made it: format_size(n).text. */
struct quantity {
	char text[32];
};

struct quantity format_size(uint64_t bytes);
struct quantity format_ms(double ms);

/* These exit when memory runs out, as does Jansson once it is given allocate(). */
void *allocate(size_t size);
/* Replaces @array, which has @n items of @size bytes, with one that has a zeroed one more. */
void *extend(void *array, size_t n, size_t size);
PRINTF(1, 2) char *format_text(const char *format, ...);
PRINTF(1, 0) char *vformat_text(const char *format, va_list args);
/* Adds @separator, unless *@list is still NULL, and @item to the string *@list. */
void append_text(char **list, const char *separator, const char *item);

#endif
