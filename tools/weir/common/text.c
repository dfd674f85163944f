// SPDX-License-Identifier: MIT
/* Prints lines, messages and JSON, with users' text made safe for each. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/error.h"
#include "tools/weir/common/text.h"

#define ERASE_LINE "\r\033[K"

static bool status_shown; /* under stderr's lock */

static void *or_exit(void *memory)
{
	if (!memory) {
		fputs("weir: out of memory\n", stderr);
		exit(EXIT_FAILURE);
	}
	return memory;
}

void *allocate(size_t size)
{
	return or_exit(calloc(1, size ?: 1));
}

void *extend(void *array, size_t n, size_t size)
{
	void *larger = allocate((n + 1) * size);

	if (n)
		memcpy(larger, array, n * size);
	free(array);
	return larger;
}

char *vformat_text(const char *format, va_list args)
{
	char *text;

	return or_exit(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *format_text(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = vformat_text(format, args);
	va_end(args);
	return text;
}

void append_text(char **list, const char *separator, const char *item)
{
	char *old = *list;

	*list = format_text("%s%s%s", old ?: "", old ? separator : "", item);
	free(old);
}

/* The length of the UTF-8 character at @text, or 0 if there is none. */
static size_t decode(const char *text, uint32_t *code)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length;

	*code = bytes[0];
	if (*code < 0x80)
		return 1;
	if (*code < 0xc0 || *code >= 0xf8)
		return 0;
	if (*code >= 0xf0)
		length = 4;
	else if (*code >= 0xe0)
		length = 3;
	else
		length = 2;
	*code &= 0x7fu >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

/* C0, DEL and C1, and the marks that break a line or reorder the rest of it. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

char *printable_text(const char *raw)
{
	char *text = allocate(strlen(raw) * strlen("\\xNN") + 1), *end = text;

	for (const char *next = raw; *next;) {
		uint32_t code;
		size_t length = decode(next, &code);

		if (length && !is_control(code)) {
			end = mempcpy(end, next, length);
			next += length;
		} else {
			end += sprintf(end, "\\x%02x", (unsigned char)*next++);
		}
	}
	return text;
}

char *brief_text(const char *raw, size_t letters)
{
	char *text = printable_text(raw), *brief, *end = text;
	uint32_t code;

	for (; *end && letters; letters--)
		end += decode(end, &code);
	brief = format_text("%.*s%s", (int)(end - text), text, *end ? "..." : "");
	free(text);
	return brief;
}

static PRINTF(1, 0) char *format_printable(const char *format, va_list args)
{
	char *raw = vformat_text(format, args), *text = printable_text(raw);

	free(raw);
	return text;
}

void print_line(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = format_printable(format, args);
	va_end(args);
	puts(text);
	free(text);
}

static PRINTF(2, 0) void print_stderr(bool status, const char *format, va_list args)
{
	char *text = format_printable(format, args);

	flockfile(stderr);
	fprintf(stderr, "%s%s%s", status_shown ? ERASE_LINE : "", text, status ? "" : "\n");
	status_shown = status;
	funlockfile(stderr);
	free(text);
}

void print_note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_stderr(false, format, args);
	va_end(args);
}

int complain(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = vformat_text(format, args);
	va_end(args);
	print_note("weir: %s", text);
	error_set("%s", text);
	free(text);
	return -1;
}

void print_status(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_stderr(true, format, args);
	va_end(args);
}

void end_status(void)
{
	flockfile(stderr);
	if (status_shown)
		fputc('\n', stderr);
	status_shown = false;
	funlockfile(stderr);
}

json_t *json_text(const char *text)
{
	static const char replacement[] = "\xef\xbf\xbd";
	char *valid = allocate(strlen(text) * strlen(replacement) + 1), *end = valid;
	json_t *value;

	while (*text) {
		uint32_t code;
		size_t length = decode(text, &code);

		if (length) {
			end = mempcpy(end, text, length);
			text += length;
		} else {
			end = stpcpy(end, replacement);
			text++;
		}
	}
	value = json_string(valid);
	free(valid);
	return value;
}

void print_json(json_t *value)
{
	json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
	putchar('\n');
	json_decref(value);
}

struct quantity format_size(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	struct quantity quantity;
	uint64_t scale = 1;
	size_t unit = 0;

	for (; bytes / scale >= KiB; scale *= KiB)
		unit++;
	snprintf(quantity.text, sizeof(quantity.text), "%.*f %s", bytes % scale ? 1 : 0,
		 (double)bytes / (double)scale, units[unit]);
	return quantity;
}

struct quantity format_ms(double ms)
{
	struct quantity quantity;

	if (ms < 1)
		snprintf(quantity.text, sizeof(quantity.text), "%.2f us", ms * 1e3);
	else if (ms < 1e3)
		snprintf(quantity.text, sizeof(quantity.text), "%.2f ms", ms);
	else
		snprintf(quantity.text, sizeof(quantity.text), "%.2f s", ms / 1e3);
	return quantity;
}
