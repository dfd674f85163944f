// SPDX-License-Identifier: MIT
/* Writes trace events so that the file is valid JSON whenever the process ends. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/debug/trace/file.h"

/* Each event is written over this and brings its own, so a kill leaves valid JSON. */
#define CLOSING "\n]\n"
/* A kill can cut a write short at the edge of a page, so no event crosses a multiple of this. */
#define BLOCK 4096

static int trace_fd = -1;
static off_t trace_end; /* where CLOSING starts */
static bool tried;

/* Fails with EWOULDBLOCK while another process traces to it. */
static int open_alone(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666), error;
	bool in_use;

	if (fd < 0)
		return -1;
	/* A file system without locks is no reason to give up. */
	in_use = flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
	if (!in_use && ftruncate(fd, 0) == 0)
		return fd;
	error = errno;
	close(fd);
	errno = error;
	return -1;
}

static void append(const char *text, size_t length)
{
	ssize_t written = pwrite(trace_fd, text, length, trace_end);

	if (written == (ssize_t)length) {
		trace_end += (off_t)(length - strlen(CLOSING));
		return;
	}
	errno = written < 0 ? errno : ENOSPC;
	log_warn("WEIR_TRACE: the trace ends here: %m");
	if (trace_end && (pwrite(trace_fd, CLOSING, strlen(CLOSING), trace_end) < 0 ||
			  ftruncate(trace_fd, trace_end + (off_t)strlen(CLOSING))))
		log_warn("WEIR_TRACE: its last event is cut short: %m");
	close(trace_fd);
	trace_fd = -1;
}

bool trace_file_open(void)
{
	static const char opening[] = "[" CLOSING;
	const char *path = secure_getenv("WEIR_TRACE");
	char other[PATH_MAX];

	if (tried || !path || !*path)
		return trace_fd >= 0;
	tried = true;
	trace_fd = open_alone(path);
	if (trace_fd < 0 && errno == EWOULDBLOCK) {
		snprintf(other, sizeof(other), "%s.%d", path, getpid());
		log_warn("WEIR_TRACE: another process is writing %s; this one writes %s", path,
			 other);
		path = other;
		trace_fd = open_alone(path);
	}
	trace_end = 0;
	if (trace_fd >= 0)
		append(opening, strlen(opening));
	else
		log_warn("WEIR_TRACE: no trace: %s must be a regular file that can be written: %m",
			 path);
	return trace_fd >= 0;
}

void trace_file_after_fork(void)
{
	if (trace_fd >= 0)
		close(trace_fd);
	trace_fd = -1;
	tried = false;
}

void trace_file_event(const char *format, ...)
{
	char members[BLOCK - 16], text[2 * BLOCK];
	int room = BLOCK - (int)(trace_end % BLOCK), padding = 0, length;
	const char *separator = trace_end > 1 ? "," : "";
	va_list args;

	if (trace_fd < 0)
		return;
	va_start(args, format);
	length = vsnprintf(members, sizeof(members), format, args) + (int)strlen(",\n{}" CLOSING);
	va_end(args);
	if (length > room)
		padding = room;
	append(text, snprintf(text, sizeof(text), "%*s%s\n{%s}" CLOSING, padding, "", separator,
			      members));
}

static size_t length_by_first_byte(unsigned char first)
{
	if (first >= 0xf0)
		return 4;
	return first >= 0xe0 ? 3 : 2;
}

/* Of the character at @text, or 0 if that is not UTF-8. */
static size_t utf8_length(const unsigned char *text)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = length_by_first_byte(text[0]);
	uint32_t code = text[0] & (0x7f >> length);

	if (text[0] < 0xc0 || text[0] > 0xf4)
		return text[0] < 0x80;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}

struct json_string json_quote(const char *text)
{
	const unsigned char *bytes = (const unsigned char *)text;
	struct json_string out = { "\"" };
	size_t used = 1;

	for (size_t i = 0; i < JSON_STRING_MAX && bytes[i];) {
		size_t length = utf8_length(bytes + i);

		if (!length || bytes[i] < ' ' || bytes[i] == '"' || bytes[i] == '\\') {
			used += snprintf(out.text + used, sizeof(out.text) - used, "\\u%04x",
					 length ? bytes[i] : 0xfffd);
			i++;
		} else {
			memcpy(out.text + used, bytes + i, length);
			used += length;
			i += length;
		}
	}
	out.text[used] = '"';
	return out;
}
